"""The step that Lanczos repeats: block ← AᵀA block."""

from collections.abc import Callable

import numpy as np

from matfac.runtime.memory import aligned_zeros
from matfac.runtime.native import core
from matfac.runtime.products import Operator, times, transposed_times
from matfac.runtime.sparse import Csr
from matfac.spectral.operators import (
    Centred,
    LinearMap,
    SparseCentred,
    Transposed,
    dense_parts,
    is_dense,
)

Step = Callable[[np.ndarray], object]

_CACHED_BYTES = 4 << 20  # a block up to this size can take scattered writes
_ENTRIES_FOR_A_SLAB = 20  # for each column, to pay for clearing and adding up its partial sums
_CELLS_OF_A_SLAB = 1 << 17
_MOST_SLABS = 32


def normal_step(matrix: LinearMap, width: int) -> Step:
    """Return a function that overwrites a contiguous block of this width with AᵀA block."""
    if isinstance(matrix, Transposed) and isinstance(matrix.base, SparseCentred):
        return _between_centrings(normal_step(Transposed(matrix.base.base), width), matrix)
    plain = matrix.base if isinstance(matrix, Transposed) else matrix
    if is_dense(plain):
        return _dense_step(plain, plain is not matrix, width)
    cells, n_rows, size = _sparse_rows(matrix), *matrix.shape
    slabs = min(cells.size // (_ENTRIES_FOR_A_SLAB * size) // 4 * 4, _MOST_SLABS) if cells else 0
    if slabs and size * width * matrix.dtype.itemsize <= _CACHED_BYTES:
        partials = aligned_zeros((slabs * size, width), matrix.dtype)
        return lambda block: core.normal_times(cells, block, partials, matrix.n_threads)
    image = aligned_zeros((n_rows, width), matrix.dtype)
    return lambda block: matrix.transposed_times(matrix.times(block, image), block)


def _dense_step(matrix: LinearMap, transposed: bool, width: int) -> Step:
    cells, mean = dense_parts(matrix)
    size, length = cells.shape if transposed else cells.shape[::-1]
    pairs = min(max(cells.size // _CELLS_OF_A_SLAB // 2, 1), length // 256 + 1, _MOST_SLABS // 2)
    partials = aligned_zeros((2 * pairs * size, width), matrix.dtype)
    given = cells, mean if isinstance(matrix, Centred) else None, transposed
    return lambda block: core.dense_normal_times(*given, block, partials, matrix.n_threads)


def _between_centrings(step: Step, matrix: LinearMap) -> Step:
    """Centred X is H X with H = I - 11ᵀ/n, so on the side of the samples the step is H X Xᵀ H."""
    ones, n_threads = np.ones((matrix.shape[1], 1), matrix.dtype), matrix.n_threads

    def centre(block: np.ndarray) -> None:
        times(ones, transposed_times(ones, block, n_threads) / -len(ones), n_threads, block, True)

    def centred_step(block: np.ndarray) -> None:
        centre(block)
        step(block)
        centre(block)

    return centred_step


def _sparse_rows(matrix: LinearMap) -> Csr | None:
    plain = matrix.base if isinstance(matrix, Transposed) else matrix
    if not (isinstance(plain, Operator) and isinstance(plain.matrix, Csr)):
        return None
    return plain.matrix if plain is matrix else plain.sparse_transpose
