"""Alternating least squares for implicit feedback (Hu, Koren and Volinsky 2008)."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from matfac.recommenders.job import Job, SnapshotSolver
from matfac.runtime.memory import aligned_zeros, padded, padded_width, require_memory
from matfac.runtime.products import gram, times
from matfac.runtime.sparse import Csr
from matfac.serving.snapshot import Snapshot
from matfac.solvers import basis
from matfac.solvers.confidence import Weighting
from matfac.solvers.implicit_fold_in import implicit_snapshot
from matfac.solvers.rows import Cholesky, ConjugateGradient, RowProblem, Way, half_sweep
from matfac.training.loop import Record

USERS, ITEMS = 0, 1
CG_STEPS = 2
# Each half-sweep overshoots its solution by this factor, which roughly halves the passes needed.
RELAXATION = 1.4


class ImplicitSolver(SnapshotSolver):
    """Minimise Σ_ui c_ui ([u touched i] - p_u·q_i)² + Σ_u λ_u |p_u|² + Σ_i λ_i |q_i|².

    A pass solves the items and then the users. Its loss is this objective.
    """

    def __init__(
        self, job: Job, confidences: Csr, weighting: Weighting, rank: int, exact: bool, passes: int
    ) -> None:
        width = padded_width(rank)
        needs = 8 * width * (sum(confidences.shape) + 8 * width) + 10 * confidences.size
        require_memory(needs, f"ImplicitALS at rank {rank:,}")
        self._history, self._n_threads, self._weighting = job.history, job.n_threads, weighting
        self._rank, self._is_exact, self._passes = rank, exact, passes
        self._cells = confidences, confidences.transpose(job.n_threads)
        self._penalties = [weighting.penalties(cells, job.n_threads) for cells in self._cells]
        self._factors = [self._sketch(job.seed), aligned_zeros((confidences.n_columns, width))]

    def _sketch(self, seed: int) -> np.ndarray:
        """Start the users as random sums of their items, which is half a step of power iteration."""
        cells, rank, n_threads = self._cells[USERS], self._rank, self._n_threads
        items = basis.random_rows(cells.n_columns, padded_width(rank), rank, seed, n_threads)
        items /= cells.values.max()
        return times(cells, items, n_threads)

    def run_pass(self, index: int) -> Record:
        is_relaxed = index > 0
        scales = self._balance() if index else self._first_scales()
        self._solve(ITEMS, scales, is_relaxed)
        loss = self._solve(USERS, np.ones(self._rank), is_relaxed and index + 1 < self._passes)
        return {"loss": max(float(loss + self._penalty(ITEMS).sum()), 0.0)}

    def _penalty(self, side: int) -> np.ndarray:
        """Return what one side pays for each factor."""
        squares = basis.column_squares(self._factors[side], self._penalties[side], self._n_threads)
        return squares[: self._rank]

    def _balance(self) -> np.ndarray:
        return basis.balancing_scales(self._penalty(USERS), self._penalty(ITEMS))

    def _first_scales(self) -> np.ndarray:
        """Size the sketch like the factors of a fit that explains the observed cells."""
        users = self._factors[USERS]
        squares = basis.column_squares(users, np.ones(len(users)), self._n_threads).sum()
        wanted = math.sqrt(self._cells[USERS].size * self._rank)
        return np.full(self._rank, math.sqrt(wanted / squares) if squares else 1.0)

    def _solve(self, side: int, scales: np.ndarray, is_relaxed: bool) -> float:
        moving, fixed, rank = self._factors[side], self._factors[1 - side], self._rank
        fixed_gram = gram(fixed, self._n_threads)[:rank, :rank]
        spectrum = basis.rebase(fixed, moving, fixed_gram, scales, self._n_threads)
        way: Way = Cholesky()
        if not self._is_exact:
            relaxation = RELAXATION if is_relaxed else 1.0
            way = ConjugateGradient(CG_STEPS, 1e-4, relaxation, spectrum / len(fixed))
        cells, penalties = self._cells[side], self._penalties[side]
        problem = RowProblem(cells, fixed, penalties, rank, gram=spectrum[None])
        return half_sweep(problem, moving, way, self._n_threads).sum()

    def state(self) -> dict[str, Any]:
        return {"factors": self._factors}

    def restore(self, state: dict[str, Any]) -> None:
        self._factors = [padded(factors) for factors in state["factors"]]

    def snapshot(self) -> Snapshot:
        users, items = (padded(factors)[:, : self._rank] for factors in self._factors)
        return implicit_snapshot(self._history, self._weighting, users, items)
