"""Telling a header with unusual names from a first row of data."""

import itertools
import re

from matfac.data.roles import is_label_name
from matfac.files.numbers import is_missing, is_number, mostly_numbers


def looks_like_header(first: list[str], body: list[list[str]]) -> bool | None:
    """Tell whether the first row differs in kind from the rest, or None if nothing shows."""
    if not body:
        return False if any(map(is_number, first)) else None
    columns = list(zip(first, zip(*body, strict=True), strict=False))[:200]
    numeric = [name for name, cells in columns if mostly_numbers(cells) and not is_missing(name)]
    if len(body[0]) > 1 and all(first[1:]) and is_label_name(first[0]) and _has_corner(first, body):
        return True
    if numeric:
        return not any(map(is_number, numeric)) or _numbers_columns(first, body)
    shapes = [(_shape(name), set(map(_shape, cells))) for name, cells in columns]
    if any(name in cells for name, cells in columns) or any("9" in s and s in o for s, o in shapes):
        return False
    return any(len(others) == 1 and "9" in min(others) for _, others in shapes) or None


def _has_corner(first: list[str], body: list[list[str]]) -> bool:
    """Tell whether a first cell that is empty, or named like an id, stands above row labels."""
    labels = [row[0] for row in body]
    if not all(labels) or len(set(labels)) < len(labels):
        return False
    if not mostly_numbers(labels):
        return not first[0] or not any(map(is_number, first))
    # Above numbers, an empty cell may be a missing number. A pivot table's labels are sorted.
    is_index = labels[0] in ("0", "1") and _counts_up(labels)
    return bool(first[0]) or is_index or (_ascends(labels) and _ascends(first[1:]))


def _ascends(cells: list[str]) -> bool:
    numbers = [int(cell) for cell in cells if cell.isdecimal() and len(cell) < 20]
    return len(numbers) == len(cells) > 2 and all(a < b for a, b in itertools.pairwise(numbers))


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
    """Reduce "user_17" to "a9"."""
    return re.sub(r"\d+", "9", re.sub(r"[^\W\d]+", "a", cell))
