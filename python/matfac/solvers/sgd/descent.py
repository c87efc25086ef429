"""Full-batch gradient descent, with the gradient added up over the grid."""

from __future__ import annotations

import copy
import math
from typing import Any

import numpy as np

from matfac.runtime.memory import aligned_zeros
from matfac.solvers.sgd.executor import Totals
from matfac.solvers.sgd.rows import Rows
from matfac.solvers.sgd.schedule import draw_strata
from matfac.solvers.sgd.solver import SgdSolver, total
from matfac.training.loop import Record

_BIAS_STEP_SHARE = 0.25


class GradientDescent(SgdSolver):
    """row ← shrink(row + step / (n + 5)·Σ e·other), for a row with n ratings.

    The bold driver takes back a step that raised the objective, which therefore never rises.
    """

    can_damp = False
    calm_passes = 10  # a step that is taken back leaves the loss as it was

    def first_step(self) -> float:
        return 1 / self.objective.initial_noise(self.scaling) / (1 + 2 * abs(self.carried))

    def restart(self, first_step: float) -> None:
        super().restart(first_step)
        self.gradient: list[Any] = []

    def try_pass(self, index: int) -> Record | None:
        reg = self.penalty.at(index)
        for rows, pace in zip(self.executor.sides, self.paces(0, reg), strict=True):
            rows.set_pace(pace)
        is_new_data = self.penalty.holds_out(index - 1) != self.penalty.holds_out(index)
        if not self.gradient or is_new_data:
            self.last = self.measure(self._add_up_gradient(index))
        # The biases' share of the penalty may have changed since it was measured.
        self.last = [self.last[0], self.executor.penalty(self.rule.l1) / self.n_ratings]
        before = copy.deepcopy(self.executor.state()), self.gradient
        step = self.step.at(index)
        with np.errstate(over="ignore", invalid="ignore"):  # divergence is judged by the loss
            for rows, sums in zip(self.executor.sides, self.gradient, strict=True):
                self._move(rows, *sums, step=step, reg=reg)
        totals = self._add_up_gradient(index)
        measures = self.measure(totals)
        has_improved = total(measures, reg) < total(self.last, reg)
        self.step.observe(has_improved)
        if self.step.rule == "bold" and not has_improved:
            self.executor.restore(before[0])
            self.gradient = before[1]
        elif self.is_sound(measures):
            self.last = measures
            self.observe(index, totals)
        else:
            return None
        return {"loss": total(self.last, reg), "step": step, "reg": reg}

    def _add_up_gradient(self, index: int) -> Totals:
        for rows in self.executor.sides:
            rows.factor_sums, rows.bias_sums = (
                aligned_zeros(rows.factors.shape),
                np.zeros_like(rows.biases),
            )
            rows.rates = np.ones((len(rows.biases), 4), np.float32)
        self.gradient = [[rows.factor_sums, rows.bias_sums] for rows in self.executor.sides]
        rule = self.rule_at(index)._replace(l1=False, least_factor=-math.inf, least_bias=-math.inf)
        return self.executor.run_blocks(draw_strata(self.n_bands, self.job.seed, 0), rule)

    def _move(
        self, rows: Rows, factor_sums: np.ndarray, bias_sums: np.ndarray, *, step: float, reg: float
    ) -> None:
        sizes = np.float32(step) / (rows.counts + 5)
        shrink = (sizes * np.float32(reg) * rows.weights)[:, None]
        rows.factors += sizes[:, None] * factor_sums
        if self.rule.l1:
            rows.factors -= rows.factors.clip(-shrink / 2, shrink / 2)
        else:
            rows.factors /= 1 + shrink
        np.maximum(rows.factors, self.rule.least_factor, out=rows.factors)
        if self.objective.biases:
            rows.biases += _BIAS_STEP_SHARE * sizes * bias_sums
            rows.biases /= 1 + _BIAS_STEP_SHARE * sizes * reg * (rows.bias_weight or rows.weights)
            np.maximum(rows.biases, self.rule.least_bias, out=rows.biases)

    def state(self) -> dict[str, Any]:
        return super().state() | {"gradient": self.gradient}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self.gradient = state["gradient"]
