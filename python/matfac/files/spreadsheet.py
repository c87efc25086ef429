"""Keeping ids as text in a spreadsheet, and reading such ids back.

A cell that a spreadsheet would run as a formula, or turn into another number or a date, is written
behind an apostrophe, the spreadsheet's own mark for text. Reading removes the apostrophe only from
what would have been given one, so the id 'Til Tuesday stays as it is.
"""

import pyarrow as pa
import pyarrow.compute as pc

from matfac.runtime.arrow import text_array

_BLANK = r"[\pZ\t-\r\x1c-\x1f\x85]"  # all that Arrow trims
_MONTH = (
    "(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?"
    "|oct(ober)?|(nov|dec)(ember)?)"
)
_AT_RISK = "|".join(
    [
        rf"([=+\-@]|{_BLANK}).*|.*{_BLANK}'*",  # formulas, and blanks that a reader would trim
        r"[$(]?[\d.,:/ \-]*\d[\d.,:/ \-]*(e[+-]?\d+|%|\)|[ap]m)?",  # numbers, dates and times
        rf"(\d+[ \-/]?)?{_MONTH}[ \-/]?\d+|\d+[ \-/]?{_MONTH}|true|false",
    ]
)
# A spreadsheet's numbers hold 15 digits.
_HARMLESS = r"^'*(0|-?[1-9]\d{0,14})$"


def _is_at_risk(text: pa.Array, apostrophes: str) -> pa.Array:
    is_at_risk = pc.match_substring_regex(text, f"(?is)^{apostrophes}({_AT_RISK})$")
    return pc.and_not(is_at_risk, pc.match_substring_regex(text, _HARMLESS))


def protect(text: pa.Array) -> pa.Array:
    marked = pc.replace_substring_regex(text, f"(?s)^(.*{_BLANK}'*)$", r"\1'")
    marked = pc.utf8_replace_slice(marked, 0, 0, "'")
    return pc.if_else(_is_at_risk(text, "'*"), marked, text)


def restore(text: pa.Array) -> pa.Array:
    """Trim the cells and undo `protect`, as well as the ="007" that other programs write."""
    text = pc.utf8_trim_whitespace(text)
    if not pc.any(pc.match_substring_regex(text, "^['=]")).as_py():
        return text
    text = pc.replace_substring_regex(text, '^="([^"]*)"$', r"\1")
    bare = pc.replace_substring_regex(pc.utf8_slice_codeunits(text, 1), f"({_BLANK}'*)'$", r"\1")
    return pc.if_else(_is_at_risk(text, "'+"), bare, text)


def restore_names(names: list[str]) -> list[str]:
    return list(restore(text_array(names)).to_pylist())
