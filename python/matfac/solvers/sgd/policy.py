"""The base of solvers that change the loss or the prior of `MF`, and keep its schedules."""

from __future__ import annotations

import math

from matfac.solvers.sgd.penalty import AutomaticPenalty
from matfac.solvers.sgd.rows import Pace, Start
from matfac.solvers.sgd.solver import SgdSolver


class PolicySolver(SgdSolver):
    # The change of score that moves a prediction by the values' standard deviation.
    unit = 1.0
    # The automatic penalty, as a multiple of the one that `MF` would choose.
    strictness = 1.0

    def restart(self, first_step: float) -> None:
        super().restart(first_step)
        if isinstance(self.penalty, AutomaticPenalty):
            self.penalty.edge *= self.strictness

    def _starts(self) -> tuple[Start, Start]:
        stretch = math.sqrt(self.unit)
        users, items = (
            Start(s, stretch * low, stretch * high) for s, low, high in super()._starts()
        )
        return users, items

    def paces(self, step: float, reg: float) -> tuple[Pace, Pace]:
        users, items = (
            p._replace(bias_step=self.unit * p.bias_step) for p in super().paces(step, reg)
        )
        return users, items
