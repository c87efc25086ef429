"""Choosing the penalty during training.

A penalty acts as a threshold on the singular values of the error terms. Noise of size σ alone has
singular values up to about σ·edge, where the edge depends only on the counts. So the penalty is a
share of σ·edge, with σ measured on a few ratings that the first passes hold out.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from matfac.runtime.stored import Stored
from matfac.solvers.biases import bias_penalty
from matfac.solvers.objective import RatingObjective
from matfac.solvers.sgd.executor import Totals

# The best share for a penalty that stays as it is until the fit has converged.
_STEADY_SHARE = 0.55
# Better still is to start high, where only real structure grows out of the random start, and to
# ease off as the steps die down, which undoes the shrinkage of that structure.
_FIRST_SHARE, _LAST_SHARE = 0.71, 0.31
_HELD_PART_OF_RUN = 0.4
# The passes after which the biases' penalties are estimated; biases need time to follow each.
_BIAS_ESTIMATES = 2, 4, 7, 11, 30, 60


def held_one_in(n_ratings: int) -> int:
    """Hold out about a thousand ratings of a small set, 1% of a large one, and 100,000 at most."""
    return max(min(max(n_ratings // 1000, 16), 100), n_ratings // 100_000)


def noise_edge(counts: tuple[np.ndarray, np.ndarray], objective: RatingObjective) -> float:
    """Estimate the top singular value of unit noise whose rows and columns are scaled as penalised.

    It is the root of the typical row's sum of squares plus that of the typical column's.
    """
    reg_exponent = objective.reg_exponent
    sides = [side[side > 0].astype(float) for side in counts]
    inverse = [np.average(n**-reg_exponent, weights=n) for n in sides]
    own = [np.average(n ** (1 - reg_exponent), weights=n) for n in sides]
    edge = math.sqrt(own[0] * inverse[1]) + math.sqrt(own[1] * inverse[0])
    # Non-negative factors fit less of the noise, and L1 is far harsher than L2 on small factors.
    return (
        edge * (0.4 if objective.nonnegative else 1) * (0.055 if objective.penalty == "l1" else 1)
    )


@dataclass
class FixedPenalty(Stored):
    reg: float
    bias_regs: None = None

    def at(self, index: int) -> float:
        return self.reg

    def holds_out(self, index: int) -> bool:
        return False

    def observe(self, index: int, totals: Totals) -> None:
        pass


@dataclass
class AutomaticPenalty(Stored):
    """`reach` is the length of a decaying run as a share of the usual, or None for other runs."""

    edge: float
    noise: float
    n_passes: int
    reach: float | None
    # The plain L2 penalties of the users' and the items' biases, if they have their own.
    bias_regs: tuple[float, float] | None = None
    # Once nothing is held out, the fall of the training loss stands in for that of the noise.
    loss_at_release: float = 0.0
    loss_left: float = 1.0

    @property
    def reg(self) -> float:
        """The fixed penalty that this one amounts to."""
        return _STEADY_SHARE * self.edge * self.noise * self.loss_left**0.2

    def at(self, index: int) -> float:
        if self.reach is None:
            return self.reg
        left = min(1.1 * self.reach * (1 - (index + 1) / self.n_passes), 1) ** 1.2
        share = _LAST_SHARE + (_FIRST_SHARE - _LAST_SHARE) * left
        return share * self.edge * self.noise * math.sqrt(self.loss_left)

    def holds_out(self, index: int) -> bool:
        return index < round(_HELD_PART_OF_RUN * self.n_passes)

    def observe(self, index: int, totals: Totals) -> None:
        loss = totals.loss / max(totals.n_learned, 1)
        if self.holds_out(index):
            # The last estimate counts as a few ratings, in case next to none are held out.
            squares = totals.held_squared_error + 5 * self.noise**2
            self.noise = math.sqrt(squares / (totals.n_held + 5))
            self.loss_at_release = loss
        elif 0 < loss < self.loss_at_release:
            self.loss_left = loss / self.loss_at_release

    def estimates_biases(self, index: int) -> bool:
        return self.bias_regs is not None and index in _BIAS_ESTIMATES

    def observe_biases(self, biases: list[np.ndarray], counts: list[np.ndarray]) -> None:
        assert self.bias_regs is not None
        users, items = (
            bias_penalty(*side, self.noise**2)
            for side in zip(biases, counts, self.bias_regs, strict=True)
        )
        self.bias_regs = users, items
