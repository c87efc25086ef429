"""What `MF` minimises, whichever solver does it."""

from __future__ import annotations

import dataclasses
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from matfac.data.history import History
from matfac.serving.links import LogisticLink
from matfac.serving.snapshot import Side, Snapshot
from matfac.solvers.fold_in import RatingFoldIn
from matfac.solvers.scaling import Scaling

LOSSES = "squared", "absolute", "kl", "logistic"


@dataclass(frozen=True)
class RatingObjective:
    """Σ loss(rating, score) + Σ_rows reg·n^reg_exponent·(bias² + |factors|²), for n ratings.

    With `penalty="l1"`, |factors|² gives way to the sum of their absolute values.
    """

    rank: int
    loss: str = "squared"
    biases: bool = True
    nonnegative: bool = False
    penalty: str = "l2"
    reg_exponent: float = 0.5

    @property
    def is_centred(self) -> bool:
        """Whether a global bias carries the mean; otherwise the rows must."""
        if self.loss == "kl":
            return False
        return self.biases or not (self.nonnegative or self.loss == "logistic")

    def scaling(self, history: History, n_threads: int) -> Scaling:
        return self.adapt(Scaling.measure(history.pairs, n_threads))

    def adapt(self, centred: Scaling) -> Scaling:
        """Check that the values suit the loss, and return the units to train in."""
        low, high = centred.low, centred.high
        if self.loss == "logistic":
            if low < 0 or high > 1:
                raise ValueError(
                    f"the logistic loss needs values from 0 to 1, not from {low:g} to {high:g}"
                )
            return dataclasses.replace(centred, offset=0.0, scale=1.0)
        if self.is_centred:
            # Non-negative products lie above zero, so the global bias leaves them some room.
            room = centred.scale if self.nonnegative else 0.0
            return dataclasses.replace(centred, offset=centred.mean - room)
        if low < 0:
            model = "the KL loss" if self.loss == "kl" else "a non-negative fit without biases"
            raise ValueError(f"{model} needs values of at least 0, but the least is {low:g}")
        return dataclasses.replace(centred, offset=0.0)

    def mean_score(self, scaling: Scaling) -> float:
        """Return the score, in training's units, that predicts the mean value."""
        if self.loss != "logistic":
            return (scaling.mean - scaling.offset) / scaling.scale
        chance = min(max(scaling.mean, 1e-6), 1 - 1e-6)
        return math.log(chance / (1 - chance))

    def global_bias(self, scaling: Scaling) -> float:
        """Return the part of the global bias that `scaling` leaves to the score."""
        return self.mean_score(scaling) if self.loss == "logistic" and self.biases else 0.0

    def initial_noise(self, scaling: Scaling) -> float:
        """Return the usual size of the error term, -½ ∂loss/∂score, when the mean is predicted."""
        if self.loss == "kl":
            return 0.5 / min(max(self.mean_score(scaling), 0.5), 100)
        if self.loss == "logistic":
            return 0.5 * math.sqrt(max(scaling.mean * (1 - scaling.mean), 0.01))
        return 0.5 if self.loss == "absolute" else 0.9

    def snapshot(
        self,
        history: History,
        scaling: Scaling,
        reg: float,
        users: Side,
        items: Side,
        bias_regs: tuple[float, float] | None = None,
    ) -> Snapshot:
        """Make a model of rows that are in the data's units."""
        terms: dict[str, Any] = {}
        if self.loss == "logistic":
            terms |= {"link": LogisticLink(), "offset": self.global_bias(scaling)}
        if self.nonnegative or not self.is_centred:
            terms["typical"] = _mean_row(users), _mean_row(items)
        fold_in = RatingFoldIn(
            reg, self.reg_exponent, self.biases, self.nonnegative, self.loss, bias_regs
        )
        return scaling.wrap(history, users, items, fold_in, **terms)


def _mean_row(side: Side) -> Side:
    biases, factors = (
        part.mean(axis=0, keepdims=True, dtype=np.float64).astype(np.float32)
        for part in (side.biases, side.factors)
    )
    return Side(biases, factors)
