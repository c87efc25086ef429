"""Which columns of a file hold the events, and how their cells are written."""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from matfac.data.columns import RowError
from matfac.data.roles import EARLIEST_EPOCH, ROLES, find_roles
from matfac.files.dates import find_date_format, is_date
from matfac.files.delimited import DelimitedText, EmptyFileError
from matfac.files.formats import open_source
from matfac.files.numbers import find_decimal, is_missing, is_number, mostly_numbers
from matfac.files.options import TextOptions
from matfac.files.parts import Paths, list_parts
from matfac.files.sources import Source
from matfac.runtime.arrow import text_array


@dataclass(frozen=True)
class Layout:
    """How to read a set of parts, as found from the first. `columns` maps roles to positions."""

    parts: list[Path]
    source: Source
    columns: dict[str, int]
    options: TextOptions
    decimal: str | None = None
    date_format: str | None = None
    skip_missing: bool = False
    n_skipped: int = 0

    def header_of(self, role: str) -> str | None:
        has_name = role in self.columns and self.source.has_header
        return self.source.names[self.columns[role]] if has_name else None

    def __str__(self) -> str:
        others = f" and {len(self.parts) - 1:,} more" if len(self.parts) > 1 else ""
        facts = [self.source.describe()]
        facts += ["decimal comma"] * (self.decimal == ",")
        facts += [f"dates as {self.date_format}"] * (self.date_format is not None)
        roles = [f"{r}={self.header_of(r) or f'column {at}'}" for r, at in self.columns.items()]
        skipped = f"; rows skipped for an empty field: {self.n_skipped:,}" * self.skip_missing
        return f"{self.source.path}{others}: {', '.join(facts)}; {', '.join(roles)}{skipped}"

    def open_parts(self, parts: list[Path]) -> Iterator[tuple[Source, dict[str, int]]]:
        """Yield each part with its positions: it may order its columns anew, or lack the header."""
        for part in parts:
            try:
                yield self._open_part(part)
            except EmptyFileError:
                continue

    def _open_part(self, path: Path) -> tuple[Source, dict[str, int]]:
        first, source = self.source, copy.copy(self.source)
        if path != first.path:
            header = None if first.has_header else False
            options = dataclasses.replace(self.options, header=header, sep=first.sep or None)
            source = open_source(path, options, first.names if first.has_header else ())
        if isinstance(source, DelimitedText):
            source.pad_short_rows = self.skip_missing
        if source.names == first.names or (
            not source.has_header and len(source.names) == len(first.names)
        ):
            return source, self.columns
        wanted = {role: first.names[at] for role, at in self.columns.items()}
        if not (source.has_header and set(wanted.values()) <= set(source.names)):
            raise ValueError(
                f"{path} has the columns {source.names}, unlike {first.path}: {first.names}"
            )
        return source, {role: source.names.index(name) for role, name in wanted.items()}


def find_layout(
    path: Paths, *, date_format: str | None = None, skip_missing: bool = False, **given: Any
) -> Layout:
    """Take the arguments of `matfac.read_interactions`, and detect whatever they leave open."""
    named = {role: given.pop(role, None) for role in ROLES}
    options, parts = TextOptions(**given), list_parts(path)
    source = _first_with_rows(parts, options, [n for n in named.values() if isinstance(n, str)])
    try:
        columns = _find_columns(source, named)
    except ValueError as error:
        raise ValueError(f"{source.path} ({source.describe()}): {error}") from None
    layout = Layout(parts, source, columns, options, skip_missing=skip_missing)
    return dataclasses.replace(
        layout,
        decimal=options.decimal or _sampled_decimal(layout),
        date_format=(date_format or _date_format(layout)) if "time" in columns else None,
    )


def _first_with_rows(parts: list[Path], options: TextOptions, known: list[str]) -> Source:
    for part in parts[:-1]:
        try:
            return open_source(part, options, known)
        except EmptyFileError:
            continue
    return open_source(parts[-1], options, known)


def _find_columns(source: Source, named: dict[str, Any]) -> dict[str, int]:
    if len(source.names) < 2:
        raise ValueError("there is only one column; name the separator with sep= (--sep)")
    if isinstance(source, DelimitedText) and source.head.doubt:
        raise ValueError(source.head.doubt)
    names = source.names if source.has_header else range(len(source.names))
    return find_roles(names, named, lambda at: _kind_of(source.sample(at)))


def _kind_of(cells: list[str]) -> str:
    present = [cell for cell in cells if not is_missing(cell)]
    if present and (is_date(present[0]) or all(map(_is_epoch, present))):
        return "time"
    return "number" if mostly_numbers(present) else "text" if any(cells) else "empty"


def _is_epoch(cell: str) -> bool:
    return (whole := cell.partition(".")[0][:20]).isdecimal() and int(whole) >= EARLIEST_EPOCH


def _sampled_decimal(layout: Layout) -> str | None:
    """Return the mark that the first rows prove. If none, each batch must prove its own."""
    source = layout.source
    if not source.sep or "value" not in layout.columns:
        return None
    cells = text_array(source.sample(layout.columns["value"]))
    try:
        return find_decimal(cells, source.sep, "the value")
    except RowError:
        return None


def _date_format(layout: Layout) -> str | None:
    """Return the form of written dates, or None if times are numbers."""
    cells = layout.source.sample(layout.columns["time"])
    first = next((cell for cell in cells if not is_missing(cell)), "0")
    if is_number(first):
        return None
    batches = (
        text
        for source, columns in layout.open_parts(layout.parts)
        for text in source.read([columns["time"]], lambda batch: batch[0])
    )
    return find_date_format(first, batches, str(layout.source.path))
