"""A sparse matrix whose rows are spread over the workers."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from matfac.cluster.machines import Cluster, Future, Placed
from matfac.cluster.shuffle import Events, Sharding, shuffle
from matfac.runtime.sparse import Csr
from matfac.solvers.scaling import row_moments
from matfac.solvers.sgd.grid import Bands


@dataclass(frozen=True, eq=False)
class ShardedCsr:
    """Stands in for a `Csr` with as much of it as the solvers use, and with the same bits.

    `shards` are the matrices of each shard's rows, and `counts` those of all rows and columns.
    """

    cluster: Cluster
    sharding: Sharding
    shards: Placed
    counts: tuple[np.ndarray, np.ndarray]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.counts[0]), self.n_columns

    @property
    def n_columns(self) -> int:
        return len(self.counts[1])

    @property
    def size(self) -> int:
        return int(self.counts[0].sum())

    @property
    def n_threads(self) -> int:
        return self.cluster.threads(self.sharding.n_shards)

    def row_counts(self) -> np.ndarray:
        return self.counts[0]

    def column_counts(self, n_threads: int = 1) -> np.ndarray:
        return self.counts[1]

    def each(self, function: Callable[..., Any], *arguments: Any) -> list[Future]:
        """Call function(shard, *arguments) at every shard's home."""
        shards = enumerate(self.shards.futures())
        return [self.cluster.submit(k, function, shard, *arguments) for k, shard in shards]

    def mapped(self, function: Callable[..., np.ndarray], *per_entry: Placed) -> ShardedCsr:
        inputs = zip(*(placed.futures() for placed in (self.shards, *per_entry)), strict=True)
        shards = [self.cluster.submit(k, _map, function, *own) for k, own in enumerate(inputs)]
        return dataclasses.replace(self, shards=Placed(self.cluster, shards))

    def greatest(self) -> float:
        return max(self.cluster.gather(self.each(Csr.greatest)))

    def column_sums(self) -> np.ndarray:
        """Add up each column in one place, since the order of a sum changes its bits."""
        return _all_moments(self.transpose(), 1)[:, 0]

    def transpose(self, n_threads: int = 1) -> ShardedCsr:
        cluster, shards = (
            self.cluster,
            zip(self.shards.futures(), self.sharding.members, strict=True),
        )
        sharding = Sharding.of_bands(Bands.draw(self.counts[1], self.sharding.n_shards, 0))
        turned = (cluster.submit(k, _turn, *shard) for k, shard in enumerate(shards))
        placed = Placed(cluster, shuffle(cluster, turned, sharding, self.shape[0], _matrix))
        return ShardedCsr(cluster, sharding, placed, self.counts[::-1])


@row_moments.register(ShardedCsr)
def _all_moments(pairs: Any, n_threads: int) -> np.ndarray:  # type: ignore[misc]
    return pairs.sharding.assemble(pairs.cluster.gather(pairs.each(_moments, pairs.n_threads)))


def _moments(shard: Csr, n_threads: int) -> np.ndarray:
    return row_moments(shard, n_threads)


def _map(function: Callable[..., np.ndarray], shard: Csr, *per_entry: np.ndarray) -> Csr:
    """`function` may work in place, and a task must leave its inputs alone."""
    if not shard.size:
        return shard
    return shard.with_values(shard.values.copy()).mapped(function, *per_entry)


def _turn(shard: Csr, members: np.ndarray) -> Events:
    return Events(shard.columns, members.repeat(shard.row_counts()), shard.values)


def _matrix(matrix: Csr, times: np.ndarray | None, n_threads: int) -> Csr:
    return matrix
