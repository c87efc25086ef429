"""What the time of a rating adds to its score."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from matfac.data.ids import IdIndex
from matfac.runtime.stored import Stored
from matfac.serving.snapshot import Snapshot, Term
from matfac.serving.trained_ids import trained_codes


@dataclass(frozen=True)
class Binning(Stored):
    """Cuts time into bins of `width`, for each "user", for each "item", or once for "all"."""

    owner: str
    start: float
    width: float

    def keys(self, users: np.ndarray, items: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Return the owner's code in the high 32 bits, and the bin in the low ones."""
        bins = np.floor((times - self.start) / self.width + 2**31).clip(0, 2**32 - 1)
        owners = {"user": users, "item": items, "all": np.zeros(1)}[self.owner]
        return (owners.astype(np.int64) << 32) + bins.astype(np.int64)

    def owners(self, keys: np.ndarray) -> np.ndarray:
        return keys >> 32


@dataclass(frozen=True, eq=False)
class BinEffects(Stored):
    """The effects of the bins that training saw, by ascending key. Any other bin's is zero."""

    binning: Binning
    keys: np.ndarray
    effects: np.ndarray
    unseen_variance: float
    seen_variance: float


@dataclass(frozen=True, eq=False)
class TimeEffects(Term):
    """The sum of a pair's effects, less the mean effects that its two biases already include.

    Where no time is given the term is zero, which predicts for an average one of the id's times.
    """

    users: IdIndex
    items: IdIndex
    user_means: np.ndarray
    item_means: np.ndarray
    tables: list[BinEffects]
    timeless_variance: float

    def pair_scores(
        self,
        snapshot: Snapshot,
        users: np.ndarray,
        items: np.ndarray,
        times: np.ndarray | None,
        n_threads: int,
    ) -> np.ndarray | float:
        if times is None:
            return 0.0
        users, items = self._codes(snapshot, users, items)
        scores = np.zeros(len(times))
        for means, codes in [(self.user_means, users), (self.item_means, items)]:
            scores -= np.where(codes < 0, 0, means[codes])
        for table, at, is_seen in self._look_up(users, items, times):
            scores += np.where(is_seen, table.effects[at], 0)
        return scores

    def variances(
        self, snapshot: Snapshot, users: np.ndarray, items: np.ndarray, times: np.ndarray | None
    ) -> np.ndarray | float:
        """Return the uncertainty of the term, in units of the snapshot's scale."""
        if times is None:
            return self.timeless_variance
        return sum(
            np.where(is_seen, table.seen_variance, table.unseen_variance)
            for table, _, is_seen in self._look_up(*self._codes(snapshot, users, items), times)
        )

    def _codes(
        self, snapshot: Snapshot, users: np.ndarray, items: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        return (
            trained_codes(self.users, snapshot.history.users, users),
            trained_codes(self.items, snapshot.history.items, items),
        )

    def _look_up(
        self, users: np.ndarray, items: np.ndarray, times: np.ndarray
    ) -> Iterator[tuple[BinEffects, np.ndarray, np.ndarray]]:
        for table in self.tables:
            keys = table.binning.keys(users, items, times)
            at = table.keys.searchsorted(keys).clip(None, len(table.keys) - 1)
            yield table, at, table.keys[at] == keys
