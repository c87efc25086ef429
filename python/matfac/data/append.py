"""Merging a batch of new events into a stored history."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from matfac.data.history import History, merge_pairs, sort_events
from matfac.data.ids import IdIndex, look_up
from matfac.data.interactions import Interactions
from matfac.runtime.memory import require_memory
from matfac.runtime.native import core
from matfac.runtime.sparse import Csr

Events = tuple[Csr, np.ndarray | None]
Renumbering = tuple[IdIndex, np.ndarray]  # a wider index, and the code there of each old one


@dataclass(frozen=True, eq=False)
class Appended:
    """A longer history, the events that it gained, and the code that each old id has in it."""

    history: History
    added: Csr
    user_codes: np.ndarray
    item_codes: np.ndarray


def append_events(history: History, batch: Interactions, n_threads: int) -> Appended:
    """Add the events of `batch`, except those with times that `history` already holds.

    Events without times follow all stored ones. If the history had no times, it comes just before
    a batch that has them, so that a retry of that batch is recognised.
    """
    size = history.events.size + len(batch)
    require_memory(40 * size, f"merging {size:,} events")
    users, user_codes, batch_users = history.users.union(batch.users.index)
    items, item_codes, batch_items = history.items.union(batch.items.index)
    stored, stored_times = _renumbered(history, (users, user_codes), (items, item_codes), n_threads)
    added, added_times = _sorted(batch, (users, batch_users), (items, batch_items), n_threads)
    if stored_times is not None and added_times is not None:
        is_stored = np.empty(added.size, np.uint8)
        core.mark_stored_events(stored, stored_times, added, added_times, is_stored, n_threads)
        if is_stored.any():
            added, added_times = _keep(added, added_times, is_stored == 0)
    elif stored_times is not None:
        added_times = np.full(added.size, stored_times.max())
    elif added_times is not None:
        stored_times = np.full(stored.size, np.nextafter(added_times.min(), -np.inf))
    events = Csr.empty(stored.shape, stored.size + added.size)
    times = None if stored_times is None else np.empty(events.size)
    repeats = core.append_events(stored, stored_times, added, added_times, events, times, n_threads)
    has_returns = history.adds_up and added.values.min(initial=1) <= 0
    pairs = events, times
    if repeats or has_returns or history.pairs.size < stored.size:
        pairs = merge_pairs(events, times, history.adds_up, n_threads)
    has_values = history.has_values or batch.values is not None
    longer = History(users, items, events, times, *pairs, history.adds_up, has_values)
    return Appended(longer, added, user_codes, item_codes)


def _sorted(events: Interactions, users: Renumbering, items: Renumbering, n_threads: int) -> Events:
    columns = events.users.renumbered(*users, n_threads), events.items.renumbered(*items, n_threads)
    return sort_events(Interactions(*columns, events.values, events.times), n_threads)[:2]


def _renumbered(history: History, users: Renumbering, items: Renumbering, n_threads: int) -> Events:
    (all_users, user_codes), (all_items, item_codes), events = users, items, history.events
    if (all_users.is_text, all_items.is_text) != (history.users.is_text, history.items.is_text):
        return _sorted(history.to_interactions(), users, items, n_threads)  # text sorts otherwise
    offsets = np.zeros(len(all_users) + 1, np.int64)
    offsets[user_codes + 1] = events.row_counts()
    columns = events.columns
    if len(all_items) > len(history.items):
        columns = look_up(columns, 0, item_codes, n_threads)
    return Csr(offsets.cumsum(), columns, events.values, len(all_items)), history.event_times


def _keep(events: Csr, times: np.ndarray, is_kept: np.ndarray) -> Events:
    offsets = np.concatenate([[0], is_kept.cumsum()])[events.offsets]
    kept = Csr(offsets, events.columns[is_kept], events.values[is_kept], events.n_columns)
    return kept, times[is_kept]
