"""Weighted least squares on the row solver, which gives each row its own Gram matrix."""

import numpy as np

from matfac.nmf.half import Half
from matfac.nmf.rules import Rule
from matfac.runtime.memory import require_memory
from matfac.runtime.sparse import Csr
from matfac.solvers.rows import NonNegative, RowProblem, half_sweep

# The row solver has no L1 penalty, but a faint L2 penalty about a far negative mean is one.
_FAINT = 1e-12


class RowByRow(Rule):
    """Coordinate descent on the known cells of a dense matrix."""

    def __init__(self, half: Half, sweeps: int = 10, tolerance: float = 0.03) -> None:
        super().__init__(half)
        self.way = NonNegative(sweeps, tolerance)
        values, weights = half.cells.dense, half.cells.weights
        assert values is not None and weights is not None
        is_known = weights > 0
        offsets = np.concatenate([[0], np.cumsum(is_known.sum(axis=1))])
        require_memory(offsets[-1] * (4 + 2 * values.itemsize), "listing the known cells")
        columns = np.broadcast_to(np.arange(values.shape[1], dtype=np.int32), values.shape)
        self.known = Csr(offsets, columns[is_known], values[is_known], values.shape[1])
        self.weights = weights[is_known]

    def update(self) -> float:
        own, means = self.own, None
        penalty = own.l2 + _FAINT * own.l1
        if own.l1:
            means = np.zeros_like(own.rows)
            means[:, : own.rank] = -own.l1 / penalty
        problem = RowProblem(
            self.known, self.half.other.rows, penalty, own.rank, weights=self.weights, means=means
        )
        half_sweep(problem, own.rows, self.way, own.n_threads)
        return np.nan


def suits_row_solver(half: Half) -> bool:
    """Say whether some row or column has lost so much weight that a shared Gram matrix is slow."""
    cells = half.whole
    if cells.weights is None or cells.sparse or half.own.held:
        return False
    shares = np.concatenate([cells.weights.mean(axis=0), cells.weights.mean(axis=1)])
    return bool(shares[shares > 0].min(initial=np.inf) < cells.most_weight / 2)
