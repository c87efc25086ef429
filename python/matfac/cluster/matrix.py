"""A sparse matrix whose rows are spread over the workers."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from matfac.cluster.machines import Cluster, Future, Placed
from matfac.cluster.shuffle import Sharding, pieces_by_shard
from matfac.data.ids import look_up
from matfac.runtime.native import core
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
        cluster, n_shards, n_threads = self.cluster, self.sharding.n_shards, self.n_threads
        sharding = Sharding.of_bands(Bands.draw(self.counts[1], n_shards, 0))
        shared = cluster.share(Sharding(sharding.owners, n_shards))
        sources = enumerate(zip(self.shards.futures(), self.sharding.members, strict=True))
        turned = (
            cluster.submit(k, _turn, *source, self.shape[0], shared, n_threads)
            for k, source in sources
        )
        shards = [
            cluster.submit(k, _merge_rows, n_threads, *pieces)
            for k, pieces in enumerate(pieces_by_shard(cluster, turned, n_shards))
        ]
        return ShardedCsr(cluster, sharding, Placed(cluster, shards), self.counts[::-1])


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


def _turn(
    shard: Csr, members: np.ndarray, n_rows: int, sharding: Sharding, n_threads: int
) -> list[Csr]:
    """Return what one shard adds to each shard of the transpose."""
    starts = np.cumsum([0, *map(len, sharding.members)], dtype=np.int32)
    together = look_up(shard.columns, 0, starts[sharding.owners] + sharding.places, n_threads)
    turned = dataclasses.replace(shard, columns=together).transpose(n_threads)
    del together
    pieces = []
    for first, last in itertools.pairwise(starts):
        offsets = turned.offsets[first : last + 1]
        entries = slice(offsets[0], offsets[-1])
        columns = look_up(turned.columns[entries], 0, members, n_threads)
        pieces.append(Csr(offsets - offsets[0], columns, turned.values[entries].copy(), n_rows))
    return pieces


def _merge_rows(n_threads: int, *pieces: Csr) -> Csr:
    if not (half := len(pieces) // 2):
        return pieces[0]
    left, right = (_merge_rows(n_threads, *some) for some in (pieces[:half], pieces[half:]))
    merged = Csr.empty(left.shape, left.size + right.size)
    core.merge_rows(left, right, merged, n_threads)
    return merged
