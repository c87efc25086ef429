"""Turning one batch of a file's cells into checked columns of events."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from matfac.data.arrow import from_numpy, is_arrow, is_text, text_buffers, to_numpy
from matfac.data.columns import RowError, read_times, read_values
from matfac.data.id_spelling import read_ids
from matfac.files.dates import parse_dates
from matfac.files.delimited import DelimitedText
from matfac.files.layout import Layout
from matfac.files.numbers import matches, parse_numbers
from matfac.files.sources import Source
from matfac.files.spreadsheet import restore

_SUBJECTS = {"user": "the user id", "item": "the item id", "value": "the value", "time": "the time"}


@dataclass(frozen=True)
class Events:
    """Columns by role, in NumPy or, for text ids, as Arrow dictionaries."""

    columns: dict[str, Any]
    n_skipped: int


def parse_events(cells: dict[str, pa.Array], source: Source, layout: Layout) -> Events:
    columns = {role: _parse(role, column, source, layout) for role, column in cells.items()}
    _refuse_header(columns, source, layout)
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


def _parse(role: str, column: pa.Array, source: Source, layout: Layout) -> pa.Array:
    """Return the column in its proper type, with nulls or NaN for what is missing."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pa.types.is_string_view(column.type):
        column = column.cast(pa.large_string())
    if not is_text(column):
        return column
    sep = source.head.dialect.sep if isinstance(source, DelimitedText) else ""
    if role in ("user", "item"):
        integers = _plain_integers(column)
        return _text_ids(column, _SUBJECTS[role], bool(sep)) if integers is None else integers
    column = column.fill_null("") if column.null_count else column
    if role == "value":
        return parse_numbers(column, layout.decimal, sep, "the value")
    if layout.date_format is not None:
        return parse_dates(column, layout.date_format)
    integers = _plain_integers(column)
    return parse_numbers(column, None, sep, "the time") if integers is None else integers


def _plain_integers(text: pa.Array) -> pa.Array | None:
    """Return int64 if every cell is digits without a leading zero, which is the usual case."""
    with contextlib.suppress(pa.ArrowInvalid):
        text[:100].cast(pa.int64())  # a cast that fails is slow
        offsets, characters = text_buffers(text)
        lengths = np.diff(offsets)
        if lengths.all() and ((characters.take(offsets[:-1]) > ord("0")) | (lengths == 1)).all():
            return text.cast(pa.int64())
    return None


def _text_ids(text: pa.Array, subject: str, is_delimited: bool) -> pa.Array:
    encoded = text.dictionary_encode()
    spellings, codes = encoded.dictionary.cast(pa.large_string()), encoded.indices
    if not matches(spellings, r"^$|^[\s\pZ'=]|[\s\pZ]$|\n").any():
        return pa.DictionaryArray.from_arrays(codes, spellings, safe=False)
    if is_delimited:
        spellings = restore(spellings)
        if (is_broken := matches(spellings, r"\n")).any():
            row = int(is_broken[to_numpy(codes)].argmax())
            raise RowError(subject, row, "holds a line break; a stray quote may have joined rows")
    is_empty = from_numpy(matches(spellings, "^$")).take(codes)
    codes = pc.if_else(is_empty, pa.nulls(len(codes), codes.type), codes)
    return pa.DictionaryArray.from_arrays(codes, spellings, safe=False)


def _refuse_header(columns: dict[str, pa.Array], source: Source, layout: Layout) -> None:
    """Files that were joined end to end repeat their header, which would pass for two ids."""
    is_header = np.True_
    for role in ("user", "item"):
        ids, name = columns[role], layout.header_of(role)
        if name is None or not pa.types.is_dictionary(ids.type):
            return
        if not (is_name := pc.ends_with(ids.dictionary, name)).true_count:
            return
        is_name = pc.equal(pc.utf8_ltrim(ids.dictionary, "\ufeff"), name)
        is_header = is_header & to_numpy(is_name.take(ids.indices).fill_null(False))
    if isinstance(source, DelimitedText) and is_header.any():
        raise RowError("this row", int(is_header.argmax()), "repeats the header")


def _gaps(column: pa.Array) -> np.ndarray | None:
    may_have_nan = pa.types.is_floating(column.type)
    if not (column.null_count or may_have_nan):
        return None
    gaps = column.is_null(nan_is_null=True)
    return to_numpy(gaps) if gaps.true_count else None


def _checked(role: str, column: pa.Array) -> Any:
    if role == "time":
        times = read_times(column)
        is_exact = times.dtype.kind == "f" and np.abs(times).max(initial=0) < 2**53
        return _narrowed(times, np.int64) if is_exact else times
    if role == "value":
        return _narrowed(read_values(column), np.float32)
    ids = read_ids(column, role)
    if not is_arrow(ids):
        return _narrowed(ids, np.int32)
    return ids.dictionary_encode()


def _narrowed(array: np.ndarray, dtype: type) -> np.ndarray:
    """Use the simpler type if that loses nothing."""
    if array.dtype == dtype:
        return array
    narrow: np.ndarray = array.astype(dtype)
    return narrow if np.array_equal(narrow, array) else array
