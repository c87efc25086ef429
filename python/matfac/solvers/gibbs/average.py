"""Averages over the sweeps so far, in memory that does not grow with their number."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from matfac.runtime.stored import Stored
from matfac.solvers.gibbs.scores import Scores


@dataclass(eq=False)
class Sums(Stored):
    """Named arrays and numbers, added up over `count` sweeps."""

    count: int = 0
    totals: dict[str, Any] = field(default_factory=dict)

    def add(self, **values: Any) -> None:
        for name, value in values.items():
            if self.count:
                self.totals[name] += value
            else:
                self.totals[name] = np.copy(value) if np.ndim(value) else float(value)
        self.count += 1

    def mean(self, name: str) -> Any:
        return self.totals[name] / self.count


@dataclass(frozen=True, eq=False)
class ScoreAverage(Stored):
    """The mean scores of `count` sweeps, and how far draws lay from them, by user and by item."""

    count: int
    scores: Scores
    variances: list[np.ndarray]


def merged(
    before: ScoreAverage | None,
    window: Scores,
    count: int,
    sample: Scores,
    shares: list[np.ndarray],
    n_threads: int,
) -> ScoreAverage:
    """Add a `window` of `count` sweeps, whose last draw was `sample`."""
    rank = window.stacks[0].shape[1] - 1
    total = count + (before.count if before else 0)
    part = count / total
    scores = before.scores.mixed(window, part) if before else window
    scores = scores.truncated(rank, shares, n_threads)
    variances = scores.mean_squares(shares, n_threads, minus=sample)
    if before:
        pairs = zip(before.variances, variances, strict=True)
        variances = [(1 - part) * old + part * new for old, new in pairs]
    return ScoreAverage(total, scores, variances)
