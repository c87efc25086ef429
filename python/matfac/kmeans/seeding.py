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
    n_trials, chosen = 2 + int(math.log(count)), np.empty(count, np.int64)
    draws = 1 - rng.random(1 + (count - 1) * n_trials)
    points.kernels.plus_plus(points, order, draws, n_trials, chosen, points.n_threads)
    return points.rows(chosen)


def at_random(
    points: Points, order: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Draw different rows, in proportion to their weights."""
    with np.errstate(divide="ignore"):
        waits = rng.exponential(size=len(order)) / points.weights[order]
    return points.rows(order[np.argsort(waits)[:count]])
