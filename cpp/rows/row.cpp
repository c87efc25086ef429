#include "rows/row.hpp"

#include <utility>

#include "products/kernels.hpp"

namespace matfac {
namespace {

constexpr Index kPanel = 48;  // cells gathered for one update of the normal matrix
constexpr Index kBand = 16;   // rows of it that start at the same column

template <class T>
auto as_array(Buffer<T>& values, Index size) {
  return Eigen::Map<Eigen::Array<T, Eigen::Dynamic, 1>>(values.data(), size);
}

}  // namespace

template <class T>
Row<T>::Row(const RowProblem<T>& problem)
    : problem_(problem),
      residual_(width()),
      diagonal_(width()),
      spare_(width()),
      gram_diagonal_(width()) {
  for (int32_t d = 0; d < rank(); ++d) every_row_.push_back(d);
  if (problem.gram.rows > 1)
    as_vector(gram_diagonal_.data(), width()) = as_matrix(problem.gram).diagonal();
}

// Cells of weight zero fill up the last group, and the next row's columns follow for prefetching.
template <class T>
void Row<T>::read_cells() {
  const Csr<T>& cells = problem_.cells;
  const int64_t first = cells.offsets[index_];
  const Index count = count_ = cells.count(index_);
  padded_ = ceil_div(count, kScanGroup) * kScanGroup;
  if (padded_ + kScanAhead > std::ssize(columns_)) {
    columns_.resize(2 * padded_ + kScanAhead);
    for (auto* values : {&weights_, &targets_, &pulls_, &scores_}) *values = Buffer<T>(2 * padded_);
  }
  const int32_t* const columns = cells.columns + first;
  std::copy_n(columns, std::min(padded_ + kScanAhead, cells.nonzeros() - first), columns_.data());
  const T* __restrict const values = cells.values + first;
  T* __restrict const weights = weights_.data();
  T* __restrict const targets = targets_.data();
  T* __restrict const pulls = pulls_.data();
  if (problem_.is_implicit()) {
    for (Index j = 0; j < count; ++j) weights[j] = (pulls[j] = values[j]) - 1;
  } else {
    const T* const given = problem_.weights.empty() ? nullptr : problem_.weights.data + first;
    const T* const shifts = problem_.shifts.empty() ? nullptr : problem_.shifts.data;
    for (Index j = 0; j < count; ++j) {
      weights[j] = given ? given[j] : 1;
      targets[j] = values[j] - (shifts ? shifts[columns[j]] : 0);
      pulls[j] = weights[j] * targets[j];
    }
  }
  for (Index j = count; j < padded_; ++j) {
    weights[j] = pulls[j] = 0;
    columns_[j] = columns[0];
  }
}

template <class T>
T Row<T>::apply_prior(const T* p, T* result) {
  const auto vector = as_vector(p, width());
  auto image = as_vector(result, width());
  const auto scaled = as_vector(diagonal_.data(), width()).cwiseProduct(vector);
  if (problem_.gram.rows > 1) {
    combine_rows<T>({every_row_.data(), rank()}, p, problem_.gram, result);
    image = gram_weight_ * image + scaled;
  } else {
    image = scaled;
  }
  const T size = image.dot(vector);
  image = -image;
  return size;
}

template <class T>
double Row<T>::start(Index index, const T* x) {
  index_ = index;
  gram_weight_ = problem_.gram_weights.empty() ? 1 : problem_.gram_weights[index];
  read_cells();
  const auto penalties =
      problem_.penalties[index] * as_vector(problem_.column_penalties.data, width());
  auto diagonal = as_vector(diagonal_.data(), width());
  diagonal = penalties;
  if (problem_.gram.rows == 1) diagonal += gram_weight_ * row_of(problem_.gram, 0);
  double loss = 0;
  if (problem_.penalises_moves) {
    residual().setZero();
  } else {
    loss = apply_prior(x, residual_.data());
  }
  if (problem_.means.rows > 0) {
    const auto mean = row_of(problem_.means, index);
    residual() += penalties.cwiseProduct(mean);
    loss += penalties.cwiseProduct(mean).dot(mean - 2 * as_vector(x, width()));
  }
  scan_cells(cells(), x, pulls_.data(), scores_.data(), residual_.data());
  const auto scores = as_array(scores_, count_);
  if (problem_.is_implicit()) {
    return loss + (as_array(pulls_, count_) * (1 - scores).square() - scores.square()).sum();
  }
  return loss + (as_array(weights_, count_) * (as_array(targets_, count_) - scores).square()).sum();
}

template <class T>
T Row<T>::curvature(const T* p, T* image) {
  const T prior = apply_prior(p, image ? image : spare_.data());
  scan_cells<T>(cells(), p, nullptr, scores_.data(), image);
  return prior + (as_array(weights_, padded_) * as_array(scores_, padded_).square()).sum();
}

template <class T>
void Row<T>::estimate_diagonal(const T* mean_squares, T* diagonal) {
  as_vector(diagonal, width()) =
      as_vector(diagonal_.data(), width()) +
      as_array(weights_, padded_).sum() * as_vector(mean_squares, width());
  as_vector(diagonal, width()) += gram_weight_ * as_vector(gram_diagonal_.data(), width());
}

template <class T>
Dense<T> Row<T>::normal_matrix() {
  const Index stride = width() | (64 / sizeof(T));
  if (!std::exchange(has_matrix_, true)) {
    matrix_ = Buffer<T>(rank() * stride);
    panels_ = Buffer<T>(2 * kPanel * stride);
  }
  const Dense<T> matrix{matrix_.data(), rank(), width(), stride};
  for (Index d = 0; d < rank(); ++d) {
    row_of(matrix, d).setZero();
    if (problem_.gram.rows > 1) row_of(matrix, d) = gram_weight_ * row_of(problem_.gram, d);
    matrix.row(d)[d] += diagonal_.data()[d];
  }
  for (Index first = 0; first < count_; first += kPanel) {
    const Dense<T> plain{panels_.data(), std::min(kPanel, count_ - first), width(), stride};
    const Dense<T> weighted{plain.row(kPanel), plain.rows, width(), stride};
    for (Index j = 0; j < plain.rows; ++j) {
      row_of(plain, j) = row_of(problem_.fixed, columns_[first + j]);
      row_of(weighted, j) = weights_.data()[first + j] * row_of(plain, j);
    }
    for (Index d = 0; d < rank(); d += kBand) {
      multiply_block<T>({band(weighted, d, std::min(kBand, rank() - d)), true},
                        band(plain, d, width()),
                        band(matrix.slice(d, std::min(rank(), d + kBand)), d, width()), true);
    }
  }
  return matrix;
}

template class Row<float>;
template class Row<double>;

}  // namespace matfac
