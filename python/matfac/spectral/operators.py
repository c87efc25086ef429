"""Matrices that are known only by their products."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Any, Protocol, cast

import numpy as np

from matfac.runtime.memory import aligned_zeros, padded_width, require_memory
from matfac.runtime.native import core
from matfac.runtime.products import Matrix, Operator, times, transposed_times

_SHARED_CELLS = 1 << 16


class LinearMap(Protocol):
    """What the solvers need of a matrix; `products.Operator` is the plain case."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> np.dtype: ...
    @property
    def n_threads(self) -> int: ...
    def times(self, b: np.ndarray, out: np.ndarray | None = None) -> np.ndarray: ...
    def transposed_times(self, b: np.ndarray, out: np.ndarray | None = None) -> np.ndarray: ...


@dataclass(eq=False)
class _Derived:
    base: LinearMap

    @property
    def shape(self) -> tuple[int, ...]:
        return self.base.shape

    @property
    def dtype(self) -> np.dtype:
        return self.base.dtype

    @property
    def n_threads(self) -> int:
        return self.base.n_threads


class Transposed(_Derived):
    @property
    def shape(self) -> tuple[int, ...]:
        return self.base.shape[::-1]

    def times(self, b: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        return self.base.transposed_times(b, out)

    def transposed_times(self, b: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        return self.base.times(b, out)


@dataclass(eq=False)
class SparseCentred(_Derived):
    """A sparse matrix less a row of means, X - 1 meanᵀ, which is never formed."""

    mean: np.ndarray

    def __post_init__(self) -> None:
        self._ones, self._means = np.ones((self.shape[0], 1), self.dtype), self.mean[:, None]

    def times(self, b: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        return self._product(self.base, self._ones, self._means, b, out)

    def transposed_times(self, b: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        return self._product(Transposed(self.base), self._means, self._ones, b, out)

    def _product(
        self,
        matrix: LinearMap,
        left: np.ndarray,
        right: np.ndarray,
        b: np.ndarray,
        out: np.ndarray | None,
    ) -> np.ndarray:
        """Return (matrix - left · rightᵀ) b."""
        if out is None:
            out = aligned_zeros((len(left), padded_width(b.shape[1], self.dtype)), self.dtype)
        matrix.times(b, out)
        return times(left, -transposed_times(right, b, self.n_threads), self.n_threads, out, True)


@dataclass(eq=False)
class Centred:
    """A dense matrix less a row of means. Products use a centred copy, made when first needed."""

    cells: np.ndarray
    mean: np.ndarray
    n_threads: int

    @property
    def shape(self) -> tuple[int, ...]:
        return self.cells.shape

    @property
    def dtype(self) -> np.dtype:
        return self.cells.dtype

    @functools.cached_property
    def copy(self) -> np.ndarray:
        require_memory(self.cells.nbytes, "a centred copy of the data")
        copy = np.empty(self.shape, self.dtype)
        core.subtract_row(self.cells, self.mean, copy, self.n_threads)
        return copy

    def times(self, b: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        return times(self.copy, b, self.n_threads, out)

    def transposed_times(self, b: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        return transposed_times(self.copy, b, self.n_threads, out)


def centred(matrix: Operator, mean: np.ndarray) -> Centred | SparseCentred:
    """Return the matrix less a row of means; a sparse one stays sparse."""
    mean = mean.astype(matrix.dtype)
    if isinstance(matrix.matrix, np.ndarray):
        return Centred(matrix.matrix, mean, matrix.n_threads)
    return SparseCentred(matrix, mean)


def useful_threads(cells: Matrix, n_threads: int) -> int:
    """A pass over a small dense matrix ends before a second thread has woken."""
    return 1 if isinstance(cells, np.ndarray) and cells.size < _SHARED_CELLS else n_threads


def is_dense(matrix: LinearMap) -> bool:
    is_plain = isinstance(matrix, Operator) and isinstance(matrix.matrix, np.ndarray)
    return is_plain or isinstance(matrix, Centred)


def dense_parts(matrix: LinearMap) -> tuple[np.ndarray, np.ndarray]:
    """Return the cells, and the row to take from them, of a matrix for which `is_dense` holds."""
    if isinstance(matrix, Centred):
        return matrix.cells, matrix.mean
    return cast(Any, matrix).matrix, np.zeros(matrix.shape[1], matrix.dtype)


def dense_transpose(matrix: LinearMap) -> Operator:
    cells, mean = dense_parts(matrix)
    require_memory(cells.nbytes, "a transposed copy of the data")
    copy = np.empty(cells.shape[::-1], cells.dtype)
    core.transpose_centred(cells, mean, copy, matrix.n_threads)
    return Operator(copy, matrix.n_threads)


def tall(matrix: LinearMap) -> LinearMap:
    """Return the matrix or its transpose, whichever has no more columns than rows."""
    return matrix if matrix.shape[0] >= matrix.shape[1] else Transposed(matrix)
