"""Fitting a new user of a pairwise ranking model while the items stay fixed."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from matfac.data.recency import decay
from matfac.runtime.memory import aligned_zeros, padded
from matfac.runtime.sparse import Csr
from matfac.serving.snapshot import FoldIn, Side, Snapshot
from matfac.solvers.ranking_updates import resume_training
from matfac.solvers.reweighting import minimise_rows
from matfac.solvers.rows import ConjugateGradient, RowProblem

_LEAST_COMPARISONS, _LEAST_DRAWS = 2048, 4  # for each row, and for each of its pairs
_NEWTON_STEPS = 6


@dataclass(frozen=True, eq=False)
class RankingFoldIn(FoldIn):
    """Minimise BPR's Σ -ln logistic(s_ui - s_uj) + reg·n^reg_exponent·|row|², on a sample of j.

    With its rivals drawn, a user's problem is a logistic regression on q_i - q_j. The draws depend
    on the user's own pairs alone, so a history gets the same factors whatever is folded in with it.
    """

    reg: float
    reg_exponent: float
    half_life: float | None = None

    def solve(
        self, snapshot: Snapshot, pairs: Csr, times: np.ndarray | None, side: str, n_threads: int
    ) -> Side:
        assert side == "user", "items are fitted by `absorb`"
        items, counts = snapshot.items, pairs.row_counts()
        draws = np.maximum(-(-_LEAST_COMPARISONS // np.maximum(counts, 1)), _LEAST_DRAWS)
        offsets = np.concatenate([[0], np.cumsum(counts * draws)])
        row = np.arange(len(counts)).repeat(counts * draws)
        turn = np.arange(size := len(row)) - offsets[row]
        pair = pairs.offsets[row] + turn // draws[row]
        uniform = _spread_evenly(turn, pairs.columns[pairs.offsets[row]])
        own, rivals = pairs.columns[pair], (uniform * len(items)).astype(np.int32)
        weights = self._recency(snapshot, pairs, times)[pair] / draws[row]
        rank = items.factors.shape[1]
        problem = RowProblem(
            Csr(offsets, np.arange(size, dtype=np.int32), np.ones(size, np.float32), size),
            padded(items.factors[own] - items.factors[rivals]),
            self.reg * np.maximum(counts, 1) ** self.reg_exponent,
            rank,
            weights=(weights * (pairs.find(row, rivals) < 0)).astype(np.float32),
            shifts=items.biases[own] - items.biases[rivals],
        )
        rows = aligned_zeros((len(counts), problem.fixed.shape[1]))
        way = ConjugateGradient(4, 0.1, mean_squares=np.ones(rank))
        minimise_rows(problem, rows, "logistic", way, _NEWTON_STEPS, n_threads)
        return Side(np.zeros(len(rows), np.float32), rows[:, :rank].copy())

    def absorb(self, snapshot: Snapshot, added: Csr, n_threads: int) -> Snapshot:
        history = snapshot.history
        pairs = history.pairs.with_values(
            self._recency(snapshot, history.pairs, history.pair_times)
        )
        return resume_training(snapshot, pairs, added, self.reg, self.reg_exponent, n_threads)

    def _recency(self, snapshot: Snapshot, pairs: Csr, times: np.ndarray | None) -> np.ndarray:
        if self.half_life is None or times is None:
            return np.ones(pairs.size, np.float32)
        return decay(times, self.half_life, snapshot.history.latest_time)


def _spread_evenly(turn: np.ndarray, phase: np.ndarray) -> np.ndarray:
    """Return the golden-ratio sequence in [0, 1), which covers it more evenly than random draws."""
    return (turn * 0.6180339887498949 + phase * 0.7548776662466927) % 1
