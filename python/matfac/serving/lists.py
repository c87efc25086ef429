"""Top-n lists of a snapshot: its catalog of items, its terms and its link."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from matfac.runtime.native import core
from matfac.runtime.sparse import Csr
from matfac.serving.engine import NO_ROWS, Lists, OneList, Request, build_catalog, search
from matfac.serving.filters import Filters
from matfac.serving.snapshot import Snapshot

_BLOCK_CELLS = 1 << 22


@dataclass
class Ranking:
    """One call's view of a snapshot. `new_pairs` holds the histories of folded-in users."""

    snapshot: Snapshot
    filters: Filters
    n_threads: int
    new_pairs: Csr | None = None

    def request(self, codes: np.ndarray, raw_users: Any) -> Request:
        """Ask for the users with these codes and ids."""
        snapshot = self.snapshot
        seen = snapshot.history.events if self.filters.exclude_seen else None
        return self.filtered(Request(snapshot.users, codes, snapshot.offset, seen), raw_users)

    def stranger(self, raw_users: Any) -> Request:
        """Ask for one user who has no history."""
        return self.filtered(Request(self.snapshot.users, np.zeros(1, np.int32)), raw_users)

    def filtered(self, request: Request, raw_users: Any) -> Request:
        history = self.snapshot.history
        return self.filters.apply(request, raw_users, history.items, history.item_counts)

    def lists(self, request: Request, n: int) -> Lists:
        n = min(n, len(self.snapshot.items))
        return search(self.catalog(), self.blocks(request), len(request.rows), n, self.n_threads)

    def list_for(self, code: int, raw_user: Any, n: int) -> OneList:
        """Return a known user's linked list. Without lists of ids, the request is made once."""
        snapshot, filters = self.snapshot, self.filters
        if filters.has_lists or snapshot.link or any(term.ranks for term in snapshot.terms):
            return self.only_list(self.request(np.array([code], np.int32), [raw_user]), n)
        slot = "finder", filters.min_count == "auto", bool(filters.exclude_seen)
        min_count, finder = snapshot.cache.get(slot, (None, None))
        if min_count != filters.min_count:
            finder = core.Finder(self.catalog(), self.request(NO_ROWS, None))
            snapshot.cache[slot] = filters.min_count, finder
        return finder.find(code, min(n, len(snapshot.items)), -1)

    def only_list(self, request: Request, n: int) -> OneList:
        """Return the linked list for a request of one query."""
        (block,), snapshot = self.blocks(request), self.snapshot
        finder = core.Finder(self.catalog(), block)
        codes, scores = finder.find(block.rows.item(), min(n, len(snapshot.items)), -1)
        if snapshot.link:
            self.linked(request, Lists(codes[None], scores[None]))
        return codes, scores

    def catalog(self) -> Any:
        """Return the candidates, from the cache unless an allow list chooses them."""
        snapshot, filters = self.snapshot, self.filters
        slot = "catalog", filters.min_count == "auto"  # two at most, whatever counts are asked for
        min_count, catalog = snapshot.cache.get(slot, (None, None))
        if min_count != filters.min_count or filters.allow_all is not None:
            history = snapshot.history
            members = filters.members(history.items, history.item_counts, not history.adds_up)
            catalog = build_catalog(snapshot.items, members, snapshot.users, self.n_threads)
            if filters.allow_all is None:
                snapshot.cache[slot] = filters.min_count, catalog
        return catalog

    def blocks(self, request: Request) -> Iterator[Request]:
        """Add the snapshot's terms to a request, for a few users at a time."""
        snapshot = self.snapshot
        terms = [term for term in snapshot.terms if term.ranks]
        if not terms:
            yield request
            return
        size = max(1, _BLOCK_CELLS // len(snapshot.items))
        for start in range(0, len(request.rows), size):
            block = request.take(np.arange(start, min(start + size, len(request.rows))))
            pairs = (self.new_pairs or snapshot.history.pairs).take_rows(block.rows)
            users = block.users.take(block.rows), None if self.new_pairs else block.rows
            first, *others = (t.row_scores(snapshot, pairs, *users, self.n_threads) for t in terms)
            yield block._replace(extra=np.ascontiguousarray(sum(others, first), np.float32))

    def linked(self, request: Request, lists: Lists) -> Lists:
        """Put scores on the scale of predictions, in place, without clipping them."""
        if link := self.snapshot.link:
            is_listed = lists.codes >= 0
            users = np.full_like(request.rows, -1) if self.new_pairs else request.rows
            owners = users.repeat(is_listed.sum(axis=1))
            lists.scores[is_listed] = link(lists.scores[is_listed], owners)
        return lists
