"""Turning one batch of a file's cells into checked columns of events."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from matfac.data.columns import RowError, read_times, read_values
from matfac.data.id_spelling import read_ids
from matfac.files.dates import parse_dates
from matfac.files.delimited import DelimitedText
from matfac.files.layout import Layout
from matfac.files.numbers import has_points, matches, parse_numbers, quick_cast
from matfac.files.plain_rows import DECIMALS, INTEGERS
from matfac.files.sources import Source
from matfac.runtime.arrow import from_numpy, is_arrow, is_text, text_buffers, to_numpy

_SUBJECTS = {"user": "the user id", "item": "the item id", "value": "the value", "time": "the time"}


@dataclass(frozen=True)
class Events:
    """Columns by role, in NumPy, except for ids in Arrow text as the cells spell them."""

    columns: dict[str, Any]
    n_skipped: int


def read_events(source: Source, positions: dict[str, int], layout: Layout) -> Iterator[Events]:
    """Yield the events of one part, batch by batch."""
    if isinstance(source, DelimitedText):
        decimals = DECIMALS if has_points(layout.decimal, source.sep) else ()
        kinds = {
            "value": decimals or INTEGERS,
            "time": () if layout.date_format else INTEGERS + decimals,
        }
        source.conversions = {at: kinds.get(role, INTEGERS) for role, at in positions.items()}

    def parse(cells: list[pa.Array]) -> Events:
        return _parse_events(dict(zip(positions, cells, strict=True)), source, layout)

    return source.read(list(positions.values()), parse)


def _parse_events(cells: dict[str, pa.Array], source: Source, layout: Layout) -> Events:
    columns = {role: _parse(role, column, source.sep, layout) for role, column in cells.items()}
    if source.sep and len(columns) == 2:
        _refuse_header(columns, layout)
    gaps = {role: _gaps(column) for role, column in columns.items()}
    missing = {role: gap for role, gap in gaps.items() if gap is not None}
    if not missing:
        return Events({role: _checked(role, column) for role, column in columns.items()}, 0)
    if not layout.skip_missing:
        role = min(missing, key=lambda role: int(missing[role].argmax()))
        cause = "is empty" if role in ("user", "item") else "is empty or NaN"
        hint = "skip_missing=True (--skip-missing) skips such rows and counts them"
        if role in ("value", "time"):
            hint += f", and {role}=False (--{role} none) leaves out the column"
        raise RowError(_SUBJECTS[role], int(missing[role].argmax()), f"{cause}; {hint}")
    kept = np.flatnonzero(~np.logical_or.reduce(list(missing.values())))
    try:
        checked = {r: _checked(r, column.take(from_numpy(kept))) for r, column in columns.items()}
    except RowError as error:
        raise error.at(int(kept[error.row])) from None
    return Events(checked, len(cells["user"]) - len(kept))


def _parse(role: str, column: pa.Array, sep: str, layout: Layout) -> pa.Array:
    """Return the column in its proper type, with nulls or NaN for what is missing."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pa.types.is_string_view(column.type):
        column = column.cast(pa.large_string())
    if not is_text(column):
        return column
    if role in ("user", "item"):
        return _null_if_empty(column, _SUBJECTS[role], bool(sep))
    column = column.fill_null("") if column.null_count else column
    if role == "value":
        return parse_numbers(column, layout.decimal, sep, "the value")
    if layout.date_format is not None:
        return parse_dates(column, layout.date_format)
    with contextlib.suppress(pa.ArrowInvalid):
        return quick_cast(column, pa.int64())
    return parse_numbers(column, None, sep, "the time")


def _null_if_empty(ids: pa.Array, subject: str, are_cells: bool) -> pa.Array:
    offsets, characters = text_buffers(ids)
    if np.diff(offsets).all() and (not are_cells or characters.min(initial=255) > ord(" ")):
        return ids
    if are_cells and (characters == ord("\n")).any():
        row = int(matches(ids, r"\n").argmax())
        raise RowError(subject, row, "holds a line break; a stray quote may have joined rows")
    lengths = pc.binary_length(pc.utf8_trim_whitespace(ids) if are_cells else ids)
    return pc.if_else(lengths.cast(pa.bool_()), ids, pa.nulls(len(ids), ids.type))


def _refuse_header(columns: dict[str, pa.Array], layout: Layout) -> None:
    """Files that were joined end to end repeat their header, which would pass for two ids."""
    names = {role: layout.header_of(role) for role in columns}
    if all(is_text(columns[role]) and name for role, name in names.items()):
        user, item = (
            matches(columns[r], rf"^[\s\x{{feff}}]*\Q{n}\E\s*$") for r, n in names.items()
        )
        if (user & item).any():
            raise RowError("this row", int((user & item).argmax()), "repeats the header")


def _gaps(column: pa.Array) -> np.ndarray | None:
    if column.null_count:
        return to_numpy(column.is_null(nan_is_null=True))
    if pa.types.is_floating(column.type) and (is_nan := np.isnan(to_numpy(column))).any():
        return is_nan
    return None


def _checked(role: str, column: pa.Array) -> Any:
    if role == "time":
        times = read_times(column)
        is_exact = times.dtype.kind == "f" and np.abs(times).max(initial=0) < 2**53
        times = _narrowed(times, np.int64) if is_exact else times
        return times.astype(np.int64, copy=False) if times.dtype.kind == "i" else times
    if role == "value":
        return _narrowed(read_values(column), np.float32)
    ids = read_ids(column, role)
    return ids if is_arrow(ids) else _narrowed(ids, np.int32)


def _narrowed(array: np.ndarray, dtype: type) -> np.ndarray:
    """Use the simpler type if that loses nothing."""
    if array.dtype == dtype:
        return array
    narrow: np.ndarray = array.astype(dtype)
    return narrow if np.array_equal(narrow, array) else array
