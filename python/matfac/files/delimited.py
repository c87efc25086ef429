"""A table in delimited text, read in blocks of whole rows."""

from __future__ import annotations

import codecs
import functools
import io
import itertools
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa

from matfac.data.columns import RowError
from matfac.files.options import TextOptions
from matfac.files.parts import ENCODING_HINT, find_encoding, open_bytes, open_text
from matfac.files.plain_rows import Conversions
from matfac.files.sniffing import Head, sniff
from matfac.files.sources import Batch, Source
from matfac.files.spreadsheet import restore_names
from matfac.runtime.arrow import text_array

BLOCK_SIZE = 1 << 21
_SEPARATOR_NAMES = {",": "comma", "\t": "tab", ";": "semicolon", " ": "space"}


class EmptyFileError(ValueError):
    """A file has no rows at all."""


class LineError(RowError):
    """A fault in a line of a block, before it is split into rows."""

    def __init__(self, line: int, cause: str) -> None:
        super().__init__("", line, cause)


class DelimitedText(Source):
    keep_empty_rows = False  # rows such as ",,," are blank lines unless this is set
    pad_short_rows = False
    conversions: Conversions | None = None  # these columns may come converted, and not as text

    def __init__(self, path: Path, options: TextOptions, known: Collection[str] = ()) -> None:
        self.path, self.encoding = path, find_encoding(path, options.encoding)
        self._skipped = options.skip_rows or 0
        with open_text(path, self.encoding) as file:
            text = "".join(_first_lines(file, self._skipped))
            endings = getattr(file, "newlines", None) or ()
        has_bare_returns = "\r" in ([endings] if isinstance(endings, str) else endings)
        self._is_raw = self.encoding == "utf-8" and not has_bare_returns
        text = checked_text(text, path, self.encoding, self._skipped)
        if (head := sniff(text, options, known)) is None:
            raise EmptyFileError(f"{path} is empty")
        self.head: Head = head
        self.sep, self.has_header = head.dialect.sep, head.header is not None
        self.names = restore_names(head.header) if head.header else [*map(str, range(head.width))]

    def describe(self) -> str:
        sep, titles = self.sep, self._skipped + self.head.title_lines
        facts = [f"{_SEPARATOR_NAMES.get(sep, repr(sep))}-separated", self.encoding]
        facts += ["header" if self.has_header else "no header"]
        return ", ".join(facts + [f"starts on line {titles + 1}"] * (titles > 0))

    def sample(self, position: int) -> list[str]:
        return [cells[position] for cells in self.head.rows]

    def rows_per_byte(self) -> float:
        lengths = [len(",".join(cells)) + 1 for cells in self.head.rows]
        return 1.1 * len(lengths) / max(sum(lengths), 1)

    def batches(self, positions: Sequence[int]) -> Iterator[Batch]:
        for index, data in enumerate(self._blocks()):
            yield Batch(
                functools.partial(self._split, data, positions),
                functools.partial(self._place, data, index),
            )

    def _blocks(self) -> Iterator[bytes]:
        """Yield UTF-8 that ends in a line feed, and outside any field that seems to be quoted."""
        size = BLOCK_SIZE * min(1 + self.head.width // 500, 128)  # each column has a fixed cost
        opened = open_bytes(self.path) if self._is_raw else open_text(self.path, self.encoding)
        with opened as file:
            for _ in range(self._skipped + self.head.line):
                file.readline()
            while data := _whole_lines(file, size):
                pieces = [data.removeprefix(codecs.BOM_UTF8)]
                is_open = self.head.dialect.quotes and _has_odd_quotes(data)
                while is_open and len(pieces) < 100_000 and (line := _as_bytes(file.readline())):
                    pieces.append(line)
                    is_open ^= line.count(b'"') % 2 == 1
                yield b"".join(pieces if pieces[-1].endswith(b"\n") else [*pieces, b"\n"])

    def _split(self, data: bytes, positions: Sequence[int]) -> list[pa.Array]:
        dialect, width = self.head.dialect, self.head.width
        if self.conversions and (columns := dialect.split_plain(data, width, self.conversions)):
            return columns
        data = _with_line_feeds(data)
        if (line := line_without_text(data)) is not None:
            raise LineError(line, f"this is not {self.encoding} text; {ENCODING_HINT}")
        if (line := dialect.stray_quote(data)) is not None:
            raise LineError(
                line,
                "a field opens a quote and does not end by closing it; if quotes are ordinary"
                " text here, pass quotes=False (--no-quotes)",
            )
        if columns := dialect.split_regular(data, width, positions, self.keep_empty_rows):
            return columns
        rows = [
            cells if len(cells) == width else self._mend(cells, line, max(positions))
            for line, _, cells in dialect.rows(data.decode(), self.keep_empty_rows)
        ]
        return [text_array([cells[at] for cells in rows]) for at in positions]

    def _mend(self, cells: list[str], line: int, last_used: int) -> list[str]:
        """Let a row differ in width only by fields that hold nothing."""
        width = self.head.width
        absent = range(len(cells), width)
        is_padding = all(at > last_used and not any(self.sample(at)) for at in absent)
        if "".join(cells[width:]).strip() or not (is_padding or self.pad_short_rows):
            shown = f"{self.sep.join(cells)[:80]!r} ({self.describe()})"
            raise LineError(line, f"expected {width} fields but found {len(cells)} in {shown}")
        return cells + [""] * len(absent)

    def _place(self, data: bytes, index: int, error: RowError) -> str:
        """Lines are counted only for an error, by reading the earlier blocks again."""
        line = error.row
        if not isinstance(error, LineError):
            text = _with_line_feeds(data).decode(errors="replace")
            rows = self.head.dialect.rows(text, self.keep_empty_rows)
            line = next(itertools.islice(rows, error.row, None))[0]
        for earlier in itertools.islice(self._blocks(), index):
            line += _with_line_feeds(earlier).count(b"\n")
        return f"line {self._skipped + self.head.line + line + 1}"


def _whole_lines(file: IO[Any], size: int) -> bytes:
    if not isinstance(getattr(file, "raw", None), io.FileIO):
        return _as_bytes(file.read(size) + file.readline())
    start = file.seek(size, io.SEEK_CUR) - size  # finding the end first saves a copy
    size += len(file.readline())
    file.seek(start)
    return bytes(file.read(size))


def _has_odd_quotes(data: bytes) -> bool:
    return b'"' in data and bool(np.count_nonzero(np.frombuffer(data, np.uint8) == ord('"')) % 2)


def _as_bytes(text: str | bytes) -> bytes:
    # Undecodable bytes stay invalid, so that the block's check finds their line.
    return text if isinstance(text, bytes) else text.encode(errors="surrogatepass")


def _with_line_feeds(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def _first_lines(file: IO[str], skipped: int) -> Iterator[str]:
    size = 0
    for count, line in enumerate(itertools.islice(file, skipped, None)):
        yield line
        size += len(line.strip())
        if size > 30_000 and count > 40:
            return


def line_without_text(data: bytes) -> int | None:
    """Return the first line (from 0) that holds a NUL or is not UTF-8."""
    try:
        if (at := data.find(b"\0")) < 0:
            data.decode()
            return None
    except UnicodeDecodeError as error:
        at = error.start
    return data.count(b"\n", 0, at)


def checked_text(text: str, path: Path, encoding: str, skipped: int = 0) -> str:
    """Return what `open_text` read after `skipped` lines, unless it is not text."""
    if (line := line_without_text(_as_bytes(text))) is not None:
        place = f"{path}, line {skipped + line + 1}"
        raise ValueError(f"{place}: this is not {encoding} text; {ENCODING_HINT}")
    return text.removeprefix("\ufeff")
