"""One interface to tables in delimited text, Parquet and Matrix Market files."""

from __future__ import annotations

import collections
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import pyarrow as pa

from matfac.data.columns import RowError
from matfac.runtime.threads import resolve_threads

Result = TypeVar("Result")


@dataclass(frozen=True)
class Batch:
    """Some rows: how to get their columns, and how to say where a bad one is in the file."""

    columns: Callable[[], list[pa.Array]]
    place: Callable[[RowError], str]


class Source(ABC):
    """A table in one file. Without a header, its columns are named by position."""

    path: Path
    names: list[str]
    has_header: bool = True
    sep: str = ""  # only delimited text has one

    @abstractmethod
    def describe(self) -> str: ...

    @abstractmethod
    def sample(self, position: int) -> list[str]:
        """Return the first cells of a column as text."""

    def rows_per_byte(self) -> float:
        """Estimate the density of the file, so that columns seldom have to grow."""
        return 0

    @abstractmethod
    def batches(self, positions: Sequence[int]) -> Iterator[Batch]: ...

    def read(
        self, positions: Sequence[int], convert: Callable[[list[pa.Array]], Result]
    ) -> Iterator[Result]:
        """Convert these columns batch by batch on several threads, and yield results in order."""

        def run(batch: Batch) -> Result:
            try:
                return convert(batch.columns())
            except RowError as error:
                fault = f"{error.subject} {error.cause}".strip()
                raise ValueError(f"{self.path}, {batch.place(error)}: {fault}") from None

        n_threads = min(resolve_threads(None), 16)
        pending: collections.deque[Future[Result]] = collections.deque()
        with ThreadPoolExecutor(n_threads) as pool:
            for batch in self.batches(positions):
                pending.append(pool.submit(run, batch))
                if len(pending) > n_threads + 1:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
