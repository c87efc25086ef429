"""Which items a list may hold."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from matfac.data.columns import as_column
from matfac.data.ids import IdColumn, IdIndex
from matfac.runtime.checks import check_integer
from matfac.runtime.native import core
from matfac.runtime.sparse import Csr
from matfac.serving.engine import Request

# min_count="auto" asks for the mean count, held within these bounds ...
_AUTO_COUNT = 5, 20
# ... but for less where that would leave fewer candidates than this.
_AUTO_POOL = 200


@dataclass
class Filters:
    """The filters of one call. `allow` and `block` are ids, a mapping to ids, or one of each."""

    exclude_seen: bool = True
    min_count: int | str = "auto"
    allow: Any = None
    block: Any = None

    def __post_init__(self) -> None:
        if self.min_count != "auto":
            check_integer('min_count, unless "auto",', self.min_count)
        self.has_lists = self.allow is not None or self.block is not None
        self.allow_all, self.allow_each = _global_and_per_user(self.allow)
        self.block_all, self.block_each = _global_and_per_user(self.block)

    def members(self, items: IdIndex, counts: np.ndarray, distrusts_rare: bool) -> np.ndarray:
        """Return the codes that pass `min_count` and the global allow list."""
        pool = np.flatnonzero(self._is_permitted(items, counts))
        if self.min_count != "auto" or len(pool) <= _AUTO_POOL:
            return pool
        wanted = np.clip(counts.mean(), *_AUTO_COUNT) if distrusts_rare else 1
        affordable = np.partition(counts[pool], -_AUTO_POOL)[-_AUTO_POOL]
        return pool[counts[pool] >= min(wanted, affordable)]

    def apply(self, request: Request, users: Any, items: IdIndex, counts: np.ndarray) -> Request:
        """Add the lists for these raw user ids, of which a new history has none."""
        if not self.exclude_seen:
            request = request._replace(seen=None)
        if self.block_all is not None:
            request = request._replace(blocked_for_all=_known_codes(items, self.block_all))
        if self.allow_each is None and self.block_each is None:
            return request
        if users is None:
            raise ValueError("this call has no user, so allow and block must be ids, not mappings")
        queried = IdColumn.from_raw(users, "user")
        if self.block_each:
            everything = np.ones(len(items), bool)
            request = request._replace(
                blocked=_per_user(self.block_each, queried, items, everything)[0]
            )
        if self.allow_each:
            is_permitted = self._is_permitted(items, counts)
            allowed, is_restricted = _per_user(self.allow_each, queried, items, is_permitted)
            request = request._replace(allowed=allowed, is_restricted=is_restricted)
        return request

    def _is_permitted(self, items: IdIndex, counts: np.ndarray) -> np.ndarray:
        is_permitted = np.full(len(items), self.allow_all is None)
        if self.allow_all is not None:
            is_permitted[_known_codes(items, self.allow_all)] = True
        return (
            is_permitted if self.min_count == "auto" else is_permitted & (counts >= self.min_count)
        )


def as_sequence(ids: Any) -> Any:
    """Let one id stand for a list of one."""
    return [ids] if type(ids) is not np.ndarray and np.isscalar(ids) else ids


def _global_and_per_user(given: Any) -> tuple[Any, Mapping[Any, Any] | None]:
    if given is None or isinstance(given, Mapping):
        return None, given
    if hasattr(given, "iloc") and given.ndim == 1 and len(given) and _holds_ids(given.iloc[0]):
        return None, given.to_dict()  # a pandas groupby gives each user's ids as one cell
    if isinstance(given, list | tuple) and len(given) == 2:
        for ids, mapping in (given, given[::-1]):
            if isinstance(mapping, Mapping) and not isinstance(ids, Mapping):
                return ids, mapping
    return given, None


def _holds_ids(cell: Any) -> bool:
    return np.iterable(cell) and not np.isscalar(cell)


def _known_codes(items: IdIndex, ids: Any) -> np.ndarray:
    column = as_column(as_sequence(ids), "item id")
    codes = items.codes(column, "item")
    if len(codes) and codes.max() < 0 and np.asarray(column[:1]).dtype == bool:
        raise ValueError("allow and block take ids, not a mask; pass model.item_ids_[mask]")
    return codes[codes >= 0]


def _per_user(
    mapping: Mapping[Any, Any], queried: IdColumn, items: IdIndex, is_kept: np.ndarray
) -> tuple[Csr, np.ndarray]:
    """Return each queried user's items in `mapping`, and whether it names that user."""
    owners = queried.index.codes(list(mapping), "user")
    lists = list(map(as_sequence, itertools.compress(mapping.values(), owners >= 0)))
    owners = owners[owners >= 0]
    codes = items.codes(list(itertools.chain.from_iterable(lists)), "item")
    rows = owners.repeat(np.fromiter(map(len, lists), np.int64))
    kept = (codes >= 0) & is_kept[codes]
    by_user = pairs_matrix(rows[kept], codes[kept], (len(queried.index), len(items)), 1)
    return by_user.take_rows(queried.codes()), np.isin(queried.codes(), owners)


def pairs_matrix(
    rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int], n_threads: int
) -> Csr:
    """Sort pairs of int32 codes into rows, keeping repeats."""
    matrix = Csr.empty(shape, len(rows))
    core.sort_events(rows, columns, None, None, matrix, None, n_threads)
    return matrix
