"""Gathering batches into whole columns, with no second copy of any column."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa

from matfac.data.id_spelling import as_text
from matfac.data.ids import IdColumn, look_up
from matfac.files.spreadsheet import restore
from matfac.runtime.arrow import from_numpy, is_arrow, text_buffers, text_from_buffers
from matfac.runtime.memory import require_memory
from matfac.runtime.native import core

_BATCH = 1 << 20


class GrowingColumn:
    """Numbers, in the widest type that any batch has. Room that is not written takes no memory."""

    def __init__(self, expected_size: int) -> None:
        self._room, self._expected_size, self.size = np.empty(0, np.int32), expected_size, 0

    def append(self, piece: np.ndarray) -> None:
        if self.size and (piece.dtype.kind == "M") != (self._room.dtype.kind == "M"):
            raise ValueError("the time is a date in some parts and a number in others")
        self._extend(len(piece), piece.dtype)[:] = piece

    def _extend(self, count: int, dtype: Any) -> np.ndarray:
        """Return the place for `count` more numbers."""
        start, end = self.size, self.size + count
        dtype = np.result_type(self._room, dtype) if start else np.dtype(dtype)
        if end > len(self._room) or dtype != self._room.dtype:
            size = self._expected_size if end <= self._expected_size else 2 * end
            require_memory(max(end, self._expected_size) * dtype.itemsize, "a column of the input")
            written, self._room = self.array(), np.empty(size, dtype)
            self._room[:start] = written
        self.size = end
        return self._room[start:end]

    def array(self) -> np.ndarray:
        return self._room[: self.size]


class GrowingIds(GrowingColumn):
    """Integer ids or, from the first batch of text on, positions in a list of spellings."""

    def __init__(self, expected_size: int, are_cells: bool) -> None:
        """The spellings in cells of delimited text may be padded, or protected."""
        super().__init__(expected_size)
        self._spellings, self._are_cells = core.Spellings(), are_cells

    def append(self, piece: Any) -> None:
        if not (is_arrow(piece) or self._spellings.count()):
            super().append(piece)
            return
        if self.size and not self._spellings.count():
            integers, self._room, self.size = self.array(), np.empty(0, np.int32), 0
            for start in range(0, len(integers), _BATCH):
                self._append_text(integers[start : start + _BATCH])
        self._append_text(piece)

    def _append_text(self, piece: Any) -> None:
        self._spellings.number(*text_buffers(as_text(piece)), self._extend(len(piece), np.int32))

    def _distinct(self) -> pa.Array:
        offsets = np.empty(self._spellings.count() + 1, np.int64)
        characters = np.empty(self._spellings.bytes(), np.uint8)
        self._spellings.copy_to(offsets, characters)
        text = text_from_buffers(offsets, characters)
        return restore(text) if self._are_cells else text

    def raw(self) -> Any:
        """Return NumPy integers or Arrow text."""
        keys = self.array()
        return self._distinct().take(from_numpy(keys)) if self._spellings.count() else keys

    def numbered(self, name: str) -> IdColumn:
        """Replace the ids by their codes, in place."""
        keys = self.array()
        if not self._spellings.count():
            return IdColumn.from_raw(keys, name).coded(in_place=True)
        distinct = IdColumn.from_raw(self._distinct(), name)
        return IdColumn(distinct.index, look_up(keys, 0, distinct.codes(), out=keys))
