"""What explicit and implicit ALS share: the order of a pass, its acceleration, and the state."""

from __future__ import annotations

import abc
from typing import Any

import numpy as np

from matfac.runtime.memory import aligned_zeros, padded, padded_width, require_memory
from matfac.runtime.products import gram
from matfac.runtime.sparse import Csr
from matfac.solvers import basis
from matfac.solvers.job import Job, SnapshotSolver
from matfac.solvers.rows import ConjugateGradient

USERS, ITEMS = 0, 1
CG_STEPS = 2
# After the first pass, a half-sweep overshoots by this factor, which halves the passes needed.
RELAXATION = 1.4


class AlternatingSolver(SnapshotSolver):
    """Holds each side's `cells`, `penalties` and padded `rows`, which start with `rank` factors."""

    penalties: list[np.ndarray]
    cg_steps = CG_STEPS

    def __init__(self, job: Job, cells: Csr, rank: int, n_unknowns: int) -> None:
        width = padded_width(n_unknowns)
        needs = 8 * width * (sum(cells.shape) + 8 * width) + 10 * cells.size
        require_memory(needs, f"ALS at rank {rank:,}")
        self.history, self.n_threads, self.rank = job.history, job.n_threads, rank
        self.executor = job.row_executor()
        self.cells = cells, cells.transpose(job.n_threads)
        self.rows = [aligned_zeros((size, width)) for size in cells.shape]

    @abc.abstractmethod
    def solve_side(self, side: int, scales: np.ndarray, relaxation: float) -> float:
        """Scale the other side's factors, solve this one, and return the sum of its objectives."""

    def sketch(self, seed: int, largest: float, squares: float) -> None:
        """Start the users from one and a half steps of power iteration, which save most of a pass.

        `largest` bounds the cells, and `squares` is the sum of squares that the factors get.
        """
        (users, items), n_threads = self.rows, self.n_threads
        basis.fill_randomly(items[:, : self.rank], seed, 1 / largest, n_threads)
        self.executor.times(self.cells[USERS], items, users)
        for side in (ITEMS, USERS):
            other = self.rows[1 - side]
            basis.whiten(other, self._gram(other), 1 / largest, n_threads)
            self.executor.times(self.cells[side], other, self.rows[side])
        items[:] = 0
        if found := basis.column_squares(users, np.ones(len(users)), n_threads).sum():
            users *= np.float32(np.sqrt(squares / found))

    def alternate(self, index: int) -> float:
        """Balance the sides, solve the items and then the users, and return the objective."""
        scales = basis.balancing_scales(*(self._paid(s)[: self.rank] for s in (USERS, ITEMS)))
        relaxation = RELAXATION if index else 1.0
        self.solve_side(ITEMS, scales, relaxation)
        objective = self.solve_side(USERS, np.ones(self.rank), relaxation) + self._paid(ITEMS).sum()
        return max(float(objective), 0.0)

    def rebase(self, side: int, scales: np.ndarray) -> np.ndarray:
        """Turn to the eigenbasis of the side that stays fixed, and return its Gram's diagonal."""
        fixed = self.rows[1 - side]
        return basis.rebase(fixed, self.rows[side], self._gram(fixed), scales, self.n_threads)

    def _gram(self, rows: np.ndarray) -> np.ndarray:
        return gram(rows[:, : padded_width(self.rank)], self.n_threads)[: self.rank, : self.rank]

    def conjugate_gradient(self, relaxation: float, mean_squares: np.ndarray) -> ConjugateGradient:
        return ConjugateGradient(self.cg_steps, 1e-4, relaxation, mean_squares)

    def _paid(self, side: int) -> np.ndarray:
        """Return the penalty that one side pays for each of its columns."""
        return basis.column_squares(self.rows[side], self.penalties[side], self.n_threads)

    def state(self) -> dict[str, Any]:
        return {"rows": self.rows}

    def restore(self, state: dict[str, Any]) -> None:
        self.rows = [padded(rows) for rows in state["rows"]]
