"""Alternating least squares for implicit feedback (Hu, Koren and Volinsky 2008)."""

from __future__ import annotations

import math

import numpy as np

from matfac.runtime.memory import padded
from matfac.runtime.sparse import Csr
from matfac.serving.snapshot import Snapshot
from matfac.solvers.alternation import AlternatingSolver
from matfac.solvers.confidence import Weighting
from matfac.solvers.implicit_fold_in import implicit_snapshot, item_trends
from matfac.solvers.job import Job
from matfac.solvers.rows import Cholesky, RowProblem, Way
from matfac.solvers.scaling import row_moments
from matfac.training.loop import Record

_MOST_EXTRA_STEPS = 8


class ImplicitSolver(AlternatingSolver):
    """Minimise Σ_ui c_ui ([u touched i] - p_u·q_i)² + Σ_u λ_u |p_u|² + Σ_i λ_i |q_i|², the loss."""

    def __init__(
        self, job: Job, confidences: Csr, weighting: Weighting, rank: int, is_exact: bool
    ) -> None:
        super().__init__(job, confidences, rank, rank)
        self._weighting, self._is_exact = weighting, is_exact
        self._is_lent, half_life = False, weighting.half_life
        self._trends = None if half_life is None else item_trends(job.history, half_life)
        self.penalties = [weighting.penalties(cells, job.n_threads) for cells in self.cells]
        # Once the pairs outweigh all the cells, the Gram matrix is a poor preconditioner.
        weight = row_moments(confidences, job.n_threads)[:, 0].sum() / math.prod(confidences.shape)
        self.cg_steps += min(math.ceil(math.log2(max(weight, 1))), _MOST_EXTRA_STEPS)
        # Factors of this size on both sides give scores whose squares add up to the pairs' count.
        self.sketch(job.seed, confidences.greatest(), math.sqrt(confidences.size * rank))

    def run_pass(self, index: int) -> Record:
        if self._is_lent:
            self.rows, self._is_lent = [padded(rows) for rows in self.rows], False
        return {"loss": self.alternate(index)}

    def solve_side(self, side: int, scales: np.ndarray, relaxation: float) -> float:
        spectrum, fixed = self.rebase(side, scales), self.rows[1 - side]
        way: Way = self.conjugate_gradient(relaxation, spectrum / len(fixed))
        problem = RowProblem(
            self.cells[side], fixed, self.penalties[side], self.rank, gram=spectrum[None]
        )
        way = Cholesky() if self._is_exact else way
        return self.executor.half_sweep(problem, self.rows[side], way).sum()

    def snapshot(self) -> Snapshot:
        self._is_lent = True  # the last snapshot is never copied
        users, items = (rows[:, : self.rank] for rows in self.rows)
        return implicit_snapshot(self.history, self._weighting, users, items, self._trends)
