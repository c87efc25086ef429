// The ways to solve that form a row's normal matrix.
#include <limits>

#include "rows/cholesky.hpp"
#include "rows/half_sweep.hpp"
#include "rows/ways.hpp"

namespace matfac {
namespace {

// δ = A⁻¹r, which gains rᵀA⁻¹r = |U⁻ᵀr|². If rounding could explain a pivot, the problem
// leaves some direction free, and damping keeps δ from running off along it.
template <class T>
double solve_exactly(Row<T>& row, T* x) {
  const Dense<T> matrix = row.normal_matrix();
  auto step = row.residual();
  T greatest = 0;
  for (Index d = 0; d < row.rank(); ++d) greatest = std::max(greatest, matrix.row(d)[d]);
  const T noise = 16 * std::numeric_limits<T>::epsilon() * greatest;
  if (!factor_cholesky<T>(matrix, 0, noise) &&
      !factor_cholesky(row.normal_matrix(), row.rank() * noise, noise))
    return 0;
  solve_lower(matrix, step.data());
  const double gain = step.squaredNorm();
  solve_upper(matrix, step.data());
  as_vector(x, row.width()) += step;
  return gain;
}

// x_d ← max(0, x_d + r_d / A_dd) for each d in turn.
template <class T>
double descend_coordinates(Row<T>& row, T* x, Index bounded, int sweeps, double tolerance) {
  const Dense<T> matrix = row.normal_matrix();
  for (Index i = 0; i < row.rank(); ++i) {
    for (Index d = 0; d < i; ++d) matrix.row(i)[d] = matrix.row(d)[i];
  }
  auto residual = row.residual();
  double total = 0;
  for (int sweep = 0; sweep < sweeps; ++sweep) {
    double gain = 0;
    for (Index d = 0; d < row.rank(); ++d) {
      const T curvature = matrix.row(d)[d];
      T next = curvature > 0 ? x[d] + residual[d] / curvature : x[d];
      if (d < bounded) next = std::max(next, T{0});
      const T step = next - x[d];
      if (step == 0) continue;
      gain += step * (2 * residual[d] - curvature * step);
      x[d] = next;
      residual -= step * row_of(matrix, d);
    }
    total += gain;
    if (std::abs(gain) <= tolerance * tolerance * total) break;
  }
  return total;
}

}  // namespace

template <class T>
void solve_rows_cholesky(RowProblem<T> problem, RowSolution<T> solution, int threads) {
  half_sweep(problem, solution, problem.rank * problem.rank / 4, problem.rank, threads,
             [] { return &solve_exactly<T>; });
}

void split_score(RowProblem<float> problem, Span<const float> query, Span<double> shares) {
  const Index width = problem.fixed.cols;
  Buffer<float> answer(width);
  double loss;
  check_shapes<float>(problem, {{answer.data(), 1, width, width}, {&loss, 1}});
  require(problem.rank <= query.size && shares.size == problem.cells.nonzeros(), "lengths differ");
  Row<float> row(problem);
  row.start(0, answer.data());
  row.residual().head(problem.rank) = as_vector(query.data, problem.rank);
  solve_exactly(row, answer.data());
  for (Index j = 0; j < shares.size; ++j) {
    const auto cell = row_of(problem.fixed, problem.cells.columns[j]);
    shares[j] = row.pull(j) * cell.dot(as_vector(answer.data(), width));
  }
}

template <class T>
void solve_rows_nonnegative(RowProblem<T> problem, RowSolution<T> solution, Index bounded,
                            int sweeps, double tolerance, int threads) {
  const auto way = [=](Row<T>& row, T* x) {
    return descend_coordinates(row, x, bounded, sweeps, tolerance);
  };
  half_sweep(problem, solution, problem.rank * problem.rank / 4, 4 * sweeps, threads,
             [=] { return way; });
}

template void solve_rows_cholesky(RowProblem<float>, RowSolution<float>, int);
template void solve_rows_cholesky(RowProblem<double>, RowSolution<double>, int);
template void solve_rows_nonnegative(RowProblem<float>, RowSolution<float>, Index, int, double,
                                     int);
template void solve_rows_nonnegative(RowProblem<double>, RowSolution<double>, Index, int, double,
                                     int);

}  // namespace matfac
