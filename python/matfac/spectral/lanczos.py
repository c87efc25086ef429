"""The leading right singular vectors of a tall matrix A, by block Lanczos on AᵀA.

One run can miss two things: values so far below the largest that its rounding hides them, and the
copies of a repeated value beyond the width of a block. Both show in its result. The vectors that
can be trusted are then locked, and another run searches the space orthogonal to them.
"""

from __future__ import annotations

import warnings

import numpy as np

from matfac.runtime.memory import aligned_zeros, padded_width, require_memory
from matfac.runtime.products import gram, times, transposed_times
from matfac.spectral.normal import normal_step
from matfac.spectral.operators import LinearMap
from matfac.spectral.orthogonal import resolution, roughly_orthonormal
from matfac.spectral.symmetric import leading_eigenpairs
from matfac.training.loop import Record, Solver, run_passes

_MOST_RESTARTS = 1000
_SHARED_CELLS = 1_000_000
_NEGLIGIBLE = 2e-13  # a cosine with the basis that is not worth a pass to remove


def basis_size(rank: int, width: int) -> int:
    """The most vectors that a run holds; A must have a block more columns than this."""
    return width * (3 * rank // width + 14)


def lanczos_vectors(
    matrix: LinearMap, rank: int, width: int, tol: float, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the `rank` largest eigenvalues of AᵀA, and their vectors as columns."""
    n_rows, n_columns = matrix.shape
    cells = n_columns * (basis_size(rank, width) + 2 * rank) + n_rows * width
    require_memory(cells * matrix.dtype.itemsize, f"an SVD of rank {rank:,}")
    random = np.random.default_rng(seed)
    values, vectors = np.empty(0), np.empty((n_columns, 0), matrix.dtype)
    while len(values) < rank:
        run = _Run(matrix, rank - len(values), width, tol, vectors, values.max(initial=0), random)
        run_passes(run, label="SVD", max_iter=_MOST_RESTARTS, tol=1, verbose=False)
        if not run.is_done:
            message = "the SVD did not converge: its singular values are too close for this tol"
            warnings.warn(message, RuntimeWarning, stacklevel=2)
        found = run.ritz_vectors(run.trusted)
        vectors = np.hstack([vectors, found]) if len(values) else found
        values = np.append(values, run.values[: run.trusted])
    return values, vectors


class _Run(Solver):
    """Thick-restart block Lanczos with full reorthogonalisation.

    With Q the basis and W the next block, AᵀA Q = Q T + [0 ... 0 W]. A pass fills the basis.
    """

    def __init__(
        self,
        matrix: LinearMap,
        rank: int,
        width: int,
        tol: float,
        locked: np.ndarray,
        largest_locked: float,
        random: np.random.Generator,
    ) -> None:
        self._matrix, self._rank, self._width, self._tol = matrix, rank, width, tol
        self._random, self._largest_locked = random, largest_locked
        self._eps = float(np.finfo(matrix.dtype).eps)
        self._first, self._size, self._capacity = locked.shape[1], 0, basis_size(rank, width)
        # An odd number of cache lines in a row spreads a block of columns over the cache sets.
        line = padded_width(1, matrix.dtype)
        lines = (self._first + self._capacity) // line + 1 | 1
        self._columns = aligned_zeros((len(locked), lines * line), matrix.dtype)
        self._columns[:, : self._first] = locked
        self._projected = np.zeros((self._capacity, self._capacity), matrix.dtype)
        self._step = normal_step(matrix, width)
        self._next = self._noise()
        self._orthogonalise(0)
        self.is_done = False

    @property
    def _threads(self) -> int:
        """Work on a small basis is over before a second thread could help."""
        is_small = len(self._columns) * (self._first + self._size) < _SHARED_CELLS
        return 1 if is_small else self._matrix.n_threads

    def run_pass(self, index: int) -> Record:
        if index:
            self._restart()
        # Examining costs as much as many blocks, so it waits longer the further off the end is.
        due = self._size + 2 * self._width + (0 if index else self._rank * 2)
        while True:
            self._extend()
            if self._size >= min(due, self._capacity):
                excess = self._examine()
                if self.is_done or self._size == self._capacity:
                    return {"loss": excess}
                due = int(self._size * min(1.02 + 0.09 * np.log(excess), 1.3))

    def converged(self, records: list[Record], tol: float) -> bool:
        return self.is_done

    def ritz_vectors(self, count: int) -> np.ndarray:
        basis = self._columns[:, self._first : self._first + self._size]
        return times(basis, self._rotation[:, :count], self._threads)

    def _extend(self) -> None:
        """Move the next block into the basis, and form the one after it."""
        start, self._size = self._size, self._size + self._width
        self._columns[:, self._first + start : self._first + self._size] = self._next
        self._step(self._next)
        self._projected[: self._size, start : self._size] = self._orthogonalise(
            self._first + max(start - self._width, 0)
        )[self._first :]

    def _orthogonalise(self, recent: int) -> np.ndarray:
        """Make the next block orthonormal and orthogonal to all columns; return Qᵀ block.

        Nearly all of it lies in the columns from `recent` on. Once that part is gone, one more
        projection is enough, unless it cancels much of what is left.
        """
        end = self._first + self._size
        local = self._project_out(recent)
        weights = transposed_times(self._columns[:, :end], self._next, self._threads)
        inner, removed = gram(self._next, self._threads), np.sum(weights**2, axis=0)
        if (removed > _NEGLIGIBLE**2 * inner.diagonal()).any():
            times(self._columns[:, :end], -weights, self._threads, self._next, add=True)
            if (removed > self._eps * inner.diagonal()).any():
                inner = gram(self._next, self._threads)
        self._residual_gram = inner.astype(np.float64)
        weights[recent:end] += local
        while True:
            cancelled = (removed >= inner.diagonal()).any()
            self._next, amplification = roughly_orthonormal(self._next, inner, self._threads)
            if amplification <= 4 and not cancelled:
                return weights
            if amplification == np.inf:  # the Krylov space is used up: let it take new directions
                self._next += self._eps * self._noise()
            removed = np.sum(self._project_out(0) ** 2, axis=0)
            inner = gram(self._next, self._threads)

    def _project_out(self, begin: int) -> np.ndarray:
        basis = self._columns[:, begin : self._first + self._size]
        weights = transposed_times(basis, self._next, self._threads)
        times(basis, -weights, self._threads, self._next, add=True)
        return weights

    def _noise(self) -> np.ndarray:
        block = aligned_zeros((len(self._columns), self._width), self._matrix.dtype)
        self._random.random(dtype=block.dtype, out=block)
        block -= 0.5
        return block

    def _solve_projected(self, count: int) -> None:
        upper = self._projected[: self._size, : self._size]
        self.values, self._rotation = leading_eigenpairs(upper.T, count, self._matrix.n_threads)

    def _examine(self) -> float:
        """Solve the projected problem, and return the worst ratio of a residual to its limit.

        A Ritz value with residual r is off by at most r, and by about r² / gap, where the gap
        reaches to the end of a block of values: any further off may hide others.
        """
        rank, width = self._rank, self._width
        self._solve_projected(min(rank + width - 1, self._size))
        values, last = self.values[:rank], self._rotation[-width:, :rank]
        residuals = np.sqrt(np.sum(last * (self._residual_gram @ last), axis=0).clip(0))
        rounding = 8 * self._eps * np.sqrt(values[0] * max(values[0], self._largest_locked))
        self.trusted = rank
        if values[0] <= rounding:
            self.is_done = True
            return 0.0
        visible = np.count_nonzero(values >= resolution(self._matrix.dtype) * values[0])
        allowed = 2 * self._tol * values * (visible == rank)
        gaps = values - self.values[width - 1 : rank + width - 1]
        limits = np.sqrt(allowed * np.maximum(gaps, allowed)) + rounding
        excess = float((residuals / limits)[:visible].max())
        self.is_done = excess <= 1
        if self.is_done:
            self.trusted = min(int(visible), self._before_missing_copies(residuals + 4 * rounding))
        return excess

    def _before_missing_copies(self, uncertainty: np.ndarray) -> int:
        """Count the values up to the end of the first full block of ones that may be equal."""
        values, width = self.values[: self._rank], self._width
        if len(values) <= width:
            return len(values)
        groups = np.lib.stride_tricks.sliding_window_view(values, width)
        errors = np.lib.stride_tricks.sliding_window_view(uncertainty, width).mean(axis=1)
        is_repeat = groups[:, 0] - groups[:, -1] <= 3 * errors
        matters = groups[:, -1] > values[-1] * (1 + self._tol) + errors
        starts = np.flatnonzero(is_repeat & matters)
        return int(starts[0]) + width if len(starts) else len(values)

    def _restart(self) -> None:
        """Shrink the basis to its leading Ritz vectors."""
        keep = self._width * (3 * self._rank // (2 * self._width) + 3)
        self._solve_projected(keep)
        self._columns[:, self._first : self._first + keep] = self.ritz_vectors(keep)
        self._projected[:keep, :keep] = np.diag(self.values[:keep])
        self._size = keep
