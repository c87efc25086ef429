"""Dealing events out to the shards that own their rows."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from matfac.cluster.cargo import Cargo
from matfac.cluster.machines import Cluster, Future
from matfac.cluster.parts import Part
from matfac.data.columns import as_seconds
from matfac.data.ids import IdIndex, look_up
from matfac.runtime.native import core
from matfac.runtime.sparse import Csr
from matfac.solvers.sgd.grid import Bands


@dataclass
class Events(Cargo):
    """Entries by int32 row and column, with optional float32 values and float64 times."""

    rows: np.ndarray
    columns: np.ndarray
    values: np.ndarray | None = None
    times: np.ndarray | None = None

    @classmethod
    def join(cls, pieces: Iterable[Events]) -> Events:
        pieces = list(pieces)
        filled = [vars(piece).values() for piece in pieces if len(piece.rows)]
        if not filled:
            return cls(pieces[0].rows, pieces[0].columns)
        columns = zip(*filled, strict=True)
        parts: list[Any] = [None if each[0] is None else np.concatenate(each) for each in columns]
        return cls(*parts)


@dataclass(eq=False)
class Sharding(Cargo):
    """Which shard owns each row. A shard holds its `members` in ascending order."""

    owners: np.ndarray
    n_shards: int

    @classmethod
    def of_bands(cls, bands: Bands) -> Sharding:
        sizes = np.diff(bands.starts)
        owners = np.empty(len(bands.order), np.min_scalar_type(len(sizes)))
        owners[bands.order] = np.arange(len(sizes)).repeat(sizes)
        return cls(owners, len(sizes))

    @cached_property
    def members(self) -> list[np.ndarray]:
        return [rows.astype(np.int32) for rows in self.group(self.owners)]

    @cached_property
    def places(self) -> np.ndarray:
        """Each row's number within its shard."""
        return self.assemble(np.arange(len(rows), dtype=np.int32) for rows in self.members)

    def group(self, owners: np.ndarray) -> list[np.ndarray]:
        """Return where in `owners` each shard occurs."""
        if self.n_shards <= 4:  # a few scans are quicker than a sort
            return [np.flatnonzero(owners == shard) for shard in range(self.n_shards)]
        order = np.argsort(owners, kind="stable")
        cuts = np.searchsorted(owners[order], np.arange(1, self.n_shards, dtype=owners.dtype))
        return np.split(order, cuts)

    def assemble(self, parts: Iterable[np.ndarray]) -> np.ndarray:
        """Put together an array by row from one for each shard."""
        stacked = np.concatenate(list(parts))
        whole = np.empty_like(stacked)
        whole[np.concatenate(self.members)] = stacked
        return whole


def shuffle(
    cluster: Cluster,
    parts: list[Future],
    indexes: tuple[IdIndex, IdIndex],
    sharding: Sharding,
    finish: Callable[[Csr, np.ndarray | None, int], Any],
) -> list[Future]:
    """Sort each `Part` into one matrix for each shard, and return finish(it, times, threads).

    Entries of one cell keep the order of the parts. Those whose ids the indexes lack are left out.
    `parts` is emptied, so that each is let go as soon as it is dealt.
    """
    n_shards, n_threads = sharding.n_shards, cluster.threads(sharding.n_shards)
    shared = cluster.share([*indexes, Sharding(sharding.owners, n_shards)])
    parts.reverse()
    dealt = (cluster.submit(k, _deal, parts.pop(), shared) for k in range(len(parts)))
    shapes = [(len(rows), len(indexes[1])) for rows in sharding.members]
    return [
        cluster.submit(shard, _sort, shapes[shard], finish, n_threads, *pieces)
        for shard, pieces in enumerate(pieces_by_shard(cluster, dealt, n_shards))
    ]


def pieces_by_shard(cluster: Cluster, lists: Iterable[Future], n_shards: int) -> Iterator[Any]:
    """Take future lists of a piece for each shard apart, so that only the pieces travel."""
    pieces = [
        [cluster.submit(k, _piece, each, shard) for shard in range(n_shards)]
        for k, each in enumerate(lists)
    ]
    return zip(*pieces, strict=True)


def _piece(pieces: list[Any], shard: int) -> Any:
    return pieces[shard]


def _deal(part: Part, shared: tuple[IdIndex, IdIndex, Sharding]) -> list[Events]:
    users, items, sharding = shared
    rows, columns = users.codes(part.users.distinct), items.codes(part.items.distinct)
    owners = np.where(rows < 0, -1, sharding.owners[rows].astype(np.int32))
    shards = look_up(part.users.positions, 0, owners, 1)
    if (is_unknown := columns < 0).any():
        shards[is_unknown[part.items.positions]] = -1
    sizes = np.zeros(sharding.n_shards, np.int64)
    core.count_codes(shards if shards.min(initial=0) >= 0 else shards[shards >= 0], sizes, 1)

    def deal(column: np.ndarray | None, table: np.ndarray | None = None) -> list[Any]:
        if column is None:
            return [None] * len(sizes)
        pieces = [np.empty(size, column.dtype) for size in sizes]
        core.deal(shards, np.ascontiguousarray(column), pieces)
        return pieces if table is None else [look_up(each, 0, table, 1, each) for each in pieces]

    return list(
        map(
            Events,
            deal(part.users.positions, sharding.places[rows]),
            deal(part.items.positions, columns),
            deal(None if part.values is None else part.values.astype(np.float32, copy=False)),
            deal(None if part.times is None else as_seconds(part.times)),
        )
    )


def _sort(shape: tuple[int, int], finish: Any, n_threads: int, *pieces: Events) -> Any:
    events = Events.join(pieces)
    matrix = Csr.empty(shape, len(events.rows))
    times = None if events.times is None else np.empty(matrix.size)
    core.sort_events(*vars(events).values(), matrix, times, n_threads)
    del events
    return finish(matrix, times, n_threads)
