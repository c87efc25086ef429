"""Folding in rows under any smooth loss, for models whose scores pass through a link."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from matfac.runtime.memory import aligned_zeros
from matfac.runtime.sparse import Csr
from matfac.serving.snapshot import Side, Snapshot
from matfac.solvers.reweighting import Loss, minimise_rows
from matfac.solvers.row_problems import used_columns, with_last_column
from matfac.solvers.rows import Cholesky, RowProblem

_STEPS = 20


class RowPenalty(NamedTuple):
    """A row pays reg·(|factors - mean|² + bias² / bias_spread²). With spread 0 it has no bias."""

    reg: np.ndarray | float
    bias_spread: float = 1.0
    mean: np.ndarray | float = 0.0


def fit_rows(
    snapshot: Snapshot, pairs: Csr, side: str, loss: Loss, penalty: RowPenalty, n_threads: int
) -> Side:
    """Minimise each row's Σ loss(value, score) plus its penalty, all in the units of training."""
    other, scale = snapshot.sides(side)[1], np.float32(snapshot.scale)
    rank, (cells, used) = other.factors.shape[1], used_columns(pairs)
    fixed = with_last_column(other.factors[used], penalty.bias_spread, np.sqrt(scale))
    mean = np.broadcast_to(np.asarray(penalty.mean, np.float32), rank)
    shifts = other.biases[used] / scale + np.einsum("jd,d", fixed[:, :rank], mean)
    if snapshot.link:  # without one, the values have been centred
        shifts += np.float32(snapshot.offset)
    rows = aligned_zeros((pairs.shape[0], fixed.shape[1]))
    problem = RowProblem(cells, fixed, penalty.reg, rank + 1, shifts=shifts)
    minimise_rows(problem, rows, loss, Cholesky(), _STEPS, n_threads)
    biases = rows[:, rank] * np.float32(penalty.bias_spread)
    return Side(scale * biases, np.sqrt(scale) * (rows[:, :rank] + mean))
