"""Fit both factors by updating each in turn."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from matfac.nmf.cells import Cells
from matfac.nmf.factor import Factor
from matfac.nmf.half import Half
from matfac.nmf.row_by_row import RowByRow, suits_row_solver
from matfac.nmf.rules import (
    Extrapolated,
    Hals,
    Multiplicative,
    ProjectedGradient,
    Rule,
    ShuffledHals,
)
from matfac.runtime.products import values_of
from matfac.training.loop import Record, Solver

RULES: dict[str, Callable[[Half], Rule]] = {
    "cd": Hals,
    "emu": Extrapolated,
    "mu": Multiplicative,
    "gd": ProjectedGradient,
}
# Convergence is judged over this many passes, since one pass with momentum can mislead.
WINDOW = 10


class Alternation(Solver):
    """A pass updates W and then H, and reports the divergence plus penalties, times `loss_unit`."""

    def __init__(
        self,
        cells: Cells,
        W: Factor,
        H: Factor,
        beta: float,
        rule: str,
        seed: int = 0,
        loss_unit: float = 1.0,
    ) -> None:
        self.cells, self.W, self.H, self.loss_unit = cells, W, H, loss_unit
        self.halves = Half(cells, W, H, beta), Half(cells, H, W, beta, flipped=True)
        self.rules = [_make_rule(rule, half, seed) for half in self.halves]
        self.loss, self.has_risen = np.inf, False

    def run_pass(self, index: int) -> Record:
        for rule in self.rules:
            cross = rule.update()
            rule.own.note_change()
        if self.halves[0].is_least_squares:
            loss = squared_error(self.zero_loss, cross, self.W, self.H)
        else:
            loss = self.halves[0].divergence(keep_gradient=not isinstance(self.rules[0], RowByRow))
        loss += self.W.penalty() + self.H.penalty()
        if not np.isfinite(loss):
            raise ValueError("the loss overflowed; use float64, or a beta_loss nearer to 1")
        self.loss, self.has_risen = loss, loss > self.loss
        for rule in self.rules:
            rule.observe(self.has_risen)
        return {"loss": loss * self.loss_unit}

    def state(self) -> dict[str, Any]:
        rules = [rule.state() for rule in self.rules]
        return {"rules": rules, "loss": self.loss, "has_risen": self.has_risen}

    def restore(self, state: dict[str, Any]) -> None:
        self.loss, self.has_risen = state["loss"], state["has_risen"]
        for rule, saved in zip(self.rules, state["rules"], strict=True):
            rule.restore(saved)

    def best_rows(self) -> np.ndarray:
        """Return Hᵀ, without its last extrapolation if that went too far."""
        return self.H.plain if self.has_risen and self.H.plain is not None else self.H.rows

    def converged(self, records: list[Record], tol: float) -> bool:
        """Compare the range of the last losses with the loss, or with what the fit explains.

        The second is the smaller on text, where most of the squared error stays whatever is done.
        """
        losses = [record["loss"] for record in records[-WINDOW - 1 :]]
        scale = losses[-1]
        if self.halves[0].is_least_squares:
            scale = min(scale, abs(self.zero_loss * self.loss_unit - scale))
        return len(losses) > WINDOW and max(losses) - min(losses) <= tol * scale

    @staticmethod
    def is_far_from_done(losses: np.ndarray, tol: float) -> bool:
        """Say whether the last passes each still gained a share `tol` of the first one's loss."""
        last = losses[-WINDOW - 1 :]
        return len(last) < 2 or last[0] - last[-1] > tol * losses[0] * (len(last) - 1)

    @functools.cached_property
    def zero_loss(self) -> float:
        """Half the squared norm of X."""
        values = np.atleast_2d(values_of(self.cells.matrix))
        return float(np.einsum("ij,ij->", values, values, dtype=float)) / 2


def _make_rule(name: str, half: Half, seed: int) -> Rule:
    if name in ("cd", "shuffled cd") and suits_row_solver(half):
        return RowByRow(half)
    return ShuffledHals(half, seed) if name == "shuffled cd" else RULES[name](half)


def squared_error(zero_loss: float, cross: float, W: Factor, H: Factor) -> float:
    """½|X - WH|² = ½|X|² - Σ X∘WH + ½ Σ WᵀW∘HHᵀ"""
    return max(zero_loss - cross + float(np.multiply(W.gram, H.gram, dtype=float).sum()) / 2, 0.0)
