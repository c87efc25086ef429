"""The row solver: one half-sweep, for a row problem and a way to solve it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from matfac.runtime.memory import CACHE_LINE, padded
from matfac.runtime.native import core
from matfac.runtime.sparse import Csr


@dataclass(frozen=True, eq=False)
class RowProblem:
    """Row i's unknowns x minimise, over its `cells` j and the rows y_j of `fixed`,

        Σ_j c_j (t_j - x·y_j)²  +  penalties[i] Σ_d column_penalties[d] (x_d - means[i, d])²

    Without `gram`, t_j = value - shifts[j] and c_j = weights[cell]. With it, the values are the
    confidences c_j, t_j = 1, and each cell that is not stored adds (x·y_j)². `gram` is fixedᵀfixed,
    or one row with its diagonal if the rest is zero. With `gram_weights` the cells are read as
    without `gram`, and row i also pays gram_weights[i] xᵀ gram x.

    Columns from `rank` on are zero padding. Rows where `active` is false are left alone. The cells
    have the dtype of `fixed`, float32 or float64.
    """

    cells: Csr
    fixed: np.ndarray
    penalties: np.ndarray | float = 0.0
    rank: int | None = None
    column_penalties: np.ndarray | None = None
    weights: np.ndarray | None = None
    shifts: np.ndarray | None = None
    means: np.ndarray | None = None
    gram: np.ndarray | None = None
    active: np.ndarray | None = None
    gram_weights: np.ndarray | None = None

    def for_core(self) -> RowProblem:
        """Fill in the defaults, and cast and pad whatever needs it."""
        dtype, width, n_rows = self.fixed.dtype, self.fixed.shape[1], self.cells.shape[0]

        def vector(values: Any) -> Any:
            return None if values is None else np.ascontiguousarray(values, dtype)

        def matrix(values: Any) -> Any:
            return None if values is None else _whole_lines(np.asarray(values, dtype))

        fixed, gram = _whole_lines(self.fixed), matrix(self.gram)
        if gram is not None and 1 < len(gram) < gram.shape[1]:
            gram = matrix(gram.T)
        penalties, shares = self.penalties, self.column_penalties
        if getattr(penalties, "shape", ()) != (n_rows,):
            penalties = np.full(n_rows, penalties)
        column_penalties = np.zeros(fixed.shape[1], dtype)
        column_penalties[:width] = 1 if shares is None else shares
        return RowProblem(
            self.cells,
            fixed,
            vector(penalties),
            width if self.rank is None else self.rank,
            column_penalties,
            vector(self.weights),
            vector(self.shifts),
            matrix(self.means),
            gram,
            None if self.active is None else self.active.view(np.uint8),
            vector(self.gram_weights),
        )


class RowSolution(NamedTuple):
    rows: np.ndarray
    losses: np.ndarray


class Way(Protocol):
    def __call__(self, problem: RowProblem, solution: RowSolution, n_threads: int) -> None: ...


@dataclass(frozen=True, eq=False)
class ConjugateGradient:
    """At most `steps` from the starting point, fewer once the residual has shrunk by `tolerance`.

    The diagonal preconditioner comes from `mean_squares`, the mean of y_jd² over all cells; by
    default, over the fixed rows. The move is stretched by `relaxation`, between 0 and 2.
    """

    steps: int = 3
    tolerance: float = 1e-5
    relaxation: float = 1.0
    mean_squares: np.ndarray | None = None

    def __call__(self, problem: RowProblem, solution: RowSolution, n_threads: int) -> None:
        fixed, squares = problem.fixed, self.mean_squares
        if squares is None:
            squares = np.einsum("jd,jd->d", fixed, fixed) / max(len(fixed), 1)
        squares = _whole_lines(np.asarray([squares], fixed.dtype))[0]
        settings = squares, self.steps, self.tolerance, self.relaxation
        _kernel("cg", problem)(problem, solution, *settings, n_threads)


@dataclass(frozen=True)
class Cholesky:
    """The exact solution. Along a direction that the problem leaves free, a row hardly moves."""

    def __call__(self, problem: RowProblem, solution: RowSolution, n_threads: int) -> None:
        _kernel("cholesky", problem)(problem, solution, n_threads)


@dataclass(frozen=True)
class NonNegative:
    """Coordinate descent that keeps all but the last `n_free` unknowns at or above zero.

    It stops after `sweeps`, or once a sweep gains at most `tolerance`² of what all have gained.
    """

    sweeps: int = 10
    tolerance: float = 0.03
    n_free: int = 0

    def __call__(self, problem: RowProblem, solution: RowSolution, n_threads: int) -> None:
        assert problem.rank is not None
        settings = problem.rank - self.n_free, self.sweeps, self.tolerance
        _kernel("nonnegative", problem)(problem, solution, *settings, n_threads)


def half_sweep(problem: RowProblem, rows: np.ndarray, way: Way, n_threads: int) -> np.ndarray:
    """Move `rows`, in place, toward their solutions, and return each one's objective there.

    A row's bits depend neither on `n_threads` nor on which other rows are solved with it. Matrices
    from `runtime.memory.padded` are used as they are, and others are copied.
    """
    solution = RowSolution(_whole_lines(rows), np.zeros(len(rows)))
    way(problem.for_core(), solution, n_threads)
    if solution.rows is not rows:
        rows[:] = solution.rows[:, : rows.shape[1]]
    return solution.losses


def _kernel(name: str, problem: RowProblem) -> Any:
    return getattr(core, f"solve_rows_{name}_{problem.fixed.dtype.type.__name__}")


def _whole_lines(matrix: np.ndarray) -> np.ndarray:
    is_whole = matrix.shape[1] * matrix.itemsize % CACHE_LINE == 0
    is_aligned = matrix.flags.c_contiguous and core.address(matrix) % CACHE_LINE == 0
    return matrix if is_whole and is_aligned else padded(matrix)
