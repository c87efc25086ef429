"""Bayesian personalized ranking."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

import numpy as np

from matfac.data.recency import HalfLife, decay, parse_half_life
from matfac.recommenders.base import Recommender
from matfac.runtime.checks import check_integer, check_number
from matfac.serving.snapshot import Snapshot
from matfac.solvers.job import Job
from matfac.solvers.ranking_fold_in import RankingFoldIn
from matfac.solvers.sgd.grid import check_bands
from matfac.solvers.sgd.pairwise import USUAL_STEP, PairwiseSettings, PairwiseSolver


@dataclass(eq=False, repr=False)
class BPR(Recommender):
    """Rank what a user chose above what they did not, by item bias + user factors · item factors.

    Training minimises ``-ln logistic(score(u, i) - score(u, j))``, summed over observed pairs and
    averaged over items j, plus ``reg * n**reg_exponent * |row|²`` for a row that takes part in n
    comparisons. A pair counts once, whatever its value.

    Parameters
    ----------
    n_components
        The number of factors.
    reg, reg_exponent
        The penalty. "auto" rises with the density of the data; `reg_` holds its choice.
    half_life
        The age at which a pair counts half: a number in the times' units, a timedelta, or "30d".
    learning_rate
        The first step of a row with about 100 comparisons; steps fall to zero at `max_iter`.
    max_iter, tol
        Training stops after `max_iter` passes, or when one changes the loss by the share `tol`.
    n_bands
        The side of the grid: a power of two, which bounds the threads in use.
    """

    n_components: int = 64
    _: KW_ONLY
    reg: float | str = "auto"
    reg_exponent: float = 0.5
    half_life: HalfLife = None
    learning_rate: float = USUAL_STEP
    max_iter: int = 100
    tol: float = 0.0
    n_bands: int | None = None

    predicts_ratings: ClassVar[bool] = False

    def _check_settings(self) -> None:
        check_integer("n_components", self.n_components, 1)
        if self.reg != "auto":
            check_number("reg", self.reg, 0, 1e20)
        check_number("reg_exponent", self.reg_exponent, 0, 2)
        check_number("learning_rate", self.learning_rate, above=True)
        check_integer("max_iter", self.max_iter, 1)
        check_bands(self.n_bands)
        parse_half_life(self.half_life)

    def _train(self, job: Job) -> Snapshot:
        half_life = parse_half_life(self.half_life, times=job.history.pair_times)
        weights = np.ones(job.history.pairs.size, np.float32)
        if half_life is not None:
            weights = decay(job.history.pair_times, half_life)
        pairs = job.history.pairs
        density = pairs.size / (pairs.shape[0] * pairs.shape[1])
        job.chosen["reg_"] = reg = 0.28 * density**0.34 if self.reg == "auto" else float(self.reg)
        settings = PairwiseSettings(
            self.n_components,
            reg,
            self.reg_exponent,
            self.learning_rate,
            self.max_iter,
            self.n_bands,
        )
        fold_in = RankingFoldIn(reg, self.reg_exponent, half_life)
        return job.run(PairwiseSolver(job, weights, settings, fold_in), self.max_iter, self.tol)
