"""Lloyd's algorithm. A pass looks only at the points whose label is in doubt."""

import functools

import numpy as np

from matfac.kmeans.points import Assignment, Points
from matfac.training.loop import Record, Solver


class Lloyd(Solver):
    """Its loss is the inertia, times `loss_unit`."""

    def __init__(self, points: Points, means: np.ndarray, loss_unit: float) -> None:
        self.points, self.means, self.loss_unit = points, means.astype(float, order="C"), loss_unit
        n_points, n_columns = points.shape
        self.assignment = Assignment.blank(n_points, len(means))
        self.counted = np.full(n_points, -1, np.int32)
        self.sums, self.sizes = (
            np.zeros((len(means), n_columns + 1)),
            np.zeros(len(means), np.int64),
        )
        self.spread = float((points.weights * points.norms).sum())
        self.shift = np.inf

    def run_pass(self, index: int) -> Record:
        points = self.points
        points.assign(self.means, self.assignment)
        moved = self._count()
        if not self.sizes.all():
            moved += self._fill_empty_clusters()
        shifts, norms = squares = np.empty((2, len(self.means)))
        points.kernels.move_means(
            points, self.sums, self.sizes, self.means, squares, points.n_threads
        )
        self.shift = shifts.sum()
        moves = np.sqrt(shifts)
        second, first = np.sort(np.append(moves, 0))[-2:]
        self.assignment.drifts = moves + np.where(moves == first, second, first)
        inertia = self.spread - (self.sums[:, -1] * norms).sum()
        return {"loss": max(inertia, 0) * self.loss_unit, "moved": moved}

    def converged(self, records: list[Record], tol: float) -> bool:
        return bool(self.shift <= tol * self._feature_variance)

    @functools.cached_property
    def _feature_variance(self) -> float:
        """The mean over the features, once the first pass has added the points up."""
        weight, totals = self.sums[:, -1].sum(), self.sums[:, :-1].sum(axis=0)
        spread = self.spread / weight - np.square(totals / weight - self.points.origin).sum()
        return float(spread / self.points.shape[1])

    def _count(self) -> int:
        points, labels = self.points, self.assignment.labels
        return points.kernels.move_points(
            points, labels, self.counted, self.sums, self.sizes, points.n_threads
        )

    def _fill_empty_clusters(self) -> int:
        """Give each one of the points that lie farthest from their means."""
        labels, empty = self.assignment.labels, np.flatnonzero(self.sizes == 0)
        distances = self.points.squared_distances(self.means, labels) * (self.points.weights > 0)
        farthest = np.argsort(-distances, kind="stable")[: len(empty)]
        rounding = (8 * np.finfo(self.points.dtype).eps) ** 2 + (1e-14 if self.points.sparse else 0)
        farthest = farthest[
            distances[farthest] > rounding * np.vecdot(self.means, self.means).max()
        ]
        labels[farthest], self.assignment.slacks[farthest] = empty[: len(farthest)], 0
        return self._count()
