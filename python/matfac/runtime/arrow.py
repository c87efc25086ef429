"""Moving between NumPy and Arrow through buffers. Arrow's own converters import pandas."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np


def is_arrow(column: Any) -> bool:
    return type(column).__module__.startswith("pyarrow")


def is_text(column: Any) -> bool:
    import pyarrow as pa

    return bool(pa.types.is_string(column.type) or pa.types.is_large_string(column.type))


def to_numpy(column: Any) -> np.ndarray:
    """View or copy an Arrow column that has no nulls."""
    import pyarrow as pa

    if isinstance(column, pa.ChunkedArray):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    if pa.types.is_boolean(column.type):
        return to_numpy(column.cast(pa.uint8())).view(bool)
    if is_text(column):
        return np.array(column.to_pylist(), object)
    if not (pa.types.is_integer(column.type) or pa.types.is_floating(column.type)):
        return np.asarray(column)
    kind = "f" if pa.types.is_floating(column.type) else str(column.type)[0]
    size = column.type.byte_width
    view = np.frombuffer(column.buffers()[1] or b"", np.uint8)[size * column.offset :]
    view = view[: size * len(column)].view(f"{kind}{size}")
    view.flags.writeable = False
    return view


def from_numpy(array: np.ndarray) -> Any:
    """View or copy a NumPy column, which holds numbers or text."""
    import pyarrow as pa

    if array.dtype.kind in "OU":
        return text_array(array.tolist())
    if array.dtype.kind == "b":
        return from_numpy(array.view(np.uint8)).cast(pa.bool_())
    buffers = [None, pa.py_buffer(np.ascontiguousarray(array))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(array.dtype), len(array), buffers)


def text_array(strings: Sequence[str]) -> Any:
    import pyarrow as pa

    if "pandas" in sys.modules or len(strings) > 1_000_000:  # the import is paid for, or pays
        return pa.array(strings, pa.large_string())
    pieces = list(map(str.encode, strings))
    return text_from_buffers(np.cumsum([0, *map(len, pieces)], dtype=np.int64), b"".join(pieces))


def text_from_buffers(offsets: np.ndarray, characters: Any) -> Any:
    """View int64 offsets and UTF-8 as Arrow text, which trusts them."""
    import pyarrow as pa

    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(characters)]
    return pa.Array.from_buffers(pa.large_string(), len(offsets) - 1, buffers)


def text_buffers(text: Any) -> tuple[np.ndarray, np.ndarray]:
    """View Arrow text as offsets and bytes: string i is bytes[offsets[i]:offsets[i + 1]]."""
    import pyarrow as pa

    _, offsets, characters = text.buffers()
    kind = np.int64 if pa.types.is_large_string(text.type) else np.int32
    ends = np.frombuffer(offsets, kind)[text.offset : text.offset + len(text) + 1]
    return ends, np.frombuffer(characters or b"", np.uint8)[: ends[-1]]
