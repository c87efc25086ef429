"""A history whose events are sharded by user, on the workers."""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from matfac.cluster.machines import Cluster, Future, Placed
from matfac.cluster.matrix import ShardedCsr
from matfac.cluster.numbering import merge_tallies, tally_part
from matfac.cluster.parts import read_parts, warn_of_skipped
from matfac.cluster.shuffle import Sharding, shuffle
from matfac.data.history import History, merge_pairs
from matfac.data.ids import IdIndex
from matfac.data.summary import HistorySummary
from matfac.runtime.sparse import Csr
from matfac.serving.snapshot import Snapshot
from matfac.solvers.sgd.grid import Bands

# A shard gets at most a worker's memory limit over this, in events. Tasks peak at about a fifth.
_BYTES_PER_EVENT = 160


@dataclass(frozen=True, eq=False)
class ShardedHistory:
    """Stands in for a `History` during training. What it lacks is read from its `summary`.

    `seen` has every pair that occurred, also one that adds up to nothing. Only ranking models
    have `pair_times`.
    """

    summary: HistorySummary
    pairs: ShardedCsr
    seen: Placed
    pair_times: Placed | None
    n_dropped: int

    def __getattr__(self, name: str) -> Any:
        return getattr(self.summary, name)

    def count_dropped_pairs(self) -> int:
        return self.n_dropped

    @classmethod
    def read(
        cls,
        cluster: Cluster,
        source: Any,
        adds_up: bool,
        seed: int = 0,
        indexes: tuple[IdIndex, IdIndex] | None = None,
    ) -> ShardedHistory:
        """Read, number, shuffle and merge. Given `indexes`, events of other ids are left out."""
        parts = read_parts(cluster, source)
        tallies = [cluster.submit(k, tally_part, part) for k, part in enumerate(parts)]
        tally = cluster.reduce(merge_tallies, tallies)
        columns = tally.columns()
        warn_of_skipped(tally.n_skipped)
        users, items = indexes or (tally.users.index("user"), tally.items.index("item"))
        # These are the grid's own groups of user bands, unless repeated pairs shift the cuts.
        bands = Bands.draw(
            tally.users.by_code(users), count_shards(cluster, tally.n_events), seed, 0
        )
        sharding = Sharding.of_bands(bands)
        shards = shuffle(
            cluster, parts, (users, items), sharding, functools.partial(_merge, adds_up)
        )

        def each(function: Callable[..., Any], *arguments: Any) -> list[Future]:
            return [cluster.submit(k, function, one, *arguments) for k, one in enumerate(shards)]

        pairs = Placed(cluster, each(getattr, "pairs"))
        has_times = len(columns) > ("values" in columns)
        times = Placed(cluster, each(getattr, "pair_times")) if adds_up and has_times else None
        described, by_item = each(_describe), cluster.reduce(_add, each(getattr, "item_counts"))
        by_user, sizes, dropped, latest = zip(*cluster.gather(described), strict=True)
        counts = sharding.assemble(by_user), by_item
        last = max(time for time in (*latest, -math.inf) if time is not None) if has_times else None
        return cls(
            HistorySummary(users, items, *counts, sum(sizes), last, adds_up, "values" in columns),
            ShardedCsr(cluster, sharding, pairs, counts),
            Placed(cluster, each(getattr, "events")) if any(dropped) else pairs,
            times,
            sum(dropped),
        )

    def serve(self, snapshot: Snapshot, function: Callable[..., Any], arguments: Any) -> list[Any]:
        """Return function(model of a shard's users, n_threads, *arguments(shard)) for each shard.

        Each model has the events of its users, and the item counts of the whole.
        """
        cluster, members = self.pairs.cluster, self.pairs.sharding.members

        def submit(shard: int, seen: Future) -> Future:
            rows, known = members[shard], snapshot.history
            summary: Any = dataclasses.replace(
                self.summary,
                users=IdIndex(known.users.ids[rows]),
                user_counts=known.user_counts[rows],
                item_counts=known.item_counts,
                adds_up=known.adds_up,
            )
            users = snapshot.users.take(rows)
            own = dataclasses.replace(snapshot, history=summary, users=users, fold_in=None)
            (sent,), n_threads = cluster.send([(shard, own)]), self.pairs.n_threads
            return cluster.submit(shard, _serve, sent, seen, function, n_threads, *arguments(shard))

        def run() -> list[Any]:
            shards = enumerate(self.seen.futures())
            return cluster.gather([submit(k, seen) for k, seen in shards if len(members[k])])

        return cluster.attempt(run)


def count_shards(cluster: Cluster, n_events: int) -> int:
    """Return a power of two that spreads evenly over the workers, in shards that fit them."""
    n_workers = len(cluster.workers)
    to_spread = n_workers if n_workers.bit_count() == 1 else 2 * n_workers
    to_fit = n_events * _BYTES_PER_EVENT / cluster.memory_limit()
    return 2 ** math.ceil(math.log2(max(to_spread, to_fit)))


def _merge(adds_up: bool, events: Csr, times: np.ndarray | None, n_threads: int) -> History:
    unnamed = IdIndex(np.empty(0, np.int64))
    pairs, pair_times = merge_pairs(events, times, adds_up, n_threads)
    return History(unnamed, unnamed, events, None, pairs, pair_times, adds_up, True)


def _describe(shard: History) -> tuple[np.ndarray, int, int, float | None]:
    return shard.user_counts, shard.n_events, shard.count_dropped_pairs(), shard.latest_time


def _add(*counts: np.ndarray) -> np.ndarray:
    return np.sum(counts, axis=0)


def _serve(sent: Snapshot, seen: Csr, function: Callable[..., Any], *arguments: Any) -> Any:
    known = sent.history
    history = History(known.users, known.items, seen, None, seen, None, known.adds_up, True)
    vars(history)["item_counts"] = known.item_counts
    return function(dataclasses.replace(sent, history=history), *arguments)
