"""The ways to lower the loss in one factor. Each serves both factors."""

from __future__ import annotations

import abc
import copy
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from matfac.nmf.arrays import factor_copy, factor_zeros
from matfac.nmf.half import Half, Rows


class Rule(abc.ABC):
    def __init__(self, half: Half) -> None:
        self.half, self.own = half, half.own

    @abc.abstractmethod
    def update(self) -> float:
        """Move the factor w. For least squares, return Σ w·(X·other), a term of the loss."""

    def observe(self, has_risen: bool) -> None:  # noqa: B027
        """Learn whether the last pass raised the loss."""

    def state(self) -> dict[str, Any]:
        raise NotImplementedError

    def restore(self, state: dict[str, Any]) -> None:
        raise NotImplementedError


@dataclass(eq=False)
class Momentum:
    """Each row's own momentum; cpp/nmf/steps.hpp describes the fields."""

    ages: np.ndarray | None = None
    most: float = 0.0
    floor: float = 0.0
    gains: np.ndarray | None = None
    active: np.ndarray | None = None


class Multiplicative(Rule):
    """Lee and Seung's updates, which never raise the loss."""

    def __init__(self, half: Half) -> None:
        super().__init__(half)
        self.momentum = Momentum()

    def update(self) -> float:
        own, (pull, push) = self.own, self.half.gradient(self.momentum.active)
        return own.kernels.multiplicative_step(
            own, pull, push, self.half.beta, self.momentum, own.n_threads
        )


class Extrapolated(Multiplicative):
    """Multiplicative updates with Nesterov's momentum, restarted row by row.

    A floor under the entries, which sinks with each pass, lets those that fell too early regrow.
    """

    FIRST_FLOOR, LAST_FLOOR = 1e-3, 1e-6

    def __init__(self, half: Half) -> None:
        super().__init__(half)
        self.own.plain = factor_copy(self.own.rows)
        self.momentum = Momentum(np.zeros(len(self.own.rows), np.int32), 0.9, self.FIRST_FLOOR)

    def observe(self, has_risen: bool) -> None:
        self.momentum.floor = max(0.8 * self.momentum.floor, self.LAST_FLOOR)
        if has_risen and self.momentum.ages is not None:
            self.momentum.ages[:] = 0

    def state(self) -> dict[str, Any]:
        return {"rows": self.own.rows, "plain": self.own.plain, "momentum": vars(self.momentum)}

    def restore(self, state: dict[str, Any]) -> None:
        self.own.rows, self.own.plain = factor_copy(state["rows"]), factor_copy(state["plain"])
        self.momentum = Momentum(**copy.deepcopy(state["momentum"]))
        self.own.note_change()
        self.half.forget_gradient()


class Hals(Rule):
    """Coordinate descent, repeated while that is cheap beside a product with X (Gillis and
    Glineur 2012), with a momentum that grows until the loss rises (Ang and Gillis 2019)."""

    TOLERANCE = 0.01

    def __init__(self, half: Half) -> None:
        super().__init__(half)
        own = self.own
        own.plain = factor_zeros(len(own.rows), own.rank, own.rows.dtype)  # pass 1 fills it
        sweeps_per_product = half.whole.density * len(half.other.rows) / own.rank
        self.sweeps = min(2 + math.floor(sweeps_per_product / 4), 10)
        self.momentum, self.ceiling, self.is_restarting = 0.6, 1.0, True

    def update(self) -> float:
        return self._descend(*self.half.quadratic(defers=True))

    def _descend(self, linear: Rows, gram: np.ndarray) -> float:
        own, momentum = self.own, 0.0 if self.is_restarting else self.momentum
        return own.kernels.hals(
            own, linear, gram, self.sweeps, self.TOLERANCE, momentum, own.n_threads
        )

    def observe(self, has_risen: bool) -> None:
        self.is_restarting = has_risen
        if has_risen:
            self.momentum, self.ceiling = self.momentum / 1.5, self.momentum
        else:
            self.momentum = min(self.momentum * 1.05, self.ceiling)
            self.ceiling = min(self.ceiling * 1.01, 1.0)


class ShuffledHals(Hals):
    """The same, with the components in a new order in each pass."""

    def __init__(self, half: Half, seed: int) -> None:
        super().__init__(half)
        self.rng = np.random.default_rng([seed, half.flipped])

    def update(self) -> float:
        linear, gram = self.half.quadratic()
        own, order = self.own, np.arange(len(gram))
        self.rng.shuffle(order[own.held : own.rank])
        assert own.plain is not None
        for rows in (own.rows, own.plain, linear):
            rows[:] = rows[:, order]
        cross = self._descend(linear, gram[np.ix_(order, order)])
        for rows in (own.rows, own.plain):
            rows[:, order] = rows.copy()
        return cross


class ProjectedGradient(Rule):
    """Steps of 1/L against the gradient, clipped at zero, where L bounds the curvature."""

    STEPS = 5

    def update(self) -> float:
        own = self.own
        linear, gram = self.half.quadratic()
        # No eigenvalue of a matrix exceeds its largest absolute row sum.
        curvature = float(gram.sum(axis=1).max()) + own.l2
        push = self.half.times_own(gram)
        for _ in range(self.STEPS):
            cross = own.kernels.gradient_step(
                own, linear, push, 1 / (curvature or 1), own.n_threads
            )
        return cross
