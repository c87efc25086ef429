"""Work arrays. First touching their pages can be a third of the time of a short fit."""

import math

import numpy as np
import numpy.typing as npt

from matfac.runtime.memory import aligned_zeros, padded_width

_HUGE_PAGE = 2 << 20


def factor_zeros(n_rows: int, rank: int, dtype: npt.DTypeLike) -> np.ndarray:
    """Return padded rows of zeros. From half a huge page up they lie on whole ones, in a buffer
    that is large enough for NumPy to ask for them."""
    shape = n_rows, padded_width(rank, dtype)
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if not _HUGE_PAGE // 2 <= size <= 16 * _HUGE_PAGE:
        return aligned_zeros(shape, dtype)
    buffer = np.empty(size + 2 * _HUGE_PAGE, np.uint8)
    rows = buffer[-buffer.ctypes.data % _HUGE_PAGE :][:size].view(dtype).reshape(shape)
    rows.fill(0)
    return rows


def factor_copy(matrix: np.ndarray) -> np.ndarray:
    rows = factor_zeros(len(matrix), matrix.shape[1], matrix.dtype)
    rows[:, : matrix.shape[1]] = matrix
    return rows
