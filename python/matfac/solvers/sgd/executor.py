"""Where the blocks of a pass run. The local executor uses the threads of one process."""

from __future__ import annotations

import abc
import itertools
import math
from typing import Any, NamedTuple

import numpy as np

from matfac.runtime.memory import padded_width, require_memory
from matfac.runtime.native import core
from matfac.runtime.sparse import Csr
from matfac.serving.snapshot import Side
from matfac.solvers.sgd.grid import Bands, Grid, Placement
from matfac.solvers.sgd.rows import Pace, Rows, Start
from matfac.solvers.sgd.schedule import in_groups


class Rule(NamedTuple):
    """See cpp/sgd/engine.hpp, also for `Totals`."""

    loss: str
    offset: float = 0.0
    l1: bool = False
    least_factor: float = -math.inf
    least_bias: float = -math.inf
    step_ratings: int = 32
    holds_out: bool = False
    lock_free: bool = False
    damped: bool = False


class Totals(NamedTuple):
    loss: float
    n_learned: float
    held_squared_error: float
    n_held: float

    @classmethod
    def add_up(cls, by_block: np.ndarray) -> Totals:
        """Sum exactly, so that the order of the blocks does not matter."""
        is_finite = np.isfinite(by_block).all()
        return cls(
            *(math.fsum(column) if is_finite else math.inf for column in by_block.T.tolist())
        )


class Layout(NamedTuple):
    """All that an executor needs to place the rows and the ratings. Pairs are (users, items)."""

    counts: tuple[np.ndarray, np.ndarray]
    bands: tuple[Bands, Bands]
    rank: int
    reg_exponent: float
    seed: int
    held_one_in: int = 0
    offset: float = 0.0
    scale: float = 1.0


class GridExecutor(abc.ABC):
    """Holds the rows of both sides, by position."""

    def __init__(self, layout: Layout, n_threads: int, other_bytes: int = 0) -> None:
        row_bytes = 4 * (padded_width(layout.rank) + layout.rank) + 48
        needed = other_bytes + row_bytes * sum(map(len, layout.counts))
        require_memory(needed, f"training at rank {layout.rank:,}")
        self.layout, self.n_threads = layout, n_threads
        self.users, self.items = self.sides = [
            Rows.zeros(counts[bands.order], layout.rank, layout.reg_exponent)
            for counts, bands in zip(layout.counts, layout.bands, strict=True)
        ]

    @abc.abstractmethod
    def run(self, strata: np.ndarray, rule: Rule, paces: tuple[Pace, Pace]) -> Totals:
        """Run the given strata, at a pace for the users and one for the items."""

    @abc.abstractmethod
    def penalty(self, l1: bool) -> float:
        """Return what all rows pay when reg is 1, after a `run` with the same `l1`."""

    def restart(self, starts: tuple[Start, Start]) -> None:
        for rows, bands, start in zip(self.sides, self.layout.bands, starts, strict=True):
            rows.restart(bands.order, start, self.n_threads)

    def gather(self, scale: float) -> list[Side]:
        """Return the users and the items by code, in the data's units."""
        pairs = zip(self.sides, self.layout.bands, strict=True)
        return [rows.to_side(bands.order, scale, self.n_threads) for rows, bands in pairs]

    def biases(self) -> list[np.ndarray]:
        return [rows.biases for rows in self.sides]

    def state(self) -> list[Any]:
        return [[rows.factors, rows.biases] for rows in self.sides]

    def restore(self, state: list[Any]) -> None:
        for rows, (factors, biases) in zip(self.sides, state, strict=True):
            rows.factors[:], rows.biases[:] = factors, biases


class LocalExecutor(GridExecutor):
    def __init__(self, ratings: Csr, layout: Layout, n_threads: int) -> None:
        super().__init__(layout, n_threads, 8 * ratings.size)
        self.grid = fill_grid(ratings, layout, n_threads)

    def run(self, strata: np.ndarray, rule: Rule, paces: tuple[Pace, Pace]) -> Totals:
        for rows, pace in zip(self.sides, paces, strict=True):
            rows.set_pace(pace, self.n_threads)
        return self.run_blocks(strata, rule)

    def run_blocks(self, strata: np.ndarray, rule: Rule) -> Totals:
        """Run the given strata at the rates that the rows have."""
        rows = self.users, self.items
        return Totals.add_up(run_strata(self.grid, *rows, strata, rule, self.n_threads))

    def penalty(self, l1: bool) -> float:
        paid = [
            band_penalties(rows, bands.starts, l1, self.n_threads)
            for rows, bands in zip(self.sides, self.layout.bands, strict=True)
        ]
        return float(np.sum(paid))

    def redraw_items(self, ratings: Csr, bands: Bands) -> None:
        """Move the items to other bands."""
        users, old = self.layout.bands
        positions = np.empty_like(bands.order)
        positions[bands.order] = np.arange(len(positions))
        items = Rows.zeros(
            self.layout.counts[1][bands.order], self.layout.rank, self.layout.reg_exponent
        )
        items.biases[positions[old.order]] = self.items.biases
        core.place_rows(self.items.factors, positions[old.order], 1, items.factors, self.n_threads)
        self.items = self.sides[1] = items
        self.layout = self.layout._replace(bands=(users, bands))
        del self.grid
        self.grid = fill_grid(ratings, self.layout, self.n_threads)


def run_strata(
    grid: Grid, users: Rows, items: Rows, strata: np.ndarray, rule: Rule, n_threads: int
) -> np.ndarray:
    """Run the strata of a square grid, and return each block's `Totals`."""
    if len(strata) == strata.shape[1]:
        # Small groups let a user band meet several item bands while it is still in the cache.
        strata = in_groups(strata, min(2, len(strata)))
    blocks = np.ascontiguousarray(strata.reshape(-1, 3))
    totals = np.empty((len(blocks), len(Totals._fields)))
    core.run_blocks(grid, users, items, rule, blocks, totals, n_threads)
    return totals


def band_penalties(rows: Rows, starts: np.ndarray, l1: bool, n_threads: int) -> list[float]:
    """Return what each band pays when reg is 1, which does not depend on where the others are."""
    paid = rows.penalties(l1, n_threads)
    return [float(paid[start:end].sum(dtype=float)) for start, end in itertools.pairwise(starts)]


def fill_grid(ratings: Csr, layout: Layout, n_threads: int) -> Grid:
    users, items = layout.bands
    placement = Placement(
        users.order,
        users.order,
        items.order,
        layout.seed,
        layout.held_one_in,
        layout.offset,
        layout.scale,
    )
    return Grid.fill(ratings, users.starts, items.starts, placement, n_threads)
