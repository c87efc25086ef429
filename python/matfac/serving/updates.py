"""Bringing a fitted recommender up to date."""

from __future__ import annotations

import os
import threading
from dataclasses import replace
from typing import Any, Self

import numpy as np

from matfac.data.append import Appended, append_events
from matfac.data.interactions import as_interactions
from matfac.runtime.memory import aligned_zeros, require_memory
from matfac.runtime.native import core
from matfac.runtime.threads import resolve_threads
from matfac.serving.fitted import Fitted
from matfac.serving.snapshot import Side, Snapshot

# Two updates at once would each lose the other's events. Readers never wait.
_one_update = threading.RLock()


def _renew_lock() -> None:
    global _one_update
    _one_update = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)


class Updates(Fitted):
    def update(self, new_events: Any) -> Self:
        """Merge new events into the stored history, and refit the users and items that they touch.

        New users and items are added. An event with the same user, item, time and value as a stored
        one is skipped, so applying a timed batch twice changes nothing; events without times cannot
        be recognised, and always count. Other threads see the old model or the new one, and after
        an error or an interrupt the model is as it was.
        """
        batch, n_threads = as_interactions(new_events), resolve_threads(self.n_threads)
        with _one_update:
            old, name = self.snapshot, type(self).__name__
            if old.fold_in is None:
                raise ValueError(f"{name} cannot be updated; fit it again on all the events")
            if batch.values is None and not old.history.adds_up:
                raise ValueError(f"{name} predicts ratings, but the new events have no values")
            appended = append_events(old.history, batch, n_threads)
            if not appended.added.size:
                return self
            new = old.fold_in.absorb(_extended(old, appended, n_threads), appended.added, n_threads)
            vars(self)["snapshot_"] = replace(
                new,
                link=new.link and new.link.updated(old.history, new),
                terms=tuple(term.updated(old.history, new, n_threads) for term in new.terms),
            )
        return self


def _extended(old: Snapshot, appended: Appended, n_threads: int) -> Snapshot:
    """Move the model to the longer history. A new id starts as an unknown one is scored."""
    history, rank = appended.history, old.users.factors.shape[1]
    require_memory(12 * rank * sum(history.pairs.shape), "updating the factors")
    typical = old.typical or (None, None)
    value_range, values = old.value_range, appended.added.values
    if value_range:
        value_range = (
            min(value_range[0], values.min().item()),
            max(value_range[1], values.max().item()),
        )
    return replace(
        old,
        history=history,
        users=_spread(old.users, appended.user_codes, len(history.users), typical[0], n_threads),
        items=_spread(old.items, appended.item_codes, len(history.items), typical[1], n_threads),
        value_range=value_range,
    )


def _spread(side: Side, codes: np.ndarray, size: int, typical: Side | None, n_threads: int) -> Side:
    if np.array_equal(codes, np.arange(size)):
        return side
    biases, factors = np.zeros(size, np.float32), aligned_zeros((size, side.factors.shape[1]))
    if typical is not None:
        biases[:], factors[:] = typical.biases, typical.factors
    biases[codes] = side.biases
    core.place_rows(side.factors, codes, 1, factors, n_threads)
    return Side(biases, factors)
