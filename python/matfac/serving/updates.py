"""Bringing a fitted recommender up to date, and explaining its scores."""

from __future__ import annotations

import os
import threading
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from matfac.data.append import Appended, append_events
from matfac.data.ids import UnknownIdError
from matfac.data.interactions import as_interactions
from matfac.runtime.checks import check_integer
from matfac.runtime.memory import aligned_zeros, require_memory
from matfac.runtime.threads import resolve_threads
from matfac.serving.fitted import Fitted
from matfac.serving.snapshot import Side, Snapshot

if TYPE_CHECKING:
    import pandas as pd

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
            new = old.fold_in.absorb(_extended(old, appended), appended.added, n_threads)
            vars(self)["snapshot_"] = replace(
                new,
                link=new.link and new.link.updated(old.history, new),
                terms=tuple(term.updated(old.history, new, n_threads) for term in new.terms),
            )
        return self

    def explain(self, user: Any, item: Any, n: int | None = 10) -> pd.DataFrame:
        """Return the `n` past items (None for all) that add most to the user's score for `item`.

        The columns are item, value and contribution, the greatest contribution first. For a model
        fitted by least squares, all contributions add up to the score of the user as folded in,
        less the offset and the item's bias.
        """
        import pandas as pd

        snapshot = self.snapshot
        history, n = snapshot.history, None if n is None else check_integer("n", n)
        row, column = history.users.code(user, "user"), history.items.code(item, "item")
        for side, raw_id, code in [("user", user, row), ("item", item, column)]:
            if code < 0:
                raise UnknownIdError(f"the {side} {raw_id!r} is not known")
        pairs, times = history.pairs.take_rows(np.array([row])), history.pair_times
        if times is not None:
            times = times[history.pairs.offsets[row] : history.pairs.offsets[row + 1]]
        parts = [term.contributions(snapshot, pairs, row, column) for term in snapshot.terms]
        if snapshot.fold_in is not None and snapshot.items.factors.shape[1]:
            split = snapshot.fold_in.contributions
            parts.append(split(snapshot, pairs, times, row, column) if pairs.size else np.zeros(0))
        if not (known := [part for part in parts if part is not None]):
            raise ValueError(f"{type(self).__name__} has no factors to explain a score with")
        shares = np.sum(known, axis=0)
        best = np.argsort(-shares, kind="stable")[:n]
        past = history.items.ids[pairs.columns[best]]
        return pd.DataFrame(
            {"item": past, "value": pairs.values[best], "contribution": shares[best]}
        )


def _extended(old: Snapshot, appended: Appended) -> Snapshot:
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
        users=_spread(old.users, appended.user_codes, len(history.users), typical[0]),
        items=_spread(old.items, appended.item_codes, len(history.items), typical[1]),
        value_range=value_range,
    )


def _spread(side: Side, codes: np.ndarray, size: int, typical: Side | None) -> Side:
    if np.array_equal(codes, np.arange(size)):
        return side
    biases, factors = np.zeros(size, np.float32), aligned_zeros((size, side.factors.shape[1]))
    if typical is not None:
        biases[:], factors[:] = typical.biases, typical.factors
    biases[codes], factors[codes] = side.biases, side.factors
    return Side(biases, factors)
