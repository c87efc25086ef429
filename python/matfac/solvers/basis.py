"""Changes of basis between half-sweeps, which leave every prediction as it is.

They cost O(rank²) for each row, at the speed of a matrix product, and buy two things. In the
eigenbasis of the fixed side's Gram matrix, a row's normal matrix is close to its diagonal, so two
preconditioned steps nearly solve it. And scaling each factor to balance the two sides' penalties
does at once what alternation alone does over many passes.
"""

from __future__ import annotations

import numpy as np

from matfac.runtime.memory import padded_width
from matfac.runtime.native import core
from matfac.runtime.threads import blas_threads

SQUARES_TILE = 1024
# A float32 Gram matrix is wrong by up to this share of its greatest eigenvalue. Understating a
# smaller one would let unpenalised rows run away along it.
GRAM_NOISE = 1e-6
# A factor that is dying out on one side is left to the penalty, rather than scaled without limit.
_MAX_SCALE = 100.0


def fill_randomly(rows: np.ndarray, seed: int, size: float, n_threads: int) -> None:
    """Make `rows` uniform in (-size, size)."""
    core.random_rows(rows, seed, 0, size, n_threads)


def column_squares(rows: np.ndarray, weights: np.ndarray, n_threads: int) -> np.ndarray:
    """Return Σ_i weights[i] rows[i, d]² for each column d, added up tile by tile."""
    sums = np.empty((-(-len(rows) // SQUARES_TILE), rows.shape[1]), np.float32)
    core.tile_squares(rows, weights.astype(np.float32, copy=False), SQUARES_TILE, sums, n_threads)
    return sums.sum(0, dtype=np.float64)


def balancing_scales(fixed_penalties: np.ndarray, moving_penalties: np.ndarray) -> np.ndarray:
    """Return the s that minimises fixed·s² + moving/s², for each factor."""
    is_alive = (fixed_penalties > 0) & (moving_penalties > 0)
    ratio = np.divide(moving_penalties, fixed_penalties, np.ones(len(is_alive)), where=is_alive)
    return np.clip(ratio**0.25, 1 / _MAX_SCALE, _MAX_SCALE)


def eigenbasis(gram: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a Gram matrix's eigenvalues, from the greatest, and its eigenvectors as columns."""
    with blas_threads(1):
        values, vectors = np.linalg.eigh(gram.astype(np.float64))
    return values[::-1].clip(GRAM_NOISE * max(values[-1], 0)), vectors[:, ::-1]


def transform(rows: np.ndarray, matrix: np.ndarray, n_threads: int) -> None:
    """Multiply the leading columns of padded rows by a square matrix, in place."""
    block = np.eye(padded_width(len(matrix)), dtype=np.float32)
    block[: len(matrix), : len(matrix)] = matrix
    core.transform_rows(rows[:, : len(block)], block, n_threads)


def whiten(rows: np.ndarray, gram: np.ndarray, length: float, n_threads: int) -> None:
    """Make the columns, whose Gram matrix is given, orthogonal and of this length."""
    values, vectors = eigenbasis(gram)
    if values[-1] > 0:
        transform(rows, vectors * (length / np.sqrt(values)), n_threads)


def rebase(
    fixed: np.ndarray, moving: np.ndarray, gram: np.ndarray, scales: np.ndarray, n_threads: int
) -> np.ndarray:
    """Scale the fixed side and turn it to its eigenbasis; undo both on the moving side.

    `gram` is the fixed side's Gram matrix before. Returns the diagonal of its Gram matrix after.
    """
    values, vectors = eigenbasis(scales[:, None] * gram * scales)
    transform(fixed, scales[:, None] * vectors, n_threads)
    transform(moving, vectors / scales[:, None], n_threads)
    return values
