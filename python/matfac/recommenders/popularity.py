"""The ranking model that the others must beat."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from matfac.data.history import History
from matfac.data.recency import HalfLife, decay, parse_half_life
from matfac.recommenders.base import Recommender
from matfac.runtime.sparse import Csr
from matfac.serving.snapshot import FoldIn, Side, Snapshot
from matfac.solvers.job import Job


@dataclass(frozen=True, eq=False)
class PopularityFoldIn(FoldIn):
    """An item's bias is its number of users, each weighted by age. Users are all alike."""

    half_life: float | None
    window: float | None

    def solve(
        self, snapshot: Snapshot, pairs: Csr, times: np.ndarray | None, side: str, n_threads: int
    ) -> Side:
        n_rows = pairs.shape[0]
        if side == "user":
            return Side.of_biases(np.zeros(n_rows))
        return Side.of_biases(
            np.bincount(pairs.rows(), self._weights(snapshot.history, times), n_rows)
        )

    def refit(
        self, snapshot: Snapshot, users: np.ndarray, items: np.ndarray, n_threads: int
    ) -> Snapshot:
        """Count afresh, since new events make all the others older."""
        return self.fit(snapshot.history)

    def fit(self, history: History) -> Snapshot:
        weights = self._weights(history, history.pair_times)
        counts = np.bincount(history.pairs.columns, weights, len(history.items))
        users = Side.of_biases(np.zeros(len(history.users)))
        return Snapshot(history, users, Side.of_biases(counts), self)

    def _weights(self, history: History, times: np.ndarray | None) -> np.ndarray | None:
        if self.half_life is None and self.window is None:
            return None
        if times is None or history.pair_times is None:
            raise ValueError("half_life and window need events with times; name the time column")
        now = history.pair_times.max()
        weights = (
            np.ones(len(times)) if self.half_life is None else decay(times, self.half_life, now)
        )
        return weights if self.window is None else weights * (now - times < self.window)


@dataclass(eq=False, repr=False, kw_only=True)
class Popularity(Recommender):
    """Recommend the items with the most users, the same for everyone.

    A user counts once for an item, at the time of their latest event with it.

    Parameters
    ----------
    half_life
        The age at which a user counts half: a timedelta, text such as "14d", or a number in the
        units of the times. Ages count back from the latest pair.
    window
        Count only the users of this latest period, given in the same way.
    """

    half_life: HalfLife = None
    window: HalfLife = None

    predicts_ratings: ClassVar[bool] = False

    def _check_settings(self) -> None:
        self._fold_in()

    def _train(self, job: Job) -> Snapshot:
        return self._fold_in(job.history.event_times).fit(job.history)

    def _fold_in(self, times: np.ndarray | None = None) -> PopularityFoldIn:
        return PopularityFoldIn(
            parse_half_life(self.half_life, times=times),
            parse_half_life(self.window, "window", times),
        )

    def _popularity(self, snapshot: Snapshot) -> np.ndarray:
        return snapshot.items.biases
