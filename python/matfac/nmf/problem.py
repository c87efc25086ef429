"""A factorization problem in the user's units, and the two things to do with it."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from matfac.nmf.arrays import factor_copy
from matfac.nmf.cells import Cells
from matfac.nmf.encode import encode
from matfac.nmf.factor import Factor, Penalty
from matfac.nmf.half import Half
from matfac.nmf.solver import Alternation
from matfac.nmf.starts import start
from matfac.runtime.memory import padded_width, require_memory
from matfac.runtime.products import values_of
from matfac.runtime.units import in_unit, unit_of

NO_PENALTY = Penalty()


@dataclass(eq=False)
class Problem:
    """Minimise the beta divergence of W·H from `cells`, plus penalties. It holds X / `unit`."""

    cells: Cells
    beta: float
    W_penalty: Penalty = NO_PENALTY
    H_penalty: Penalty = NO_PENALTY

    def __post_init__(self) -> None:
        cells = self.cells
        values = values_of(cells.matrix)
        self.unit, weight_unit = unit_of(values), 1.0
        if self.unit != 1:
            self.cells = cells = cells.with_values(in_unit(values, self.unit))
        if cells.weights is not None and (weight_unit := unit_of(cells.weights)) != 1:
            self.cells = Cells(cells.matrix, cells.n_threads, in_unit(cells.weights, weight_unit))
        with np.errstate(over="ignore"):
            self.loss_unit = float(np.float64(self.unit) ** self.beta * weight_unit)

    def solver(
        self,
        rank: int,
        init: str | tuple[np.ndarray, np.ndarray],
        rule: str,
        seed: int,
        fixed: np.ndarray | None = None,
    ) -> Alternation:
        """Start from a named `init` or a given W and H, with the first rows of H `fixed`."""
        cells, unit = self.cells, math.sqrt(self.unit)
        self._require_memory(rank, 6 * sum(cells.shape))
        held = np.empty((cells.shape[1], 0)) if fixed is None else in_unit(fixed.T, unit)
        if isinstance(init, str):
            rows = start(cells, rank, init, seed, held, self.beta)
        else:
            rows = [factor_copy(in_unit(given, unit)) for given in (init[0], init[1].T)]
            rows[1][:, : held.shape[1]] = held
        W, H = (
            Factor(part, rank, cells.n_threads, *penalty.in_units(unit, self.loss_unit))
            for part, penalty in zip(rows, (self.W_penalty, self.H_penalty), strict=True)
        )
        H.held = held.shape[1]
        return Alternation(cells, W, H, self.beta, rule, seed, self.loss_unit)

    def components(self, solver: Alternation) -> np.ndarray:
        """Return H in the user's units, stored by columns as the kernels read it."""
        return (solver.best_rows()[:, : solver.H.rank] * math.sqrt(self.unit)).T

    def encode(self, components: np.ndarray, measure: bool = False) -> tuple[np.ndarray, float]:
        """Return the best W, and with `measure` the root of twice its divergence."""
        cells, rank, H_unit = self.cells, len(components), unit_of(components)
        self._require_memory(rank, 4 * sum(cells.shape))
        H_rows = factor_copy(in_unit(components.T, H_unit).astype(cells.dtype, copy=False))
        H, W_unit = Factor(H_rows, rank, cells.n_threads), self.unit / H_unit
        W = encode(cells, H, self.beta, *self.W_penalty.in_units(W_unit, self.loss_unit))
        error = math.nan
        if measure:
            error = math.sqrt(2 * Half(cells, W, H, self.beta).divergence() * self.loss_unit)
        return np.ascontiguousarray(in_unit(W.rows[:, :rank], 1 / W_unit)), error

    def _require_memory(self, rank: int, n_rows: int) -> None:
        width = padded_width(rank, self.cells.dtype)
        size = (n_rows + 40 * width) * width * self.cells.dtype.itemsize
        require_memory(size, f"NMF of rank {rank:,}")
