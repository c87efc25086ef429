#include "spectral/centring.hpp"

#include <cmath>

#include "common/parallel.hpp"

namespace matfac {
namespace {

constexpr Index kTaskCells = 1 << 15;
constexpr Index kMostSlabs = 64;

constexpr Index kFoldedCells = 128;

// Sums of deviations from `origin` and of their squares, and the greatest magnitudes.
template <class T>
struct Tally {
  const T* origin;
  double *sums, *squares, *peaks;

  template <int Rows>
  void add(const T* first, Index stride, Index width) const {
#pragma omp simd
    for (Index j = 0; j < width; ++j) {
      double sum = sums[j], square = squares[j], peak = peaks[j];
      for (int i = 0; i < Rows; ++i) {
        const double value = first[i * stride + j], deviation = value - origin[j];
        sum += deviation;
        square += deviation * deviation;
        peak = std::abs(value) > peak ? std::abs(value) : peak;
      }
      sums[j] = sum, squares[j] = square, peaks[j] = peak;
    }
  }
};

}  // namespace

template <class T>
void summarise_columns(Dense<const T> matrix, Dense<double> summary, int threads) {
  const Index n = matrix.rows, width = matrix.cols;
  require(n > 0 && summary.rows == 3 && summary.cols == width, "the summary has the wrong shape");
  // Sums are taken about the first row, so that a large mean does not cancel the spread away.
  // Several narrow rows that follow each other in memory are taken as one.
  const Index fold =
      matrix.stride == width ? std::max<Index>(kFoldedCells / (width + 1) / 8 * 8, 1) : 1;
  const Index folded = fold * width,
              slab_rows = std::max({ceil_div(n, kMostSlabs), kTaskCells / (width + 1), Index{64}});
  std::vector<T> origin(folded);
  for (Index j = 0; j < folded; ++j) origin[j] = matrix.row(0)[j % width];
  std::vector<std::vector<double>> parts(ceil_div(n, slab_rows));
  parallel_tiles(n, slab_rows, threads, [&](Index begin, Index end) {
    auto& part = parts[begin / slab_rows];
    part.resize(3 * folded + 16);  // the spare line keeps other tasks' sums off the last one
    const Tally<T> tally{origin.data(), &part[0], &part[folded], &part[2 * folded]};
    Index i = begin;
    for (; i + 4 * fold <= end; i += 4 * fold)
      tally.template add<4>(matrix.row(i), fold * matrix.stride, folded);
    for (; i < end; ++i) tally.template add<1>(matrix.row(i), 0, width);
  });
  for (Index j = 0; j < width; ++j) {
    double sum = 0, squares = 0, peak = 0;
    for (const auto& part : parts) {
      for (Index at = j; at < folded; at += width) {
        sum += part[at];
        squares += part[folded + at];
        peak = std::max(peak, part[2 * folded + at]);
      }
    }
    summary.row(0)[j] = origin[j] + sum / n;
    summary.row(1)[j] = std::max(squares - sum * sum / n, 0.0);
    summary.row(2)[j] = peak;
  }
}

template <class T>
void summarise_rows(Csr<T> matrix, Dense<double> summary, int threads) {
  require(summary.rows == 3 && summary.cols == matrix.rows, "the summary has the wrong shape");
  const auto cuts = balanced_cuts(matrix.offsets, matrix.rows, kTaskCells, 8);
  parallel_for(cuts.size() - 1, threads, [&](Index task) {
    for (Index i = cuts[task]; i < cuts[task + 1]; ++i) {
      const Span<const T> values{matrix.values + matrix.offsets[i], matrix.count(i)};
      const double origin = values.size == matrix.cols ? values[0] : 0;
      double sum = 0, squares = 0, peak = 0;
#pragma omp simd reduction(+ : sum, squares) reduction(max : peak)
      for (Index e = 0; e < values.size; ++e) {
        const double value = values[e], size = std::abs(value);
        sum += value - origin;
        squares += (value - origin) * (value - origin);
        peak = size > peak ? size : peak;
      }
      summary.row(0)[i] = origin + sum / matrix.cols;
      summary.row(1)[i] = std::max(squares - sum * sum / matrix.cols, 0.0);
      summary.row(2)[i] = peak;
    }
  });
}

template <class T>
void subtract_row(Dense<const T> matrix, Span<const T> row, Dense<T> out, int threads) {
  require(row.size == matrix.cols && out.rows == matrix.rows && out.cols == matrix.cols,
          "the shapes in a subtraction disagree");
  parallel_tiles(matrix.rows, kTaskCells / (row.size + 1) + 1, threads,
                 [&](Index begin, Index end) {
                   for (Index i = begin; i < end; ++i) {
                     std::transform(matrix.row(i), matrix.row(i) + row.size, row.data, out.row(i),
                                    std::minus());
                   }
                 });
}

template <class T>
void transpose_centred(Dense<const T> matrix, Span<const T> mean, Dense<T> out, int threads) {
  require(mean.size == matrix.cols && out.rows == matrix.cols && out.cols == matrix.rows,
          "the shapes in a transposition disagree");
  constexpr Index kRun = 16;  // rows that are read side by side
  parallel_tiles(matrix.cols, 256, threads, [&](Index begin, Index end) {
    for (Index first = 0; first < matrix.rows; first += kRun) {
      for (Index j = begin; j < end; ++j) {
        for (Index i = first; i < std::min(matrix.rows, first + kRun); ++i)
          out.row(j)[i] = matrix.row(i)[j] - mean[j];
      }
    }
  });
}

#define MATFAC_INSTANTIATE(T)                                                    \
  template void summarise_columns(Dense<const T>, Dense<double>, int);           \
  template void summarise_rows(Csr<T>, Dense<double>, int);                      \
  template void transpose_centred(Dense<const T>, Span<const T>, Dense<T>, int); \
  template void subtract_row(Dense<const T>, Span<const T>, Dense<T>, int);
MATFAC_INSTANTIATE(float)
MATFAC_INSTANTIATE(double)

}  // namespace matfac
