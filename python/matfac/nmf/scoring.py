"""Fisher scoring for the Kullback-Leibler loss, with one Hessian shared by all rows.

A row's expected Hessian is H·diag(1/y)·Hᵀ. Where few cells are zero, the fitted y is nearly the
row's size times a profile common to all rows, so a handful of steps do the work of a hundred
multiplicative ones. A step that does not lower its row's loss is dropped.
"""

import numpy as np

from matfac.nmf.arrays import factor_copy
from matfac.nmf.factor import Factor
from matfac.nmf.half import Half
from matfac.runtime.products import times, transposed_times

_LEAST_DENSITY = 0.5
_MOST_STEPS, _MOST_FAILURES = 20, 3
_TOLERANCE = 1e-5  # the share of its loss that a settled row's step gains
_RETREAT = 0.03
_SWEEPS, _SWEEP_TOLERANCE = 100, 1e-5


def score_full_rows(half: Half, least_gains: np.ndarray) -> np.ndarray:
    """Improve the rows with few zeros, and mark those that are done. `least_gains` are noise."""
    W, rows = half.own, np.flatnonzero(half.cells.nonzero_shares() >= _LEAST_DENSITY)
    is_done = np.zeros(len(W.rows), bool)
    if not len(rows):
        return is_done
    # A sweep costs as much as a gradient over `rank` / 2 cells.
    sweeps = min(2 + 2 * len(half.other.rows) // W.rank, _SWEEPS)
    hessian = _shared_hessian(half.other)
    points = W.rows[rows]
    lengths = (points * half.other.column_sums).sum(axis=1, keepdims=True) / W.rank
    losses, slopes = _measure(half, rows)
    failures = np.zeros(len(rows), int)
    starts = points.copy()
    for step in range(1, _MOST_STEPS + 1):
        trial = Factor(factor_copy(points), W.rank, W.n_threads)
        linear = times(trial.rows, hessian, W.n_threads) - lengths * slopes
        W.kernels.hals(trial, linear, hessian, sweeps, _SWEEP_TOLERANCE, 0.0, W.n_threads)
        W.rows[rows] = trial.rows
        new_losses, new_slopes = _measure(half, rows)
        gains = losses - new_losses
        is_better = gains > 0
        points[is_better], slopes[is_better] = trial.rows[is_better], new_slopes[is_better]
        losses[is_better] = new_losses[is_better]
        lengths[~is_better] /= 2
        failures += ~is_better
        is_unsettled = np.abs(gains) > np.maximum(least_gains[rows], _TOLERANCE * losses)
        is_done[rows] = ~is_unsettled & (failures == 0)
        goes_on = is_unsettled & (failures < _MOST_FAILURES) & (step < _MOST_STEPS)
        # Multiplicative updates finish a row that is given up, and they cannot leave a zero.
        given_up = is_unsettled & ~goes_on
        points[given_up] += _RETREAT * (starts[given_up] - points[given_up])
        W.rows[rows] = points
        if not goes_on.any():
            break
        rows, starts, points, lengths, losses, slopes, failures = (
            state[goes_on] for state in (rows, starts, points, lengths, losses, slopes, failures)
        )
    return is_done


def _shared_hessian(H: Factor) -> np.ndarray:
    """Return the Hessian of a row to which every component adds a total of 1."""
    sums = H.column_sums
    shares = np.divide(1, sums, out=np.zeros_like(sums), where=sums > 0)
    profile = times(H.rows, shares.T, H.n_threads)
    scaled = np.divide(H.rows, profile, out=np.zeros_like(H.rows), where=profile > 0)
    return transposed_times(scaled, H.rows, H.n_threads)


def _measure(half: Half, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the loss and the gradient of these rows, penalties included."""
    W = half.own
    active = np.zeros(len(W.rows), np.uint8)
    active[rows] = 1
    losses = half.row_divergences(keep_gradient=True, active=active)[rows]
    pull, push = half.gradient()
    assert isinstance(pull, np.ndarray)
    points = W.rows[rows]
    paid = (points * (W.l1 + W.l2 / 2 * points)).sum(axis=1)
    return losses + paid, push - pull[rows] + W.l1 + W.l2 * points
