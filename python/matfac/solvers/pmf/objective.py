"""PMF's likelihood, in the units that its variances are given in."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from matfac.solvers.objective import RatingObjective
from matfac.solvers.reweighting import Terms
from matfac.solvers.scaling import Scaling

# The link is too flat to learn from near its ends. So the range that maps to [0, 1] is extended
# until the mean is at most this many times as far from one end as from the other.
_MOST_SKEW = 4
_LEAST_SLOPE = 1e-3


@dataclass(frozen=True)
class GaussianObjective(RatingObjective):
    """With the loss "sigmoid" values are mapped to [0, 1], and with "squared" standardised.

    `mean` and `deviation` describe them after that.
    """

    mean: float = 0.0
    deviation: float = 1.0

    @classmethod
    def measure(cls, centred: Scaling, rank: int, biases: bool, link: str) -> GaussianObjective:
        if link == "identity":
            return cls(rank, "squared", biases, reg_exponent=0.0)
        objective = cls(rank, "sigmoid", biases, reg_exponent=0.0)
        units = objective.adapt(centred)
        mean = (centred.mean - units.offset) / units.scale
        return replace(objective, mean=mean, deviation=min(centred.scale / units.scale, 0.5))

    @property
    def slope(self) -> float:
        """The link's usual slope, given that scores explain a part of the variance."""
        if self.loss == "squared":
            return 1.0
        return self.mean * (1 - self.mean) - 0.4 * self.deviation**2

    def adapt(self, centred: Scaling) -> Scaling:
        if self.loss == "squared":
            return centred
        mean, scale = centred.mean, centred.scale
        below, above = mean - centred.low, centred.high - mean
        if centred.low == centred.high:
            below = above = 2 * scale
        below, above = max(below, above / _MOST_SKEW), max(above, below / _MOST_SKEW)
        return replace(centred, offset=mean - below, scale=below + above)

    def mean_score(self, scaling: Scaling) -> float:
        return 0.0 if self.loss == "squared" else math.log(self.mean / (1 - self.mean))

    global_bias = mean_score

    def initial_noise(self, scaling: Scaling) -> float:
        return 0.9 * self.deviation * self.slope


def squared_terms(values: np.ndarray, scores: np.ndarray) -> Terms:
    return np.square(scores - values), 2 * (scores - values), np.full_like(scores, 2)


def sigmoid_terms(values: np.ndarray, scores: np.ndarray) -> Terms:
    """(value - logistic(score))², with the Gauss-Newton curvature."""
    chances = 0.5 + 0.5 * np.tanh(0.5 * scores)
    misses, slopes = chances - values, chances * (1 - chances)
    return np.square(misses), 2 * misses * slopes, 2 * np.square(np.maximum(slopes, _LEAST_SLOPE))
