"""The best W for fixed components. Each row is solved alone, from a start of its own."""

import numpy as np

from matfac.nmf.arrays import factor_zeros
from matfac.nmf.cells import Cells
from matfac.nmf.factor import Factor
from matfac.nmf.half import Half
from matfac.nmf.row_by_row import RowByRow
from matfac.nmf.rules import Extrapolated
from matfac.nmf.scoring import score_full_rows

# A row is done when a sweep gains this share of what all its sweeps have gained,
SWEEP_TOLERANCE, MOST_SWEEPS = 1e-11, 1000
# or another step this share of its divergence at the start.
STEP_TOLERANCE, MOST_STEPS = 1e-7, 500


def encode(cells: Cells, H: Factor, beta: float, l1: float, l2: float) -> Factor:
    rows = factor_zeros(cells.shape[0], H.rank, cells.dtype)
    W = Factor(rows, H.rank, H.n_threads, l1, l2)
    if cells.weights is None or (is_weighted := cells.weighted_rows()).all():
        _solve(Half(cells, W, H, beta))
        return W
    # A complete row takes the same path whether or not others in its batch have gaps.
    for weighted in (False, True):
        if len(chosen := np.flatnonzero(is_weighted == weighted)):
            rows[chosen] = encode(cells.take_rows(chosen, weighted=weighted), H, beta, l1, l2).rows
    return W


def _solve(half: Half) -> None:
    W = half.own
    if half.is_least_squares:
        linear, gram = half.quadratic(defers=True)
        W.kernels.hals(W, linear, gram, MOST_SWEEPS, SWEEP_TOLERANCE, 0.0, W.n_threads)
    elif half.beta == 2 and not half.cells.sparse:
        RowByRow(half, MOST_SWEEPS, SWEEP_TOLERANCE**0.5).update()
    else:
        _multiply_until_settled(half)


def _multiply_until_settled(half: Half) -> None:
    W, sums = half.own, half.other.column_sums
    # Each component starts with an equal share of the row's total.
    totals = half.cells.times(np.ones((half.cells.shape[1], 1)))
    np.divide(totals / W.rank, sums, out=W.rows, where=sums > 0)
    gains = np.zeros(len(W.rows))
    least_gains = STEP_TOLERANCE * np.abs(half.row_divergences(keep_gradient=True))
    is_active = np.ones(len(W.rows), bool)
    if half.beta == 1 and half.cells.weights is None:
        is_active = ~score_full_rows(half, least_gains)
    rule = Extrapolated(half)
    rule.momentum.gains, rule.momentum.active = gains, is_active.view(np.uint8)
    rule.momentum.most, rule.momentum.floor = 1.0, rule.LAST_FLOOR
    for _ in range(MOST_STEPS):
        if not is_active.any():
            break
        rule.update()
        is_active &= gains > least_gains
    assert W.plain is not None
    W.rows, W.plain = W.plain, None
