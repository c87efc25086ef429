"""The core's exact top-n search, on codes."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from matfac.runtime.memory import require_memory
from matfac.runtime.native import core
from matfac.runtime.sparse import Csr
from matfac.serving.snapshot import Side

_NORM_SAMPLE = 256


class Request(NamedTuple):
    """Query j is row `rows[j]` of `users` and `seen`, and row j of the other members."""

    users: Side
    rows: np.ndarray
    offset: float = 0.0
    seen: Csr | None = None
    blocked_for_all: np.ndarray | None = None
    blocked: Csr | None = None
    allowed: Csr | None = None  # the only candidates of the queries marked in `is_restricted`
    is_restricted: np.ndarray | None = None
    extra: np.ndarray | None = None  # float32 scores to add, queries by items

    def take(self, queries: np.ndarray) -> Request:
        return self._replace(
            rows=self.rows[queries],
            blocked=self.blocked and self.blocked.take_rows(queries),
            allowed=self.allowed and self.allowed.take_rows(queries),
            is_restricted=None if self.is_restricted is None else self.is_restricted[queries],
        )


NO_ROWS = np.empty(0, np.int32)  # for a `core.Finder`, which is given one row at a time
OneList = tuple[np.ndarray, np.ndarray]


class Lists(NamedTuple):
    """A row for each query, best first. A short list ends in codes of -1."""

    codes: np.ndarray
    scores: np.ndarray

    @classmethod
    def empty(cls, n_queries: int, n: int) -> Lists:
        require_memory(12 * n_queries * n, f"{n_queries:,} lists of {n:,} items")
        return cls(np.empty((n_queries, n), np.int32), np.empty((n_queries, n)))

    def first(self) -> OneList:
        is_listed = self.codes[0] >= 0
        return self.codes[0, is_listed], self.scores[0, is_listed]


def build_catalog(items: Side, members: np.ndarray, users: Side, n_threads: int) -> Any:
    """Arrange the `members` of `items` for searching. A sample of `users` only tunes the order."""
    rank = items.factors.shape[1]
    require_memory(4 * len(members) * (rank + 8), f"indexing {len(members):,} items")
    sample = users.factors[:: max(1, len(users) // _NORM_SAMPLE)].astype(np.float64)
    typical_norm = np.linalg.norm(sample, axis=1).mean()
    return core.Catalog(items, members.astype(np.int32), typical_norm, n_threads)


def search(
    catalog: Any, requests: Iterable[Request], n_queries: int, n: int, n_threads: int
) -> Lists:
    """Answer consecutive requests that together hold `n_queries` queries."""
    lists, start = Lists.empty(n_queries, n), 0
    for request in requests:
        part = slice(start, start + len(request.rows))
        core.search(catalog, request, lists.codes[part], lists.scores[part], n_threads)
        start = part.stop
    return lists
