#include "rows/biases.hpp"

#include "common/parallel.hpp"

namespace matfac {

double solve_row_biases(Csr<float> cells, double offset, double scale, double penalty,
                        Span<const double> column_biases, Span<double> row_biases,
                        Span<double> residuals, int threads) {
  require(row_biases.size == cells.rows && column_biases.size == cells.cols &&
              residuals.size == cells.cols,
          "the biases do not match the cells");
  // Each task has its own residuals, so it must hold several cells for each column.
  const auto cuts =
      balanced_cuts(cells.offsets, cells.rows, std::max<Index>(1 << 16, 16 * cells.cols));
  std::vector<std::vector<double>> partials(cuts.size() - 1);
  const double squared_error = parallel_sum(partials.size(), threads, [&](Index task) {
    partials[task].resize(cells.cols);
    double* const totals = partials[task].data();
    const auto rating = [=, inverse = 1 / scale](int64_t at) {
      return (cells.values[at] - offset) * inverse;
    };
    double squares = 0;
    for (Index row = cuts[task]; row < cuts[task + 1]; ++row) {
      const int64_t begin = cells.offsets[row], end = cells.offsets[row + 1];
      double sum = 0, row_squares = 0;
      for (int64_t at = begin; at < end; ++at) {
        const double left = rating(at) - column_biases[cells.columns[at]];
        sum += left;
        row_squares += left * left;
      }
      const double bias = row_biases[row] = sum / std::max(end - begin + penalty, 1.0);
      squares += row_squares + bias * ((end - begin) * bias - 2 * sum);
      for (int64_t at = begin; at < end; ++at) totals[cells.columns[at]] += rating(at) - bias;
    }
    return squares;
  });
  std::ranges::fill(residuals, 0);
  for (const auto& partial : partials) {
    std::ranges::transform(residuals, partial, residuals.begin(), std::plus());
  }
  return squared_error;
}

}  // namespace matfac
