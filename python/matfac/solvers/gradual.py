"""Updates that move well-known rows by one small step, and fit only the others afresh."""

from __future__ import annotations

import abc

import numpy as np

from matfac.runtime.native import core
from matfac.runtime.sparse import Csr
from matfac.serving.snapshot import FoldIn, Snapshot
from matfac.solvers.fold_in import RatingFoldIn
from matfac.solvers.rating_updates import RatingUpdate, latest_values


class GradualFoldIn(FoldIn):
    """A fresh fit would undo what annealing gained, and would cost all of a row's ratings."""

    uses_times = False

    @abc.abstractmethod
    def as_least_squares(
        self, snapshot: Snapshot, pairs: Csr, n_threads: int
    ) -> tuple[RatingFoldIn, np.ndarray]:
        """Return a ridge fit, and targets for the scores at `pairs`, that have the loss's slope."""

    def absorb(self, snapshot: Snapshot, added: Csr, n_threads: int) -> Snapshot:
        history = snapshot.history
        pairs = latest_values(history, added, n_threads)
        users = pairs.row_counts() > core.NEW_SHARE * history.user_counts
        items = pairs.column_counts(n_threads) > core.NEW_SHARE * history.item_counts
        snapshot = self.refit(snapshot, users, items, n_threads)
        ridge, targets = self.as_least_squares(snapshot, pairs, n_threads)
        pairs = pairs.with_values(targets.astype(np.float32))
        return RatingUpdate(ridge, snapshot, pairs, n_threads).nudge()
