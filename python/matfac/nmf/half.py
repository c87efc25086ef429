"""The loss as a function of one factor, while the other stays fixed."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from matfac.nmf.arrays import factor_zeros
from matfac.nmf.cells import Cells
from matfac.nmf.factor import Factor
from matfac.runtime.products import Deferred, times

Rows = np.ndarray | Deferred


@dataclass(eq=False)
class Gradient:
    """The gradient is `push` - `pull`, both non-negative. A `push` of one row stands for all."""

    pull: np.ndarray | None
    push: np.ndarray
    losses: np.ndarray | None = None
    active: np.ndarray | None = None


@dataclass(eq=False)
class Half:
    """X ≈ own·otherᵀ under the beta divergence, or with `flipped` the same for Xᵀ."""

    whole: Cells
    own: Factor
    other: Factor
    beta: float
    flipped: bool = False
    _measured: Gradient | None = None

    @property
    def cells(self) -> Cells:
        return self.whole.transposed if self.flipped else self.whole

    @property
    def is_least_squares(self) -> bool:
        """Whether all rows share one Gram matrix, so that the fitted values are never needed."""
        return self.beta == 2 and self.whole.weights is None

    def gradient(self, active: np.ndarray | None = None) -> tuple[Rows, Rows]:
        """Return the gradient's `pull` and `push`, for all rows or those marked in `active`."""
        if self.is_least_squares:
            return self._product(defers=True), self.times_own(self.other.gram)
        return self._pull, self._measure(active).push

    def times_own(self, gram: np.ndarray) -> Deferred:
        rank = self.own.rank
        return Deferred(self.own.rows[:, :rank], None, gram[:rank])

    def divergence(self, keep_gradient: bool = False) -> float:
        return max(float(self.row_divergences(keep_gradient).sum()), 0.0)

    def row_divergences(self, keep_gradient: bool, active: np.ndarray | None = None) -> np.ndarray:
        """Measure them cell by cell. The gradient can be kept for the next call that needs it."""
        losses = np.zeros(len(self.own.rows))
        gradient = self._visit(self._pull if keep_gradient else None, losses, active)
        self._measured = gradient if keep_gradient else None
        return losses

    def forget_gradient(self) -> None:
        self._measured = None

    def quadratic(self, defers: bool = False) -> tuple[Any, np.ndarray]:
        """Return b and G such that ½·wᵀGw - b[i]·w is row i's squared error, but for a constant.

        With weights it is a bound that touches the error at the current rows: each cell gets the
        largest weight, and a value moved toward its fit to make up for it. b is an array, unless
        the caller reads it only once and `defers`.
        """
        if self.is_least_squares:
            return self._product(defers), self.other.gram
        gram = self.other.gram * self.whole.most_weight
        linear = np.subtract(self._pull, self._measure().push, out=self._pull)
        return times(self.own.rows, gram, self.own.n_threads, out=linear, add=True), gram

    def _unweighted_push(self) -> np.ndarray:
        """Return `push` as if every weight were 1, for β = 1 or 2."""
        if self.beta == 1:
            return self.other.column_sums
        return times(self.own.rows, self.other.gram, self.own.n_threads, out=self._push)

    def _measure(self, active: np.ndarray | None = None) -> Gradient:
        kept, self._measured = self._measured, None
        return kept or self._visit(self._pull, None, active)

    def _product(self, defers: bool) -> Rows:
        if defers and self.whole.sparse:
            return Deferred(None, self.cells.sparse, self.other.rows)
        multiply = self.whole.transposed_times if self.flipped else self.whole.times
        return multiply(self.other.rows, out=self._pull)

    def _visit(
        self, pull: np.ndarray | None, losses: np.ndarray | None, active: np.ndarray | None
    ) -> Gradient:
        cells, own, other = self.cells, self.own, self.other
        by_entries = cells.sparse is not None and self.beta in (1, 2)
        if self.beta == 1 and cells.weights is None:
            push = self._unweighted_push()
        else:
            push = self._push
            if by_entries:
                push[:] = self._unweighted_push()
        gradient = Gradient(pull, push, losses, active)
        if by_entries:
            own.kernels.gradient_by_entries(
                cells, own.rows, other.rows, self.beta, gradient, own.n_threads
            )
        else:
            own.kernels.gradient_by_tiles(
                cells, own.rows, other.rows, other.transposed, self.beta, gradient, own.n_threads
            )
        return gradient

    @functools.cached_property
    def _pull(self) -> np.ndarray:
        return factor_zeros(len(self.own.rows), self.own.rank, self.own.rows.dtype)

    @functools.cached_property
    def _push(self) -> np.ndarray:
        return factor_zeros(len(self.own.rows), self.own.rank, self.own.rows.dtype)
