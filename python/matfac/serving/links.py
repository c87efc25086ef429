"""Maps from scores to values."""

from dataclasses import dataclass

import numpy as np

from matfac.serving.snapshot import Link


@dataclass(frozen=True)
class LogisticLink(Link):
    """value = low + (high - low)·logistic(score)"""

    low: float = 0.0
    high: float = 1.0

    def __call__(self, scores: np.ndarray, users: np.ndarray) -> np.ndarray:
        return self.low + (self.high - self.low) * (1 + np.tanh(scores / 2)) / 2
