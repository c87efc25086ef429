"""Fisher scoring for the Kullback-Leibler loss, with one Hessian shared by all rows.

A row's expected Hessian is H·diag(1/y)·Hᵀ. Where few cells are zero, the fitted y is nearly the
row's size times a profile common to all rows, so a handful of steps do the work of a hundred
multiplicative ones. A step that does not lower its row's loss is dropped.
"""

import numpy as np

from matfac.nmf.factor import Factor
from matfac.nmf.half import Half
from matfac.runtime.products import times, transposed_times

_LEAST_DENSITY = 0.5
_MOST_STEPS, _MOST_FAILURES = 40, 3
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
    starts, points = W.rows.copy(), W.rows.take(rows, axis=0)
    lengths = times(points, half.other.column_sums.T, W.n_threads) / W.rank
    losses, slopes = _measure(half, rows, points)
    failures = np.zeros(len(rows), int)
    for step in range(1, _MOST_STEPS + 1):
        linear = times(points, hessian, W.n_threads, out=slopes * -lengths, add=True)
        trial = points.copy()
        moving = Factor(trial, W.rank, W.n_threads)
        W.kernels.hals(moving, linear, hessian, sweeps, _SWEEP_TOLERANCE, 0.0, W.n_threads)
        W.rows[rows] = trial
        new_losses, new_slopes = _measure(half, rows, trial)
        gains = losses - new_losses
        worse = np.flatnonzero(~(gains > 0))
        for new, old in [(trial, points), (new_losses, losses), (new_slopes, slopes)]:
            new[worse] = old[worse]
        points, losses, slopes = trial, new_losses, new_slopes
        W.rows[rows[worse]] = points[worse]
        lengths[worse] /= 2
        failures[worse] += 1
        is_unsettled = np.abs(gains) > np.maximum(least_gains[rows], _TOLERANCE * losses)
        is_done[rows] = ~is_unsettled & (failures == 0)
        goes_on = is_unsettled & (failures < _MOST_FAILURES) & (step < _MOST_STEPS)
        # Multiplicative updates finish a row that is given up, and they cannot leave a zero.
        given_up = rows[is_unsettled & ~goes_on]
        W.rows[given_up] += _RETREAT * (starts[given_up] - W.rows[given_up])
        if not goes_on.any():
            break
        if not goes_on.all():
            rows, points, lengths, losses, slopes, failures = (
                state.compress(goes_on, axis=0)
                for state in (rows, points, lengths, losses, slopes, failures)
            )
    return is_done


def _shared_hessian(H: Factor) -> np.ndarray:
    """Return the Hessian of a row to which every component adds a total of 1."""
    sums = H.column_sums
    shares = np.divide(1, sums, out=np.zeros_like(sums), where=sums > 0)
    profile = times(H.rows, shares.T, H.n_threads)
    scaled = np.divide(H.rows, profile, out=np.zeros_like(H.rows), where=profile > 0)
    return transposed_times(scaled, H.rows, H.n_threads)


def _measure(half: Half, rows: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the loss and the gradient of these rows, which are at `points`, penalties included."""
    W = half.own
    active = np.zeros(len(W.rows), np.uint8)
    active[rows] = 1
    losses = half.row_divergences(keep_gradient=True, active=active)[rows]
    pull, push = half.gradient()
    assert isinstance(pull, np.ndarray) and isinstance(push, np.ndarray)
    slopes = pull.take(rows, axis=0)
    np.subtract(push, slopes, out=slopes)
    if W.l1 or W.l2:
        losses += (points * (W.l1 + W.l2 / 2 * points)).sum(axis=1)
        slopes += W.l1 + W.l2 * points
    return losses, slopes
