// One half-sweep of alternating least squares: the same for users and items, and for every problem.
#pragma once

#include "common/parallel.hpp"
#include "rows/row.hpp"

namespace matfac {

template <class T>
void check_shapes(const RowProblem<T>& problem, const RowSolution<T>& solution) {
  const Index rows = problem.cells.rows, width = problem.fixed.cols;
  const auto is_absent_or = [](Index size, Index expected) { return !size || size == expected; };
  require(width * sizeof(T) % 64 == 0 && problem.rank <= width, "rows must be padded");
  require(problem.fixed.rows == problem.cells.cols && solution.rows.rows == rows &&
              solution.rows.cols == width && solution.losses.size == rows &&
              problem.penalties.size == rows && problem.column_penalties.size == width &&
              is_absent_or(problem.weights.size, problem.cells.nonzeros()) &&
              is_absent_or(problem.shifts.size, problem.cells.cols) &&
              is_absent_or(problem.active.size, rows) &&
              is_absent_or(problem.gram_weights.size, rows) &&
              is_absent_or(problem.means.rows, rows) && is_absent_or(problem.means.cols, width) &&
              is_absent_or(problem.gram.cols, width) &&
              (problem.gram.rows <= 1 || problem.gram.rows == width),
          "the arrays of a row problem disagree in shape");
}

// Each worker gets one solver from make_solver(). solver(i, x) moves row i's x and returns its
// objective. `cell_cost` is about its multiplications for a cell, and `row_cost` its cost for an
// empty row, in cells. A row's result depends on no other row, nor on its position.
template <class T, class MakeSolver>
void sweep_rows(const RowProblem<T>& problem, RowSolution<T> solution, Index cell_cost,
                Index row_cost, int threads, MakeSolver make_solver) {
  constexpr Index kTaskCost = 1 << 22;
  check_shapes(problem, solution);
  const auto cuts = balanced_cuts(problem.cells.offsets, problem.cells.rows,
                                  kTaskCost / std::max<Index>(cell_cost, 1), row_cost);
  parallel_for(cuts.size() - 1, threads, make_solver, [&](Index task, auto& solver) {
    for (Index i = cuts[task]; i < cuts[task + 1]; ++i) {
      if (problem.active.empty() || problem.active[i]) {
        solution.losses[i] = solver(i, solution.rows.row(i));
      }
    }
  });
}

// The same for a way to solve that starts from the row's residual: way(row, x) moves x, and returns
// by how much the objective fell.
template <class T, class MakeWay>
void half_sweep(const RowProblem<T>& problem, RowSolution<T> solution, Index cell_cost,
                Index row_cost, int threads, MakeWay make_way) {
  sweep_rows(problem, solution, cell_cost, row_cost, threads, [&] {
    return [row = Row<T>(problem), way = make_way()](Index i, T* x) mutable {
      const double before = row.start(i, x);
      return before - way(row, x);
    };
  });
}

}  // namespace matfac
