"""The most probable row under PMF's prior, given the other side."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from matfac.runtime.sparse import Csr
from matfac.runtime.stored import Stored
from matfac.serving.links import LogisticLink
from matfac.serving.snapshot import Side, Snapshot
from matfac.solvers.fold_in import RatingFoldIn
from matfac.solvers.gradual import GradualFoldIn
from matfac.solvers.pmf.objective import sigmoid_terms, squared_terms
from matfac.solvers.reweighting import Loss
from matfac.solvers.smooth_rows import RowPenalty, fit_rows


@dataclass(frozen=True, eq=False)
class GaussianPrior(Stored):
    """One side's prior, in the units of training. Without biases, `bias_variance` is 0."""

    mean: np.ndarray
    variance: float
    bias_variance: float


@dataclass(frozen=True, eq=False)
class GaussianFoldIn(GradualFoldIn):
    """`slope` is the usual slope of the link."""

    noise_variance: float
    users: GaussianPrior
    items: GaussianPrior
    slope: float

    def solve(
        self, snapshot: Snapshot, pairs: Csr, times: np.ndarray | None, side: str, n_threads: int
    ) -> Side:
        prior, (loss, values) = getattr(self, f"{side}s"), _likelihood(snapshot, pairs)
        spread = math.sqrt(prior.bias_variance / prior.variance)
        penalty = RowPenalty(self.noise_variance / prior.variance, spread, prior.mean)
        return fit_rows(snapshot, pairs.with_values(values), side, loss, penalty, n_threads)

    def as_least_squares(
        self, snapshot: Snapshot, pairs: Csr, n_threads: int
    ) -> tuple[RatingFoldIn, np.ndarray]:
        reg = self.noise_variance / math.sqrt(self.users.variance * self.items.variance)
        ridge = RatingFoldIn(reg / self.slope**2, 0.0, self.users.bias_variance > 0)
        if snapshot.link is None:
            return ridge, pairs.values
        loss, values = _likelihood(snapshot, pairs)
        scores = snapshot.scores(pairs.rows(), pairs.columns, n_threads)
        return ridge, scores - loss(values, scores)[1] / (2 * self.slope**2)


def _likelihood(snapshot: Snapshot, pairs: Csr) -> tuple[Loss, np.ndarray]:
    """Return the loss, and the values in its units."""
    loss, start, span = squared_terms, snapshot.offset, snapshot.scale
    if isinstance(link := snapshot.link, LogisticLink):
        loss, start, span = sigmoid_terms, link.low, link.high - link.low
    return loss, (pairs.values - np.float32(start)) / np.float32(span)
