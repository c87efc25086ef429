"""What a worker does in a round of DSGD."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from matfac.cluster.cargo import Cargo
from matfac.cluster.machines import LostError
from matfac.runtime.memory import CACHE_LINE, padded
from matfac.solvers.sgd.executor import (
    Rule,
    band_penalties,
    run_strata,
)
from matfac.solvers.sgd.grid import Grid
from matfac.solvers.sgd.rows import Pace, Rows


@dataclass
class Turn(Cargo):
    """A user group after a square: its rows, those of the square's items, and the pass's totals."""

    users: Rows
    items: Rows
    totals: list[np.ndarray] = field(default_factory=list)

    def take_users(self) -> Rows:
        """Give the user rows to the next turn, which moves them in place.

        Copying them in every round would cost each worker as much on 64 machines as on one.
        """
        users = vars(self).pop("users", None)
        if users is None:
            raise LostError("a turn ran twice")
        is_usable = users.factors.flags.writeable and users.factors.ctypes.data % CACHE_LINE == 0
        return users if is_usable and self.totals else _copy(users)


def _copy(rows: Rows) -> Rows:
    return dataclasses.replace(rows, factors=padded(rows.factors), biases=rows.biases.copy())


def hand_over(turn: Turn) -> Rows:
    return dataclasses.replace(turn.items, rates=None)


def run_square(
    grid: Grid,
    last: Turn,
    items: Rows,
    blocks: np.ndarray,
    rule: Rule,
    paces: tuple[Pace, Pace],
    is_first: bool,
    n_threads: int,
) -> Turn:
    users, items = last.take_users(), _copy(items)
    if is_first:
        users.set_pace(paces[0], n_threads)
    items.set_pace(paces[1], n_threads)
    totals = run_strata(grid, users, items, blocks, rule, n_threads)
    return Turn(users, items, [totals] if is_first else [*last.totals, totals])


def report(turn: Turn, starts: list[np.ndarray], l1: bool, n_threads: int) -> tuple[Any, ...]:
    """Return the totals of a group's blocks, and what each of its user and item bands pays."""
    sides = zip((turn.users, turn.items), starts, strict=True)
    paid = (band_penalties(rows, at - at[0], l1, n_threads) for rows, at in sides)
    return np.concatenate(turn.totals), *paid


def biases_of(turn: Turn) -> tuple[np.ndarray, np.ndarray]:
    return turn.users.biases, turn.items.biases


def without_rates(turn: Turn) -> Turn:
    return Turn(dataclasses.replace(turn.users, rates=None), hand_over(turn))
