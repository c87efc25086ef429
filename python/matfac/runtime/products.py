"""Threaded matrix products in float32 or float64, with the same bits on any thread count.

The left matrix sets the dtype. The right one is used as it is if its rows hold whole cache lines
(`memory.padded`), which `out` requires; any other is copied, and the result is then a view of the
first columns of a padded array.
"""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from matfac.runtime.memory import aligned_zeros, padded, padded_width, require_memory
from matfac.runtime.native import core
from matfac.runtime.sparse import Csr

Matrix = np.ndarray | Csr


def times(
    a: Matrix, b: np.ndarray, n_threads: int, out: np.ndarray | None = None, add: bool = False
) -> np.ndarray:
    """Return a @ b, or with `add` out + a @ b. A row does not depend on the other rows of `a`."""
    right = _whole_lines(b, dtype_of(a))
    result = aligned_zeros((a.shape[0], right.shape[1]), right.dtype) if out is None else out
    if isinstance(a, Csr):
        core.sparse_times(a, right, result, add, n_threads)
    else:
        core.dense_times(row_major(a), right, result, add, n_threads)
    return result[:, : b.shape[1]]


def transposed_times(
    a: np.ndarray, b: np.ndarray, n_threads: int, out: np.ndarray | None = None
) -> np.ndarray:
    """Return a.T @ b for a dense `a`."""
    right = _whole_lines(b, a.dtype)
    result = aligned_zeros((a.shape[1], right.shape[1]), a.dtype) if out is None else out
    core.transposed_times(row_major(a), right, result, n_threads)
    return result[:, : b.shape[1]]


def gram(a: np.ndarray, n_threads: int) -> np.ndarray:
    """Return a.T @ a."""
    lines = _whole_lines(a, a.dtype)
    return transposed_times(lines, lines, n_threads)[: a.shape[1], : a.shape[1]]


def sampled(cells: Csr, a: np.ndarray, b: np.ndarray, n_threads: int) -> np.ndarray:
    """Return a @ b.T at the entries of `cells`, in their order."""
    result = np.empty_like(cells.values)
    left, right = _whole_lines(a, result.dtype), _whole_lines(b, result.dtype)
    core.sampled_product(cells, left, right, result, n_threads)
    return result


@dataclass(eq=False)
class Operator:
    """A dense or sparse matrix to multiply by. A sparse one is transposed once, when needed."""

    matrix: Matrix
    n_threads: int

    def __post_init__(self) -> None:
        if not isinstance(self.matrix, Csr):
            self.matrix = row_major(self.matrix)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.matrix.shape

    @property
    def dtype(self) -> np.dtype:
        return dtype_of(self.matrix)

    @property
    def dense(self) -> np.ndarray | None:
        return None if isinstance(self.matrix, Csr) else self.matrix

    @property
    def sparse(self) -> Csr | None:
        return self.matrix if isinstance(self.matrix, Csr) else None

    def times(self, b: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        return times(self.matrix, b, self.n_threads, out)

    def transposed_times(self, b: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        if isinstance(self.matrix, Csr):
            return times(self.sparse_transpose, b, self.n_threads, out)
        return transposed_times(self.matrix, b, self.n_threads, out)

    @functools.cached_property
    def sparse_transpose(self) -> Csr:
        assert isinstance(self.matrix, Csr)
        return self.matrix.transpose(self.n_threads)


class Deferred(NamedTuple):
    """(dense or sparse) @ right, for a kernel that works out each row as it needs it."""

    dense: np.ndarray | None
    sparse: Csr | None
    right: np.ndarray


def values_of(matrix: Matrix) -> np.ndarray:
    """Return the cells of a dense matrix, or the stored entries of a sparse one."""
    return matrix.values if isinstance(matrix, Csr) else matrix


def dtype_of(matrix: Matrix) -> np.dtype:
    return values_of(matrix).dtype


def row_major(matrix: np.ndarray) -> np.ndarray:
    """Return `matrix` if the core can read its rows in place, and else a copy."""
    row_step, step = matrix.strides
    is_readable = step == matrix.itemsize and row_step >= step * matrix.shape[1]
    if is_readable and matrix.flags.aligned:
        return matrix
    require_memory(matrix.nbytes, f"a row-major copy of a matrix of shape {matrix.shape}")
    return np.array(matrix, order="C")


def _whole_lines(matrix: np.ndarray, dtype: np.dtype) -> np.ndarray:
    matrix = matrix.astype(dtype, copy=False)
    is_padded = matrix.shape[1] == padded_width(matrix.shape[1], dtype)
    return row_major(matrix) if is_padded else padded(matrix)
