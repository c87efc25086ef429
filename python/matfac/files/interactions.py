"""Reading events from files."""

from __future__ import annotations

import math
import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from matfac.data.interactions import Interactions
from matfac.files.columns import GrowingColumn, GrowingIds
from matfac.files.events import read_events
from matfac.files.layout import Layout, find_layout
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
            f"{path}: rows skipped for an empty field: {layout.n_skipped:,}", stacklevel=2
        )
    return data


def read_with_layout(path: Paths, **options: Any) -> tuple[Interactions, Layout]:
    """Do as `read_interactions`, and also return the layout, which counts the skipped rows."""
    return read_as_laid_out(find_layout(path, **options), path)


def read_as_laid_out(layout: Layout, path: Paths) -> tuple[Interactions, Layout]:
    events = _read_parts(layout.parts, layout)
    if not events.users.size:
        skipped = f", after skipping {events.n_skipped:,} with an empty field" * layout.skip_missing
        raise ValueError(f"{path} is empty: it has no rows of events{skipped}")
    users, items = events.users.numbered("user"), events.items.numbered("item")
    amounts = {f"{role}s": column.array() for role, column in events.amounts.items()}
    pa.default_memory_pool().release_unused()
    return Interactions(users, items, **amounts), replace(layout, n_skipped=events.n_skipped)


def read_part(path: Path, layout: Layout) -> tuple[dict[str, Any], int]:
    """Return one part's columns by role, and how many rows were skipped.

    The ids are raw: NumPy integers, or else Arrow text.
    """
    events = _read_parts([path], layout)
    amounts = {role: column.array() for role, column in events.amounts.items()}
    return {"user": events.users.raw(), "item": events.items.raw(), **amounts}, events.n_skipped


@dataclass
class _Gathered:
    users: GrowingIds
    items: GrowingIds
    amounts: dict[str, GrowingColumn]
    n_skipped: int = 0


def _read_parts(parts: list[Path], layout: Layout) -> _Gathered:
    n_bytes = sum(part.stat().st_size for part in parts)
    size = math.ceil(n_bytes * layout.source.rows_per_byte())
    amounts = {role: GrowingColumn(size) for role in layout.columns if role in ("value", "time")}
    are_cells = bool(layout.source.sep)
    gathered = _Gathered(GrowingIds(size, are_cells), GrowingIds(size, are_cells), amounts)
    columns = {"user": gathered.users, "item": gathered.items, **amounts}
    for source, positions in layout.open_parts(parts):
        for events in read_events(source, positions, layout):
            gathered.n_skipped += events.n_skipped
            for role, piece in events.columns.items():
                if len(piece):
                    columns[role].append(piece)
    return gathered
