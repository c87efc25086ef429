"""SGD on the smooth hinge of every threshold. cpp/sgd/ordinal.hpp has the loss."""

from __future__ import annotations

import statistics
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from matfac.runtime.memory import aligned_zeros
from matfac.serving.snapshot import Snapshot
from matfac.solvers.job import Job
from matfac.solvers.mmmf.fold_in import MarginFoldIn
from matfac.solvers.mmmf.levels import MAX_THRESHOLDS, ThresholdLink, find_levels, nearest_levels
from matfac.solvers.objective import RatingObjective
from matfac.solvers.scaling import Scaling
from matfac.solvers.sgd.executor import Totals
from matfac.solvers.sgd.policy import PolicySolver
from matfac.solvers.sgd.rows import Pace
from matfac.solvers.sgd.solver import SgdSettings
from matfac.training.loop import Record

# Biases and thresholds pay this share of the factors' penalty.
_BIAS_SHARE = 0.3
_UNUSED_THRESHOLD = 1e30


@dataclass(frozen=True)
class _MarginObjective(RatingObjective):
    """Training sees the numbers of the levels as they are."""

    noise: float = 0.5

    def adapt(self, centred: Scaling) -> Scaling:
        return replace(centred, offset=0.0, scale=1.0, mean=0.0)

    def initial_noise(self, scaling: Scaling) -> float:
        return self.noise


class MmmfSolver(PolicySolver):
    unit, strictness = 1.8, 1.2

    def __init__(self, job: Job, rank: int, reg_exponent: float, settings: SgdSettings) -> None:
        self.history, pairs = job.history, job.history.pairs
        self.levels = find_levels(pairs.values)
        numbers = nearest_levels(self.levels, pairs.values)
        below = np.array([np.count_nonzero(numbers <= n) for n in range(len(self.levels) - 1)])
        # If all scores were zero, each threshold would settle near the quantile of its share.
        normal = statistics.NormalDist(0, self.unit)
        self.first_thresholds = [normal.inv_cdf(count / pairs.size) for count in below]
        # Each threshold between a score and its level adds a half to the error term.
        noise = max(0.45 * float(numbers.std()), 0.1)
        objective = _MarginObjective(rank, "ordinal", reg_exponent=reg_exponent, noise=noise)
        numbered = replace(job.history, pairs=pairs.with_values(numbers))
        super().__init__(replace(job, history=numbered), objective, settings)

    def restart(self, first_step: float) -> None:
        super().restart(first_step)
        users = self.executor.users
        users.thresholds = aligned_zeros((len(users.biases), MAX_THRESHOLDS))
        users.shared_thresholds = np.full(MAX_THRESHOLDS, _UNUSED_THRESHOLD, np.float32)
        users.shared_thresholds[: len(self.first_thresholds)] = self.first_thresholds

    def paces(self, step: float, reg: float) -> tuple[Pace, Pace]:
        users, items = (p._replace(bias_reg=_BIAS_SHARE * reg) for p in super().paces(step, reg))
        return users, items

    def try_pass(self, index: int) -> Record | None:
        """End a pass by moving what the users' thresholds have in common into the shared ones."""
        if (record := super().try_pass(index)) is not None:
            users = self.executor.users
            weights = np.where(users.counts > 0, users.weights, 0)
            common = np.einsum("u,ur->r", weights, users.thresholds) / weights.sum()
            users.shared_thresholds += common
            users.thresholds[users.counts > 0] -= common
        return record

    def measure(self, totals: Totals) -> list[float]:
        loss, norms = super().measure(totals)  # which counts the biases in full
        users, items = self.executor.sides
        with np.errstate(all="ignore"):  # divergence is judged by the result
            own = np.einsum("u,ur,ur->", users.weights, users.thresholds, users.thresholds)
            biases = sum(np.sum(rows.weights * np.square(rows.biases)) for rows in (users, items))
            return [loss, norms + float(_BIAS_SHARE * (own + biases) - biases) / self.n_ratings]

    def is_sound(self, measures: list[float]) -> bool:
        # With all scores at zero, a threshold costs at most a half.
        return super().is_sound([2 * measures[0] / len(self.levels), measures[1]])

    def state(self) -> dict[str, Any]:
        users = self.executor.users
        return super().state() | {"thresholds": [users.thresholds, users.shared_thresholds]}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        users = self.executor.users
        users.thresholds[:], users.shared_thresholds[:] = state["thresholds"]

    def snapshot(self) -> Snapshot:
        rows, used, reg = self.executor.users, len(self.levels) - 1, self.penalty.reg
        own = np.empty((len(rows.biases), used), np.float32)
        own[self.executor.layout.bands[0].order] = rows.thresholds[:, :used]
        users, items = self.executor.gather(1.0)
        return Snapshot(
            self.history,
            users,
            items,
            MarginFoldIn(reg, _BIAS_SHARE * reg, self.objective.reg_exponent, self.history.users),
            link=ThresholdLink(self.levels, rows.shared_thresholds[:used].copy(), own),
            value_range=(float(self.levels[0]), float(self.levels[-1])),
        )
