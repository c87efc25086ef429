"""Opening a file as a table, whatever its format."""

from __future__ import annotations

import codecs
import contextlib
import io
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from matfac.files.delimited import DelimitedText
from matfac.files.options import TextOptions
from matfac.files.parts import COMPRESSIONS, ending_of, open_bytes, open_text
from matfac.files.sources import Batch, Source
from matfac.runtime.arrow import from_numpy
from matfac.runtime.memory import require_memory

BATCH_ROWS = 1 << 19
PARQUET_ENDINGS = (".parquet", ".pq", ".parq")
_OTHER_FORMATS = (".xls", ".xlsx", ".ods", ".json", ".jsonl", ".ndjson", ".xml", ".html", ".tar")
_BINARY_STARTS = (b"PK\3\4", b"\x1f\x8b", b"\x93NUMPY", b"ARROW1", b"\x80\4", b"\x80\5", b"\x89HDF")


def open_source(path: Path, options: TextOptions, known: Collection[str] = ()) -> Source:
    """`known` holds column names by which a header can be recognised."""
    with open_bytes(path) as file:
        start = file.read(32)
    if start.startswith(b"PAR1\x15") or ending_of(path) in PARQUET_ENDINGS:
        return Parquet(path)
    if start.lower().startswith(b"%%matrixmarket") or ending_of(path) == ".mtx":
        return MatrixMarket(path)
    if ending_of(path) in _OTHER_FORMATS or start.startswith(_BINARY_STARTS):
        raise ValueError(
            f"{path} is not delimited text, Parquet or Matrix Market; save it as one of those"
            f" (a compressed file must end in one of {' '.join(COMPRESSIONS)})"
        )
    return DelimitedText(path, options, known)


class Parquet(Source):
    def __init__(self, path: Path) -> None:
        self.path = path
        with self._open() as file:
            self.names, self.n_rows = file.schema_arrow.names, file.metadata.num_rows
            described = file.schema_arrow.pandas_metadata or {}
        self.index_names = [n for n in described.get("index_columns", []) if isinstance(n, str)]
        if len(set(self.names)) < len(self.names):
            raise ValueError(f"{path} has several columns of one name: {self.names}")

    def describe(self) -> str:
        return "Parquet"

    def rows_per_byte(self) -> float:
        return float(self.n_rows / self.path.stat().st_size)

    def sample(self, position: int) -> list[str]:
        with self._open() as file:
            first: Any = next(file.iter_batches(300, columns=[self.names[position]]), [[]])
            return [str(cell) if cell.is_valid else "" for cell in first[0]]

    def batches(self, positions: Sequence[int]) -> Iterator[Batch]:
        names, start = [self.names[at] for at in positions], 1
        require_memory(4 * len(names) * self.n_rows, f"reading {self.path}")
        with self._open() as file:
            for rows in file.iter_batches(BATCH_ROWS, columns=names, use_threads=False):
                yield _batch([rows[name] for name in names], "row", start)
                start += len(rows)

    @contextlib.contextmanager
    def _open(self) -> Iterator[Any]:
        import pyarrow.parquet as pq

        # Buffered and without read-ahead, so that no whole row group is held in memory.
        try:
            with pq.ParquetFile(
                self.path, buffer_size=1 << 20, pre_buffer=False, page_checksum_verification=True
            ) as file:
                yield file
        except (pa.ArrowException, OSError) as error:
            raise ValueError(f"{self.path} is not a whole Parquet file: {error}") from error


class MatrixMarket(Source):
    """The stored cells of a matrix, with rows and columns counted from 0 as in SciPy."""

    has_header = False

    def __init__(self, path: Path) -> None:
        self.path = path
        with open_text(path, "latin-1") as file:
            is_pattern = "pattern" in file.readline().lower()
        self.names = ["0", "1"] if is_pattern else ["0", "1", "2"]

    def describe(self) -> str:
        return "Matrix Market"

    def sample(self, position: int) -> list[str]:
        return ["1"]

    def matrix(self) -> Any:
        """Return a NumPy array or SciPy's coordinates, as the file has it."""
        import scipy.io

        with open_text(self.path, "latin-1") as file:
            data = file.read().encode("latin-1").removeprefix(codecs.BOM_UTF8) + b"\n"
        try:
            # SciPy would read 1,5 as 1, and ignore the rest of the line.
            start = data.find(b"\n", data.rfind(b"\n%") + 1)
            if stray := data[start:].translate(None, b"0123456789+-.eEinfatyINFATY \t\n"):
                line = data.count(b"\n", 0, data.find(stray[:1], start)) + 1
                raise ValueError(f"line {line} holds {chr(stray[0])!r}")
            matrix = scipy.io.mmread(io.BytesIO(data))
        except (ValueError, OverflowError, MemoryError) as error:
            raise ValueError(f"{self.path} is not sound Matrix Market: {error}") from error
        if matrix.dtype.kind == "c":
            raise ValueError(f"{self.path} holds complex numbers; only real ones can be used")
        return matrix

    def batches(self, positions: Sequence[int]) -> Iterator[Batch]:
        matrix = self.matrix()
        if isinstance(matrix, np.ndarray):
            columns = [*np.indices(matrix.shape).reshape(2, -1), matrix.ravel()]
        else:
            columns = [matrix.row, matrix.col, matrix.data]
        yield _batch([from_numpy(columns[at]) for at in positions], "entry", 1)


def _batch(columns: list[pa.Array], unit: str, start: int) -> Batch:
    return Batch(lambda: columns, lambda error: f"{unit} {start + error.row}")
