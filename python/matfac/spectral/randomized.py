"""A rough SVD in a fixed number of passes (Halko, Martinsson and Tropp 2011)."""

import numpy as np

from matfac.linalg.signs import leading_signs
from matfac.linalg.spectra import SVD
from matfac.runtime.memory import padded_width, require_memory
from matfac.runtime.products import gram, times
from matfac.runtime.threads import blas_threads
from matfac.spectral.operators import LinearMap, tall
from matfac.spectral.orthogonal import orthonormal, roughly_orthonormal, tall_svd


def randomized_svd(
    matrix: LinearMap, rank: int, n_iter: int = 2, n_oversamples: int = 6, seed: int = 0
) -> SVD:
    """Return min(rank, *shape) components after 2 · n_iter + 2 products with `matrix`."""
    upright, n_threads = tall(matrix), matrix.n_threads
    n_rows, n_columns = upright.shape
    width = min(padded_width(rank + n_oversamples, matrix.dtype), n_columns)
    require_memory(4 * n_rows * width * matrix.dtype.itemsize, f"an SVD of rank {rank:,}")
    block = np.random.default_rng(seed).random((n_rows, width), matrix.dtype) - 0.5
    with blas_threads(1):
        basis = orthonormal(upright.transposed_times(block), n_threads)
        for _ in range(n_iter):
            block = upright.times(basis)
            block, _ = roughly_orthonormal(block, gram(block, n_threads), n_threads)
            basis = orthonormal(upright.transposed_times(block), n_threads)
        long, values, rotation = tall_svd(upright.times(basis), n_threads)
    long, short = long[:, :rank], times(basis, rotation[:rank].T, n_threads)
    left, right = (long, short) if upright is matrix else (short, long)
    signs = leading_signs(right.T)
    return SVD(left * signs, values[:rank], (right * signs).T)
