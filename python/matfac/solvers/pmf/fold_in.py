"""The most probable row under PMF's prior, given the other side."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from matfac.runtime.sparse import Csr
from matfac.serving.links import LogisticLink
from matfac.serving.snapshot import FoldIn, Side, Snapshot
from matfac.solvers.pmf.objective import sigmoid_terms, squared_terms
from matfac.solvers.smooth_rows import RowPenalty, fit_rows
from matfac.storage.stored import Stored


@dataclass(frozen=True, eq=False)
class GaussianPrior(Stored):
    """One side's prior, in the units of training. Without biases, `bias_variance` is 0."""

    mean: np.ndarray
    variance: float
    bias_variance: float


@dataclass(frozen=True, eq=False)
class GaussianFoldIn(FoldIn):
    noise_variance: float
    users: GaussianPrior
    items: GaussianPrior

    uses_times = False

    def solve(
        self, snapshot: Snapshot, pairs: Csr, times: np.ndarray | None, side: str, n_threads: int
    ) -> Side:
        prior, link = getattr(self, f"{side}s"), snapshot.link
        loss, start, span = squared_terms, snapshot.offset, snapshot.scale
        if isinstance(link, LogisticLink):
            loss, start, span = sigmoid_terms, link.low, link.high - link.low
        pairs = pairs.with_values((pairs.values - np.float32(start)) / np.float32(span))
        spread = math.sqrt(prior.bias_variance / prior.variance)
        penalty = RowPenalty(self.noise_variance / prior.variance, spread, prior.mean)
        return fit_rows(snapshot, pairs, side, loss, penalty, n_threads)
