"""Updates that move well-known rows by one small step, and fit only the others afresh."""

from __future__ import annotations

import abc
from dataclasses import replace

import numpy as np

from matfac.runtime.sparse import Csr
from matfac.serving.snapshot import FoldIn, Snapshot
from matfac.solvers.fold_in import RatingFoldIn, latest_values

# A row is fitted afresh if more than this share of its ratings is new.
_NEW_SHARE = 0.25


class GradualFoldIn(FoldIn):
    """A fresh fit would undo what annealing gained, and would cost all of a row's ratings."""

    uses_times = False

    @abc.abstractmethod
    def as_least_squares(
        self, snapshot: Snapshot, pairs: Csr, n_threads: int
    ) -> tuple[RatingFoldIn, np.ndarray]:
        """Return a ridge fit, and targets for the scores at `pairs`, that have the loss's slope."""

    def absorb(self, snapshot: Snapshot, added: Csr, n_threads: int) -> Snapshot:
        ratings = snapshot.history.pairs
        pairs = latest_values(ratings, added, n_threads)
        counts = ratings.row_counts(), ratings.column_counts(n_threads)
        new = pairs.row_counts(), pairs.column_counts(n_threads)
        users, items = (n > _NEW_SHARE * total for n, total in zip(new, counts, strict=True))
        snapshot = self.refit(snapshot, users, items, n_threads)
        ridge, targets = self.as_least_squares(snapshot, pairs, n_threads)
        pairs = pairs.with_values(targets.astype(np.float32))
        stepped = ridge.step(snapshot, pairs, "user", *counts, n_threads)
        snapshot = replace(snapshot, users=stepped.with_rows(users, snapshot.users.take(users)))
        stepped = ridge.step(snapshot, pairs.transpose(n_threads), "item", *counts[::-1], n_threads)
        return replace(snapshot, items=stepped.with_rows(items, snapshot.items.take(items)))
