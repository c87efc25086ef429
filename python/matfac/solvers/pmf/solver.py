"""The most probable factors under Gaussian priors, which may adapt between passes."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from matfac.runtime.products import transposed_times
from matfac.serving.links import LogisticLink
from matfac.serving.snapshot import Side, Snapshot
from matfac.solvers.biases import FIRST_BIAS_PENALTY, bias_penalty
from matfac.solvers.job import Job
from matfac.solvers.pmf.fold_in import GaussianFoldIn, GaussianPrior
from matfac.solvers.pmf.objective import GaussianObjective
from matfac.solvers.sgd.executor import Totals
from matfac.solvers.sgd.penalty import AutomaticPenalty
from matfac.solvers.sgd.policy import PolicySolver
from matfac.solvers.sgd.rows import Pace
from matfac.solvers.sgd.solver import SgdSettings
from matfac.training.loop import Record

# Biases start at zero, which would pass for a narrow prior, so theirs adapts from this pass on.
_FIRST_BIAS_ESTIMATE = 5


class Variances(NamedTuple):
    """None for one that adapts."""

    noise: float | None
    user: float | None
    item: float | None
    bias: float | None


class PmfSolver(PolicySolver):
    """Each penalty is the noise variance over that of a prior.

    The noise is measured on held-out ratings, and the factors' penalty follows it as in `MF`. The
    biases' follows MacKay's evidence rule, and a prior's mean is the mean of its rows.
    """

    objective: GaussianObjective
    learns_bias_penalties = False  # they follow from its priors

    def __init__(
        self,
        job: Job,
        objective: GaussianObjective,
        settings: SgdSettings,
        given: Variances,
        learns_means: bool,
    ) -> None:
        self.given, self.learns_means = given, learns_means
        self.unit = objective.deviation / objective.slope
        self.strictness = 1.1 * objective.slope
        if given.noise and given.user and given.item:
            settings = replace(settings, reg=given.noise / given.user)
        super().__init__(job, objective, settings)

    @property
    def noise_variance(self) -> float:
        return self.given.noise or max(self.penalty.noise**2, 1e-12)  # type: ignore[union-attr]

    def restart(self, first_step: float) -> None:
        super().restart(first_step)
        if isinstance(self.penalty, AutomaticPenalty):
            self.penalty.noise = 0.9 * self.objective.deviation
        # For each side: the penalty on biases, as a number of ratings.
        self.bias_counts = [FIRST_BIAS_PENALTY] * 2
        self._adapt_means()

    def paces(self, step: float, reg: float) -> tuple[Pace, Pace]:
        self.reg = reg  # for `measure`, which gives the penalty as a multiple of it
        users, items = (
            pace._replace(reg=factors, bias_reg=biases)
            for pace, (factors, biases) in zip(
                super().paces(step, reg), self._regs(reg), strict=True
            )
        )
        return users, items

    def _regs(self, automatic: float) -> list[tuple[float, float]]:
        """Return the penalties on factors and on biases, for users and then items."""
        noise, given = self.noise_variance, self.given
        return [
            (
                noise / variance if variance else max(automatic, 1e-12),
                noise / given.bias if given.bias else count * self.objective.slope**2,
            )
            for variance, count in zip((given.user, given.item), self.bias_counts, strict=True)
        ]

    def try_pass(self, index: int) -> Record | None:
        if self.given.noise and isinstance(self.penalty, AutomaticPenalty):
            self.penalty.noise = math.sqrt(self.given.noise)
        if (record := super().try_pass(index)) is None:
            return None
        self._adapt_means()
        if index >= _FIRST_BIAS_ESTIMATE:
            slope, noise = self.objective.slope, self.noise_variance
            self.bias_counts = [
                bias_penalty(slope * rows.biases, rows.counts, count, noise)
                for rows, count in zip(self.executor.sides, self.bias_counts, strict=True)
            ]
        return record

    def _adapt_means(self) -> None:
        for rows in self.executor.sides if self.learns_means else []:
            is_rated = rows.counts > 0
            shares = (is_rated / is_rated.sum()).astype(np.float32)[:, None]
            rows.means = transposed_times(shares, rows.factors, self.job.n_threads)
            rows.factors[~is_rated] = rows.means

    def measure(self, totals: Totals) -> list[float]:
        penalty = 0.0
        with np.errstate(all="ignore"):  # divergence is judged by the result
            for rows, (reg, bias_reg) in zip(
                self.executor.sides, self._regs(self.reg), strict=True
            ):
                biases = np.square(rows.biases).sum(dtype=float)
                penalty += reg * rows.penalties(False, self.job.n_threads).sum(dtype=float)
                penalty += (bias_reg - reg) * biases
        return [
            totals.loss / max(totals.n_learned, 1),
            float(penalty) / self.n_ratings / max(self.reg, 1e-30),
        ]

    def is_sound(self, measures: list[float]) -> bool:
        return super().is_sound([measures[0] / self.objective.deviation**2, measures[1]])

    def state(self) -> dict[str, Any]:
        means = [rows.means for rows in self.executor.sides]
        return super().state() | {"bias_counts": self.bias_counts, "means": means}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self.bias_counts = state["bias_counts"]
        for rows, means in zip(self.executor.sides, state["means"], strict=True):
            rows.means = means

    def fold_in(self) -> GaussianFoldIn:
        noise, rank = self.noise_variance, self.objective.rank
        users, items = (
            GaussianPrior(
                np.zeros(rank, np.float32) if rows.means is None else rows.means[0, :rank].copy(),
                noise / reg,
                noise / bias_reg if self.objective.biases else 0.0,
            )
            for rows, (reg, bias_reg) in zip(
                self.executor.sides, self._regs(self.penalty.reg), strict=True
            )
        )
        return GaussianFoldIn(noise, users, items, self.objective.slope)

    def snapshot(self) -> Snapshot:
        scaling, fold_in = self.scaling, self.fold_in()
        units: dict[str, Any] = {"scale": scaling.scale}
        if self.objective.loss == "sigmoid":
            link = LogisticLink(scaling.offset, scaling.offset + scaling.scale)
            units = {"scale": 1.0, "offset": self.rule.offset, "link": link}
        typical = tuple(
            Side(np.zeros(1, np.float32), np.float32(math.sqrt(units["scale"])) * prior.mean[None])
            for prior in (fold_in.users, fold_in.items)
        )
        users, items = self.executor.gather(units["scale"])
        return scaling.wrap(self.job.history, users, items, fold_in, typical=typical, **units)
