"""Sampled comparisons of items, as logistic regressions for the rows of a ranking model."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from matfac.runtime.memory import aligned_zeros
from matfac.runtime.products import sampled
from matfac.runtime.sparse import Csr
from matfac.serving.snapshot import Snapshot
from matfac.solvers.fold_in import with_last_column
from matfac.solvers.reweighting import minimise_rows
from matfac.solvers.rows import ConjugateGradient, RowProblem


class Comparisons(NamedTuple):
    """Each asks, with some weight, for x·feature + shift to be positive."""

    features: np.ndarray
    shifts: np.ndarray
    weights: np.ndarray

    def best_moves(
        self,
        offsets: np.ndarray,
        start: np.ndarray,
        penalties: np.ndarray,
        steps: int,
        n_threads: int,
    ) -> np.ndarray:
        """Fit each row's logistic regression on its run of comparisons, penalising its move."""
        size, rank = len(self.shifts), start.shape[1]
        cells = Csr(offsets, np.arange(size, dtype=np.int32), np.ones(size, np.float32), size)
        shifts = self.shifts.astype(np.float32) + sampled(cells, start, self.features, n_threads)
        problem = RowProblem(
            cells,
            self.features,
            penalties,
            rank,
            weights=self.weights.astype(np.float32),
            shifts=shifts,
        )
        moves = aligned_zeros((len(start), self.features.shape[1]))
        way = ConjugateGradient(4, 0.1, mean_squares=np.ones(rank))
        minimise_rows(problem, moves, "logistic", way, steps, n_threads)
        return moves[:, :rank]


def user_comparisons(
    snapshot: Snapshot,
    pairs: Csr,
    row: np.ndarray,
    pair: np.ndarray,
    uniform: np.ndarray,
    weights: np.ndarray,
) -> Comparisons:
    """The user's item against a rival: p·(q_i - q_j) + b_i - b_j."""
    items, own = snapshot.items, pairs.columns[pair]
    rivals = (uniform * len(items)).astype(np.int32)
    return Comparisons(
        with_last_column(items.factors[own] - items.factors[rivals], None),
        items.biases[own] - items.biases[rivals],
        weights * (pairs.find(row, rivals) < 0),
    )


def item_comparisons(
    snapshot: Snapshot,
    pairs: Csr,
    row: np.ndarray,
    pair: np.ndarray,
    uniform: np.ndarray,
    weights: np.ndarray,
    rival_weight: float,
) -> Comparisons:
    """By turns, the item above a rival for one of its users, and below anyone's item."""
    stored, n_items = snapshot.history.pairs, len(snapshot.items)
    fans, rivals = pairs.columns[pair], (uniform * n_items).astype(np.int32)
    others = (uniform * stored.size).astype(np.int64)
    strangers = (stored.offsets.searchsorted(others, "right") - 1).astype(np.int32)
    sample_sizes = np.bincount(row - row[:1])[row - row[:1]]
    below = rival_weight / sample_sizes * (pairs.find(row, strangers) < 0)
    above = weights * (stored.find(fans, rivals) < 0)
    users = np.column_stack([fans, strangers]).ravel()
    opponents = np.column_stack([rivals, stored.columns[others]]).ravel()
    signs = np.tile(np.array([1, -1], np.float32), len(row))
    features = with_last_column(snapshot.users.factors[users], 1)
    features *= signs[:, None]
    shifts = signs * (snapshot.users.biases[users] - snapshot.scores(users, opponents, 1))
    return Comparisons(features, shifts, np.column_stack([above, below]).ravel())
