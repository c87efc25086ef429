// The ways to solve a row problem. Each runs one half-sweep, in float or double.
#pragma once

#include "rows/problem.hpp"

namespace matfac {

// At most `steps` of conjugate gradients, fewer once the residual has shrunk by `tolerance`.
// `mean_squares`, the mean of y_jd² over cells, shapes a diagonal preconditioner. The whole move is
// multiplied by `relaxation`, which lowers the objective for any value between 0 and 2.
template <class T>
void solve_rows_cg(RowProblem<T> problem, RowSolution<T> solution, Span<const T> mean_squares,
                   int steps, double tolerance, double relaxation, int threads);

// Exactly. Along a direction that the problem leaves free, x hardly moves.
template <class T>
void solve_rows_cholesky(RowProblem<T> problem, RowSolution<T> solution, int threads);

// For a problem of one row, whose solution is x = A⁻¹ Σ_j c_j t_j y_j, splits x·query among its
// cells: shares[j] = c_j t_j y_jᵀA⁻¹query.
void split_score(RowProblem<float> problem, Span<const float> query, Span<double> shares);

// At most `sweeps` of coordinate descent that keeps the first `bounded` unknowns at or above zero,
// fewer once a sweep gains at most `tolerance`² of what all have gained.
template <class T>
void solve_rows_nonnegative(RowProblem<T> problem, RowSolution<T> solution, Index bounded,
                            int sweeps, double tolerance, int threads);

}  // namespace matfac
