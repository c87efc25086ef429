"""The leading right singular vectors of a tall matrix A, from the whole of AᵀA."""

import numpy as np
import scipy.linalg

from matfac.runtime.interrupts import interruptible
from matfac.runtime.memory import require_memory
from matfac.runtime.native import core
from matfac.runtime.products import Operator, times
from matfac.spectral.operators import LinearMap, dense_parts, is_dense
from matfac.spectral.orthogonal import resolution

_BLOCK = 32

_eigh = interruptible(from_size=1 << 20)(np.linalg.eigh)  # SciPy's holds the GIL


def covariance_vectors(
    matrix: LinearMap, rank: int, rounding: float | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the `rank` largest eigenvalues of AᵀA, and their vectors as columns.

    Forming AᵀA rounds its small eigenvalues away. Those are found again from A restricted to
    their vectors, down to `rounding`, which is what the rounding of A itself explains.
    """
    size = matrix.shape[1]
    require_memory(40.0 * size**2, f"a covariance matrix of {size:,} by {size:,}")
    inner, floor = _gram_matrix(matrix), resolution(matrix.dtype)
    values, vectors = _eigenpairs(inner, rank, matrix.dtype)
    if rounding is None:
        rounding = values[0] * (4 * float(np.finfo(matrix.dtype).eps)) ** 2
    visible = int(np.count_nonzero(values[:rank] >= floor * values[0]))
    if visible < rank and floor * values[0] > rounding:
        if len(values) < size:
            values, vectors = _eigenpairs(inner, size, matrix.dtype)
        rest = vectors[:, visible:].astype(matrix.dtype)
        require_memory(matrix.shape[0] * rest[0].nbytes, "finding the smallest components")
        restricted = Operator(matrix.times(rest), matrix.n_threads)
        values[visible:rank], rotation = covariance_vectors(restricted, rank - visible, rounding)
        vectors[:, visible:rank] = times(rest, rotation, matrix.n_threads)
    return values[:rank], np.ascontiguousarray(vectors[:, :rank], matrix.dtype)


def _eigenpairs(inner: np.ndarray, count: int, dtype: np.dtype) -> tuple[np.ndarray, np.ndarray]:
    """Return at least the `count` leading eigenpairs, largest first."""
    size = len(inner)
    if 8 * count < size:
        # Bisection is quicker for a few, but may find too few of equal ones. It can work in the
        # data's precision, since the error of a Rayleigh quotient is the square of its vector's.
        _, vectors = scipy.linalg.eigh(
            inner.astype(dtype).T, subset_by_index=(size - count, size - 1)
        )
        if vectors.shape[1] == count:
            vectors = vectors[:, ::-1].astype(np.float64)
            quotients = np.sum(vectors * (inner @ vectors), axis=0) / np.sum(vectors**2, axis=0)
            return quotients.clip(0), vectors
    values, vectors = _eigh(inner.T)
    return values[::-1].clip(0), vectors[:, ::-1]


def _gram_matrix(matrix: LinearMap) -> np.ndarray:
    size = matrix.shape[1]
    inner = np.zeros((size, size))
    if is_dense(matrix):
        core.scatter_matrix(*dense_parts(matrix), inner, matrix.n_threads)
        return inner
    for first in range(0, size, _BLOCK):
        units = np.eye(size, min(_BLOCK, size - first), -first, matrix.dtype)
        inner[:, first : first + _BLOCK] = matrix.transposed_times(matrix.times(units))
    return inner
