"""Finding the separator, title lines and header of delimited text from its first lines."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

from matfac.data.roles import role_of
from matfac.files.dialect import Dialect
from matfac.files.numbers import is_missing, is_number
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
    is_header_sure: bool = True


def sniff(text: str, options: TextOptions, known: Collection[str] = ()) -> Head | None:
    """Return None if there are no rows. `known` holds names that a header may have."""
    splits = {}
    for sep in [options.sep] if options.sep else [s for s in SEPARATORS if s in text or s == ","]:
        dialect = Dialect(sep, sep != "::" if options.quotes is None else options.quotes)
        splits[dialect] = [
            Row(line, next_line, [cell.strip() for cell in cells])
            for line, next_line, cells in itertools.islice(dialect.rows(text), 300)
        ]
    if options.header is not False and options.skip_rows is None:
        for dialect, rows in splits.items():
            if (at := _named_header(rows, known)) is not None:
                return _head(dialect, rows[at:], True, text)
    dialect = _choose_dialect(splits)
    if not (rows := splits[dialect]):
        return None
    for at in (0,) if options.skip_rows is not None else _first_rows(rows, options.header):
        has_header = options.header
        if has_header is None:
            has_header = _names_roles(rows[at].cells, known) or _looks_like_header(rows[at:])
        if has_header:
            break
    return _head(dialect, rows[at:], has_header, text)


def _names_roles(cells: list[str], known: Collection[str]) -> bool:
    roles = {cell if cell in known else role_of(cell) for cell in cells} - {None}
    is_table = len(cells) > 3 or not any(map(is_number, cells))
    return len(roles) >= 2 and is_table and len(set(cells) & set(known)) + _id_roles(cells) > 0


def _id_roles(cells: list[str]) -> int:
    return sum(role_of(cell) in ("user", "item") for cell in cells)


def _named_header(rows: list[Row], known: Collection[str]) -> int | None:
    """Find a row that has usual names, is as wide as the rows below, and has no data above."""
    for at, row in enumerate(rows[:_HEADER_WITHIN]):
        cells = _header_cells(row.cells)
        width = _usual_width(rows[at + 1 :] or [row])[0]
        if len(row.cells) == width > 2 and sum(map(is_number, row.cells)) > 0:
            return None
        fits = abs(len(cells) - width) <= 1 or len(rows) < at + 4
        is_title = any(_names_roles(below.cells, known) for below in rows[at + 1 : at + 2])
        if fits and not is_title and _names_roles(cells, known):
            is_data = [len(r.cells) == width and any(map(is_number, r.cells)) for r in rows[:at]]
            return at if sum(is_data) <= 1 and not any(map(is_number, cells)) else None
    return None


def _header_cells(cells: list[str]) -> list[str]:
    """Drop the mark from a header that is written as a comment."""
    if cells[0] == "#" and len(cells) > 1 and role_of(cells[1]):
        return cells
    return [cells[0].removeprefix("# "), *cells[1:]]


def _usual_width(rows: list[Row]) -> tuple[int, float]:
    """Return the commonest number of fields, and the share of rows that have it."""
    data = [row for row in rows if not _COMMENT.match(row.cells[0])] or rows
    width, count = Counter(len(row.cells) for row in reversed(data)).most_common(1)[0]
    return width, count / len(data)


def _choose_dialect(splits: dict[Dialect, list[Row]]) -> Dialect:
    """Prefer a separator that splits most rows alike, and leaves numbers standing alone."""
    scores = {}
    for dialect, rows in splits.items():
        width, share = _usual_width(rows) if rows else (0, 0)
        cells = [cell for row in rows if len(row.cells) == width for cell in row.cells[:50]]
        is_padding = all(row.cells[0].endswith((",", ";")) for row in rows[-3:])
        if width > 1 and share >= 0.5 and not is_padding:
            scores[dialect] = share >= 0.8, 10 * sum(map(is_number, cells)) * width > len(cells)
        if dialect.sep == " " and dialect in scores:
            # Blanks also occur within fields, so they win only where commas are decimal marks.
            rivals = {other.sep for other in scores} - {" "}
            if rivals == {","} and width > 2 and all(is_number(c) for c in cells if "," in c):
                return dialect
            if rivals:
                del scores[dialect]
    if not scores:  # a single column, or rows so uneven that reading them reports the line
        return next((dialect for dialect in splits if dialect.sep == ","), next(iter(splits)))
    return max(scores, key=lambda dialect: scores[dialect])


def _first_rows(rows: list[Row], header: bool | None) -> list[int]:
    """Return where a header would be, and where the data would start without one."""
    width = _usual_width(rows)[0]

    def skip(is_skipped: list[bool]) -> int:
        return is_skipped.index(False) if False in is_skipped else 0

    top = [row.cells for row in rows[:_HEADER_WITHIN]]
    is_note = [
        bool(_COMMENT.match(cells[0])) or (len(cells) == 1 < width and not is_number(cells[0]))
        for cells in top
    ]
    is_title = [
        note or (not any(map(is_number, cells[:1])) and sum(map(bool, cells)) <= max(1, width - 3))
        for note, cells in zip(is_note, top, strict=True)
    ]
    header_at = skip(is_title if width > 2 else is_note)
    return {None: [header_at, skip(is_note)], True: [header_at], False: [skip(is_note)]}[header]


def _looks_like_header(rows: list[Row]) -> bool | None:
    """Tell whether the first row differs in kind from the rest, or None if nothing shows."""
    first, width = rows[0].cells, _usual_width(rows[1:] or rows)[0]
    body = [row.cells for row in rows[1:] if len(row.cells) == width]
    if not body:
        return not any(map(is_number, first)) and None
    columns = list(zip(first, zip(*body, strict=True), strict=False))[:200]
    numeric = [name for name, cells in columns if mostly_numbers(cells) and not is_missing(name)]
    if not first[0] and all(first[1:]) and all(row[0] for row in body) and width > 1:
        # An empty corner stands above row labels, unless it is a missing number.
        labels = [row[0] for row in body]
        if not mostly_numbers(labels) or _counts_up(labels):
            return len(set(labels)) == len(labels)
    if numeric:
        return not any(map(is_number, numeric)) or _numbers_columns(first, body)
    shapes = [(_shape(name), set(map(_shape, cells))) for name, cells in columns]
    if any(name in cells for name, cells in columns) or any("9" in s and s in o for s, o in shapes):
        return False
    return any(len(others) == 1 and "9" in min(others) for _, others in shapes) or None


def _numbers_columns(first: list[str], body: list[list[str]]) -> bool:
    """Recognise a header that counts: 0, 1, 2 above fractions, or years."""
    names = first if is_number(first[0]) else first[1:]
    if len(names) < 3 or not _counts_up(names):
        return False
    has_fractions = all(not "".join(row[-len(names) :]).isdigit() for row in body)
    return (names[0] == "0" and has_fractions) or (names != first and 1800 < int(names[0]) < 2200)


def _counts_up(cells: list[str]) -> bool:
    start = int(cells[0]) if re.fullmatch(r"[0-9]{1,9}", cells[0]) else -1
    return cells == [str(start + step) for step in range(len(cells))]


def _shape(cell: str) -> str:
    return re.sub(r"\d+", "9", re.sub(r"[^\W\d]+", "a", cell))


def mostly_numbers(cells: Collection[str]) -> bool:
    present = [cell for cell in cells if not is_missing(cell)]
    return 2 * sum(map(is_number, present)) > len(present)


def _head(dialect: Dialect, rows: list[Row], has_header: bool | None, text: str) -> Head:
    first = rows[0]
    body = rows[1:] if has_header else rows
    width = _usual_width(body or rows)[0]
    data = [row.cells for row in body if len(row.cells) == width]
    if not has_header:
        return Head(dialect, None, first.line, data, width, first.line, has_header is not None)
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
    data = [row.cells for row in body if len(row.cells) == len(names)]
    return Head(dialect, names, first.next_line, data, len(names), first.line)
