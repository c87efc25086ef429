"""SVD++ with learned neighbourhood weights.

A pass over the weights fits what the factors leave of each rating, and the grid is then filled
with what the weights leave.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from matfac.runtime.memory import require_memory
from matfac.runtime.native import core
from matfac.runtime.sparse import Csr
from matfac.serving.snapshot import Snapshot
from matfac.solvers.biases import BiasSolver
from matfac.solvers.job import Job
from matfac.solvers.neighbours import nearest_neighbours
from matfac.solvers.objective import RatingObjective
from matfac.solvers.sgd.executor import fill_grid
from matfac.solvers.sgd.rows import Pace
from matfac.solvers.sgd.solver import SgdSettings
from matfac.solvers.svdpp.neighbours import NeighbourWeights
from matfac.solvers.svdpp.solver import SvdppSolver
from matfac.training.loop import Record

_BASELINE_PASSES = 5
_SHRINKAGE = 100.0
_STEP_SHARE = 0.2
# The weights learn fast, so they wait for this share of the passes while the factors take shape.
_WAIT = 0.4


class ThreeTierSolver(SvdppSolver):
    def __init__(
        self,
        job: Job,
        objective: RatingObjective,
        settings: SgdSettings,
        others: Csr,
        implicit_reg: float,
        n_neighbors: int,
        neighbor_reg: float,
    ) -> None:
        self.weights = np.zeros((0, 2), np.float32)
        require_memory(44 * job.history.pairs.size, "learning neighbourhood weights")
        super().__init__(job, objective, settings, others, implicit_reg)
        baseline = BiasSolver(job, None)
        for index in range(_BASELINE_PASSES):
            baseline.run_pass(index)
        pairs, scaling, n_threads = job.history.pairs, self.scaling, job.n_threads
        item_baselines, user_reg = baseline.biases[1].astype(np.float32), baseline.penalties[0]
        term = NeighbourWeights(pairs, self.weights, item_baselines, user_reg)
        self.residuals = term.residuals(pairs, scaling.offset, scaling.scale, n_threads)
        by_item = self.residuals.transpose(n_threads)
        neighbours = nearest_neighbours(by_item, n_neighbors, _SHRINKAGE, n_threads)
        self.term = replace(term, neighbours=neighbours)
        self.weights = np.zeros((neighbours.size, 2), np.float32)
        self.penalties = (neighbor_reg * np.sqrt(self.counts[1])).astype(np.float32)
        self.raters = pairs.rows()

    def restart(self, first_step: float) -> None:
        super().restart(first_step)
        if self.weights.size:
            self.weights[:] = 0
            self._fill(self.job.history.pairs.values)

    def try_pass(self, index: int) -> Record | None:
        if index < int(_WAIT * self.settings.n_passes):
            return super().try_pass(index)
        with np.errstate(all="ignore"):  # divergence is judged by the loss
            terms = np.float32(self.scaling.scale) * self._learn_weights(index)
            self._fill(self.job.history.pairs.values - terms)
        if (record := super().try_pass(index)) is not None:
            squares = np.einsum("nk,nk->n", self.weights, self.weights)
            penalty = np.sum(self.penalties[self.term.neighbours.rows()] * squares, dtype=float)
            record["loss"] += float(penalty) / self.n_ratings
        return record

    def _fill(self, values: np.ndarray) -> None:
        ratings = self.job.history.pairs.with_values(values)
        self.executor.grid = fill_grid(ratings, self.executor.layout, self.job.n_threads)

    def _learn_weights(self, index: int) -> np.ndarray:
        """Run a pass over the weights, and return the term of each rating before its step."""
        pairs, scaling, n_threads = self.job.history.pairs, self.scaling, self.job.n_threads
        users, items = self.executor.gather(scaling.scale)
        factors = Snapshot(self.job.history, users, items, offset=scaling.offset)
        left = (
            pairs.values - factors.scores(self.raters, pairs.columns, n_threads)
        ) / scaling.scale
        pace = Pace(_STEP_SHARE * self.step.at(index), 0.0, 1.0)
        keeps, gains = pace.rates(self.counts[1].astype(np.float32), self.penalties).T[:2].copy()
        cells = self.residuals, self.sets, pairs.with_values(left.astype(np.float32))
        terms = np.empty(pairs.size, np.float32)
        core.learn_neighbour_weights(
            self.term.neighbours, self.weights, *cells, gains, keeps, terms, n_threads
        )
        return terms

    def state(self) -> dict[str, Any]:
        return super().state() | {"weights": self.weights}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self.weights[:] = state["weights"]

    def snapshot(self) -> Snapshot:
        return replace(super().snapshot(), terms=(replace(self.term, weights=self.weights.copy()),))
