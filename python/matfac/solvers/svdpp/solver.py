"""SVD++'s first two tiers.

The grid trains w_u = p_u + z_u as a user's row, whose penalty pulls it toward z_u instead of zero.
After each pass, y moves toward the ridge regression of those rows on what their users touched.
"""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np

from matfac.runtime.memory import padded_width, require_memory
from matfac.runtime.sparse import Csr
from matfac.serving.snapshot import Snapshot
from matfac.solvers.fold_in import RatingFoldIn
from matfac.solvers.job import Job
from matfac.solvers.objective import RatingObjective
from matfac.solvers.sgd.executor import Totals
from matfac.solvers.sgd.policy import PolicySolver
from matfac.solvers.sgd.solver import SgdSettings
from matfac.solvers.svdpp.feedback import Feedback, touched
from matfac.solvers.svdpp.fold_in import ImplicitSumFoldIn
from matfac.solvers.svdpp.regression import ImplicitRegression
from matfac.training.loop import Record

_REGRESSION_STEPS = 2


class SvdppSolver(PolicySolver):
    strictness = 1.1  # y makes a part of each row cheap

    def __init__(
        self,
        job: Job,
        objective: RatingObjective,
        settings: SgdSettings,
        others: Csr,
        implicit_reg: float,
    ) -> None:
        pairs, counts, width = (
            job.history.pairs,
            job.history.user_counts,
            padded_width(objective.rank),
        )
        needed = 24 * (pairs.size + others.size) + 28 * width * sum(pairs.shape)
        require_memory(needed, f"SVD++ at rank {objective.rank:,}")
        self.others, self.sets = others, touched(pairs, others)
        weights = np.where(counts > 0, counts ** float(objective.reg_exponent), 0)
        ridge = implicit_reg * np.average(weights, weights=counts > 0)
        self.regression = ImplicitRegression(self.sets, weights, ridge, width, job.n_threads)
        super().__init__(job, objective, settings)

    def restart(self, first_step: float) -> None:
        super().restart(first_step)
        self.regression.factors[:] = self.regression.sums[:] = 0
        self._set_means()

    def try_pass(self, index: int) -> Record | None:
        if (record := super().try_pass(index)) is not None:
            rows = np.empty_like(self.regression.sums)
            rows[self.executor.layout.bands[0].order] = self.executor.users.factors
            self.regression.improve(rows, _REGRESSION_STEPS)
            self._set_means()
        return record

    def measure(self, totals: Totals) -> list[float]:
        loss, norms = super().measure(totals)
        return [loss, norms + self.regression.penalty() / self.n_ratings]

    def _set_means(self) -> None:
        users = self.executor.users
        users.means = self.regression.sums[self.executor.layout.bands[0].order]
        is_unrated = users.counts == 0
        users.factors[is_unrated] = users.means[is_unrated]

    def state(self) -> dict[str, Any]:
        return super().state() | {"implicit": [self.regression.factors, self.regression.sums]}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self.regression.factors[:], self.regression.sums[:] = state["implicit"]
        self._set_means()

    def snapshot(self) -> Snapshot:
        history, unit = self.job.history, np.float32(math.sqrt(self.scaling.scale))
        factors = unit * self.regression.factors[:, : self.objective.rank]
        feedback = Feedback(history.users, history.items, self.others, factors)
        plain = RatingFoldIn(
            self.penalty.reg, self.objective.reg_exponent, bias_regs=self.penalty.bias_regs
        )
        return replace(super().snapshot(), fold_in=ImplicitSumFoldIn(plain, feedback))
