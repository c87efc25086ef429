"""What a model that was trained on a cluster keeps in place of its events."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NoReturn

import numpy as np

from matfac.data.ids import IdIndex
from matfac.runtime.stored import Stored


@dataclass(frozen=True, eq=False)
class HistorySummary(Stored):
    """The parts of a `History` that do not grow with its events. The rest refuse to be read."""

    users: IdIndex
    items: IdIndex
    user_counts: np.ndarray
    item_counts: np.ndarray
    n_events: int
    latest_time: float | None
    adds_up: bool
    has_values: bool

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.users), len(self.items)

    def _refuse(self) -> NoReturn:
        raise ValueError(
            "this model was trained on a cluster and keeps no events, so it cannot leave out seen"
            " items, update or explain; give it its events with matfac.cluster.attach_history or"
            " write_recommendations (--history), or pass exclude_seen=False (--include-seen)"
        )

    events = event_times = pairs = pair_times = property(_refuse)

    def check_loaded(self) -> None:
        if (*self.user_counts.shape, *self.item_counts.shape) != self.shape:
            raise ValueError("its counts do not match its ids")
