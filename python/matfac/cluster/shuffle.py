"""Dealing events out to the shards that own their rows."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from matfac.cluster.cargo import Cargo
from matfac.cluster.machines import Cluster, Future
from matfac.data.ids import look_up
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

    def take(self, entries: np.ndarray) -> Events:
        parts: list[Any] = [
            None if part is None else part.take(entries) for part in vars(self).values()
        ]
        return Events(*parts)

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
    sources: Iterable[Future],
    sharding: Sharding,
    n_columns: int,
    finish: Callable[[Csr, np.ndarray | None, int], Any],
) -> list[Future]:
    """Sort future `Events` into one matrix for each shard, and return finish(it, times, threads).

    Entries of one cell keep the order of the sources.
    """
    n_shards, n_threads = sharding.n_shards, cluster.threads(sharding.n_shards)
    shared = cluster.share(Sharding(sharding.owners, n_shards))
    pieces = []
    for at, source in enumerate(sources):
        dealt = cluster.submit(at, _deal, source, shared)
        pieces.append([cluster.submit(at, _piece, dealt, shard) for shard in range(n_shards)])
    return [
        cluster.submit(shard, _sort, (len(rows), n_columns), finish, n_threads, *own)
        for shard, (rows, *own) in enumerate(zip(sharding.members, *pieces, strict=True))
    ]


def _deal(events: Events, sharding: Sharding) -> list[Events]:
    pieces = [events.take(entries) for entries in sharding.group(sharding.owners.take(events.rows))]
    for piece in pieces:
        look_up(piece.rows, 0, sharding.places, 1, out=piece.rows)
    return pieces


def _piece(pieces: list[Events], shard: int) -> Events:
    return pieces[shard]


def _sort(shape: tuple[int, int], finish: Any, n_threads: int, *pieces: Events) -> Any:
    events = Events.join(pieces)
    matrix = Csr.empty(shape, len(events.rows))
    times = None if events.times is None else np.empty(matrix.size)
    core.sort_events(*vars(events).values(), matrix, times, n_threads)
    del events
    return finish(matrix, times, n_threads)
