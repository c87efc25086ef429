"""Fitting the implicit factors y to the users' rows."""

from __future__ import annotations

import numpy as np

from matfac.runtime.memory import aligned_zeros
from matfac.runtime.products import Operator
from matfac.runtime.sparse import Csr
from matfac.solvers.svdpp.feedback import averaging

_TINY = np.float32(1e-30)


class ImplicitRegression:
    """Minimise Σ_u weights[u]·|w_u - z_u|² + ridge·|y|² over y, where z = N y."""

    def __init__(
        self, sets: Csr, weights: np.ndarray, ridge: float, width: int, n_threads: int
    ) -> None:
        matrix = averaging(sets)
        self._operator = Operator(matrix, n_threads)
        self._weights, self._ridge = weights.astype(np.float32)[:, None], np.float32(ridge)
        # The diagonal of NᵀCN, by one product: every entry of a row of N has the same value.
        column = self._weights / np.sqrt(np.maximum(sets.row_counts(), 1))[:, None]
        self._inverse_diagonal = 1 / (self._operator.transposed_times(column) + self._ridge)
        self.factors, self.sums = (aligned_zeros((size, width)) for size in sets.shape[::-1])

    def improve(self, rows: np.ndarray, steps: int) -> None:
        """Take preconditioned conjugate-gradient steps, for each column on its own."""
        direction, last_size = np.zeros_like(self.factors), np.ones(1, np.float32)
        for _ in range(steps):
            residual = self._operator.transposed_times(self._weights * (rows - self.sums))
            residual -= self._ridge * self.factors
            scaled = self._inverse_diagonal * residual
            size = _dots(residual, scaled)
            direction = scaled + size / (last_size + _TINY) * direction
            change = self._operator.times(direction)
            curvature = _dots(change, self._weights * change)
            curvature += self._ridge * _dots(direction, direction)
            length, last_size = _dots(residual, direction) / (curvature + _TINY), size
            self.factors += length * direction
            self.sums += length * change

    def penalty(self) -> float:
        return float(self._ridge * _dots(self.factors, self.factors).sum(dtype=float))


def _dots(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", a, b)
