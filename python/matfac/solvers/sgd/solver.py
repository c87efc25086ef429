"""Stochastic gradient descent on ratings."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

from matfac.serving.snapshot import Snapshot
from matfac.solvers.job import Job
from matfac.solvers.objective import RatingObjective
from matfac.solvers.sgd.base import GridSolver
from matfac.solvers.sgd.executor import Rule, Totals
from matfac.solvers.sgd.penalty import AutomaticPenalty, FixedPenalty, held_one_in, noise_edge
from matfac.solvers.sgd.rows import Pace, Start
from matfac.solvers.sgd.schedule import draw_strata
from matfac.solvers.sgd.steps import StepSize
from matfac.training.loop import Record

USUAL_PASSES = 20
# First steps for the squared loss: of the usual decaying run, the largest safe one, a constant one.
_USUAL_STEP, _LARGEST_STEP, _CONSTANT_STEP = 0.14, 0.3, 0.05
_BIAS_STEP_SHARE = 0.15
_FIRST_BIAS_REGS = 2.0, 2.0
# The bold driver tries first steps on about this many ratings.
_TRIAL_RATINGS = 100_000


@dataclass(frozen=True)
class SgdSettings:
    """None leaves the choice to the solver."""

    n_passes: int
    reg: float | None = None
    step: str = "decay"
    learning_rate: float | None = None
    n_bands: int | None = None
    lock_free: bool = False


class SgdSolver(GridSolver):
    penalty: AutomaticPenalty | FixedPenalty
    learns_bias_penalties = True
    can_damp = True
    calm_passes = 3  # needed to stop, since fewer can be chance or the flat start

    def __init__(self, job: Job, objective: RatingObjective, settings: SgdSettings) -> None:
        super().__init__(job, settings.n_bands)
        self.objective, self.settings = objective, settings
        self.scaling = scaling = objective.scaling(job.history, job.n_threads)
        held = held_one_in(self.n_ratings) if settings.reg is None else 0
        layout = self.lay_out(
            objective.rank,
            objective.reg_exponent,
            held_one_in=held,
            offset=scaling.offset,
            scale=scaling.scale,
        )
        self.executor = job.grid_executor(layout)
        # The part of the mean that the rows must carry makes the loss steep in one direction.
        self.carried = objective.mean_score(scaling) - objective.global_bias(scaling)
        self.rule = Rule(
            objective.loss,
            offset=objective.global_bias(scaling),
            l1=objective.penalty == "l1",
            least_factor=0.0 if objective.nonnegative else -math.inf,
            least_bias=0.0 if objective.loss == "kl" else -math.inf,
            lock_free=settings.lock_free,
        )
        self._set_damping(False)
        # A run too short to make up for its few passes by larger steps reaches less far.
        safe_passes = USUAL_PASSES * _USUAL_STEP / _LARGEST_STEP
        self.reach = min(settings.n_passes / safe_passes, 1.0)
        self.restart(settings.learning_rate or self.first_step())

    def first_step(self) -> float:
        # Structure grows out of the start at the pace of step times error.
        noise = self.objective.initial_noise(self.scaling)
        unit = 0.9 / noise / (1 + abs(self.carried) / 2)
        if self.settings.step == "bold":
            return self._try_steps(2 * _LARGEST_STEP * unit)
        if self.settings.step == "constant":
            return _CONSTANT_STEP * unit
        # The automatic penalty suits one distance; with a fixed one, more passes also go further.
        stretch = USUAL_PASSES / self.settings.n_passes
        if stretch < 1 and self.settings.reg is not None:
            stretch = math.sqrt(stretch)
        return min(_USUAL_STEP * stretch, _LARGEST_STEP) * unit

    def safer_step(self) -> float:
        """A few extreme ratings make long rows. Damping their steps spares all the other rows."""
        if self.rule.damped or not self.can_damp or self.rule.loss != "squared":
            return super().safer_step()
        self._set_damping(True)
        return min(self.step.first, self.first_step())

    def _set_damping(self, is_damped: bool) -> None:
        step_ratings = min(32, 2 * self.n_bands) if not self.carried else 2
        self.rule = self.rule._replace(
            damped=is_damped, step_ratings=1 if is_damped else step_ratings
        )

    def _try_steps(self, largest: float) -> float:
        """Halve the step until halving it again barely lowers the loss on a sample of strata."""
        n_strata = math.ceil(self.n_bands * _TRIAL_RATINGS / self.n_ratings)
        sample = draw_strata(self.n_bands, self.job.seed, 0)[:n_strata]
        step, loss = largest, math.inf
        for _ in range(30):
            self.restart(step)
            halved = self.executor.run(sample, self.rule, self.paces(step, self.penalty.reg)).loss
            if math.isfinite(loss) and halved >= 0.99 * loss:
                break
            step, loss = step / 2, halved
        return step

    def restart(self, first_step: float) -> None:
        settings = self.settings
        self.step = StepSize(settings.step, first_step, settings.n_passes)
        self.last = [math.inf, 0.0]  # the last pass's mean loss, and its penalty when reg is 1
        if settings.reg is None:
            objective = self.objective
            is_gaussian = objective.loss == "squared" and objective.biases
            self.penalty = AutomaticPenalty(
                noise_edge(self.counts, objective),
                objective.initial_noise(self.scaling),
                settings.n_passes,
                # What a strong L1 penalty has zeroed would not grow back as it eased.
                self.reach if settings.step == "decay" and not self.rule.l1 else None,
                _FIRST_BIAS_REGS if is_gaussian and self.learns_bias_penalties else None,
            )
        else:
            self.penalty = FixedPenalty(settings.reg)
        self.executor.restart(self._starts())

    def _starts(self) -> tuple[Start, Start]:
        centre = math.sqrt(max(self.carried, 0) / self.objective.rank)
        # A small start leaves the least noise behind, but takes passes to grow.
        users, items = self.starts((0.3, 0.04 + 0.75 * (1 - self.reach)), centre)
        if self.objective.nonnegative:
            users, items = (s._replace(low=max(s.low, 0.0)) for s in (users, items))
        return users, items

    def paces(self, step: float, reg: float) -> tuple[Pace, Pace]:
        bias_step = _BIAS_STEP_SHARE * step if self.objective.biases else 0.0
        item_step = step * (0.4 + 1.1 * (1 - self.reach))
        users, items = (
            Pace(size, bias_step, reg, self.rule.l1, 0.0 if plain else reg, plain)
            for size, plain in zip(
                (step, item_step), self.penalty.bias_regs or (0.0, 0.0), strict=True
            )
        )
        return users, items

    def try_pass(self, index: int) -> Record | None:
        step, reg = self.step.at(index), self.penalty.at(index)
        strata = draw_strata(self.n_bands, self.job.seed, index)
        totals = self.executor.run(strata, self.rule_at(index), self.paces(step, reg))
        measures = self.measure(totals)
        if not self.is_sound(measures):
            return None
        self.step.observe(total(measures, reg) < total(self.last, reg))
        self.observe(index, totals)
        self.last = measures
        return {"loss": total(measures, reg), "step": step, "reg": reg}

    def observe(self, index: int, totals: Totals) -> None:
        self.penalty.observe(index, totals)
        if isinstance(self.penalty, AutomaticPenalty) and self.penalty.estimates_biases(index):
            counts = [rows.counts for rows in self.executor.sides]
            self.penalty.observe_biases(self.executor.biases(), counts)

    def rule_at(self, index: int) -> Rule:
        return self.rule._replace(holds_out=self.penalty.holds_out(index))

    def measure(self, totals: Totals) -> list[float]:
        """Return the mean loss, and the penalty for each rating when reg is 1."""
        norms = self.executor.penalty(self.rule.l1) / self.n_ratings
        return [totals.loss / max(totals.n_learned, 1), norms]

    def is_sound(self, measures: list[float]) -> bool:
        # Predicting the mean costs at most about 1, and predicting zero 1 + carried².
        return measures[0] < 3 * (1 + self.carried**2) and math.isfinite(measures[1])

    def converged(self, records: list[Record], tol: float) -> bool:
        losses = [record["loss"] for record in records[-self.calm_passes - 1 :]]
        is_calm = len(losses) > self.calm_passes and max(losses) - min(losses) <= tol * losses[0]
        return is_calm and not self.is_warming_up(len(records) - 1)

    def is_warming_up(self, index: int) -> bool:
        is_automatic = self.settings.reg is None
        return self.penalty.holds_out(index - 1) or (is_automatic and index < USUAL_PASSES // 2)

    def state(self) -> dict[str, Any]:
        return super().state() | {
            "penalty": self.penalty,
            "last": self.last,
            "damped": self.rule.damped,
        }

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self._set_damping(state["damped"])
        self.penalty, self.last = state["penalty"], state["last"]

    def snapshot(self) -> Snapshot:
        users, items = self.executor.gather(self.scaling.scale)
        return self.objective.snapshot(
            self.job.history, self.scaling, self.penalty.reg, users, items, self.penalty.bias_regs
        )


def total(measures: list[float], reg: float) -> float:
    """Return the objective for each rating."""
    return measures[0] + reg * measures[1]
