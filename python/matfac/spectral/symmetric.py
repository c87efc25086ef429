"""The leading eigenpairs of a dense symmetric matrix, with the same bits on any thread count."""

import numpy as np
import scipy.linalg

from matfac.runtime.memory import aligned_zeros, padded_width
from matfac.runtime.native import core
from matfac.runtime.products import gram
from matfac.spectral.orthogonal import roughly_orthonormal

_SMALL = 40  # up to this size one LAPACK call is quicker
_SHARED_FROM = 300  # below this size a second thread only waits
_LEAST_GAP = 1e-12  # as a share of the norm; closer values could be given the same vector


def leading_eigenpairs(
    matrix: np.ndarray, count: int, n_threads: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the `count` largest eigenvalues, and their vectors as columns, in float64.

    The matrix is positive semi-definite, and only its lower triangle is read.
    """
    size = len(matrix)
    if size <= _SMALL:
        values, vectors = np.linalg.eigh(matrix.astype(np.float64))
        return values[::-1][:count].clip(0), vectors[:, ::-1][:, :count].copy()
    n_threads = n_threads if size >= _SHARED_FROM else 1
    unit, side = float(abs(matrix.diagonal()).max()) or 1.0, padded_width(size, np.float64)
    # An odd number of cache lines in a row spreads a column over the cache sets.
    reflections = aligned_zeros((side, side | 8), np.float64)
    np.divide(matrix, unit, out=reflections[:size, :size], dtype=np.float64)
    diagonal, couplings = np.empty((2, size))
    core.tridiagonalise(reflections, diagonal, couplings, n_threads)
    values, vectors = _of_tridiagonal(diagonal, couplings, count, n_threads)
    core.apply_reflections(reflections, vectors, n_threads)
    return (values * unit).clip(0), vectors[:, :count]


def _of_tridiagonal(
    diagonal: np.ndarray, couplings: np.ndarray, count: int, n_threads: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the values, and the vectors in rows of whole cache lines."""
    values = np.empty(count)
    vectors = aligned_zeros((len(diagonal), padded_width(count, np.float64)), np.float64)
    core.tridiagonal_values(diagonal, couplings, values, n_threads)
    if (values[:-1] - values[1:] > _LEAST_GAP * values[0]).all():
        core.tridiagonal_vectors(diagonal, couplings, values, vectors, n_threads)
        # This mixes two vectors by eps over their gap, which changes their residuals by eps.
        inner = gram(vectors, n_threads)[:count, :count]
        vectors[:, :count], _ = roughly_orthonormal(vectors[:, :count], inner, n_threads)
    else:
        _, ascending = scipy.linalg.eigh_tridiagonal(diagonal, couplings[1:])
        vectors[:, :count] = ascending[:, ::-1][:, :count]
    return values, vectors
