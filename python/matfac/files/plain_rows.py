"""The core's fast path for text without padding or escapes, which converts fields as it splits."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from matfac.runtime.arrow import from_numpy, text_from_buffers
from matfac.runtime.native import core

# The conversions to try on a column, by its position. What none of them fits comes as text.
Conversions = Mapping[int, tuple[type, ...]]
INTEGERS, DECIMALS = (np.int32, np.int64), (np.float32, np.float64)


def split_plain(
    data: bytes, sep: str, width: int, wanted: Conversions, quotes: bool = False
) -> list[pa.Array] | None:
    """Return the wanted columns, or None if any row is not plain. `quotes` may enclose fields."""
    has_returns = data.endswith(b"\r\n")
    width += has_returns
    text, ends = np.frombuffer(data, np.uint8), _scratch(len(data) + core.SPARE_ENDS, np.int32)
    if (n_rows := core.find_field_ends(text, ord(sep), width, has_returns, ends)) < 0:
        return None
    ends = ends[: n_rows * width]
    if quotes and b'"' in data:
        bare = _scratch(len(text), np.uint8)
        if (size := core.remove_quotes(text, ends, bare)) < 0:
            return None
        text = bare[:size]
    ends = ends.reshape(n_rows, width)
    columns = [_column(text, ends, at, kinds) for at, kinds in wanted.items()]
    return None if any(column is None for column in columns) else columns


def _column(text: np.ndarray, ends: np.ndarray, at: int, kinds: tuple[type, ...]) -> Any:
    for kind in kinds:
        numbers = _scratch(len(ends), kind)
        if core.read_numbers(text, ends, at, numbers):
            return from_numpy(numbers)
    offsets, characters = _scratch(len(ends) + 1, np.int64), _scratch(len(text), np.uint8)
    if not core.read_text(text, ends, at, offsets, characters):
        return None
    column = text_from_buffers(offsets, characters)
    try:
        column.validate(full=characters[: offsets[-1]].max() >= 128)
    except pa.ArrowInvalid:  # not UTF-8
        return None
    return column


def _scratch(size: int, dtype: type) -> np.ndarray:
    """Arrow's pool reuses pages from block to block, where NumPy would fault in new ones."""
    return np.frombuffer(pa.allocate_buffer(size * np.dtype(dtype).itemsize), dtype)
