"""Events in the one order that training sees, whatever order they came in."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from matfac.data.ids import IdColumn, IdIndex
from matfac.data.interactions import Interactions
from matfac.runtime.memory import require_memory
from matfac.runtime.native import core
from matfac.runtime.sparse import Csr
from matfac.runtime.stored import Stored


@dataclass(frozen=True, eq=False)
class History(Stored):
    """What a model was trained on, as users by items.

    `events` holds every event, so that later ones can be merged in exactly. `pairs` has one entry
    for each pair: its latest value or, with `adds_up`, its sum where that is positive. The two
    share their arrays when nothing was merged. Times are float64, and None if the data had none.
    """

    users: IdIndex
    items: IdIndex
    events: Csr
    event_times: np.ndarray | None
    pairs: Csr
    pair_times: np.ndarray | None
    adds_up: bool
    has_values: bool

    @classmethod
    def from_interactions(cls, data: Interactions, adds_up: bool, n_threads: int) -> History:
        events, times, repeats = sort_events(data, n_threads)
        pairs, pair_times = events, times
        if repeats or (adds_up and events.values.min() <= 0):
            pairs, pair_times = merge_pairs(events, times, adds_up, n_threads)
        indexes = data.users.index, data.items.index
        return cls(*indexes, events, times, pairs, pair_times, adds_up, data.values is not None)

    @property
    def shape(self) -> tuple[int, int]:
        return self.pairs.shape

    @property
    def n_events(self) -> int:
        return self.events.size

    @cached_property
    def latest_time(self) -> float | None:
        return None if self.pair_times is None else float(self.pair_times.max(initial=-np.inf))

    @cached_property
    def user_counts(self) -> np.ndarray:
        return self.pairs.row_counts()

    @cached_property
    def item_counts(self) -> np.ndarray:
        return self.pairs.column_counts()

    def count_dropped_pairs(self) -> int:
        """Count the pairs that were left out because they add up to zero or less."""
        if self.pairs.columns is self.events.columns:
            return 0
        offsets = np.empty_like(self.events.offsets)
        core.count_pairs(self.events, False, offsets, 1)
        return int(offsets[-1]) - self.pairs.size

    def to_interactions(self) -> Interactions:
        return Interactions(
            IdColumn(self.users, self.events.rows()),
            IdColumn(self.items, self.events.columns),
            self.events.values if self.has_values else None,
            self.event_times,
        )

    def check_loaded(self) -> None:
        for matrix, times in [(self.events, self.event_times), (self.pairs, self.pair_times)]:
            fits_ids = matrix.shape == (len(self.users), len(self.items))
            if not fits_ids or (times is not None and times.shape != (matrix.size,)):
                raise ValueError("its history does not match its ids")


def sort_events(data: Interactions, n_threads: int) -> tuple[Csr, np.ndarray | None, int]:
    """Return the events by user and item, their times, and how many of them repeat a pair."""
    bytes_each = 10 if data.times is None else 26
    require_memory(bytes_each * len(data), f"sorting {len(data):,} events")
    events = Csr.empty((data.n_users, data.n_items), len(data))
    times = None if data.times is None else np.empty(len(data))
    values = None if data.values is None else data.values.astype(np.float32, copy=False)
    users, items = data.users.codes(n_threads), data.items.codes(n_threads)
    repeats = core.sort_events(users, items, values, data.seconds(), events, times, n_threads)
    return events, times, repeats


def merge_pairs(
    events: Csr, times: np.ndarray | None, adds_up: bool, n_threads: int
) -> tuple[Csr, np.ndarray | None]:
    """Return one entry for each pair, and its time; or the same arrays, if nothing merges."""
    offsets = np.empty_like(events.offsets)
    core.count_pairs(events, adds_up, offsets, n_threads)
    if offsets[-1] == events.size:
        return events, times
    pairs = Csr.empty(events.shape, offsets[-1])
    pairs.offsets[:] = offsets
    pair_times = None if times is None else np.empty(pairs.size)
    core.merge_pairs(events, times, adds_up, pairs, pair_times, n_threads)
    return pairs, pair_times
