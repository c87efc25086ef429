"""Points, and their distances from centers."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from matfac.runtime.memory import padded
from matfac.runtime.native import core
from matfac.runtime.products import Operator


class Centers(NamedTuple):
    """|x - center c|² = |x - origin|² + x·slopes[:, c] + offsets[c]"""

    slopes: np.ndarray
    offsets: np.ndarray


@dataclass(eq=False)
class Assignment:
    """Labels, with the bounds that cpp/kmeans/kmeans.hpp describes."""

    labels: np.ndarray
    slacks: np.ndarray
    drifts: np.ndarray

    @classmethod
    def blank(cls, n_points: int, n_clusters: int) -> Assignment:
        return cls(np.zeros(n_points, np.int32), np.zeros(n_points), np.zeros(n_clusters))


@dataclass(eq=False)
class Points(Operator):
    """Rows with float64 `weights`. Products lose least when `origin` lies among the rows."""

    weights: np.ndarray
    origin: np.ndarray

    def __post_init__(self) -> None:
        super().__post_init__()
        self.kernels: Any = getattr(core, f"kmeans_{self.dtype.name}")
        self.origin, self.norms = self.origin.astype(self.dtype), np.zeros(0)
        self.norms = self.squared_distances(self.origin[None], np.zeros(self.shape[0], np.int32))

    def rows(self, chosen: np.ndarray) -> np.ndarray:
        if self.sparse:
            return self.sparse.take_rows(chosen).to_scipy().toarray()
        return np.asarray(self.matrix)[chosen]

    def centers(self, means: np.ndarray) -> Centers:
        shifted = (means - self.origin).astype(self.dtype, copy=False)
        slopes = padded(shifted.T)
        slopes *= -2
        offsets = np.full(slopes.shape[1], np.inf, self.dtype)
        offsets[: len(means)] = np.einsum(
            "cj,cj->c", shifted, shifted + 2.0 * self.origin.astype(float)
        )
        return Centers(slopes, offsets)

    def assign(self, means: np.ndarray, assignment: Assignment | None = None) -> np.ndarray:
        """Return the label of each point's nearest mean."""
        assignment = assignment or Assignment.blank(self.shape[0], len(means))
        self.kernels.assign_points(self, self.centers(means), assignment, self.n_threads)
        return assignment.labels

    def squared_distances(self, means: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Return that of each point from the mean with its label."""
        result, means = np.empty(self.shape[0]), np.ascontiguousarray(means, self.dtype)
        self.kernels.squared_distances(self, means, labels, result, self.n_threads)
        return result

    def inertia(self, means: np.ndarray, labels: np.ndarray) -> float:
        return float((self.weights * self.squared_distances(means, labels)).sum())

    def distances(self, means: np.ndarray) -> np.ndarray:
        """Return that of each point from each mean."""
        slopes, offsets = self.centers(means)
        squares = self.times(slopes)[:, : len(means)] + offsets[: len(means)]
        squares += self.norms[:, None]
        squares[squares < 16 * np.finfo(self.dtype).eps * self.norms[:, None]] = 0  # all rounding
        return np.sqrt(squares, out=squares)
