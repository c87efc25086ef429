"""Reading events from files."""

from __future__ import annotations

import dataclasses
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from matfac.data.arrow import is_arrow
from matfac.data.id_spelling import as_text
from matfac.data.ids import IdColumn
from matfac.data.interactions import Interactions
from matfac.files.events import Events, parse_events
from matfac.files.layout import Layout, find_layout, open_parts
from matfac.files.parts import Paths

Column = str | int | bool | None


def read_interactions(
    path: Paths,
    *,
    user: Column = None,
    item: Column = None,
    value: Column = None,
    time: Column = None,
    sep: str | None = None,
    header: bool | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    date_format: str | None = None,
    skip_rows: int | None = None,
    quotes: bool | None = None,
    skip_missing: bool = False,
) -> Interactions:
    """Read events from delimited text, Parquet or Matrix Market. What is left as None is detected.

    Parameters
    ----------
    path : path or list of paths
        A file, which may be compressed, or a folder or glob of parts.
    user, item, value, time : str or int, optional
        A column's name, or its position from 0. False leaves out the value or the time.
    sep : str, optional
        The separator. A space stands for any run of blanks.
    header : bool, optional
        Whether the first row names the columns.
    encoding : str, optional
        Needed for encodings other than UTF-8, UTF-16, UTF-32 and Windows-1252.
    decimal : {".", ","}, optional
        The decimal mark of the values.
    date_format : str, optional
        The form of written dates, such as ``"%d/%m/%Y"``. A time of day may follow.
    skip_rows : int, optional
        The number of lines before the header, or before the first event.
    quotes : bool, optional
        False if double quotes are ordinary characters.
    skip_missing : bool, default False
        Skip rows with an empty id, value or time, and warn with their number.

    Raises
    ------
    ValueError
        If the file is broken or ambiguous. The message gives the file, the line and the cause.
    """
    data, layout = read_with_layout(**locals())
    if layout.n_skipped:
        warnings.warn(
            f"skipped {layout.n_skipped:,} rows with an empty field in {path}", stacklevel=2
        )
    return data


def read_with_layout(path: Paths, **options: Any) -> tuple[Interactions, Layout]:
    """Do as `read_interactions`, and also return the layout, which counts the skipped rows."""
    layout = find_layout(path, **options)
    events = _read_parts(layout.parts, layout)
    columns = events.columns
    if not len(columns["user"]):
        skipped = f", after skipping {events.n_skipped:,} with an empty field" * layout.skip_missing
        raise ValueError(f"{path} is empty: it has no rows of events{skipped}")
    users, items = (IdColumn.from_raw(columns.pop(role), role).coded() for role in ("user", "item"))
    pa.default_memory_pool().release_unused()
    data = Interactions(users, items, columns.get("value"), columns.get("time"))
    return data, dataclasses.replace(layout, n_skipped=events.n_skipped)


def read_part(path: Path, layout: Layout) -> dict[str, Any]:
    """Return one part's columns by role, with raw ids: NumPy integers, or else Arrow text."""
    columns = _read_parts([path], layout).columns
    return {role: as_text(part) if is_arrow(part) else part for role, part in columns.items()}


def _read_parts(parts: list[Path], layout: Layout) -> Events:
    pieces: dict[str, list[Any]] = {role: [] for role in layout.columns}
    n_skipped = 0
    for source, positions in open_parts(layout, parts):

        def parse(cells: list[pa.Array], source: Any = source) -> Events:
            return parse_events(dict(zip(layout.columns, cells, strict=True)), source, layout)

        for events in source.read(list(positions.values()), parse):
            n_skipped += events.n_skipped
            for role, piece in events.columns.items():
                pieces[role] += [piece] if len(piece) else []
    return Events({role: _join(pieces.pop(role), role) for role in layout.columns}, n_skipped)


def _join(pieces: list[Any], role: str) -> Any:
    if not pieces:
        return np.empty(0, np.int32)
    if any(map(is_arrow, pieces)):
        return pa.chunked_array(
            [piece if is_arrow(piece) else as_text(piece).dictionary_encode() for piece in pieces]
        )
    if len({piece.dtype.kind == "M" for piece in pieces}) > 1:
        raise ValueError(f"the {role} is a date in some parts and a number in others")
    joined = np.concatenate(pieces)
    pieces.clear()
    pa.default_memory_pool().release_unused()
    return joined
