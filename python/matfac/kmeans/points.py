"""Points, and their distances from centers."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from matfac.runtime.memory import require_memory
from matfac.runtime.native import core
from matfac.runtime.products import Operator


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
class Rows(Operator):
    """Rows to be labelled. Products lose least when `origin` lies among them."""

    origin: np.ndarray

    def __post_init__(self) -> None:
        super().__post_init__()
        self.kernels: Any = getattr(core, f"kmeans_float{8 * self.dtype.itemsize}")
        self.origin = self.origin.astype(self.dtype)
        self.weights = self.norms = np.zeros(0)

    def labels(self, means: np.ndarray) -> tuple[np.ndarray, bool]:
        """Return the label of each row's nearest mean, and False if a cell may not be finite."""
        labels = np.empty(self.shape[0], np.int32)
        return labels, self.kernels.label_points(self, _doubles(means), labels, self.n_threads)


class Points(Rows):
    """Rows with float64 `weights`, and `norms`: their squared distances from the origin."""

    def __init__(self, rows: Rows, weights: np.ndarray) -> None:
        super().__init__(rows.matrix, rows.n_threads, rows.origin)
        self.weights = weights
        self.norms = self.squared_distances(self.origin[None], np.zeros(self.shape[0], np.int32))

    def rows(self, chosen: np.ndarray) -> np.ndarray:
        if self.sparse:
            return self.sparse.take_rows(chosen).to_scipy().toarray()
        return np.asarray(self.matrix)[chosen]

    def assign(self, means: np.ndarray, assignment: Assignment) -> np.ndarray:
        """Bring the labels up to date with the means, and return them."""
        self.kernels.assign_points(self, _doubles(means), assignment, self.n_threads)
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
        require_memory(self.shape[0] * len(means) * self.dtype.itemsize, "the distances")
        result = np.empty((self.shape[0], len(means)), self.dtype)
        self.kernels.all_distances(self, _doubles(means), result, self.n_threads)
        return result


def _doubles(means: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(means, float)
