"""The leading right singular vectors of a tall matrix A, from the whole of AᵀA."""

import numpy as np

from matfac.runtime.memory import require_memory
from matfac.runtime.native import core
from matfac.runtime.products import Operator, times
from matfac.spectral.operators import LinearMap, dense_parts, is_dense
from matfac.spectral.orthogonal import resolution
from matfac.spectral.symmetric import leading_eigenpairs

_BLOCK = 32
_FOLDED_WIDTH, _FOLDED_FROM = 16, 30_000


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
    values, vectors = leading_eigenpairs(inner, rank, matrix.n_threads)
    if rounding is None:
        rounding = values[0] * (4 * float(np.finfo(matrix.dtype).eps)) ** 2
    visible = int(np.count_nonzero(values[:rank] >= floor * values[0]))
    if visible < rank and floor * values[0] > rounding:
        if len(values) < size:
            values, vectors = leading_eigenpairs(inner, size, matrix.n_threads)
        rest = vectors[:, visible:].astype(matrix.dtype)
        require_memory(matrix.shape[0] * rest[0].nbytes, "finding the smallest components")
        restricted = Operator(matrix.times(rest), matrix.n_threads)
        values[visible:rank], rotation = covariance_vectors(restricted, rank - visible, rounding)
        vectors[:, visible:rank] = times(rest, rotation, matrix.n_threads)
    return values[:rank], np.ascontiguousarray(vectors[:, :rank], matrix.dtype)


def _scatter(cells: np.ndarray, mean: np.ndarray, n_threads: int) -> np.ndarray:
    """Return Σ (x - mean)(x - mean)ᵀ. Narrow rows are laid side by side, to fill the registers."""
    n_rows, size = cells.shape
    if (fold := _FOLDED_WIDTH // size) > 2 and n_rows > _FOLDED_FROM and cells.flags.c_contiguous:
        most, rest = np.split(cells, [n_rows - n_rows % fold - fold])
        wide = _scatter(most.reshape(-1, fold * size), np.tile(mean, fold), n_threads)
        return np.einsum("aiaj->ij", wide.reshape(fold, size, fold, size)) + _scatter(rest, mean, 1)
    inner = np.empty((size, size))
    core.scatter_matrix(cells, mean, inner, n_threads)
    return inner


def _gram_matrix(matrix: LinearMap) -> np.ndarray:
    if is_dense(matrix):
        return _scatter(*dense_parts(matrix), matrix.n_threads)
    size = matrix.shape[1]
    inner = np.zeros((size, size))
    for first in range(0, size, _BLOCK):
        units = np.eye(size, min(_BLOCK, size - first), -first, matrix.dtype)
        inner[:, first : first + _BLOCK] = matrix.transposed_times(matrix.times(units))
    return inner
