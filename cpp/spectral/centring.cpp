#include "spectral/centring.hpp"

#include <cmath>

#include "common/parallel.hpp"

namespace matfac {
namespace {

constexpr Index kTaskCells = 1 << 15;
constexpr Index kMostSlabs = 64;

}  // namespace

template <class T>
void summarise_columns(Dense<const T> matrix, Dense<double> summary, int threads) {
  const Index n = matrix.rows, width = matrix.cols;
  require(n > 0 && summary.rows == 3 && summary.cols == width, "the summary has the wrong shape");
  // Sums are taken about the first row, so that a large mean does not cancel the spread away.
  const T* origin = matrix.row(0);
  const Index slab_rows = std::max({ceil_div(n, kMostSlabs), kTaskCells / (width + 1), Index{64}});
  std::vector<std::vector<double>> parts(ceil_div(n, slab_rows));
  parallel_tiles(n, slab_rows, threads, [&](Index begin, Index end) {
    auto& part = parts[begin / slab_rows];
    part.resize(3 * width + 16);  // the spare line keeps other tasks' sums off the last one
    double *sums = part.data(), *squares = sums + width, *peaks = squares + width;
    for (Index i = begin; i < end; ++i) {
      const T* row = matrix.row(i);
#pragma omp simd
      for (Index j = 0; j < width; ++j) {
        const double value = row[j], deviation = value - origin[j], size = std::abs(value);
        sums[j] += deviation;
        squares[j] += deviation * deviation;
        peaks[j] = size > peaks[j] ? size : peaks[j];
      }
    }
  });
  for (Index j = 0; j < width; ++j) {
    double sum = 0, squares = 0, peak = 0;
    for (const auto& part : parts) {
      sum += part[j];
      squares += part[width + j];
      peak = std::max(peak, part[2 * width + j]);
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
      for (const double value : values) {
        sum += value - origin;
        squares += (value - origin) * (value - origin);
        peak = std::max(peak, std::abs(value));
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

#define MATFAC_INSTANTIATE(T)                                          \
  template void summarise_columns(Dense<const T>, Dense<double>, int); \
  template void summarise_rows(Csr<T>, Dense<double>, int);            \
  template void subtract_row(Dense<const T>, Span<const T>, Dense<T>, int);
MATFAC_INSTANTIATE(float)
MATFAC_INSTANTIATE(double)

}  // namespace matfac
