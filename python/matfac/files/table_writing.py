"""Writing tables of results as CSV, TSV or Parquet."""

from __future__ import annotations

import itertools
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from matfac.data.roles import is_label_name
from matfac.files.parts import COMPRESSIONS, ending_of
from matfac.files.spreadsheet import protect
from matfac.runtime.arrow import from_numpy, is_arrow, is_text, text_buffers
from matfac.storage.atomic import PathLike, atomic_path, check_writable

_PARQUET = (".parquet", ".pq", ".parq")
_SEPARATORS = {".csv": ",", ".tsv": "\t", ".tab": "\t", ".txt": ",", "": ","}
_BATCH_ROWS = 1 << 18
_GROUP_ROWS = 1 << 20


def check_table_path(path: PathLike | None) -> None:
    """Raise now if `write_table` could not write to `path`."""
    if path is not None and str(path) != "-":
        _separator(Path(path))
        check_writable(path)


def write_table(table: Any, path: PathLike | None = None) -> None:
    """Write a frame, an Arrow table, a dict of columns, or an iterator of them, atomically.

    The ending chooses the format; without a path, CSV goes to standard output. Text is protected
    from spreadsheets, except on a terminal.
    """
    tables = map(_as_arrow, table if isinstance(table, Iterator | list) else [table])
    if path is None or str(path) == "-":
        sys.stdout.flush()
        _write_text(tables, sys.stdout.buffer, ",", not sys.stdout.isatty())
        sys.stdout.buffer.flush()
        return
    sep = _separator(Path(path))
    with atomic_path(path) as scratch:
        if sep is None:
            _write_parquet(tables, scratch)
            return
        with COMPRESSIONS.get(Path(path).suffix.lower(), open)(scratch, "wb") as file:
            _write_text(tables, file, sep, True)


def _separator(path: Path) -> str | None:
    if path.suffix.lower() in _PARQUET:
        return None
    if ending_of(path) not in _SEPARATORS or path.suffix.lower() == ".zip":
        raise ValueError(f"cannot write {path}: its name must end in .csv, .tsv or .parquet")
    return _SEPARATORS[ending_of(path)]


def _as_arrow(table: Any) -> pa.Table:
    if is_arrow(table):
        return pa.table(table) if isinstance(table, pa.RecordBatch) else table
    if isinstance(table, dict):
        return pa.Table.from_arrays(list(map(_as_column, table.values())), list(map(str, table)))
    if hasattr(table, "to_arrow"):
        return table.to_arrow()
    return pa.Table.from_arrays([pa.array(c) for _, c in table.items()], [*map(str, table.columns)])


def _as_column(column: Any) -> Any:
    if is_arrow(column):
        return column
    # `pa.array` imports pandas, which would be a third of a short command's time.
    is_plain = isinstance(column, np.ndarray) and (
        column.dtype.kind in "iuf" or set(map(type, column)) == {str}
    )
    return from_numpy(column) if is_plain else pa.array(column)


def _write_parquet(tables: Iterator[pa.Table], path: Path) -> None:
    import pyarrow.parquet as pq

    first = next(tables, None)
    if first is None:
        first = pa.table({})
    # Without Arrow's own schema in the file, dictionaries read back as plain columns.
    with pq.ParquetWriter(
        path,
        first.schema,
        store_schema=False,
        use_dictionary=[f.name for f in first.schema if not pa.types.is_floating(f.type)],
        write_page_checksum=True,
    ) as writer:
        for table in itertools.chain([first], tables):
            rows = table if table.schema == first.schema else table.cast(first.schema)
            for start in range(0, len(rows), _GROUP_ROWS):  # Ctrl-C gets through between groups
                writer.write_table(rows.slice(start, _GROUP_ROWS))


def _write_text(tables: Iterator[pa.Table], file: IO[bytes], sep: str, is_protected: bool) -> None:
    for count, table in enumerate(tables):
        if count == 0:
            names = _spell(from_numpy(np.array(table.column_names, object)), "", sep, is_protected)
            file.write((sep.join(names.to_pylist()) + "\n").encode())
        for batch in table.to_batches(_BATCH_ROWS):
            named = zip(batch.columns, batch.column_names, strict=True)
            file.write(_join([_spell(*column, sep, is_protected) for column in named], sep))


def _spell(column: pa.Array, name: str, sep: str, is_protected: bool) -> pa.Array:
    """Return the cells as text, quoted only where they must be."""
    if pa.types.is_dictionary(column.type):
        if len(column.dictionary) > len(column):
            return _spell(column.dictionary_decode(), name, sep, is_protected)
        return _spell(column.dictionary, name, sep, is_protected).take(column.indices)
    text = column.cast(pa.large_string())
    if not (is_text(column) or _holds_long_ids(column, name)):
        return text
    text = protect(text) if is_protected else text
    if (is_special := pc.match_substring_regex(text, '[",;\t\r\n|]')).true_count:
        quoted = pc.replace_substring(text, '"', '""')
        text = pc.if_else(is_special, pc.replace_substring_regex(quoted, "(?s)^.*$", r'"\0"'), text)
    return text


def _holds_long_ids(column: pa.Array, name: str) -> bool:
    if not pa.types.is_integer(column.type) or not is_label_name(name):
        return False
    return any(abs(end or 0) >= 10**15 for end in pc.min_max(column).as_py().values())


def _join(columns: list[pa.Array], sep: str) -> Any:
    marks = from_numpy(np.array([sep, "\n", ""], object))
    options = pc.JoinOptions("replace", "")
    last = pc.binary_join_element_wise(columns[-1], marks[2], marks[1], options=options)
    lines = pc.binary_join_element_wise(*columns[:-1], last, marks[0], options=options)
    return text_buffers(lines)[1].data
