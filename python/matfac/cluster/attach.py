"""Giving a model from a cluster its events back."""

from __future__ import annotations

import copy
import dataclasses
from typing import Any, TypeVar

import numpy as np

from matfac.data.history import History
from matfac.data.interactions import as_interactions
from matfac.recommenders.base import Recommender
from matfac.runtime.threads import resolve_threads

Model = TypeVar("Model", bound=Recommender)


def attach_history(model: Model, events: Any) -> Model:
    """Return a copy of `model` that holds the `events` it was trained on, in this process.

    The copy leaves out seen items, updates and explains, like a model from one machine. This needs
    no cluster, and raises if the events have other ids or counts than those of the training.
    """
    snapshot, n_threads = model.snapshot, resolve_threads(model.n_threads)
    known = snapshot.history
    history = History.from_interactions(as_interactions(events), known.adds_up, n_threads)
    if not all(map(np.array_equal, _outline(history), _outline(known))):
        found, expected = (
            f"{h.n_events:,} events of {len(h.users):,} users and {len(h.items):,} items"
            for h in (history, known)
        )
        raise ValueError(
            f"these {found} differ in their ids, counts or columns from the {expected}"
            " that the model was trained on"
        )
    attached = copy.copy(model)
    vars(attached)["snapshot_"] = dataclasses.replace(snapshot, history=history)
    return attached


def _outline(history: History) -> list[Any]:
    ids = [history.users.ids, history.items.ids]
    return [*ids, history.user_counts, history.item_counts, history.has_values, history.latest_time]
