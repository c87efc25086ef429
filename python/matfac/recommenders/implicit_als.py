"""The recommender for clicks, plays and purchases."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

import numpy as np

from matfac.data.recency import HalfLife, parse_half_life
from matfac.recommenders.base import Recommender
from matfac.runtime.checks import check_choice, check_integer, check_number
from matfac.serving.snapshot import Snapshot
from matfac.solvers.confidence import STRENGTHS, Weighting, strengths
from matfac.solvers.implicit_als import ImplicitSolver
from matfac.solvers.implicit_defaults import LogShape
from matfac.solvers.job import Job


@dataclass(eq=False, repr=False)
class ImplicitALS(Recommender):
    """Weighted matrix factorization of clicks, plays or purchases, by alternating least squares.

    Every cell counts: a pair that occurred should score 1, with the confidence
    `1 + alpha*f(value)`, and any other 0, with confidence 1. A pair's events add up.

    Parameters
    ----------
    n_components
        The rank. "auto" is 128, or 256 for a log that is scattered over many small communities.
    alpha
        The weight of the pairs that occurred. "auto" grows as the data gets sparser, and does not
        depend on the size of the values.
    confidence : {"log", "linear", "binary"}
        f is `ln(1 + value)`, the value itself, or 1.
    reg, reg_exponent
        A row pays `reg * weight**reg_exponent * |row|^2`, where its weight is the sum of its
        confidences over all cells. "auto" sets `reg` just below the level of the data's noise.
    half_life
        The age at which a pair counts half: a timedelta, text such as "30d", or a number in the
        units of the times. It fades confidences, and scales each item's scores by its trend.
    solver : {"cg", "cholesky"}
        A few preconditioned conjugate-gradient steps for each row, or its exact solution.
    max_iter, tol
        Training stops after `max_iter` passes, or when one changes the loss by the share `tol`.

    Attributes
    ----------
    n_components_, alpha_, reg_
        The settings that were used.
    """

    n_components: int | str = "auto"
    _: KW_ONLY
    alpha: float | str = "auto"
    confidence: str = "log"
    reg: float | str = "auto"
    reg_exponent: float = 1.0
    half_life: HalfLife = None
    solver: str = "cg"
    max_iter: int = 15
    tol: float = 1e-4

    predicts_ratings: ClassVar[bool] = False

    def _check_settings(self) -> None:
        if self.n_components != "auto":
            check_integer("n_components", self.n_components, 1)
        for name in ("alpha", "reg"):
            if getattr(self, name) != "auto":
                check_number(name, getattr(self, name), high=1e30)
        check_number("reg_exponent", self.reg_exponent, high=1)
        check_choice("confidence", self.confidence, STRENGTHS)
        check_choice("solver", self.solver, ("cg", "cholesky"))
        parse_half_life(self.half_life)

    def _check_cluster(self) -> None:
        pass

    def _train(self, job: Job) -> Snapshot:
        history = job.history
        now = None if self.half_life is None else history.latest_time
        if self.half_life is not None and now is None:
            raise ValueError("half_life needs events with times; name the time column")
        half_life = parse_half_life(self.half_life, times=np.array([now]))
        cells = strengths(history.pairs, self.confidence, half_life, history.pair_times, now)
        shape, exponent = LogShape(history, cells, job.n_threads), float(self.reg_exponent)
        rank = shape.rank() if self.n_components == "auto" else int(self.n_components)
        alpha = shape.alpha() if self.alpha == "auto" else float(self.alpha)
        reg = shape.reg(alpha, exponent) if self.reg == "auto" else float(self.reg)
        job.chosen.update(n_components_=rank, alpha_=alpha, reg_=reg)
        weighting = Weighting(self.confidence, alpha, reg, exponent, half_life)
        confidences, is_exact = weighting.from_strengths(cells), self.solver == "cholesky"
        solver = ImplicitSolver(job, confidences, weighting, rank, is_exact)
        return job.run(solver, self.max_iter, self.tol)
