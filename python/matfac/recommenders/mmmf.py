"""Maximum-margin matrix factorization."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass

import numpy as np

from matfac.recommenders.stochastic import StochasticRecommender, check_penalty
from matfac.serving.snapshot import Snapshot
from matfac.solvers.job import Job
from matfac.solvers.mmmf.solver import MmmfSolver


@dataclass(eq=False, repr=False)
class MMMF(StochasticRecommender):
    """Rennie and Srebro's MMMF, which treats ratings as ordered levels and predicts one of them.

    Each user has thresholds that cut their scores into levels. Training asks each score to lie on
    the right side of every threshold by a margin, which aims at the least absolute error.

    Parameters
    ----------
    n_components
        The number of factors.
    reg, reg_exponent, learning_rate, max_iter, tol, n_bands
        As in `MF`.

    Attributes
    ----------
    reg_
        The penalty that was given or chosen.
    levels_
        The distinct ratings. If there are more than 17, each counts as the nearest of 17 quantiles.
    thresholds_
        For each of `user_ids_`, the scores at which predictions step up by one level.
    """

    _: KW_ONLY
    reg: float | str = "auto"
    reg_exponent: float = 0.5

    @property
    def levels_(self) -> np.ndarray:
        return self.snapshot.link.levels.copy()  # type: ignore[union-attr]

    @property
    def thresholds_(self) -> np.ndarray:
        link = self.snapshot.link
        return np.sort(link.shared + link.own, axis=1)  # type: ignore[union-attr]

    def _check_settings(self) -> None:
        super()._check_settings()
        check_penalty(self.reg, self.reg_exponent)

    def _train(self, job: Job) -> Snapshot:
        settings = self._sgd_settings(self.reg)
        solver = MmmfSolver(job, int(self.n_components), float(self.reg_exponent), settings)
        snapshot = job.run(solver, self.max_iter, self.tol)
        job.chosen["reg_"] = solver.penalty.reg
        return snapshot
