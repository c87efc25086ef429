"""Matrix completion: the M that minimises ½ Σ (observed cell - M)² + λ ‖M‖_*.

That is also the least ½ Σ (cell - a·b)² + ½ λ (‖A‖² + ‖B‖²) over M = A Bᵀ, so a pass is one sweep
of alternating ridge regressions (Hastie et al. 2015). It ends by soft-thresholding the singular
values of the filled matrix, which balances the factors and shows the rank.
"""

from __future__ import annotations

import copy

import numpy as np

from matfac.linalg.spectra import SVD
from matfac.runtime.products import sampled, times, transposed_times
from matfac.runtime.sparse import Csr
from matfac.solvers.rows import ConjugateGradient, RowProblem, half_sweep
from matfac.spectral.orthogonal import orthonormal, tall_svd
from matfac.training.loop import Record, Solver, run_passes

_SPARE = 6  # directions below the threshold that are followed, since they may rise above it
_SEED_SIZE = 1e-3  # their size in a sweep, as a share of λ: a direction at zero could not grow


class Completion(Solver):
    """Holds M = left · diag(values) · rightᵀ, with orthonormal columns on both sides."""

    def __init__(self, cells: Csr, most: int, random: np.random.Generator, n_threads: int) -> None:
        self._most, self._random, self._n_threads = most, random, n_threads
        dtype = cells.values.dtype
        self.left, self.right = (np.zeros((side, 0), dtype) for side in cells.shape)
        self.values, self.penalty = np.zeros(0, dtype), 0.0
        self.observe(cells)

    def observe(self, cells: Csr) -> None:
        self._cells, self._transposed = cells, cells.transpose(self._n_threads)

    def descend_to(self, penalty: float) -> None:
        """Solve roughly for the next penalty of a falling series."""
        self.penalty = penalty
        run_passes(self, label="SoftImpute", max_iter=12, tol=1e-3, verbose=False)

    def run_pass(self, index: int) -> Record:
        self._widen()
        penalty, threads, way = self.penalty, self._n_threads, ConjugateGradient(steps=3)
        roots = np.sqrt(np.maximum(self.values, _SEED_SIZE * penalty))
        rows, columns = self.left * roots, self.right * roots
        half_sweep(RowProblem(self._cells, columns, penalty), rows, way, threads)
        half_sweep(RowProblem(self._transposed, rows, penalty), columns, way, threads)
        # The filled matrix is the residuals plus rows · columnsᵀ; it is projected on `columns`.
        residuals = self._cells.values - sampled(self._cells, rows, columns, threads)
        basis = orthonormal(columns, threads)
        filled = times(self._cells.with_values(residuals), basis, threads)
        filled += times(rows, transposed_times(columns, basis, threads), threads)
        self.left, values, rotation = tall_svd(filled, threads)
        self.right, self.values = times(basis, rotation.T, threads), (values - penalty).clip(0)
        squared_error = float(np.square(self.errors(self._cells)).sum(dtype=np.float64))
        return {"loss": squared_error / 2 + penalty * float(self.values.sum())}

    def converged(self, records: list[Record], tol: float) -> bool:
        is_wide_enough = self.values[-1] == 0 or len(self.values) == self._most
        return is_wide_enough and super().converged(records, tol)

    def errors(self, cells: Csr) -> np.ndarray:
        return cells.values - sampled(cells, self.left * self.values, self.right, self._n_threads)

    def result(self) -> SVD:
        return SVD(self.left, self.values, self.right.T).truncated(
            int(np.count_nonzero(self.values))
        )

    def narrowed(self, rank: int) -> Completion:
        """Return a copy that keeps the `rank` largest directions, and never takes more."""
        other = copy.copy(self)
        other.left, other.right = self.left[:, :rank], self.right[:, :rank]
        other.values, other._most = self.values[:rank], rank
        return other

    def _widen(self) -> None:
        """Add random directions when too few of those held are below the threshold."""
        held, rank = len(self.values), int(np.count_nonzero(self.values))
        if held < self._most and rank + _SPARE // 2 > held:
            extra = min(_SPARE + rank // 2, self._most - held)
            self.values = np.pad(self.values, (0, extra))
            self.left = np.pad(self.left, ((0, 0), (0, extra)))
            fresh = self._random.standard_normal((len(self.right), extra), self.right.dtype)
            self.right = orthonormal(np.hstack([self.right, fresh]), self._n_threads)
