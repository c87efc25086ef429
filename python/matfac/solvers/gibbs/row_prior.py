"""What a fitted model expects of a user or item before it sees their ratings."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from matfac.data.features import FeatureEncoder
from matfac.data.ids import IdIndex
from matfac.runtime.products import times
from matfac.runtime.sparse import Csr
from matfac.runtime.stored import Stored
from matfac.serving.snapshot import Side
from matfac.solvers.gibbs.scores import weighted_mean
from matfac.solvers.scaling import row_moments


@dataclass(frozen=True, eq=False)
class RowPrior(Stored):
    """One side's standardised rows, each a bias and then factors, scatter by `variances` around

        intercept + features @ slopes + Σ implicit[j] / sqrt(n),  over the n ids j of the row's set.

    `features` has a row for each of `ids`, and `typical` is that of an average rating. Without
    ratings there is no set, and `unrated_slopes` also hold what features say about its sum.
    """

    ids: IdIndex
    encoder: FeatureEncoder
    features: Csr
    slopes: np.ndarray
    unrated_slopes: np.ndarray
    typical: np.ndarray
    intercept: np.ndarray
    implicit: np.ndarray
    variances: np.ndarray

    def unrated_rows(self, features: Csr, n_threads: int) -> np.ndarray:
        """Return the row of an average rating, which is zero, moved by these features."""
        return _moved(features, self.typical, self.unrated_slopes, n_threads)

    def means(
        self, codes: np.ndarray, sets: Csr, members: np.ndarray, n_threads: int
    ) -> np.ndarray:
        """Return the prior means of rows with these `codes` and implicit `sets`.

        `members` are the codes of the sets' columns. An id that training lacked has -1.
        """
        means = np.zeros((len(codes), len(self.intercept)), np.float32)
        is_known, is_rated = codes >= 0, sets.row_counts() > 0
        for slopes, rows in [(self.slopes, is_rated), (self.unrated_slopes, ~is_rated)]:
            features = self.features.take_rows(codes[rows & is_known])
            means[rows & is_known] = _moved(features, self.typical, slopes, n_threads)
        means[is_rated] += self.intercept + weighted_mean(self.slopes, self.typical)
        if len(self.implicit):
            known = sets.with_values((members >= 0).astype(np.float32)[sets.columns])
            sizes = row_moments(known, n_threads)[:, :1].clip(1)
            means += times(known, self.implicit[members], n_threads) / np.sqrt(sizes)
        return means


def _moved(features: Csr, typical: np.ndarray, slopes: np.ndarray, n_threads: int) -> np.ndarray:
    return times(features, slopes, n_threads) - weighted_mean(slopes, typical)


def as_side(rows: np.ndarray, scale: float) -> Side:
    return Side(rows[:, 0] * np.float32(scale), rows[:, 1:] * np.float32(scale**0.5))
