"""Splitting delimited text into fields.

The core converts plain events, and Arrow parses any regular text. The csv module takes the rest,
and knows the line of each row.
"""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from matfac.files.plain_rows import Conversions, split_plain
from matfac.runtime.arrow import text_buffers, text_from_buffers

# The parsers split at one byte, so this stands in for a longer separator.
_UNIT_SEPARATOR = "\x1f"
csv.field_size_limit(2**31 - 1)


@dataclass(frozen=True)
class Dialect:
    """A separator, where a space means any run of blanks, and whether quotes enclose fields."""

    sep: str
    quotes: bool = True

    @property
    def _delimiter(self) -> str:
        return self.sep if len(self.sep.encode()) == 1 else _UNIT_SEPARATOR

    @property
    def _escaped(self) -> str:
        return f"\\x{ord(self._delimiter):02x}"

    def rows(self, text: str, keep_empty: bool = False) -> Iterator[tuple[int, int, list[str]]]:
        """Yield the first line (from 0), the next row's line and the fields of each row.

        Blank lines are left out, and so are rows of empty fields unless `keep_empty`.
        """
        lines = io.StringIO(text.replace(self.sep, self._delimiter))
        reader = csv.reader(
            (line.replace("\t", " ").strip() + "\n" for line in lines)
            if self.sep == " "
            else lines,
            delimiter=self._delimiter,
            quoting=csv.QUOTE_MINIMAL if self.quotes else csv.QUOTE_NONE,
            skipinitialspace=True,
        )
        line = 0
        for fields in reader:
            if "".join(fields).strip() or (keep_empty and len(fields) > 1):
                yield line, reader.line_num, fields
            line = reader.line_num

    def stray_quote(self, data: bytes) -> int | None:
        """Return the line (from 0) of a field that opens a quote and does not end by closing it.

        Parsers let such a field swallow the rows after it.
        """
        if not self.quotes or b'"' not in data:
            return None
        ends = f"{self._escaped}\\n" + ("\\t" if self.sep == " " else "")
        pad = "" if self.sep == " " else " *"
        field = f'(?:{pad}"[^"]*(?:""[^"]*)*"{pad}| *(?:[^ "{ends}][^{ends}]*)?)[{ends}]'
        data = self._with_delimiter(data)
        if _search(data, f"^(?:{field})*$"):
            return None
        sound = re.match(f"(?:{field})*+".encode(), data)
        return data.count(b"\n", 0, sound.end() if sound else 0)

    def split_plain(self, data: bytes, width: int, wanted: Conversions) -> list[pa.Array] | None:
        """Return these columns converted, or None if the text has anything unusual."""
        if self._is_aligned(data) or self.sep in "-.0123456789":
            return None
        return split_plain(self._with_delimiter(data), self._delimiter, width, wanted, self.quotes)

    def split_regular(
        self, data: bytes, width: int, positions: Sequence[int], keep_empty: bool
    ) -> list[pa.Array] | None:
        """Return the text of these columns, or None if `rows` would not split it the same way."""
        if self._is_aligned(data):
            return None
        data = self._with_delimiter(data)
        has_quotes = self.quotes and b'"' in data
        if has_quotes and _search(data, f'(?m)(^|{self._escaped}) +"'):
            return None
        names = list(map(str, positions))
        try:
            table = pyarrow.csv.read_csv(
                pa.py_buffer(data),
                pyarrow.csv.ReadOptions(
                    use_threads=False,
                    block_size=len(data) + 1,
                    column_names=list(map(str, range(width))),
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self._delimiter,
                    quote_char=has_quotes and '"',
                    newlines_in_values=has_quotes,
                ),
                pyarrow.csv.ConvertOptions(
                    check_utf8=False,
                    column_types=dict.fromkeys(names, pa.string()),
                    include_columns=names,
                ),
            )
        except pa.ArrowInvalid:
            return None
        columns = [c.chunk(0) if c.num_chunks == 1 else c.combine_chunks() for c in table.columns]
        return None if self._has_empty_row(data, columns[0], keep_empty) else columns

    def _is_aligned(self, data: bytes) -> bool:
        return self.sep == " " and (b"\t" in data or _search(data, "  "))

    def _with_delimiter(self, data: bytes) -> bytes:
        is_long = self.sep != self._delimiter
        return data.replace(self.sep.encode(), self._delimiter.encode()) if is_long else data

    def _has_empty_row(self, data: bytes, column: pa.Array, keep_empty: bool) -> bool:
        offsets, characters = text_buffers(column)
        if np.diff(offsets).all() and characters.min(initial=255) > ord(" "):
            return False
        filler = " " if keep_empty else f' \\t"{self._escaped}'
        return _search(data, f"(?m)^[{filler}]+$")


def _search(data: bytes, pattern: str) -> bool:
    """Arrow's regular expressions take linear time, and let other threads run."""
    return bool(
        pc.match_substring_regex(
            text_from_buffers(np.array([0, len(data)]), data), pattern
        ).true_count
    )
