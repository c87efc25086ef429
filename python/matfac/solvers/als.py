"""Alternating least squares for ratings, with biases."""

from __future__ import annotations

import math

import numpy as np

from matfac.serving.snapshot import Side, Snapshot
from matfac.solvers import basis
from matfac.solvers.alternation import ITEMS, USERS, AlternatingSolver
from matfac.solvers.job import Job
from matfac.solvers.objective import RatingObjective
from matfac.solvers.row_problems import with_bias_reg, with_last_column
from matfac.solvers.rows import Cholesky, NonNegative, RowProblem, Way
from matfac.training.loop import Record

# The spread of the first factors, in units where the ratings' spread is 1.
_FIRST_SIZE = 0.3


class AlsSolver(AlternatingSolver):
    """Minimise a `RatingObjective` with the squared loss. The loss is its mean for each rating.

    A row's bias is one more unknown after its factors, which meets a 1 on the other side.
    `row_solver` is "cholesky", or else conjugate gradients. `start` is a model to go on from.
    `bias_regs` gives the users' and the items' biases plain L2 penalties of their own.
    """

    def __init__(
        self,
        job: Job,
        objective: RatingObjective,
        reg: float,
        row_solver: str = "auto",
        start: Snapshot | None = None,
        bias_regs: tuple[float, float] | None = None,
    ) -> None:
        self._bias_regs = bias_regs
        self._objective, self._reg, self._is_exact = objective, reg, row_solver == "cholesky"
        self._scaling = scaling = objective.scaling(job.history, job.n_threads)
        self._n_unknowns = objective.rank + objective.biases
        cells = scaling.standardise(job.history.pairs)
        super().__init__(job, cells, objective.rank, self._n_unknowns)
        self._counts = [side.row_counts().astype(np.float32) for side in self.cells]
        self.penalties = [reg * n.clip(1) ** objective.reg_exponent for n in self._counts]
        if start is None:
            self._start_afresh(job.seed)
        else:
            self.rows = [self._standardised(side) for side in (start.users, start.items)]

    def _start_afresh(self, seed: int) -> None:
        users = self.rows[USERS][:, : self.rank]
        if not self._objective.nonnegative:
            return self.sketch(seed, 1.0, _FIRST_SIZE**2 * len(users) * math.sqrt(self.rank))
        size = math.sqrt((self._objective.mean_score(self._scaling) + 1) / max(self.rank, 1))
        basis.fill_randomly(users, seed, size, self.n_threads)
        np.abs(users, out=users)

    def _standardised(self, side: Side) -> np.ndarray:
        scale = self._scaling.scale
        biases = side.biases / np.float32(scale) if self._objective.biases else None
        return with_last_column(side.factors, biases, math.sqrt(scale))

    def run_pass(self, index: int) -> Record:
        return {"loss": self.alternate(index) / self.cells[USERS].size}

    def solve_side(self, side: int, scales: np.ndarray, relaxation: float) -> float:
        moving, fixed, rank = self.rows[side], self.rows[1 - side], self.rank
        if self._objective.nonnegative:  # a rotation would leave the bounds
            fixed[:, :rank] *= scales
            moving[:, :rank] /= scales
        else:
            self.rebase(side, scales)
        biases = fixed[:, rank].copy() if self._objective.biases else None
        if biases is not None:
            fixed[:, rank] = 1
        problem = RowProblem(
            self.cells[side], fixed, self.penalties[side], self._n_unknowns, shifts=biases
        )
        problem = with_bias_reg(problem, self._bias_regs and self._bias_regs[side])
        losses = self.executor.half_sweep(problem, moving, self._way(side, relaxation))
        if biases is not None:
            fixed[:, rank] = biases
        return losses.sum()

    def _paid(self, side: int) -> np.ndarray:
        paid = super()._paid(side)
        if self._bias_regs:
            biases = self.rows[side][:, self.rank]
            paid[self.rank] = self._bias_regs[side] * np.square(biases).sum(dtype=float)
        return paid

    def _way(self, side: int, relaxation: float) -> Way:
        if self._objective.nonnegative:
            return NonNegative(n_free=int(self._objective.biases))
        if self._is_exact:
            return Cholesky()
        squares = basis.column_squares(self.rows[1 - side], self._counts[1 - side], self.n_threads)
        return self.conjugate_gradient(relaxation, squares / self.cells[side].size)

    def snapshot(self) -> Snapshot:
        sides = [self._scaling.unscale(self._side(self.rows[side])) for side in (USERS, ITEMS)]
        return self._objective.snapshot(
            self.history, self._scaling, self._reg, sides[USERS], sides[ITEMS], self._bias_regs
        )

    def _side(self, rows: np.ndarray) -> Side:
        biases = rows[:, self.rank] if self._objective.biases else np.zeros(len(rows), np.float32)
        return Side(biases, rows[:, : self.rank])
