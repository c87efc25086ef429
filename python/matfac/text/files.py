"""Documents as people keep them: a folder of files, a file of lines, or a column of a table."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any, NamedTuple

from matfac.files.parts import ENCODING_HINT, ending_of, find_encoding, list_parts, open_text
from matfac.files.tables import read_text_column
from matfac.storage.atomic import PathLike

_TABLES = (".csv", ".tsv", ".parquet", ".pq")


class Corpus(NamedTuple):
    """The texts, what to call each (its file, line or row), and how the path was read."""

    texts: list[str]
    names: list[str] | list[int]
    layout: str


def read_documents(path: PathLike, column: str | int | None = None, **options: Any) -> Corpus:
    """Read a table's text column, each file of a folder or glob, or each line of one file.

    CSV, TSV and Parquet files are tables, as is anything given with a `column`. Rows and lines are
    counted from 1, and blank lines are no documents. `options` are those of `read_table`.
    """
    parts = list_parts(path)
    if column is not None or all(ending_of(part) in _TABLES for part in parts):
        texts = read_text_column(parts, column, **options)
        return Corpus(texts, list(range(1, len(texts) + 1)), "one for each row")
    texts = [_read_text(part, options.get("encoding")) for part in parts]
    if len(parts) > 1 or Path(path).is_dir():
        return Corpus(texts, list(map(str, parts)), "one for each file")
    lines = {number: line for number, line in enumerate(texts[0].split("\n"), 1) if line.strip()}
    return Corpus(list(lines.values()), list(lines), "one for each line")


def _read_text(path: Path, encoding: str | None) -> str:
    encoding = find_encoding(path, encoding)
    with open_text(path, encoding) as file:
        text = file.read()
    if undecoded := re.search("[\udc80-\udcff]", text):
        line = text.count("\n", 0, undecoded.start()) + 1
        raise ValueError(f"{path}, line {line}: this is not {encoding} text; {ENCODING_HINT}")
    return text
