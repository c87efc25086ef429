"""The coordinates of rows along given axes."""

import numpy as np

from matfac.runtime.memory import padded, padded_width, require_memory
from matfac.runtime.native import core
from matfac.runtime.products import Matrix, dtype_of
from matfac.spectral.operators import useful_threads


def project(
    cells: Matrix, axes: np.ndarray, n_threads: int, mean: np.ndarray | None = None
) -> np.ndarray:
    """Return (cells - mean) @ axes as a contiguous array, without a centred copy."""
    dtype, shape = dtype_of(cells), (cells.shape[0], axes.shape[1])
    require_memory(shape[0] * shape[1] * dtype.itemsize, "the coordinates")
    out, mean = np.empty(shape, dtype), None if mean is None else mean.astype(dtype, copy=False)
    kernel = core.project_dense if isinstance(cells, np.ndarray) else core.project_sparse
    wide = _widened(axes.astype(dtype, copy=False))
    kernel(cells, mean, wide, out, useful_threads(cells, n_threads))
    return out


def _widened(axes: np.ndarray) -> np.ndarray:
    """Return rows of whole cache lines. The solvers return views of such, which need no copy."""
    shape = len(axes), padded_width(axes.shape[1], axes.dtype)
    has_gaps = axes.strides == (shape[1] * axes.itemsize, axes.itemsize)
    if has_gaps and axes.flags.aligned and isinstance(axes.base, np.ndarray):
        wide = np.lib.stride_tricks.as_strided(axes, shape, writeable=False)
        if np.lib.array_utils.byte_bounds(wide)[1] <= np.lib.array_utils.byte_bounds(axes.base)[1]:
            return wide
    return padded(axes)
