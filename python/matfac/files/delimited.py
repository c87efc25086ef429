"""A table in delimited text, read in blocks of whole rows."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa

from matfac.data.arrow import text_array
from matfac.files.options import TextOptions
from matfac.files.parts import ENCODING_HINT, find_encoding, open_text
from matfac.files.sniffing import Head, sniff
from matfac.files.sources import Batch, Source
from matfac.files.spreadsheet import restore_names

BLOCK_SIZE = 1 << 21
_SEPARATOR_NAMES = {",": "comma", "\t": "tab", ";": "semicolon", " ": "space"}


class EmptyFileError(ValueError):
    """A file has no rows at all."""


class DelimitedText(Source):
    keep_empty_rows = False  # rows such as ",,," are blank lines unless this is set
    pad_short_rows = False

    def __init__(self, path: Path, options: TextOptions, known: Collection[str] = ()) -> None:
        self.path, self.encoding = path, find_encoding(path, options.encoding)
        self._skipped = options.skip_rows or 0
        with open_text(path, self.encoding) as file:
            text = "".join(_first_lines(file, self._skipped))
        text = checked_utf8(text, path, self.encoding, self._skipped + 1).decode()
        if (head := sniff(text.removeprefix("\ufeff"), options, known)) is None:
            raise EmptyFileError(f"{path} is empty")
        self.head: Head = head
        self.has_header = head.header is not None
        self.names = restore_names(head.header) if head.header else [*map(str, range(head.width))]

    def describe(self) -> str:
        sep, titles = self.head.dialect.sep, self._skipped + self.head.title_lines
        facts = [f"{_SEPARATOR_NAMES.get(sep, repr(sep))}-separated", self.encoding]
        facts += ["header" if self.has_header else "no header"]
        return ", ".join(facts + [f"starts on line {titles + 1}"] * (titles > 0))

    def sample(self, position: int) -> list[str]:
        return [cells[position] for cells in self.head.rows]

    def batches(self, positions: Sequence[int]) -> Iterator[Batch]:
        line = self._skipped + self.head.line + 1
        with open_text(self.path, self.encoding) as file:
            for _ in range(line - 1):
                file.readline()
            while text := self._read_block(file):
                text = text.removeprefix("\ufeff")
                data = checked_utf8(text, self.path, self.encoding, line)
                yield Batch(
                    functools.partial(self._split, data, line, positions),
                    functools.partial(self._place, data, line),
                )
                line += int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))

    def _read_block(self, file: IO[str]) -> str:
        """Read to the end of a line, and on while a quoted field seems to be open."""
        pieces = [file.read(BLOCK_SIZE), file.readline()]
        if self.head.dialect.quotes:
            is_open = sum(piece.count('"') for piece in pieces if '"' in piece) % 2 == 1
            while is_open and len(pieces) < 100_000 and (line := file.readline()):
                pieces.append(line)
                is_open ^= line.count('"') % 2 == 1
        text = "".join(pieces)
        return text if not text or text.endswith("\n") else text + "\n"

    def _split(self, data: bytes, line: int, positions: Sequence[int]) -> list[pa.Array]:
        dialect, width = self.head.dialect, self.head.width
        if (stray := dialect.stray_quote(data)) is not None:
            raise ValueError(
                f"{self.path}, line {line + stray}: a field opens a quote and does not end by"
                " closing it; if quotes are ordinary text here, pass quotes=False (--no-quotes)"
            )
        columns = dialect.split_regular(data, width, positions, self.keep_empty_rows)
        if columns is not None:
            return columns
        rows = []
        for start, _, cells in dialect.rows(data.decode(), self.keep_empty_rows):
            if len(cells) != width:
                cells = self._mend(cells, line + start, max(positions))
            rows.append(cells)
        return [text_array([cells[at] for cells in rows]) for at in positions]

    def _mend(self, cells: list[str], line: int, last_used: int) -> list[str]:
        """Let a row differ in width only by fields that hold nothing."""
        width = self.head.width
        absent = range(len(cells), width)
        is_padding = all(at > last_used and not any(self.sample(at)) for at in absent)
        if "".join(cells[width:]).strip() or not (is_padding or self.pad_short_rows):
            raise ValueError(
                f"{self.path}, line {line}: expected {width} fields but found {len(cells)} in"
                f" {self.head.dialect.sep.join(cells)[:80]!r} ({self.describe()})"
            )
        return cells + [""] * len(absent)

    def _place(self, data: bytes, line: int, row: int) -> str:
        rows = self.head.dialect.rows(data.decode(), self.keep_empty_rows)
        return f"line {line + next(itertools.islice(rows, row, None))[0]}"


def _first_lines(file: IO[str], skipped: int) -> Iterator[str]:
    size = 0
    for count, line in enumerate(itertools.islice(file, skipped, None)):
        yield line
        size += len(line.strip())
        if size > 30_000 and count > 40:
            return


def checked_utf8(text: str, path: Path, encoding: str, line: int) -> bytes:
    """Return the UTF-8 of text from `open_text` that starts on `line`, unless it is not text."""
    try:
        if (at := text.find("\0")) < 0:
            return text.encode()
    except UnicodeEncodeError as error:
        at = error.start
    line += text.count("\n", 0, at)
    raise ValueError(f"{path}, line {line}: this is not {encoding} text; {ENCODING_HINT}")
