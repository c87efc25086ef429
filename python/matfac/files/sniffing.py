"""Finding the separator, title lines and header of delimited text from its first lines."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

from matfac.data.roles import role_of
from matfac.files.dialect import Dialect
from matfac.files.headers import looks_like_header
from matfac.files.numbers import is_number, mostly_numbers
from matfac.files.options import TextOptions

# The rarer a character is inside fields, the earlier it comes.
SEPARATORS = ("\t", "::", ";", "|", ",", " ")
_HEADER_WITHIN = 30
_COMMENT = re.compile(r"[#%]+(\s|$)|sep=")


@dataclass(frozen=True)
class Row:
    line: int
    next_line: int
    cells: list[str]


@dataclass(frozen=True)
class Head:
    """The header, if any, and the first rows of data, which start at `line` (from 0)."""

    dialect: Dialect
    header: list[str] | None
    line: int
    rows: list[list[str]]
    width: int
    title_lines: int
    doubt: str | None = None  # why rows that seem to have no header could be read another way


def sniff(text: str, options: TextOptions, known: Collection[str] = ()) -> Head | None:
    """Return None if there are no rows. `known` holds names that a header may have."""
    splits = {}
    for sep in [options.sep] if options.sep else [s for s in SEPARATORS if s in text or s == ","]:
        dialect = Dialect(sep, sep != "::" if options.quotes is None else options.quotes)
        splits[dialect] = [
            Row(line, next_line, [cell.strip() for cell in cells])
            for line, next_line, cells in itertools.islice(dialect.rows(text), 300)
        ]
    dialect, *rivals = _choose_dialect(splits)
    if options.header is not False:
        reach = _HEADER_WITHIN if options.skip_rows is None else 1
        # Blanks inside names would make other headers look like ones that blanks separate.
        for other in [dialect, *(each for each in splits if each.sep != " ")]:
            if (at := _named_header(splits[other], known, reach)) is not None:
                return _head(other, splits[other][at:], text)
    if not (rows := splits[dialect]):
        return None
    titles, notes = _count_titles(rows) if options.skip_rows is None else (0, 0)
    has_header = options.header
    if has_header is None:
        first, *body = rows[titles:]
        has_header = looks_like_header(first.cells, _cells_of(body, _usual_width(body or rows)[0]))
    if has_header:
        return _head(dialect, rows[titles:], text)
    rows, doubt = rows[notes:], None
    if rivals:
        doubt = f"the separator could also be {rivals[0].sep!r}; name it with sep= (--sep)"
    elif has_header is None:
        doubt = (
            f"line {rows[0].line + 1} could be a header or data; say which with header=True or"
            " False (--header, --no-header)"
        )
    width = _usual_width(rows)[0]
    data = _cells_of(rows, width)
    return Head(dialect, None, rows[0].line, data, width, rows[0].line, doubt)


def _named_header(rows: list[Row], known: Collection[str], reach: int) -> int | None:
    """Find a row above the data that has usual names and is about as wide as the data."""
    for at, row in enumerate(rows[:reach]):
        width = _usual_width(rows[at + 1 :] or [row])[0]
        fits = abs(len(row.cells) - width) <= 1 or len(rows) < at + 4
        if fits and _has_usual_names(row.cells, known):
            below = rows[at + 1].cells if at + 1 < len(rows) else []
            is_title = len(row.cells) != width == len(below) and _has_usual_names(below, known)
            return at + is_title
        # Titles may be as wide as the table, but only the first lines may be such titles.
        is_full = len(row.cells) == width and all(row.cells[:3]) and not _is_remark(row.cells[0])
        if is_full and at > (0 if any(map(is_number, row.cells)) else 1):
            break
    return None


def _has_usual_names(cells: list[str], known: Collection[str]) -> bool:
    names = _header_cells(cells)[:200]
    roles = {name if name in known else role_of(name) for name in names} - {None}
    return len(roles) >= 2 and not any(is_number(name) and name not in known for name in names)


def _is_remark(cell: str) -> bool:
    return cell.endswith(":") or _COMMENT.match(cell) is not None


def _header_cells(cells: list[str]) -> list[str]:
    """Drop the mark from a header that is written as a comment."""
    return [cells[0].removeprefix("# "), *cells[1:]]


def _cells_of(rows: list[Row], width: int) -> list[list[str]]:
    return [row.cells for row in rows if len(row.cells) == width]


def _usual_width(rows: list[Row]) -> tuple[int, float]:
    """Return the commonest number of fields, and the share of rows that have it."""
    data = [row for row in rows if not _COMMENT.match(row.cells[0])] or rows
    width, count = Counter(len(row.cells) for row in reversed(data)).most_common(1)[0]
    return width, count / len(data)


def _choose_dialect(splits: dict[Dialect, list[Row]]) -> list[Dialect]:
    """Prefer a separator that splits most rows alike, and leaves numbers standing alone.

    Where there are no numbers to tell, those that do as well follow it.
    """
    scores = {}
    for dialect, rows in splits.items():
        width, share = _usual_width(rows) if rows else (0, 0)
        cells = [cell for row in _cells_of(rows, width) for cell in row[:50]]
        is_padding = all(row.cells[0].endswith((",", ";")) for row in rows[-3:])
        if width > 1 and share >= 0.5 and not is_padding:
            scores[dialect] = share >= 0.8, 10 * sum(map(is_number, cells)) * width > len(cells)
        if dialect.sep == " " and dialect in scores:
            # Blanks also occur within fields, so they win only where commas are decimal marks.
            rivals = {other.sep for other in scores} - {" "}
            if rivals == {","} and width > 2 and all(is_number(c) for c in cells if "," in c):
                return [dialect]
            if rivals:
                del scores[dialect]
    if not scores:  # a single column, or rows so uneven that reading them reports the line
        return ([dialect for dialect in splits if dialect.sep == ","] or list(splits))[:1]
    best = [dialect for dialect, score in scores.items() if score == max(scores.values())]
    return best[:1] if scores[best[0]][1] else best


def _count_titles(rows: list[Row]) -> tuple[int, int]:
    """Count the rows that may be titles, and those that can be nothing else.

    Only a header below it shows that a sparse row is a title, and not a broken row of data.
    """
    width = _usual_width(rows)[0]
    has_numbers = mostly_numbers([cells[0] for cells in _cells_of(rows, width)])
    titles = notes = 0
    for row, below in itertools.pairwise(rows[:_HEADER_WITHIN]):
        is_lone = width > 1 and not any(row.cells[1:]) and not is_number(row.cells[0])
        stands_apart = len(row.cells) == 1 or has_numbers or below.line > row.next_line
        is_note = _COMMENT.match(row.cells[0]) or (is_lone and stands_apart)
        if not (is_note or (is_lone and width > 2) or len(row.cells) < width - 1):
            break
        notes += bool(is_note) and notes == titles
        titles += 1
    return titles, notes


def _head(dialect: Dialect, rows: list[Row], text: str) -> Head:
    """Take the first row as the header, and fit its names to the rows below."""
    first, *body = rows
    width = _usual_width(body or rows)[0]
    data = _cells_of(body, width)
    names = _header_cells(first.cells)
    if dialect.sep == " " and names[0] == "#":
        names = names[1:]
    labels = [cells[0] for cells in data]
    is_quoted = text.split("\n")[first.line].startswith('"')
    if not any(any(cells[len(names) :]) for cells in data):  # rows that end in separators
        names = names + [""] * (width - len(names))
    elif len(set(labels)) == len(labels) and (is_quoted or not mostly_numbers(labels)):
        names = [""] * (width == len(names) + 1) + names  # R gives row labels no name
    while len(names) > width and not names[-1]:
        names = names[:-1]
    data = _cells_of(body, len(names))
    return Head(dialect, names, first.next_line, data, len(names), first.line)
