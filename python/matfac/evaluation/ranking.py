"""Scoring a snapshot's rankings against held-out events."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import numpy as np

from matfac.data.history import History
from matfac.data.interactions import Interactions
from matfac.evaluation.metrics import LIST_METRICS, parse_metric
from matfac.runtime.native import core
from matfac.serving.engine import Request
from matfac.serving.filters import Filters, pairs_matrix
from matfac.serving.fitted import require_some_known
from matfac.serving.lists import Ranking
from matfac.serving.snapshot import Snapshot

NOTHING_TO_RANK = (
    "no known user has a relevant test item to rank; items seen in training do not"
    " count unless exclude_seen=False, nor do values below min_value"
)


class RankingTest:
    """The relevant items of each user that `history` knows, ready to judge any of its snapshots."""

    def __init__(
        self, history: History, held_out: Interactions, min_value: float | None, n_threads: int
    ) -> None:
        user_codes = history.users.codes(held_out.users.index.ids)
        item_codes = history.items.codes(held_out.items.index.ids)
        # An unknown item is relevant although no list can hold it, so it gets a column too.
        is_new = item_codes < 0
        columns = np.where(is_new, len(history.items) + is_new.cumsum() - 1, item_codes)
        users, items = held_out.users.codes(n_threads), held_out.items.codes(n_threads)
        if min_value is not None:
            if held_out.values is None:
                raise ValueError("min_value needs test events with values")
            is_relevant = held_out.values >= min_value
            users, items = users[is_relevant], items[is_relevant]
        shape = held_out.n_users, len(history.items) + int(is_new.sum())
        relevant = pairs_matrix(users, columns.astype(np.int32).take(items), shape, n_threads)
        kept = np.flatnonzero((user_codes >= 0) & (relevant.row_counts() > 0))
        self.relevant = relevant if len(kept) == held_out.n_users else relevant.take_rows(kept)
        self.users, self.n_threads = user_codes[kept], n_threads
        self._codes = user_codes, item_codes

    def measure(
        self, snapshot: Snapshot, metrics: Iterable[str], filters: Filters
    ) -> dict[str, float]:
        require_some_known(snapshot, *self._codes)
        parsed = {metric: parse_metric(metric) for metric in metrics}
        ranking = Ranking(snapshot, filters, self.n_threads)
        request = ranking.request(self.users, snapshot.history.users.ids[self.users])
        codes, hits, n_relevant = self._mark(ranking, request, max(k for _, k in parsed.values()))
        if not (counts := n_relevant > 0).any():
            raise ValueError(NOTHING_TO_RANK)
        if not counts.all():
            codes, hits, n_relevant = codes[counts], hits[counts], n_relevant[counts]
        results = {}
        for metric, (name, k) in parsed.items():
            if name == "auc":
                results[metric] = self._auc(ranking, request)
            elif name == "coverage":
                times_listed = np.bincount(codes[:, :k].ravel() + 1)[1:]
                results[metric] = int(np.count_nonzero(times_listed)) / len(snapshot.items)
            else:
                results[metric] = float(LIST_METRICS[name](hits[:, :k], n_relevant, k).mean())
        return results

    def gains(self, snapshot: Snapshot) -> tuple[np.ndarray, np.ndarray]:
        """Return the users that have a relevant item, and the NDCG@10 of each over all items."""
        ranking = Ranking(snapshot, Filters(min_count=0), self.n_threads)
        _, hits, n_relevant = self._mark(ranking, ranking.request(self.users, None), 10)
        counts = n_relevant > 0
        return self.users[counts], LIST_METRICS["ndcg"](hits[counts], n_relevant[counts], 10)

    def _mark(self, ranking: Ranking, request: Request, k: int) -> tuple[np.ndarray, ...]:
        """Return each user's list, which of its items are relevant, and how many are in all."""
        codes = ranking.lists(request, k).codes
        hits, n_relevant = np.empty(codes.shape, bool), np.empty(len(codes), np.int32)
        judged = self.relevant, request.seen, self.users, codes
        core.mark_hits(*judged, hits, n_relevant, self.n_threads)
        return codes, hits, n_relevant

    def _auc(self, ranking: Ranking, request: Request) -> float:
        areas, catalog, start = np.empty(len(self.users)), ranking.catalog(), 0
        for block in ranking.blocks(request):
            stop = start + len(block.rows)
            relevant = self.relevant.take_rows(np.arange(start, stop))
            core.areas_under_curve(catalog, block, relevant, areas[start:stop], self.n_threads)
            start = stop
        if np.isnan(areas).all():
            raise ValueError("AUC needs a user with both a relevant item and another candidate")
        return float(np.nanmean(areas))


def ranking_loss(
    history: History, held_out: Interactions, n_threads: int
) -> Callable[[Snapshot], float]:
    """Return the function that gives a snapshot's 1 - NDCG@10 on the held-out events."""
    test, filters = RankingTest(history, held_out, None, n_threads), Filters(min_count=0)
    return lambda snapshot: 1 - test.measure(snapshot, ["ndcg@10"], filters)["ndcg@10"]
