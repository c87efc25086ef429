#include "nmf/divergence.hpp"

#include <array>
#include <memory>

#include "common/parallel.hpp"
#include "nmf/cell_terms.hpp"
#include "products/kernels.hpp"
#include "products/products.hpp"

namespace matfac {
namespace {

constexpr Index kTileRows = 24;
template <class T>
constexpr Index kTileColumns = 1024 / sizeof(T);

template <class T>
void check_shapes(const Cells<T>& cells, Dense<const T> own, Dense<const T> other,
                  const Gradient<T>& gradient) {
  const Index rows = cells.rows(), width = own.cols;
  const auto fits = [&](Dense<T> part) { return part.rows == rows && part.cols == width; };
  const auto is_absent_or = [](Index size, Index expected) { return !size || size == expected; };
  const Index weights = cells.is_sparse() ? cells.sparse.nonzeros() : cells.cols();
  require(own.rows == rows && other.rows == cells.cols() && other.cols == width && width > 0 &&
              width % kLine<T> == 0 && (!gradient.pull.data || fits(gradient.pull)) &&
              (fits(gradient.push) || (gradient.push.rows == 1 && gradient.push.cols == width)) &&
              is_absent_or(gradient.losses.size, rows) &&
              is_absent_or(gradient.active.size, rows) &&
              is_absent_or(cells.weights.rows, cells.is_sparse() ? 1 : rows) &&
              (!cells.weights.rows || cells.weights.cols == weights),
          "the arrays of a divergence disagree in shape");
}

// One worker's tile of fitted values and terms, for up to kTileRows rows.
template <class T>
struct Tile {
  static constexpr Index kColumns = kTileColumns<T>;
  alignas(64) T pull[kTileRows * kColumns], push[kTileRows * kColumns];
  alignas(64) T values[kColumns], weights[kColumns];
  Index width;
  AlignedVector<T> factors;

  explicit Tile(Index width) : width(width), factors(3 * kTileRows * width) {}

  // Room for the rows' own factors, and for the two parts of their gradients.
  std::array<Dense<T>, 3> parts(Index rows) {
    const Dense<T> all{factors.data(), 3 * rows, width, width};
    return {all.slice(0, rows), all.slice(rows, 2 * rows), all.slice(2 * rows, 3 * rows)};
  }

  // The values and weights of `count` cells of a row, from column `first` on.
  std::pair<const T*, const T*> read(const Cells<T>& cells, Index row, Index first, Index count) {
    const bool has_weights = cells.weights.rows;
    if (!cells.is_sparse()) {
      const T* const x = cells.dense.row(row) + first;
      prefetch(x + count, std::min(count, cells.cols() - first - count));
      return {x, has_weights ? cells.weights.row(row) + first : nullptr};
    }
    const Csr<T>& x = cells.sparse;
    std::fill_n(values, count, T(0));
    std::fill_n(weights, count, T(1));
    const int32_t* const end = x.columns + x.offsets[row + 1];
    for (auto at = std::lower_bound(x.columns + x.offsets[row], end, first);
         at < end && *at < first + count; ++at) {
      values[*at - first] = x.values[at - x.columns];
      if (has_weights) weights[*at - first] = cells.weights.data[at - x.columns];
    }
    return {values, weights};
  }
};

}  // namespace

template <class T>
void gradient_by_tiles(Cells<T> cells, Dense<const T> own, Dense<const T> other,
                       Dense<const T> transposed, double beta, Gradient<T> gradient, int threads) {
  check_shapes(cells, own, other, gradient);
  const Index rank = transposed.rows;
  require(rank <= own.cols && transposed.cols == ceil_div(other.rows, kLine<T>) * kLine<T>,
          "the transposed factor has the wrong shape");
  const CellTerms<T> terms{T(beta), !gradient.losses.empty(), false};
  const bool wants_push = gradient.pull.data && (beta != 1 || cells.weights.rows);
  require(!wants_push || gradient.push.rows == own.rows, "each row needs its own push");
  constexpr Index kColumns = kTileColumns<T>;
  std::vector<Index> wanted;
  for (Index i = 0; i < own.rows; ++i) {
    if (gradient.active.empty() || gradient.active[i]) wanted.push_back(i);
  }
  const auto make_tile = [&] { return std::make_unique<Tile<T>>(own.cols); };
  parallel_for(ceil_div(wanted.size(), kTileRows), threads, make_tile, [&](Index task, auto& tile) {
    const Index* const rows = &wanted[task * kTileRows];
    const Index n_rows = std::min(kTileRows, std::ssize(wanted) - task * kTileRows);
    const auto [points, pulls, pushes] = tile->parts(n_rows);
    double losses[kTileRows] = {};
    for (Index i = 0; i < n_rows; ++i) row_of(points, i) = row_of(own, rows[i]);
    for (Index first = 0; first < other.rows; first += kColumns) {
      const Index count = std::min(kColumns, other.rows - first);
      const Dense<T> pull{tile->pull, n_rows, count, kColumns};
      const Dense<T> push{tile->push, n_rows, count, kColumns};
      multiply_block<T>(Dense<const T>(band(points, 0, rank)), band(transposed, first, kColumns),
                        pull);
      for (Index i = 0; i < n_rows; ++i) {
        const auto [values, weights] = tile->read(cells, rows[i], first, count);
        losses[i] += terms(values, weights, count, pull.row(i), wants_push ? push.row(i) : nullptr);
      }
      const auto add_up = [&](Dense<const T> part, Dense<T> sums) {
        multiply_block<T>(part, other.slice(first, first + count), sums, first > 0);
      };
      if (gradient.pull.data) add_up(pull, pulls);
      if (wants_push) add_up(push, pushes);
    }
    for (Index i = 0; i < n_rows; ++i) {
      if (terms.wants_loss) gradient.losses[rows[i]] = losses[i];
      if (gradient.pull.data) row_of(gradient.pull, rows[i]) = row_of(pulls, i);
      if (wants_push) row_of(gradient.push, rows[i]) = row_of(pushes, i);
    }
  });
}

template <class T>
void gradient_by_entries(Cells<T> cells, Dense<const T> own, Dense<const T> other, double beta,
                         Gradient<T> gradient, int threads) {
  require(cells.is_sparse() && (beta == 1 || beta == 2), "this divergence needs every cell");
  check_shapes(cells, own, other, gradient);
  const Csr<T>& x = cells.sparse;
  const CellTerms<T> terms{T(beta), !gradient.losses.empty(), true};
  const bool wants_push = gradient.pull.data && cells.weights.rows;
  require(!wants_push || gradient.push.rows == own.rows, "each row needs its own push");
  // Short runs, so that the rows of `other` are still cached when they are read again.
  constexpr Index kMostRun = 256;
  const Index run = std::clamp<Index>(32768 / sizeof(T) / own.cols / 16 * 16, 16, kMostRun);
  const auto cuts = product_cuts(x, own.cols);
  parallel_for(cuts.size() - 1, threads, [&](Index task) {
    alignas(64) T pull[kMostRun] = {}, push[kMostRun];
    AlignedVector<T> correction(own.cols);
    for (Index i = cuts[task]; i < cuts[task + 1]; ++i) {
      if (!gradient.active.empty() && !gradient.active[i]) continue;
      T* const pushes = gradient.push.row(gradient.push.rows == 1 ? 0 : i);
      double loss = 0;  // Σ_j y^β / β over all cells is own[i]·push[i] / β
      if (terms.wants_loss) loss = row_of(own, i).dot(as_vector(pushes, own.cols)) / beta;
      const int64_t begin = x.offsets[i], end = x.offsets[i + 1];
      for (int64_t at = begin; at < end || at == begin; at += run) {
        const Span<const int32_t> picks{x.columns + at, std::min<Index>(run, end - at)};
        dot_rows(picks, own.row(i), other, pull);
        loss += terms(x.values + at, cells.weights.rows ? cells.weights.data + at : nullptr,
                      picks.size, pull, wants_push ? push : nullptr);
        if (gradient.pull.data) combine_rows(picks, pull, other, gradient.pull.row(i), at > begin);
        if (wants_push) combine_rows(picks, push, other, correction.data(), at > begin);
      }
      if (terms.wants_loss) gradient.losses[i] = loss;
      for (Index d = 0; wants_push && d < own.cols; ++d) {  // what is left may be all rounding
        pushes[d] =
            std::max(pushes[d] + correction[d], pushes[d] * 8 * Eigen::NumTraits<T>::epsilon());
      }
    }
  });
}

#define MATFAC_INSTANTIATE(T)                                                                      \
  template void gradient_by_tiles(Cells<T>, Dense<const T>, Dense<const T>, Dense<const T>,        \
                                  double, Gradient<T>, int);                                       \
  template void gradient_by_entries(Cells<T>, Dense<const T>, Dense<const T>, double, Gradient<T>, \
                                    int);
MATFAC_INSTANTIATE(float)
MATFAC_INSTANTIATE(double)

}  // namespace matfac
