"""One call of `fit` on a cluster."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from pandas.util import hash_array

from matfac.cluster.grid_executor import RemoteGridExecutor
from matfac.cluster.row_executor import RemoteRowExecutor
from matfac.data.interactions import Interactions
from matfac.evaluation.ranking import NOTHING_TO_RANK, RankingTest
from matfac.runtime.sparse import Csr
from matfac.serving.fitted import require_some_known
from matfac.serving.snapshot import Snapshot
from matfac.solvers.job import Job, SnapshotSolver
from matfac.solvers.sgd.executor import Layout


@dataclass(eq=False, kw_only=True)
class ClusterJob(Job):
    history: Any  # a ShardedHistory

    def grid_executor(self, layout: Layout) -> RemoteGridExecutor:
        return RemoteGridExecutor(self.history.pairs, layout, self.n_threads)

    def row_executor(self) -> RemoteRowExecutor:
        return RemoteRowExecutor(self.n_threads)

    def run(self, solver: SnapshotSolver, max_iter: int, tol: float) -> Snapshot:
        return dataclasses.replace(super().run(solver, max_iter, tol), history=self.history.summary)

    def inputs(self) -> list[Any]:
        """Stand a hash of each user's pairs in for them, which is the same on any workers."""
        pairs, times = self.history.pairs, self.history.pair_times
        shards = zip(pairs.shards.futures(), *([times.futures()] if times else []), strict=True)
        hashes = [pairs.cluster.submit(k, _hash_rows, *own) for k, own in enumerate(shards)]
        by_user = pairs.sharding.assemble(pairs.cluster.gather(hashes))
        return [self.history.summary, by_user, *super().inputs()[1:]]

    def _ranking_loss(self, held_out: Interactions) -> Callable[[Snapshot], float]:
        history, sharding = self.history, self.history.pairs.sharding
        users = held_out.users.codes_in(history.users, self.n_threads)
        items = history.items.codes(held_out.items.index.ids)
        known = np.flatnonzero(users >= 0)
        tests = [
            history.pairs.cluster.share(held_out.take(known[at]), k) if len(at) else None
            for k, at in enumerate(sharding.group(sharding.owners[users[known]]))
        ]

        def loss(snapshot: Snapshot) -> float:
            require_some_known(snapshot, users, items)
            results = history.serve(snapshot, _judge, lambda shard: [tests[shard]])
            ids, gains = map(np.concatenate, zip(*results, strict=True))
            if not len(gains):
                raise ValueError(NOTHING_TO_RANK)
            return 1 - float(gains[np.argsort(ids)].mean())

        return loss


def _judge(snapshot: Snapshot, n_threads: int, held_out: Interactions | None) -> tuple[Any, Any]:
    """Return the ids of the users that count, and the NDCG@10 of each."""
    if held_out is None:
        return snapshot.history.users.ids[:0], np.empty(0)
    users, gains = RankingTest(snapshot.history, held_out, None, n_threads).gains(snapshot)
    return snapshot.history.users.ids[users], gains


def _hash_rows(pairs: Csr, times: np.ndarray | None = None) -> np.ndarray:
    keys = pairs.columns.astype(np.uint64) << 32 | pairs.values.view(np.uint32)
    hashes = hash_array(keys if times is None else hash_array(keys) ^ times.view(np.uint64))
    return np.diff(np.concatenate([np.zeros(1, np.uint64), hashes.cumsum()])[pairs.offsets])
