"""The rows of one side while they train, in the order of their positions."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from matfac.runtime.memory import aligned_zeros, padded_width
from matfac.runtime.native import core
from matfac.serving.snapshot import Side


class Start(NamedTuple):
    """Factors start uniform on [low, high]."""

    seed: int
    low: float
    high: float


class Pace(NamedTuple):
    """How one side moves during a pass. Steps are those of a row with about 100 ratings."""

    step: float
    bias_step: float
    reg: float
    l1: bool = False
    bias_reg: float | None = None  # None is `reg`
    plain_bias_reg: float = 0.0  # paid whatever the count

    def rates(self, counts: np.ndarray, weights: np.ndarray, n_threads: int = 1) -> np.ndarray:
        """Work out the `Rates` of cpp/sgd/engine.hpp."""
        rates = np.empty((len(counts), 4), np.float32)
        pace = self._replace(bias_reg=self.reg) if self.bias_reg is None else self
        core.fill_rates(counts, weights, pace, rates, n_threads)
        return rates


@dataclass(eq=False)
class Rows:
    """The core's view of a side, and each row's share in the penalty and in the step."""

    factors: np.ndarray
    biases: np.ndarray
    counts: np.ndarray
    weights: np.ndarray
    rank: int
    rates: np.ndarray | None = None
    factor_sums: np.ndarray | None = None
    bias_sums: np.ndarray | None = None
    bias_weight: float | None = None  # if given, a bias pays this in place of its row's weight
    means: np.ndarray | None = None
    thresholds: np.ndarray | None = None
    shared_thresholds: np.ndarray | None = None

    @classmethod
    def zeros(cls, counts: np.ndarray, rank: int, reg_exponent: float) -> Rows:
        factors = aligned_zeros((len(counts), padded_width(rank)))
        weights = np.maximum(counts, 1, dtype=np.float32) ** np.float32(reg_exponent)
        return cls(factors, np.zeros_like(weights), counts.astype(np.float32), weights, rank)

    def restart(self, codes: np.ndarray, start: Start, n_threads: int) -> None:
        self.factors[:, self.rank :] = 0  # divergence spreads NaN into the padding
        core.draw_rows(self.factors, self.rank, codes, *start, n_threads)
        self.factors[self.counts == 0] = 0  # no rating would ever move them
        self.biases[:] = 0

    def set_pace(self, pace: Pace, n_threads: int = 1) -> None:
        self.rates = pace.rates(self.counts, self.weights, n_threads)
        self.bias_weight = pace.plain_bias_reg / max(pace.reg, 1e-20) or None

    def penalties(self, l1: bool, n_threads: int) -> np.ndarray:
        """Return what each row pays when reg is 1."""
        paid = np.empty_like(self.biases)
        weights = self.weights, self.bias_weight or 0.0
        core.row_penalties(self.factors, self.means, self.biases, *weights, l1, paid, n_threads)
        return paid

    def to_side(self, order: np.ndarray, scale: float, n_threads: int) -> Side:
        """Return the rows by code, in the data's units."""
        biases = np.empty_like(self.biases)
        factors = np.empty((len(order), self.rank), np.float32)
        biases[order] = np.float32(scale) * self.biases
        core.place_rows(self.factors, order, math.sqrt(scale), factors, n_threads)
        return Side(biases, factors)
