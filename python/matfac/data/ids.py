"""Numbering raw ids in sorted order, and looking them up."""

from __future__ import annotations

import bisect
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from matfac.data.columns import RowError
from matfac.data.id_spelling import (
    as_integer,
    as_text,
    integers_if_all_plain,
    parse_integers,
    read_ids,
)
from matfac.runtime.arrow import from_numpy, is_arrow, text_buffers, to_numpy
from matfac.runtime.interrupts import interruptible
from matfac.runtime.native import core
from matfac.runtime.sparse import MAX_SIDE
from matfac.runtime.stored import Stored
from matfac.runtime.threads import resolve_threads

_SMALL_TABLE = 1 << 16
_FEW_IDS = 1000


class UnknownIdError(KeyError, ValueError):
    """A user or item that the model has not seen."""

    def __str__(self) -> str:
        return str(self.args[0])


@dataclass(frozen=True, eq=False)
class IdIndex(Stored):
    """Distinct ids in ascending order, as int64 or as str objects. An id's code is its position."""

    ids: np.ndarray

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def is_text(self) -> bool:
        return self.ids.dtype.hasobject

    def codes(self, ids: Any, name: str = "id", n_threads: int | None = None) -> np.ndarray:
        """Return the int32 code of each raw id, or -1 where it is unknown."""
        if self.is_text and _are_few_strings(ids):
            return self._search(np.asarray(ids, object))
        keys = read_ids(ids, name)
        if not (self.is_text or is_arrow(keys)):
            return self._integer_codes(keys, n_threads)
        if not self.is_text:
            integers, is_plain = parse_integers(as_text(keys), r"(\.0)?")
            return np.where(is_plain, self._integer_codes(integers, n_threads), np.int32(-1))
        if 16 * len(keys) < len(self):  # too few to pay for hashing the index again
            return self._search(to_numpy(as_text(keys)))
        return _positions(as_text(keys), as_text(self.ids))

    def code(self, raw_id: Any, name: str = "id") -> int:
        """Return the code of one id, or -1."""
        ids = self.ids
        if self.is_text:
            if isinstance(raw_id, str):
                at = bisect.bisect_left(ids, raw_id)
                return at if at < len(ids) and ids[at] == raw_id else -1
        elif (number := as_integer(raw_id)) is not None:
            if (table := self._table) is None:
                return self._search(np.array([number])).item()
            at = number - ids.item(0)
            return table.item(at) if 0 <= at < len(table) else -1
        return int(self.codes([raw_id], name)[0])

    def union(self, other: IdIndex) -> tuple[IdIndex, np.ndarray, np.ndarray]:
        """Return the index of both sets of ids, as text if either is, and their codes in it."""
        parts = [self.ids, other.ids]
        if self.is_text != other.is_text:
            parts = [to_numpy(as_text(ids)) for ids in parts]
        both = np.concatenate(parts)
        order = both.argsort(kind="stable")  # merges two sorted runs in linear time
        both, is_first = both[order], np.ones(len(both), bool)
        is_first[1:] = both[1:] != both[:-1]
        codes = np.empty(len(both), np.int32)
        codes[order] = is_first.cumsum() - 1
        return IdIndex(both[is_first]), codes[: len(self)], codes[len(self) :]

    def check_loaded(self) -> None:
        is_typed = self.ids.ndim == 1 and self.ids.dtype in (np.int64, object)
        if not is_typed or (self.ids[1:] <= self.ids[:-1]).any():
            raise ValueError("its ids are not in order")

    def _integer_codes(self, keys: np.ndarray, n_threads: int | None) -> np.ndarray:
        if self._table is not None:
            return look_up(keys, int(self.ids[0]), self._table, n_threads)
        return self._search(keys) if len(keys) <= len(self) else _positions(keys, self.ids)

    def _search(self, keys: np.ndarray) -> np.ndarray:
        if not len(self):
            return np.full(len(keys), -1, np.int32)
        at = np.minimum(self.ids.searchsorted(keys), len(self) - 1)
        return np.where(self.ids[at] == keys, at, -1).astype(np.int32)

    @cached_property
    def _table(self) -> np.ndarray | None:
        """The code of each integer from the least id to the greatest, unless they lie far apart."""
        if not len(self):
            return None
        span = int(self.ids[-1]) - int(self.ids[0]) + 1
        if span > max(_SMALL_TABLE, 32 * len(self)):
            return None
        table = np.full(span, -1, np.int32)
        table[self.ids - self.ids[0]] = np.arange(len(self))
        return table


@dataclass(frozen=True, eq=False)
class IdColumn:
    """The id of each event. `keys` holds codes, or if `is_raw` the caller's own integer array."""

    index: IdIndex
    keys: np.ndarray
    is_raw: bool = False

    @classmethod
    def from_raw(cls, column: Any, name: str) -> IdColumn:
        keys = read_ids(column, name)
        if is_arrow(keys):
            return _number_text(keys, name)
        numbered = _number_integers(keys)
        # Codes take memory only where the caller does not keep the ids anyway.
        return numbered if keys is column else numbered.coded()

    def coded(self, in_place: bool = False) -> IdColumn:
        """Return the column with codes for raw keys, which `in_place` allows it to overwrite."""
        keys, table = self.keys, self.index._table if self.is_raw else None
        if in_place and table is not None and keys.dtype == np.int32:
            return IdColumn(self.index, look_up(keys, int(self.index.ids[0]), table, out=keys))
        return IdColumn(self.index, self.codes())

    def codes(self, n_threads: int | None = None) -> np.ndarray:
        return self.index.codes(self.keys, n_threads=n_threads) if self.is_raw else self.keys

    def codes_in(self, index: IdIndex, n_threads: int | None = None) -> np.ndarray:
        """Return each event's code in another index, or -1 where that lacks the id."""
        return look_up(self.codes(n_threads), 0, index.codes(self.index.ids), n_threads)

    def renumbered(self, index: IdIndex, codes: np.ndarray, n_threads: int) -> IdColumn:
        """Return the column in another index, where its own ids have these `codes`."""
        return IdColumn(index, look_up(self.codes(n_threads), 0, codes, n_threads))

    def raw(self) -> np.ndarray:
        return self.index.ids[self.codes()]

    def take(self, rows: np.ndarray) -> IdColumn:
        """Keep the given events, and only the ids that they use."""
        used = _number_integers(self.codes()[rows])
        return IdColumn(IdIndex(self.index.ids[used.index.ids]), used.codes())


def _are_few_strings(ids: Any) -> bool:
    """Say whether the ids need no reading, which would take longer than looking them up."""
    is_flat = type(ids) is list or (type(ids) is np.ndarray and ids.ndim == 1)
    return is_flat and len(ids) <= _FEW_IDS and set(map(type, ids)) == {str}


def _number_integers(keys: np.ndarray) -> IdColumn:
    low, high = (int(keys.min()), int(keys.max())) if len(keys) else (0, 0)
    if high - low >= max(_SMALL_TABLE, 4 * len(keys)):
        import pyarrow as pa

        encoded = _encoded(from_numpy(keys))
        return _renumber(to_numpy(encoded.indices), _sorted(encoded.dictionary.cast(pa.int64())))
    present = np.zeros(high - low + 1, np.uint8)
    core.mark_present(keys, low, present, resolve_threads(None))
    index = IdIndex(np.flatnonzero(present) + low)
    if len(index) > MAX_SIDE:
        raise ValueError(f"there are {len(index):,} distinct ids; the limit is {MAX_SIDE:,}")
    are_codes = keys.dtype == np.int32 and low == 0 and len(index) == high + 1
    return IdColumn(index, keys, is_raw=not are_codes)


def _number_text(text: Any, name: str) -> IdColumn:
    import pyarrow as pa

    encoded = _encoded(text)
    if isinstance(encoded, pa.ChunkedArray):
        encoded = encoded.unify_dictionaries().combine_chunks()
    used = _number_integers(read_ids(encoded.indices, name))  # categories may be unused
    spellings = as_text(encoded.dictionary.take(from_numpy(used.index.ids)))
    codes = used.codes()
    if (is_empty := np.diff(text_buffers(spellings)[0]) == 0).any():
        raise RowError(f"the {name} id", is_empty[codes].argmax(), "is empty")
    integers = integers_if_all_plain(spellings)
    return _renumber(codes, _sorted(spellings if integers is None else from_numpy(integers)))


@interruptible(from_size=1 << 20)
def _encoded(column: Any) -> Any:
    return column.dictionary_encode()


def _sorted(dictionary: Any) -> tuple[IdIndex, np.ndarray]:
    """Return the index of an Arrow array's ids, and the code that each of them has there."""
    import pyarrow.compute as pc

    codes = to_numpy(pc.rank(dictionary, tiebreaker="dense")).astype(np.int32) - 1
    first = np.empty(codes.max(initial=-1) + 1, np.int64)
    first[codes] = np.arange(len(codes))
    return IdIndex(to_numpy(dictionary.take(from_numpy(first)))), codes


def _renumber(positions: np.ndarray, dictionary: tuple[IdIndex, np.ndarray]) -> IdColumn:
    index, codes = dictionary
    return IdColumn(index, look_up(positions, 0, codes))


def look_up(
    keys: np.ndarray,
    low: int,
    table: np.ndarray,
    n_threads: int | None = None,
    out: np.ndarray | None = None,
) -> np.ndarray:
    """Return table[keys - low] as int32, or -1 outside the table. `out` may be `keys`."""
    codes = np.empty(len(keys), np.int32) if out is None else out
    core.look_up(keys, low, table, codes, resolve_threads(n_threads))
    return codes


def _positions(keys: Any, ids: Any) -> np.ndarray:
    import pyarrow.compute as pc

    keys, ids = (column if is_arrow(column) else from_numpy(column) for column in (keys, ids))
    unknown = from_numpy(np.array([-1], np.int32))[0]
    return to_numpy(pc.coalesce(pc.index_in(keys, ids), unknown)).copy()
