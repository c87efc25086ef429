"""Starting factors, as padded rows of W and of Hᵀ. They scale with the square root of X."""

import math

import numpy as np

from matfac.nmf.arrays import factor_zeros
from matfac.nmf.cells import Cells
from matfac.nmf.factor import Factor
from matfac.nmf.solver import Alternation
from matfac.runtime.products import values_of
from matfac.spectral.randomized import randomized_svd

INITS = ("hals", "random", "nndsvd", "nndsvda", "nndsvdar")
_LEAST_SQUARES_PASSES = 10
# A column is scaled down by the root of its total plus this many mean totals.
_COLUMN_DAMPING = 5
_MOSTLY_ZEROS = 0.2


def start(
    cells: Cells, rank: int, init: str, seed: int, held: np.ndarray, beta: float
) -> list[np.ndarray]:
    """The first columns of Hᵀ are `held`."""
    rng = np.random.default_rng(seed)
    factors = [factor_zeros(size, rank, cells.dtype) for size in cells.shape]
    W, H = used = [factor[:, :rank] for factor in factors]
    typical = math.sqrt(cells.mean / rank)  # the entry that gives WH the mean of X
    if init in ("random", "hals"):
        for part in used:
            np.multiply(1 - rng.random(part.shape, np.float32), 2 * typical, out=part)
    else:
        _nndsvd(cells, used, seed)
    if init in ("nndsvda", "nndsvdar"):
        for part in used:
            noise = rng.random(part.shape, np.float32) if init == "nndsvdar" else 1
            np.copyto(part, 0.1 * typical * noise, where=part == 0)
    if cells.weights is not None and not cells.sparse:  # no update moves what has no data
        W[~cells.weights.any(axis=1)] = H[~cells.weights.any(axis=0)] = 0
    H[:, : held.shape[1]] = held
    if init == "hals":
        _least_squares(cells, factors, rank, held.shape[1], beta)
        H[:, : held.shape[1]] = held
    return factors


def _nndsvd(cells: Cells, factors: list[np.ndarray], seed: int) -> None:
    """Keep the larger non-negative half of each singular pair (Boutsidis and Gallopoulos 2008)."""
    if cells.weights is not None:
        cells = cells.with_values(np.where(cells.weights > 0, values_of(cells.matrix), cells.mean))
    U, S, Vh = randomized_svd(cells, factors[0].shape[1], n_iter=3, seed=seed)
    vectors, halves = (U, Vh.T), [factor[:, : len(S)] for factor in factors]
    for vector, half in zip(vectors, halves, strict=True):
        np.maximum(vector, 0, out=half)
    positive = np.array([np.einsum("ij,ij->j", half, half) for half in halves]).clip(0, 1)
    keeps_positive = positive.prod(axis=0) >= (1 - positive).prod(axis=0)
    norms = np.sqrt(np.where(keeps_positive, positive, 1 - positive)).clip(1e-6)
    scales = np.where(keeps_positive, 1, -1) * np.sqrt(S * norms.prod(axis=0)) / norms
    for vector, half, scale in zip(vectors, halves, scales.astype(cells.dtype), strict=True):
        np.maximum(np.multiply(vector, scale, out=half), 0, out=half)


def _least_squares(
    cells: Cells, factors: list[np.ndarray], rank: int, held: int, beta: float
) -> None:
    """Run a few passes of HALS, which are cheap and find better optima than an SVD leads to.

    Below β = 2 large cells count for less, so long rows and heavy columns are first scaled down.
    Where most cells are zero, as with counts of words, square roots even out the noise as well.
    """
    sizes = [np.ones((size, 1), cells.dtype) for size in cells.shape]
    if beta < 2 and cells.mean > 0:
        if cells.density < _MOSTLY_ZEROS and not held:
            roots = np.sqrt(values := values_of(cells.matrix))
            cells = cells.with_values(np.multiply(roots, values.sum() / roots.sum(), out=roots))
        cells, sizes = _evened(cells)
    factors[1] /= sizes[1]
    W, H = (Factor(rows, rank, cells.n_threads) for rows in factors)
    H.held = held
    solver = Alternation(cells, W, H, 2, "cd")
    for index in range(_LEAST_SQUARES_PASSES):
        solver.run_pass(index)
    # Penalties want the two factors at one size, and multiplicative updates cannot leave a zero.
    for rows, size in zip(factors, sizes, strict=True):
        rows *= size
    W_norms, H_norms = (np.einsum("ij,ij->j", rows, rows) for rows in factors)
    balance = np.ones_like(W_norms)
    np.divide(H_norms**0.25, W_norms**0.25, out=balance, where=(W_norms > 0) & (H_norms > 0))
    balance[:held] = 1
    for rows, scale in zip(factors, (balance, 1 / balance), strict=True):
        rows *= scale
        means = np.einsum("ij->i", rows)[:, None] / rank
        rows[:, :rank] += (0.1 if beta < 2 else 0.01) * (means + 1e-3 * means.mean())


def _evened(cells: Cells) -> tuple[Cells, list[np.ndarray]]:
    """Return X with its rows and columns divided by some sizes, and those sizes."""
    values = values_of(cells.matrix)
    ones = [np.ones((size, 1), cells.dtype) for size in cells.shape]
    lengths = np.sqrt(cells.with_values(values * values).times(ones[1]))
    masses = cells.transposed_times(ones[0])
    rows = lengths / lengths.mean() + 1e-3
    columns = np.sqrt((masses / masses.mean() + _COLUMN_DAMPING) / (1 + _COLUMN_DAMPING))
    if sparse := cells.sparse:
        divisors = np.repeat(rows[:, 0], sparse.row_counts()) * columns[:, 0].take(sparse.columns)
    else:
        divisors = rows * columns.T
    return cells.with_values(np.divide(values, divisors, out=divisors)), [rows, columns]
