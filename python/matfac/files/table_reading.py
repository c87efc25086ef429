"""Reading tables of features, columns of text and lists of ids."""

from __future__ import annotations

import contextlib
import dataclasses
import re
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from matfac.data.columns import RowError
from matfac.data.id_spelling import as_text
from matfac.data.roles import is_label_name, position_of, role_of
from matfac.files.delimited import DelimitedText, EmptyFileError, checked_text
from matfac.files.formats import PARQUET_ENDINGS, open_source
from matfac.files.numbers import matches, null_if_missing, parse_numbers
from matfac.files.options import TextOptions
from matfac.files.parts import Paths, ending_of, find_encoding, list_parts, open_text
from matfac.files.sources import Source
from matfac.files.spreadsheet import restore
from matfac.runtime.arrow import from_numpy, to_numpy

if TYPE_CHECKING:
    import pandas as pd

_TEXT_NAMES = ("text", "body", "content", "document", "abstract", "review", "message")


def read_table(
    path: Paths, *, index: str | int | None = None, text: Collection[str] = (), **options: Any
) -> pd.DataFrame:
    """Read delimited text or Parquet, with numbers as numbers except in the columns `text`.

    The column `index` holds ids, which are kept exactly. `options` are those of `TextOptions`.
    """
    text_options = TextOptions(**options)
    sources = _open_all(path, text_options, [*text, index] if isinstance(index, str) else text)
    names = sources[0].names
    index_at = None if index is None else position_of(index, names, "id")
    columns = _read_columns(sources, range(len(names)))
    if sep := sources[0].sep:
        columns = [
            restore(column)
            if at == index_at or names[at] in text
            else _typed(column, text_options.decimal, sep)
            for at, column in enumerate(columns)
        ]
    frame = pa.table(columns, names=names).to_pandas()
    return frame if index_at is None else frame.set_index(names[index_at])


def read_text_column(path: Paths, column: str | int | None = None, **options: Any) -> list[str]:
    """Read one column as text: the one given, else one named like text, else the longest."""
    sources = _open_all(path, TextOptions(**options), [column] if isinstance(column, str) else [])
    first = sources[0]

    def likeness(at: int) -> tuple[bool, int]:
        return first.names[at].casefold() in _TEXT_NAMES, sum(map(len, first.sample(at)))

    if column is None:
        column = max(range(len(first.names)), key=likeness)
    cells = _read_columns(sources, [position_of(column, first.names, "text")])[0]
    return [cell or "" for cell in as_text(cells).to_pylist()]


def read_id_list(path: Paths, role: str = "item", encoding: str | None = None) -> np.ndarray:
    """Read ids as text: one on each line, or a table's column for `role`, or else its first."""
    ids = []
    for part in list_parts(path):
        if ending_of(part) in (".csv", ".tsv", *PARQUET_ENDINGS):
            with contextlib.suppress(EmptyFileError):
                ids += _listed_in_table(open_source(part, TextOptions(encoding=encoding)), role)
            continue
        used = find_encoding(part, encoding)
        with open_text(part, used) as file:
            lines = checked_text(file.read(), part, used).split("\n")
        ids += restore(from_numpy(np.array(lines, object))).to_pylist()
    return np.array([each for each in ids if each], object)


def _listed_in_table(source: Source, role: str) -> list[str]:
    # The first row is a header only if it names ids, since a lost id would unblock an item.
    if isinstance(source, DelimitedText):
        sep = source.sep if source.sep in ("\t", ";") else ","
        options = TextOptions(sep, header=False, encoding=source.encoding, skip_rows=0)
        source = DelimitedText(source.path, options)
        source.pad_short_rows = True
    names = source.names if source.has_header else [source.sample(int(n))[0] for n in source.names]
    at = next((at for at, name in enumerate(names) if role_of(name) == role), 0)
    ids = as_text(_read_columns([source], [at])[0])
    if source.has_header:
        return list(ids.to_pylist())
    is_name = role_of(names[at]) is not None or re.fullmatch("(?i)ids?", names[at]) is not None
    return list(restore(ids).to_pylist()[is_name:])


def _open_all(path: Paths, options: TextOptions, known: Collection[str]) -> list[Source]:
    sources = []
    for part in list_parts(path):
        source = open_source(part, options, known)
        if isinstance(source, DelimitedText) and options.header is None and not source.has_header:
            first = source.head.rows[0] if source.head.rows else [""]
            is_named = set(first) & {*known, *_TEXT_NAMES} or is_label_name(first[0])
            if is_named or source.head.doubt:
                source = open_source(part, dataclasses.replace(options, header=True))
        sources.append(source)
        if source.names != sources[0].names:
            raise ValueError(f"{part} has the columns {source.names}, unlike {sources[0].path}")
    return sources


def _read_columns(sources: list[Source], positions: Sequence[int]) -> list[pa.Array]:
    batches = []
    for source in sources:
        for columns in source.read(positions, list):
            batches.append(list(map(as_text, columns)) if source.sep else columns)
    if not batches:
        return [as_text(pa.nulls(0)) for _ in positions]
    return [pa.concat_arrays(pieces) for pieces in zip(*batches, strict=True)]


def _typed(text: pa.Array, decimal: str | None, sep: str) -> pa.Array:
    """Return numbers if every cell is one or is missing. Codes like 007 stay text."""
    with contextlib.suppress(RowError):
        if not matches(text, r"^\s*0\d|\d{16}\s*$").any() or matches(text, r"[.,]").any():
            numbers = parse_numbers(text, decimal, sep, "")
            is_whole = not numbers.null_count and matches(text, r"^\s*-?\d+\s*$").all()
            return from_numpy(to_numpy(numbers).astype(np.int64)) if is_whole else numbers
    return null_if_missing(restore(text))
