"""Starting means. Points are drawn in an order given by their values, so that shuffling the rows,
or repeating one in place of a weight, changes nothing."""

import math

import numpy as np

from matfac.kmeans.points import Points


def drawing_order(points: Points) -> np.ndarray:
    direction = np.random.default_rng(0).standard_normal((points.shape[1], 1))
    return np.argsort(points.times(direction)[:, 0])


def plus_plus(
    points: Points, order: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Greedy k-means++ (Arthur and Vassilvitskii 2007): draw a few points in proportion to their
    squared distance from the means so far, and keep the one that lowers the inertia most."""
    means = np.empty((count, points.shape[1]), points.dtype)
    nearest, chances = np.full(len(order), np.inf), points.weights
    trials = np.empty((2 + int(math.log(count)), len(order)))
    for index in range(count):
        tried = trials if index else trials[:1]
        totals = np.cumsum(chances.take(order))
        drawn = np.searchsorted(totals, (1 - rng.random(len(tried))) * totals[-1])
        candidates = points.rows(order[drawn])
        points.kernels.try_centers(
            points, points.centers(candidates), nearest, tried, points.n_threads
        )
        inertias = tried.sum(axis=1)
        best = np.argmax(inertias <= inertias.min() * (1 + 1e-10))  # rounding must not break a tie
        means[index] = candidates[best]
        chances = nearest = tried[best].copy()
    return means


def at_random(
    points: Points, order: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Draw different rows, in proportion to their weights."""
    with np.errstate(divide="ignore"):
        waits = rng.exponential(size=len(order)) / points.weights[order]
    return points.rows(order[np.argsort(waits)[:count]])
