"""How far a rating is expected to lie from its prediction."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from matfac.data.ids import IdIndex
from matfac.runtime.stored import Stored
from matfac.serving.snapshot import Snapshot
from matfac.serving.time_effects import TimeEffects
from matfac.serving.trained_ids import trained_codes


@dataclass(frozen=True, eq=False)
class SideSpread(Stored):
    """Two numbers for each id of training, then for other ids with features and without.

    `noises` multiply the noise variance. `variances` are the posterior variances of the id's
    scores, averaged over the other side.
    """

    ids: IdIndex
    noises: np.ndarray
    variances: np.ndarray

    def at(self, current: IdIndex, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Codes beyond those of `current` are newcomers, whose features came with the query."""
        codes = np.where(codes < len(current), trained_codes(self.ids, current, codes), -2)
        return self.noises[codes], self.variances[codes]


@dataclass(frozen=True, eq=False)
class Spread(Stored):
    """Variances in units of the snapshot's scale. `variance` is that of an average score."""

    users: SideSpread
    items: SideSpread
    noise: float
    variance: float

    def deviations(
        self, snapshot: Snapshot, users: np.ndarray, items: np.ndarray, times: np.ndarray | None
    ) -> np.ndarray:
        """Return the standard deviation of a noisy score around its posterior mean."""
        user_noises, user_variances = self.users.at(snapshot.history.users, users)
        item_noises, item_variances = self.items.at(snapshot.history.items, items)
        # A pair's variance is taken as additive in its user's mean and its item's.
        floor = np.minimum(user_variances, item_variances) / 2
        total = np.maximum(user_variances + item_variances - self.variance, floor).astype(float)
        total += self.noise * user_noises * item_noises
        for term in snapshot.terms:
            if isinstance(term, TimeEffects):
                total += term.variances(snapshot, users, items, times)
        return snapshot.scale * np.sqrt(total)
