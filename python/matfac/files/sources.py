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
    """Some rows: how to get their columns, and how to say where one of them is in the file."""

    columns: Callable[[], list[pa.Array]]
    place: Callable[[int], str]


class Source(ABC):
    """A table in one file. Without a header, its columns are named by position."""

    path: Path
    names: list[str]
    has_header: bool = True

    @abstractmethod
    def describe(self) -> str: ...

    @abstractmethod
    def sample(self, position: int) -> list[str]:
        """Return the first cells of a column as text."""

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
                place = batch.place(error.row)
                raise ValueError(f"{self.path}, {place}: {error.subject} {error.cause}") from None

        n_threads = min(resolve_threads(None), 16)
        pending: collections.deque[Future[Result]] = collections.deque()
        with ThreadPoolExecutor(n_threads) as pool:
            for batch in self.batches(positions):
                pending.append(pool.submit(run, batch))
                if len(pending) > n_threads + 1:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
