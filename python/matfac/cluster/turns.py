"""What a user group does in a pass of DSGD, on its worker."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from matfac.cluster.cargo import Cargo, aligned
from matfac.cluster.machines import LostError
from matfac.cluster.relay import Address, Relay, run_on_relay
from matfac.runtime.memory import CACHE_LINE, padded
from matfac.solvers.sgd.executor import Rule, band_penalties, run_strata
from matfac.solvers.sgd.grid import Grid
from matfac.solvers.sgd.rows import Pace, Rows


@dataclass
class Turn(Cargo):
    """A user group's rows, and those of the items that it met last. They move in place."""

    users: Rows
    items: Rows
    n_rounds: int = 0


@dataclass(frozen=True)
class Route:
    """One group's pass. In each round it gives its items to a taker, and runs a square's blocks."""

    own: Address
    first_round: int
    takers: list[Address]
    squares: list[str]
    blocks: np.ndarray  # the strata of this group's bands, numbered within each square
    rule: Rule
    paces: tuple[Pace, Pace]
    n_threads: int


class Report(NamedTuple):
    totals: np.ndarray  # of each block
    user_penalties: list[float]  # of each band
    item_penalties: list[float]


def run_route(route: Route, band_starts: list[np.ndarray]) -> Report:
    """`band_starts` are those of the group's users, and of the items that it ends with."""
    key, totals = route.own.key, []

    def begin(turn: Turn) -> Rows:
        _check(turn, route.first_round)
        if not turn.n_rounds:  # a worker in the driver's process has the driver's own arrays
            turn.users, turn.items = _copy(turn.users), _copy(turn.items)
        turn.users.set_pace(route.paces[0], route.n_threads)
        return _bare(turn.items)

    def run_square(at: int, items: Rows, turn: Turn, grid: Grid) -> Rows:
        _check(turn, route.first_round + at)
        turn.users, turn.items = _movable(turn.users), _movable(aligned(items))
        turn.items.set_pace(route.paces[1], route.n_threads)
        size = route.blocks.shape[1]
        strata = route.blocks[at * size : (at + 1) * size]
        totals.append(run_strata(grid, turn.users, turn.items, strata, route.rule, route.n_threads))
        turn.n_rounds += 1
        return _bare(turn.items)

    def report(turn: Turn) -> Report:
        sides = zip((turn.users, turn.items), band_starts, strict=True)
        l1, n_threads = route.rule.l1, route.n_threads
        paid = (band_penalties(_movable(rows), at - at[0], l1, n_threads) for rows, at in sides)
        return Report(np.concatenate(totals), *paid)

    async def run(relay: Relay) -> Report:
        items = await relay.update(key, begin)
        for at, (taker, square) in enumerate(zip(route.takers, route.squares, strict=True)):
            items = await relay.exchange(route.own, route.first_round + at, items, taker)
            items = await relay.update(key, functools.partial(run_square, at, items), square)
        return await relay.update(key, report)

    return run_on_relay(key, run)


def look_at(turn: Turn, n_rounds: int, function: Callable[[Rows], Any]) -> tuple[Any, Any]:
    _check(turn, n_rounds)
    return function(turn.users), function(turn.items)


def biases_of(rows: Rows) -> np.ndarray:
    return rows.biases


def parameters_of(rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    return rows.factors, rows.biases


def _check(turn: Turn, n_rounds: int) -> None:
    """Dask takes its data for constant, so it may run a task again or keep an earlier copy."""
    if turn.n_rounds != n_rounds:
        raise LostError("a worker's rows are out of step")


def _bare(rows: Rows) -> Rows:
    return dataclasses.replace(rows, rates=None)


def _movable(rows: Rows) -> Rows:
    """Rows from the network or the disk may be read-only, or lie across cache lines."""
    is_writeable = rows.factors.flags.writeable and rows.biases.flags.writeable
    return rows if is_writeable and rows.factors.ctypes.data % CACHE_LINE == 0 else _copy(rows)


def _copy(rows: Rows) -> Rows:
    return dataclasses.replace(rows, factors=padded(rows.factors), biases=rows.biases.copy())
