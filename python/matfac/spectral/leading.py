"""The leading singular values and right vectors of any operator, by the method that suits it."""

import numpy as np

from matfac.linalg.signs import leading_signs
from matfac.runtime.memory import padded, padded_width, require_memory
from matfac.runtime.threads import blas_threads
from matfac.spectral.covariance import covariance_vectors
from matfac.spectral.lanczos import basis_size, lanczos_vectors
from matfac.spectral.operators import LinearMap, dense_transpose, is_dense, tall
from matfac.spectral.orthogonal import orthonormal

DEFAULT_TOL = 1e-4


def leading_components(
    matrix: LinearMap, rank: int, tol: float = DEFAULT_TOL, seed: int = 0, *, direct: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Return `rank` singular values, each within a share `tol`, and the right vectors as rows.

    The rank is at most the shorter side. `direct` rules out iteration.
    """
    require_memory(2 * sum(matrix.shape) * rank * matrix.dtype.itemsize, f"an SVD of rank {rank:,}")
    upright = tall(matrix)
    with blas_threads(1):
        if direct or prefers_direct(matrix, rank):
            if upright is not matrix and is_dense(matrix):
                upright = dense_transpose(matrix)
            squares, vectors = covariance_vectors(upright, rank)
        else:
            squares, vectors = lanczos_vectors(upright, rank, _block_width(matrix, rank), tol, seed)
        if (np.diff(squares) > 0).any():
            order = np.argsort(-squares, kind="stable")
            squares, vectors = squares[order], vectors.take(order, axis=1)
        if upright is not matrix:
            vectors = _other_side(upright, squares, vectors)
    vectors *= leading_signs(vectors.T)
    return np.sqrt(squares).astype(matrix.dtype), vectors[:, :rank].T


def prefers_direct(matrix: LinearMap, rank: int) -> bool:
    """Say whether the whole covariance matrix costs less than iterating, or there is no room to."""
    short, long = sorted(matrix.shape)
    width = _block_width(matrix, rank)
    if short <= basis_size(rank, width) + 2 * width:
        return True
    return is_dense(matrix) and short * (long + 3 * short) <= long * (1000 + 24 * rank)


def _block_width(matrix: LinearMap, rank: int) -> int:
    """One cache line for each row of a block, unless a large basis is costly to read."""
    return 16 if rank > 128 else padded_width(1, matrix.dtype)


def _other_side(matrix: LinearMap, squares: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Return u = A v / σ. Two of these are orthogonal to eps σ₁² / σ², so small ones need QR.

    Columns of zeros may follow, which keep the rows contiguous.
    """
    if squares[-1] > 1e-3 * squares[0]:
        return matrix.times(padded(vectors / np.sqrt(squares).astype(matrix.dtype)))
    return orthonormal(matrix.times(vectors), matrix.n_threads)
