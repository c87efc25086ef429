#include "rows/descents.hpp"

#include "rows/half_sweep.hpp"

namespace matfac {

void add_descents(RowProblem<float> problem, RowSolution<float> at, Span<const float> scales,
                  Dense<float> sums, int threads) {
  require(scales.size == at.rows.rows && sums.rows == at.rows.rows && sums.cols == at.rows.cols,
          "shapes differ");
  const auto add = [=](Row<float>& row, float*) {
    row_of(sums, row.index()) += scales[row.index()] * row.residual();
    return 0.0;
  };
  half_sweep(problem, at, problem.fixed.cols, 8 + problem.gram.rows, threads, [=] { return add; });
}

}  // namespace matfac
