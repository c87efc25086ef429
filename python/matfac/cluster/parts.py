"""Reading the parts of a source on the workers."""

from __future__ import annotations

import dataclasses
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from matfac.cluster.cargo import Cargo
from matfac.cluster.machines import Cluster, Future
from matfac.data.columns import RowError, read_times, read_values
from matfac.data.frames import frame_columns
from matfac.data.id_spelling import as_text, read_ids
from matfac.data.ids import IdColumn
from matfac.data.interactions import Interactions, as_interactions
from matfac.files.interactions import read_as_laid_out, read_part
from matfac.files.layout import Layout, find_layout
from matfac.files.parts import Paths, list_parts
from matfac.runtime.arrow import from_numpy, is_arrow

_EVENTS_PER_SLICE = 1 << 21
_SAMPLE = 200_000


@dataclass
class SpelledIds(Cargo):
    """A part's `distinct` ids, as Arrow int64 or text, and each event's position among them.

    Text stays text, since whether "196.0" is a number depends on the ids of all parts.
    """

    distinct: Any
    positions: np.ndarray

    @classmethod
    def read(cls, column: Any, name: str) -> SpelledIds:
        keys = read_ids(column, name)
        numbered = IdColumn.from_raw(keys, name)  # also refuses empty ids
        if not is_arrow(keys) or numbered.index.is_text:
            return cls(from_numpy(numbered.index.ids), numbered.codes())
        rows = np.empty(len(numbered.index), np.int64)
        rows[numbered.codes()] = np.arange(len(keys))
        spelled = as_text(keys.take(from_numpy(rows)))
        is_chunked = isinstance(spelled, pa.ChunkedArray)
        return cls(spelled.combine_chunks() if is_chunked else spelled, numbered.codes())


@dataclass
class Part(Cargo):
    """Some events with raw ids."""

    users: SpelledIds
    items: SpelledIds
    values: np.ndarray | None = None
    times: np.ndarray | None = None
    n_skipped: int = 0

    @classmethod
    def from_columns(cls, columns: dict[str, Any], n_skipped: int = 0) -> Part:
        if not len(columns.get("user", ())):
            nobody = SpelledIds(pa.array([], pa.int64()), np.empty(0, np.int32))
            return cls(nobody, nobody, n_skipped=n_skipped)
        return cls(
            SpelledIds.read(columns["user"], "user"),
            SpelledIds.read(columns["item"], "item"),
            read_values(columns["value"]).astype(np.float32) if "value" in columns else None,
            read_times(columns["time"]) if "time" in columns else None,
            n_skipped,
        )


def event_files(path: Paths, **options: Any) -> Layout:
    """Name files for the workers to read, with the options of `matfac.read_interactions`.

    Every worker must find the files at the same absolute paths as this process.
    """
    return find_layout([part.absolute() for part in list_parts(path)], **options)


def read_parts(cluster: Cluster, source: Any) -> list[Future]:
    """Return a future `Part` for each file of a path, or for each partition of a Dask frame."""
    if is_path(source):
        source = event_files(source)
    if isinstance(source, Layout):
        layout = cluster.share(dataclasses.replace(source, parts=[]))
        return [cluster.submit(k, _read_file, path, layout) for k, path in enumerate(source.parts)]
    if is_dask_frame(source):
        frames = cluster.client.compute(source.to_delayed())
        return [cluster.submit(k, _read_frame, frame, k) for k, frame in enumerate(frames)]
    return [cluster.share(part, k) for k, part in enumerate(_slices(as_interactions(source)))]


def read_here(source: Any) -> Interactions:
    """Bring a whole source into this process."""
    if is_path(source):
        source = event_files(source)
    if isinstance(source, Layout):
        events, layout = read_as_laid_out(source, source.source.path)
        warn_of_skipped(layout.n_skipped)
        return events
    return as_interactions(source.compute() if is_dask_frame(source) else source)


def sample_events(cluster: Cluster, layout: Layout) -> Interactions:
    """Return some events of the first part that has any, enough to tell ratings from counts."""
    return cluster.gather([cluster.submit(0, _sample, layout)])[0]


def warn_of_skipped(n_rows: int) -> None:
    if n_rows:
        warnings.warn(f"rows skipped for an empty field: {n_rows:,}", stacklevel=5)


def is_path(source: Any) -> bool:
    return isinstance(source, str | list | tuple) or hasattr(source, "__fspath__")


def is_dask_frame(source: Any) -> bool:
    return hasattr(source, "to_delayed") and hasattr(source, "columns")


def _read_file(path: Path, layout: Layout) -> Part:
    return Part.from_columns(*read_part(path, layout))


def _sample(layout: Layout) -> Interactions:
    for path in layout.parts:
        columns, _ = read_part(path, layout)
        if size := len(columns["user"]):
            break
    step = size // _SAMPLE + 1
    return Interactions.from_arrays(**{f"{role}s": part[::step] for role, part in columns.items()})


def _read_frame(frame: Any, number: int) -> Part:
    try:
        return Part.from_columns(frame_columns(frame, {}) if len(frame) else {})
    except RowError as error:
        raise ValueError(f"partition {number}: {error}") from None


def _slices(events: Interactions) -> Iterator[Part]:
    users, items = (from_numpy(side.index.ids) for side in (events.users, events.items))
    user_codes, item_codes = events.users.codes(), events.items.codes()
    for start in range(0, len(events), _EVENTS_PER_SLICE):
        rows = slice(start, start + _EVENTS_PER_SLICE)
        yield Part(
            SpelledIds(users, user_codes[rows]),
            SpelledIds(items, item_codes[rows]),
            None if events.values is None else events.values[rows],
            None if events.times is None else events.times[rows],
        )
