"""Ratings as ordered levels, and the thresholds that cut a user's scores into them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from matfac.serving.snapshot import Link

# The core keeps a user's thresholds in one cache line.
MAX_THRESHOLDS = 16


def find_levels(values: np.ndarray) -> np.ndarray:
    """Return the distinct values or, if there are too many, evenly spaced quantiles of them."""
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) <= MAX_THRESHOLDS + 1:
        return distinct
    places = (np.arange(MAX_THRESHOLDS + 1) + 0.5) / (MAX_THRESHOLDS + 1) * len(values)
    return np.unique(distinct[counts.cumsum().searchsorted(places)])


def nearest_levels(levels: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return the number of each value's nearest level, as float32."""
    numbers = np.zeros(len(values), np.uint8)
    for middle in (levels[:-1].astype(float) + levels[1:]) / 2:
        numbers += values > middle
    return numbers.astype(np.float32)


@dataclass(frozen=True, eq=False)
class ThresholdLink(Link):
    """A score that passes n of its user's thresholds predicts level n.

    A user's thresholds are `shared` plus their row of `own`; an unknown user has the shared ones.
    """

    levels: np.ndarray
    shared: np.ndarray
    own: np.ndarray

    def thresholds(self, users: np.ndarray) -> np.ndarray:
        return self.shared + self.own[users] * (users >= 0)[:, None]

    def __call__(self, scores: np.ndarray, users: np.ndarray) -> np.ndarray:
        passed, is_known = np.zeros(len(scores), np.uint8), users >= 0
        for shared, own in zip(self.shared, self.own.T, strict=True):
            passed += scores > shared + own[users] * is_known
        return self.levels[passed].astype(np.float64)

    def check_loaded(self) -> None:
        if self.own.shape[1:] != self.shared.shape or self.levels.shape != (len(self.shared) + 1,):
            raise ValueError("its thresholds do not match its levels")
