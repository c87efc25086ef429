"""Numbers as people write them: padded, with decimal commas, or with thousands marked."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from matfac.data.columns import RowError
from matfac.runtime.arrow import to_numpy

_MISSING = r"(?i)^(|na|n/a|#n/a|<na>|nan|nat|null|none|\\N|\?)$"
_GROUP_MARKS = " '’\u00a0\u202f"
_PLAIN = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
_ANY_STYLE = re.compile(
    rf"[+−-]?((\d{{1,3}}([.,{_GROUP_MARKS}]\d{{3}})+|\d+)([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?",
    re.ASCII,
)
_MISSING_CELL = re.compile(_MISSING)


def is_number(cell: str) -> bool:
    return len(cell) < 40 and _ANY_STYLE.fullmatch(cell) is not None


def is_missing(cell: str) -> bool:
    return _MISSING_CELL.match(cell) is not None


def mostly_numbers(cells: Collection[str]) -> bool:
    present = [cell for cell in cells if not is_missing(cell)]
    return 2 * sum(map(is_number, present)) > len(present)


def matches(text: pa.Array, pattern: str) -> np.ndarray:
    return to_numpy(pc.and_kleene(pc.match_substring_regex(text, pattern), text.is_valid()))


def null_if_missing(text: pa.Array) -> pa.Array:
    """Trim the text, and turn empty cells and words like NA into nulls."""
    text = pc.utf8_trim_whitespace(text)
    return pc.if_else(
        pc.match_substring_regex(text, _MISSING), pa.nulls(len(text), text.type), text
    )


def quick_cast(text: pa.Array, kind: pa.DataType) -> pa.Array:
    """Try the first cells before all, since Arrow is slow to fail on many."""
    text[:100].cast(kind)
    return text.cast(kind)


def has_points(decimal: str | None, sep: str) -> bool:
    """Semicolons are the separator of places where 1.234 may be more than a thousand."""
    return decimal == "." or (decimal is None and sep != ";")


def find_decimal(text: pa.Array, sep: str, subject: str) -> str | None:
    """Return the decimal mark of trimmed text, or None if no number has one.

    A mark before three digits, as in 1,234, may also mark thousands, and so proves nothing.
    """
    unsure = {mark: matches(text, rf"^[+−-]?[1-9]\d{{0,2}}\{mark}\d{{3}}$") for mark in ".,"}
    for mark, other in (".,", ",."):
        is_last = matches(text, rf"^[^\{mark}]*\{mark}\d+([eE][+-]?\d+)?$")
        if (is_last & ~unsure[mark]).any():
            return mark
        if matches(text, rf"\d\{mark}\d{{3}}\{mark}\d{{3}}$").any():
            return other
    doubtful = unsure[","] | (unsure["."] & (not has_points(None, sep)))
    if doubtful.any():
        row = int(doubtful.argmax())
        raise RowError(
            subject,
            row,
            f"is {text[row].as_py()!r}, where the mark could be for decimals or for thousands;"
            " name the decimal mark with decimal= (--decimal)",
        )
    return None


def parse_numbers(text: pa.Array, decimal: str | None, sep: str, subject: str) -> pa.Array:
    """Return float64, null or NaN where missing. Without `decimal`, the text must show its mark."""
    if has_points(decimal, sep):
        with contextlib.suppress(pa.ArrowInvalid):
            return quick_cast(text, pa.float64())
    encoded = text.dictionary_encode()
    spellings = null_if_missing(encoded.dictionary)
    try:
        return _parse_spellings(spellings, decimal, sep, subject).take(encoded.indices)
    except RowError as error:
        raise error.at(int(np.argmax(to_numpy(encoded.indices) == error.row))) from None


def _parse_spellings(spellings: pa.Array, decimal: str | None, sep: str, subject: str) -> pa.Array:
    decimal = decimal or find_decimal(spellings, sep, subject) or "."
    group = f"[{_GROUP_MARKS}{',' if decimal == '.' else '.'}]"
    text = pc.replace_substring(spellings, "−", "-")
    grouped = rf"^[+-]?[1-9]\d{{0,2}}({group}\d{{3}})+(\{decimal}\d*)?$"
    ungrouped = pc.replace_substring_regex(text, group, "")
    text = pc.if_else(pc.match_substring_regex(text, grouped), ungrouped, text)
    is_foreign = matches(text, group)
    text = pc.replace_substring(text, ",", ".")
    if (bad := is_foreign | ~(matches(text, _PLAIN) | to_numpy(text.is_null()))).any():
        cell = spellings[int(bad.argmax())].as_py()
        cause = f"a number with the decimal mark {decimal!r}" if is_number(cell) else "a number"
        raise RowError(subject, int(bad.argmax()), f"is {cell[:60]!r}, which is not {cause}")
    return text.cast(pa.float64())
