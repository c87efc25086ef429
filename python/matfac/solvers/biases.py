"""User and item biases alone, by alternating ridge estimates."""

from __future__ import annotations

from typing import Any

import numpy as np

from matfac.runtime.sparse import Csr
from matfac.serving.snapshot import FoldIn, Side, Snapshot
from matfac.solvers.job import Job, SnapshotSolver
from matfac.solvers.scaling import Scaling
from matfac.training.loop import Record

FIRST_BIAS_PENALTY = 4.0
_PENALTY_RANGE = 1e-3, 1e3


def bias_penalty(biases: np.ndarray, counts: np.ndarray, penalty: float, noise: float) -> float:
    """Re-estimate λ = noise variance / bias variance, by MacKay's evidence rule.

    A bias with n ratings counts as n / (n + λ) of a parameter.
    """
    parameters = np.sum(counts / (counts + penalty), dtype=np.float64)
    squares = np.sum(np.square(biases), dtype=np.float64)
    return float(np.clip(noise * parameters / max(squares, 1e-30), *_PENALTY_RANGE))


class BiasFoldIn(FoldIn):
    """b = Σ(value - offset - other bias) / (n + λ)"""

    def __init__(self, user_reg: float, item_reg: float) -> None:
        self.regs = {"user": user_reg, "item": item_reg}

    def solve(
        self, snapshot: Snapshot, pairs: Csr, times: np.ndarray | None, side: str, n_threads: int
    ) -> Side:
        other = snapshot.items if side == "user" else snapshot.users
        residuals = pairs.values - np.float64(snapshot.offset) - other.biases[pairs.columns]
        sums = np.bincount(pairs.rows(), residuals, pairs.shape[0])
        return Side.of_biases(sums / np.maximum(pairs.row_counts() + self.regs[side], 1))


class BiasSolver(SnapshotSolver):
    """Minimise Σ(r - μ - b_u - b_i)² + λ_user Σb_u² + λ_item Σb_i²; `reg=None` learns each λ."""

    def __init__(self, job: Job, reg: float | None) -> None:
        self._history = history = job.history
        self._scaling = Scaling.measure(history.pairs, job.n_threads)
        ratings = self._scaling.standardise(history.pairs).to_scipy()
        pattern = history.pairs.with_values(np.ones(history.pairs.size, np.float32)).to_scipy()
        self._patterns = pattern, pattern.T
        self._counts = history.user_counts, history.item_counts
        self._sums = [side @ np.ones(side.shape[1], np.float32) for side in (ratings, ratings.T)]
        self._squares = float(np.sum(np.square(ratings.data), dtype=np.float64))
        self._learns_penalties = reg is None
        self.penalties = [FIRST_BIAS_PENALTY if reg is None else reg] * 2
        self.biases = [np.zeros(len(counts)) for counts in self._counts]

    def run_pass(self, index: int) -> Record:
        for side in (1, 0):
            other = self._patterns[side] @ self.biases[1 - side].astype(np.float32)
            weights = np.maximum(self._counts[side] + self.penalties[side], 1)
            self.biases[side] = (self._sums[side] - other) / weights
        # Σ(r - b_u - b_i)² from row totals; `other` holds each user's sum of item biases.
        loss = self._squares + 2 * np.sum(self.biases[0] * other)
        for biases, counts, sums, penalty in self._sides():
            loss += np.sum(biases * ((counts + penalty) * biases - 2 * sums))
        loss = max(float(loss), 0.0) / self._history.pairs.size
        if self._learns_penalties:
            self.penalties = [bias_penalty(b, n, reg, loss) for b, n, _, reg in self._sides()]
        return {"loss": loss}

    def _sides(self) -> list[tuple[np.ndarray, np.ndarray, np.ndarray, float]]:
        return list(zip(self.biases, self._counts, self._sums, self.penalties, strict=True))

    def state(self) -> dict[str, Any]:
        return {"biases": self.biases, "penalties": self.penalties}

    def restore(self, state: dict[str, Any]) -> None:
        self.biases, self.penalties = list(state["biases"]), list(state["penalties"])

    def snapshot(self) -> Snapshot:
        users, items = map(Side.of_biases, self.biases)
        return self._scaling.snapshot(self._history, users, items, BiasFoldIn(*self.penalties))
