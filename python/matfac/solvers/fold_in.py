"""Fitting some rows of a rating model while the other side stays fixed."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from matfac.data.history import merge_pairs
from matfac.runtime.memory import aligned_zeros, padded_width
from matfac.runtime.products import sampled, transposed_times
from matfac.runtime.sparse import Csr
from matfac.serving.snapshot import FoldIn, Side, Snapshot
from matfac.solvers.reweighting import minimise_rows
from matfac.solvers.rows import (
    Cholesky,
    ConjugateGradient,
    NonNegative,
    RowProblem,
    Way,
    half_sweep,
)

# Rows that `update` refits start close to their solutions, unless they are new.
_REFIT_CG = ConjugateGradient(steps=8, tolerance=0.1)


def used_columns(pairs: Csr) -> tuple[Csr, np.ndarray | slice]:
    """Return the pairs on as few columns as is quick, and which columns those are."""
    if pairs.size >= pairs.n_columns:
        return pairs, slice(None)
    positions = np.arange(pairs.size, dtype=np.int32)
    return Csr(pairs.offsets, positions, pairs.values, pairs.size), pairs.columns


def latest_values(ratings: Csr, added: Csr, n_threads: int) -> Csr:
    """Return the pairs of the `added` events, with the values that they have in `ratings`."""
    pairs, _ = merge_pairs(added, None, False, n_threads)
    return pairs.with_values(ratings.values[ratings.find(pairs.rows(), pairs.columns, n_threads)])


def with_last_column(
    factors: np.ndarray, last: np.ndarray | float | None, unit: float = 1
) -> np.ndarray:
    """Return padded rows of factors / unit, followed by one more column unless that is None."""
    rank = factors.shape[1]
    rows = aligned_zeros((len(factors), padded_width(rank + (last is not None))))
    np.divide(factors, np.float32(unit), out=rows[:, :rank])
    if last is not None:
        rows[:, rank] = last
    return rows


def with_bias_reg(problem: RowProblem, bias_reg: float | None) -> RowProblem:
    """Let each row's last unknown pay `bias_reg`, if given, in place of the row's penalty."""
    if bias_reg is None:
        return problem
    is_bias = np.arange(problem.fixed.shape[1]) + 1 == problem.rank
    ones = np.ones(problem.cells.shape[0], np.float32)
    return replace(
        problem, column_penalties=1.0 - is_bias, gram=bias_reg * is_bias[None], gram_weights=ones
    )


def ridge_shares(problem: RowProblem, pulls: np.ndarray, query: np.ndarray) -> np.ndarray:
    """Split x·query among the cells of one row, where x = A⁻¹ Σ_j pulls[j] y_j is its solution."""
    rank, cells = problem.rank, problem.cells
    past = problem.fixed[cells.columns, :rank].astype(np.float64)
    shares = 1 if problem.column_penalties is None else problem.column_penalties[:rank]
    if problem.gram is None:
        normal = past.T @ past
    elif problem.gram_weights is not None:
        normal = past.T @ past + np.diag(problem.gram[0, :rank])
    else:
        normal = problem.gram[:rank, :rank] + past.T @ ((cells.values[:, None] - 1) * past)
    ridge = max(np.max(problem.penalties), 1e-10 * normal.trace(), 1e-300)
    return pulls * (
        past @ np.linalg.solve(normal + ridge * shares * np.eye(len(normal)), query[:rank])
    )


@dataclass(frozen=True, eq=False)
class RatingFoldIn(FoldIn):
    """Minimise Σ loss(value, score) + reg·n^reg_exponent·(|factors|² + bias²) for n ratings.

    All is in the units of training. The loss is "squared", "absolute", "kl" or "logistic".
    `nonnegative` bounds the factors; the KL loss bounds the bias as well. With `bias_regs`, for the
    squared loss, a user's or an item's bias pays that plain L2 penalty instead.
    """

    reg: float
    reg_exponent: float
    biases: bool = True
    nonnegative: bool = False
    loss: str = "squared"
    bias_regs: tuple[float, float] | None = None

    uses_times = False

    def solve(
        self, snapshot: Snapshot, pairs: Csr, times: np.ndarray | None, side: str, n_threads: int
    ) -> Side:
        problem = self._problem(snapshot, pairs, side)
        rows = aligned_zeros((pairs.shape[0], problem.fixed.shape[1]))
        way = self._bounded(1000, 1e-5) or Cholesky()
        if self.loss != "logistic":
            half_sweep(problem, rows, way, n_threads)
        if self.loss != "squared":
            minimise_rows(problem, rows, self.loss, way, 30, n_threads)
        return self._side(snapshot, rows)

    def absorb(self, snapshot: Snapshot, added: Csr, n_threads: int) -> Snapshot:
        if self.loss != "squared" or self.nonnegative:
            return super().absorb(snapshot, added, n_threads)
        history = snapshot.history
        pairs = latest_values(history.pairs, added, n_threads)
        counts = history.user_counts, history.pairs.column_counts(n_threads)
        snapshot = replace(snapshot, users=self.step(snapshot, pairs, "user", *counts, n_threads))
        items = self.step(snapshot, pairs.transpose(n_threads), "item", *counts[::-1], n_threads)
        return replace(snapshot, items=items)

    def step(
        self,
        snapshot: Snapshot,
        added: Csr,
        side: str,
        counts: np.ndarray,
        other_counts: np.ndarray,
        n_threads: int,
    ) -> Side:
        """Move each row by the δ that minimises Σ_added (e - δ·y)² + δᵀ(n_old·C + λ)δ.

        This is recursive least squares, with the mean yyᵀ of all ratings, C, standing in for each
        of a row's old ones. It keeps what early stopping gained, which solving afresh would undo,
        and it is exact for a new row.
        """
        problem = self._problem(snapshot, added, side, gather=False)
        rows = self._rows(snapshot, side)
        cells, fixed, touched = problem.cells, problem.fixed, added.row_counts() > 0
        shares = (other_counts / other_counts.sum()).astype(np.float32)
        moments = transposed_times(fixed, shares[:, None] * fixed, n_threads)
        problem = replace(
            problem,
            cells=cells.with_values(cells.values - sampled(cells, rows, fixed, n_threads)),
            penalties=self._penalties(counts),
            gram=moments,
            gram_weights=counts - added.row_counts(),
            active=touched,
        )
        steps = aligned_zeros(rows.shape)
        half_sweep(problem, steps, ConjugateGradient(30, 0.05, 1, moments.diagonal()), n_threads)
        steps += rows
        return snapshot.sides(side)[0].with_rows(touched, self._side(snapshot, steps[touched]))

    def refit_side(
        self,
        snapshot: Snapshot,
        pairs: Csr,
        times: np.ndarray | None,
        side: str,
        touched: np.ndarray,
        n_threads: int,
    ) -> Side:
        rows, way = self._rows(snapshot, side, touched), self._bounded(30, 0.01) or _REFIT_CG
        problem = self._problem(snapshot, pairs.take_rows(np.flatnonzero(touched)), side)
        if self.loss == "squared":
            half_sweep(problem, rows, way, n_threads)
        else:
            minimise_rows(problem, rows, self.loss, way, 4, n_threads)
        return snapshot.sides(side)[0].with_rows(touched, self._side(snapshot, rows))

    def contributions(
        self, snapshot: Snapshot, pairs: Csr, times: np.ndarray | None, user: int, item: int
    ) -> np.ndarray:
        if self.loss != "squared" or self.nonnegative:
            return super().contributions(snapshot, pairs, times, user, item)
        problem = self._problem(snapshot, pairs, "user")
        assert problem.shifts is not None
        residuals = problem.cells.values - problem.shifts[problem.cells.columns]
        query = np.append(snapshot.items.factors[item] / math.sqrt(snapshot.scale), 1)
        return snapshot.scale * ridge_shares(problem, residuals, query)

    def _bounded(self, sweeps: int, tolerance: float) -> Way | None:
        if self.loss == "kl":
            return NonNegative(sweeps, tolerance)
        return NonNegative(sweeps, tolerance, int(self.biases)) if self.nonnegative else None

    def _problem(
        self, snapshot: Snapshot, pairs: Csr, side: str, gather: bool = True
    ) -> RowProblem:
        """A row's bias is one more unknown, which meets a 1 in each row of the other side."""
        other, scale = snapshot.sides(side)[1], snapshot.scale
        self._check(pairs.values)
        cells, used = used_columns(pairs) if gather else (pairs, slice(None))
        problem = RowProblem(
            cells.with_values(cells.values / np.float32(scale)),
            with_last_column(other.factors[used], 1 if self.biases else None, math.sqrt(scale)),
            self._penalties(pairs.row_counts()),
            other.factors.shape[1] + self.biases,
        )
        shifts = (other.biases[used] + np.float64(snapshot.offset)) / scale
        problem = replace(problem, shifts=shifts.astype(np.float32))
        return with_bias_reg(problem, self.bias_regs and self.bias_regs[side == "item"])

    def _penalties(self, counts: np.ndarray) -> np.ndarray:
        return self.reg * np.maximum(counts, 1) ** self.reg_exponent

    def _rows(
        self, snapshot: Snapshot, side: str, which: np.ndarray | slice = slice(None)
    ) -> np.ndarray:
        own, scale = snapshot.sides(side)[0], snapshot.scale
        biases = own.biases[which] / np.float32(scale) if self.biases else None
        return with_last_column(own.factors[which], biases, math.sqrt(scale))

    def _check(self, values: np.ndarray) -> None:
        if self.loss == "logistic" and ((values < 0) | (values > 1)).any():
            raise ValueError("the logistic loss needs values from 0 to 1")
        if self.loss == "kl" and (values < 0).any():
            raise ValueError("the KL loss needs values of at least 0")

    def _side(self, snapshot: Snapshot, rows: np.ndarray) -> Side:
        rank, scale = snapshot.items.factors.shape[1], snapshot.scale
        biases = rows[:, rank] if self.biases else np.zeros(len(rows), np.float32)
        return Side(biases * np.float32(scale), rows[:, :rank] * np.float32(math.sqrt(scale)))
