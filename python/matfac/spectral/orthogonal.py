"""Orthonormal bases of tall blocks."""

import numpy as np
import scipy.linalg

from matfac.linalg.spectra import SVD, svd
from matfac.runtime.products import gram, times, transposed_times


def orthonormal(block: np.ndarray, n_threads: int) -> np.ndarray:
    """Return Q of the QR factorization of `block`, whose columns may be dependent or zero."""
    block, amplification = roughly_orthonormal(block, gram(block, n_threads), n_threads)
    if amplification > 4:
        block, _ = roughly_orthonormal(block, gram(block, n_threads), n_threads)
    return block


def roughly_orthonormal(
    block: np.ndarray, inner: np.ndarray, n_threads: int
) -> tuple[np.ndarray, float]:
    """Return Q by Cholesky QR, given blockᵀ block, and how much that amplifies rounding errors.

    Q is orthonormal to about eps · amplification². Where that would be useless, Householder
    reflections take over, and the amplification is given as infinite.
    """
    norms = np.sqrt(inner.diagonal(), dtype=np.float64)
    if norms.all():
        upper, failed = scipy.linalg.lapack.dpotrf(inner / np.outer(norms, norms))
        if not failed:
            inverse, _ = scipy.linalg.lapack.dtrtri(upper)
            amplification = float(np.linalg.norm(inverse, axis=0).max())
            if amplification**2 * np.finfo(block.dtype).eps < 0.01:
                return times(block, inverse / norms[:, None], n_threads), amplification
    basis, _ = scipy.linalg.qr(block, mode="economic", check_finite=False)
    return np.ascontiguousarray(basis), np.inf


def tall_svd(block: np.ndarray, n_threads: int) -> SVD:
    """Return the thin SVD of a tall block through that of its R factor."""
    basis = orthonormal(block, n_threads)
    left, values, right = svd(transposed_times(basis, block, n_threads))
    return SVD(times(basis, left, n_threads), values, right)


def resolution(dtype: np.dtype) -> float:
    """The share of a Gram matrix's largest eigenvalue below which rounding spoils the others."""
    return float(np.sqrt(np.finfo(dtype).eps)) / 4
