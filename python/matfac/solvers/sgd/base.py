"""What all solvers on the grid share: the layout, and recovery from divergence."""

from __future__ import annotations

import abc
import math
from typing import Any

import numpy as np

from matfac.solvers.job import Job, SnapshotSolver
from matfac.solvers.sgd.executor import Layout
from matfac.solvers.sgd.grid import Bands, count_bands
from matfac.solvers.sgd.rows import Start
from matfac.solvers.sgd.steps import StepSize
from matfac.training.loop import Record

_MAX_RESTARTS = 30


class GridSolver(SnapshotSolver):
    executor: Any  # a GridExecutor; solvers that reach into its rows need the local one
    step: StepSize

    def __init__(self, job: Job, n_bands: int | None) -> None:
        self.job = job
        self.counts = job.history.user_counts, job.history.item_counts
        self.n_ratings = int(self.counts[0].sum())
        self.n_bands = n_bands or count_bands(self.n_ratings)

    def lay_out(self, rank: int, reg_exponent: float, **placement: Any) -> Layout:
        seed = self.job.seed
        users, items = (Bands.draw(n, self.n_bands, seed, k) for k, n in enumerate(self.counts))
        return Layout(self.counts, (users, items), rank, reg_exponent, seed, **placement)

    def starts(self, lengths: tuple[float, float], centre: float = 0.0) -> tuple[Start, Start]:
        """Return random starts whose users and items lie about `lengths` from `centre`."""
        seeds = np.random.default_rng(self.job.seed).integers(2**63, size=2).tolist()
        spans = [length * math.sqrt(3 / self.executor.layout.rank) for length in lengths]
        users, items = (Start(s, centre - w, centre + w) for s, w in zip(seeds, spans, strict=True))
        return users, items

    @abc.abstractmethod
    def first_step(self) -> float:
        """Return the first step to use when none is given."""

    @abc.abstractmethod
    def restart(self, first_step: float) -> None:
        """Go back to the seeded start."""

    @abc.abstractmethod
    def try_pass(self, index: int) -> Record | None:
        """Run a pass, and return None if it diverged."""

    def safer_step(self) -> float:
        """Return the first step for the replay of a run that diverged."""
        return min(self.step.first / 2, self.first_step())

    def run_pass(self, index: int) -> Record:
        """After divergence, replay the run with smaller steps; that needs no copy of the rows."""
        record = self.try_pass(index)
        for _ in range(_MAX_RESTARTS):
            if record is not None:
                return record
            self.restart(self.safer_step())
            if all(self.try_pass(earlier) for earlier in range(index)):
                record = self.try_pass(index)
        raise ValueError(
            f"training diverged in pass {index + 1}, even with a step of {self.step.first:.3g};"
            " lower learning_rate, or look for extreme values in the data"
        )

    def state(self) -> dict[str, Any]:
        return {"rows": self.executor.state(), "step": self.step}

    def restore(self, state: dict[str, Any]) -> None:
        self.executor.restore(state["rows"])
        self.step = state["step"]
