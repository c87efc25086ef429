"""The draws of time effects: one for each id in each bin of time, at several widths."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from matfac.data.history import History
from matfac.runtime.interrupts import interruptible
from matfac.runtime.native import core
from matfac.runtime.sparse import MAX_SIDE
from matfac.serving.time_effects import Binning
from matfac.solvers.gibbs.draws import Draw

# Whose bins, and how many span the data. Counting from the span makes the unit of time irrelevant.
_BINNINGS = [("all", 2**8), ("item", 2**4), *(("user", 2**n) for n in (4, 8, 12, 16, 20))]
_FIRST_VARIANCE = 0.02


@dataclass(eq=False)
class Bins:
    """The occupied bins of one binning. Bin b holds members[offsets[b] : offsets[b + 1]]."""

    binning: Binning
    keys: np.ndarray
    offsets: np.ndarray
    members: np.ndarray

    @classmethod
    @interruptible(from_size=1 << 20)
    def of(cls, binning: Binning, keys: np.ndarray) -> Bins:
        members = np.argsort(keys).astype(np.int32)
        keys = keys[members]
        starts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))
        return cls(binning, keys[starts], np.append(starts, len(keys)), members)

    def by_rating(self, effects: np.ndarray) -> np.ndarray:
        values = np.empty(len(self.members), np.float32)
        values[self.members] = np.repeat(effects, np.diff(self.offsets))
        return values


class TimeChain:
    """Holds the effects of all binnings end to end; `parts` says which belong to which."""

    def __init__(self, history: History) -> None:
        self._history = history
        self.bins = _useful_bins(history)
        ends = np.cumsum([0, *(len(bins.keys) for bins in self.bins)])
        self.parts = [slice(*span) for span in pairwise(ends)]
        self.effects, self.centres = np.zeros((2, ends[-1]), np.float32)
        # For each binning, the variance of an effect before and after seeing its ratings.
        self.variances = np.full((len(self.bins), 2), _FIRST_VARIANCE)

    def draw(
        self,
        residuals: np.ndarray,
        weights: np.ndarray,
        reflection: float,
        rng: np.random.Generator,
        n_threads: int,
    ) -> None:
        """Draw all effects and their variances, and keep `residuals` in step."""
        for bins, part, variances in zip(self.bins, self.parts, self.variances, strict=True):
            effects, draw = self.effects[part], Draw.overrelaxed(reflection, rng)
            problem = bins.offsets, bins.members, weights, 1 / variances[0], draw
            total = core.draw_effects(*problem, effects, self.centres[part], residuals, n_threads)
            squares = 1e-3 + np.sum(np.square(effects), dtype=np.float64)
            variances[:] = squares / rng.chisquare(2 + len(effects)), total / len(residuals)

    def row_means(self, effects: np.ndarray) -> list[np.ndarray]:
        """Return the mean effect on the ratings of each user, and of each item.

        The effects that all users share count as the users'.
        """
        history = self._history
        counts = history.user_counts, history.item_counts
        sums = [np.zeros(len(side)) for side in counts]
        for bins, part in zip(self.bins, self.parts, strict=True):
            if bins.binning.owner == "all":
                starts = history.pairs.offsets[:-1][counts[0] > 0]
                sums[0][counts[0] > 0] += np.add.reduceat(bins.by_rating(effects[part]), starts)
            else:
                side = sums[bins.binning.owner == "item"]
                totals = effects[part] * np.diff(bins.offsets)
                side += np.bincount(bins.binning.owners(bins.keys), totals, len(side))
        return [(s / n.clip(1)).astype(np.float32) for s, n in zip(sums, counts, strict=True)]


def _useful_bins(history: History) -> list[Bins]:
    """Leave out binnings that split no further than a coarser one, or into single ratings."""
    pairs, times = history.pairs, history.pair_times
    assert times is not None
    if pairs.size > MAX_SIDE:
        raise ValueError(f"time effects take at most {MAX_SIDE:,} ratings; set time_effects=False")
    start, end = map(float, np.quantile(times, [0.01, 0.99]))  # a stray date stretches nothing
    if start == end:
        return []
    users, useful = pairs.rows(), []
    coarser: dict[str, int] = {
        "all": 1,
        "user": int(np.count_nonzero(history.user_counts)),
        "item": int(np.count_nonzero(history.item_counts)),
    }
    for owner, count in _BINNINGS:
        binning = Binning(owner, start, (end - start) / count)
        bins = Bins.of(binning, binning.keys(users, pairs.columns, times))
        if 1.05 * coarser[owner] < len(bins.keys) < 0.8 * pairs.size:
            useful.append(bins)
            coarser[owner] = len(bins.keys)
    return useful
