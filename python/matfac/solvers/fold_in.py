"""Fitting some rows of a rating model while the other side stays fixed."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from matfac.runtime.memory import aligned_zeros
from matfac.runtime.sparse import Csr
from matfac.serving.snapshot import FoldIn, Side, Snapshot
from matfac.solvers.rating_updates import RatingUpdate, latest_values
from matfac.solvers.reweighting import minimise_rows
from matfac.solvers.row_problems import ridge_shares, used_columns, with_bias_reg, with_last_column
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
        added = latest_values(snapshot.history, added, n_threads)
        return RatingUpdate(self, snapshot, added, n_threads).absorb()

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
        query = np.append(snapshot.items.factors[item] / math.sqrt(snapshot.scale), 1)
        return snapshot.scale * ridge_shares(self._problem(snapshot, pairs, "user"), query)

    def _bounded(self, sweeps: int, tolerance: float) -> Way | None:
        if self.loss == "kl":
            return NonNegative(sweeps, tolerance)
        return NonNegative(sweeps, tolerance, int(self.biases)) if self.nonnegative else None

    def _problem(self, snapshot: Snapshot, pairs: Csr, side: str) -> RowProblem:
        """A row's bias is one more unknown, which meets a 1 in each row of the other side."""
        other, scale = snapshot.sides(side)[1], snapshot.scale
        self._check(pairs.values)
        cells, used = used_columns(pairs)
        problem = RowProblem(
            cells.with_values(cells.values / np.float32(scale)),
            with_last_column(other.factors[used], 1 if self.biases else None, math.sqrt(scale)),
            self.penalties(pairs.row_counts()),
            other.factors.shape[1] + self.biases,
        )
        shifts = (other.biases[used] + np.float64(snapshot.offset)) / scale
        problem = replace(problem, shifts=shifts.astype(np.float32))
        return with_bias_reg(problem, self.bias_regs and self.bias_regs[side == "item"])

    def penalties(self, counts: np.ndarray) -> np.ndarray:
        return self.reg * np.maximum(counts, 1) ** self.reg_exponent

    def _rows(self, snapshot: Snapshot, side: str, which: np.ndarray) -> np.ndarray:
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
