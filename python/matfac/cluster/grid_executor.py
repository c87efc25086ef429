"""DSGD on a cluster.

A pass has one round for each group of bands. In a round every user group runs one square of blocks,
and then hands its item rows to the group that needs them next. Ratings and user rows stay put.

The driver keeps a recent copy of all rows and a log of the passes since. It sends the rows as data
without a recipe, so the scheduler forgets each finished task, and after a loss it replays the log.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

import numpy as np

from matfac.cluster.blocks import cut_squares, group_starts
from matfac.cluster.machines import Future
from matfac.cluster.matrix import ShardedCsr
from matfac.cluster.turns import Turn, biases_of, hand_over, report, run_square, without_rates
from matfac.serving.snapshot import Side
from matfac.solvers.sgd.executor import GridExecutor, Layout, Rule, Totals
from matfac.solvers.sgd.rows import Pace, Rows, Start

# The driver's one link carries each copy of the rows, however many workers there are. So between
# two copies lie this many passes, and this many times as long as moving the rows last took.
PASSES_PER_COPY = 10
WORK_PER_COPY = 10


class RemoteGridExecutor(GridExecutor):
    def __init__(self, ratings: ShardedCsr, layout: Layout, n_threads: int) -> None:
        super().__init__(layout, n_threads)
        self._cluster, self._n_losses = ratings.cluster, 0
        self._next_copy = 0.0
        self._n_groups = min(ratings.sharding.n_shards, len(layout.bands[0].starts) - 1)
        self._starts = [group_starts(bands.starts, self._n_groups) for bands in layout.bands]
        self._squares = cut_squares(ratings, layout, self._n_groups)
        self._forget()

    def _forget(self) -> None:
        """Let the driver's rows be the only ones."""
        self._log: list[tuple[np.ndarray, Rule, tuple[Pace, Pace]]] = []
        self._turns: list[Future] = []

    def restart(self, starts: tuple[Start, Start]) -> None:
        self._forget()
        super().restart(starts)

    def restore(self, state: list[Any]) -> None:
        self._forget()
        super().restore(state)

    def state(self) -> list[Any]:
        self._copy_back()
        return super().state()

    def gather(self, scale: float) -> list[Side]:
        self._copy_back()
        return super().gather(scale)

    def penalty(self, l1: bool) -> float:
        return self._penalty

    def biases(self) -> list[np.ndarray]:
        by_user, by_item = zip(*self._fetch(biases_of), strict=True)
        return [
            np.concatenate(by_user),
            np.concatenate([by_item[k] for k in np.argsort(self._held)]),
        ]

    def run(self, strata: np.ndarray, rule: Rule, paces: tuple[Pace, Pace]) -> Totals:
        if len(self._log) >= PASSES_PER_COPY and time.monotonic() >= self._next_copy:
            self._copy_back()

        def run_pass() -> Totals:
            self._catch_up()
            return self._run_pass(strata, rule, paces)

        totals = self._cluster.attempt(run_pass)
        self._log.append((strata, rule, paces))
        return totals

    def _catch_up(self) -> None:
        """Give the workers the current rows, unless they surely have them."""
        if self._turns and self._n_losses == self._cluster.n_losses:
            return
        self._turns, self._n_losses = [], self._cluster.n_losses
        self._held = list(range(self._n_groups))  # the item group in each user group's turn
        start = time.monotonic()
        self._turns = [self._cluster.send(Turn(*self._views(k, k)), k) for k in self._held]
        self._plan_copy(start)
        for entry in self._log:
            self._run_pass(*entry)

    def _run_pass(self, strata: np.ndarray, rule: Rule, paces: tuple[Pace, Pace]) -> Totals:
        cluster, n_groups, squares = self._cluster, self._n_groups, self._squares.futures()
        turns, held, self._turns = self._turns, self._held, []
        size, n_threads = strata.shape[1] // n_groups, cluster.threads(n_groups)
        for first in range(0, len(strata), size):
            items = {held[k]: cluster.submit(k, hand_over, turn) for k, turn in enumerate(turns)}
            held = (strata[first, ::size, 1] // size).tolist()
            for k, item_group in enumerate(held):
                blocks = strata[first : first + size, k * size : (k + 1) * size]
                blocks = blocks - [k * size, item_group * size, 0]
                inputs = squares[k * n_groups + item_group], turns[k], items.pop(item_group)
                settings = rule, paces, first == 0, n_threads
                turns[k] = cluster.submit(k, run_square, *inputs, blocks, *settings)
        reports = [
            cluster.submit(k, report, turn, self._band_starts(k, held[k]), rule.l1, n_threads)
            for k, turn in enumerate(turns)
        ]
        totals, by_user, by_item = zip(*cluster.gather(reports), strict=True)
        paid = np.concatenate([by_user, np.take(by_item, np.argsort(held), axis=0)])
        self._turns, self._held = turns, held
        self._penalty = float(np.sum(paid.reshape(2, -1)))
        return Totals.add_up(np.concatenate(totals))

    def _fetch(self, function: Callable[[Turn], Any]) -> list[Any]:
        """Return function(turn) for the last turn of each user group."""

        def fetch() -> list[Any]:
            self._catch_up()
            turns, self._turns = self._turns, []  # a failure must not leave them in use
            futures = [self._cluster.submit(k, function, turn) for k, turn in enumerate(turns)]
            fetched, self._turns = self._cluster.gather(futures), turns
            return fetched

        return self._cluster.attempt(fetch)

    def _copy_back(self) -> None:
        if not self._log:
            return
        self._cluster.attempt(self._catch_up)  # a replay is no part of the copy's cost
        start = time.monotonic()
        for k, turn in enumerate(self._fetch(without_rates)):
            views = self._views(k, self._held[k])
            for view, rows in zip(views, (turn.users, turn.items), strict=True):
                view.factors[:], view.biases[:] = rows.factors, rows.biases
        self._log = []
        self._plan_copy(start)

    def _plan_copy(self, start: float) -> None:
        end = time.monotonic()
        self._next_copy = end + WORK_PER_COPY * (end - start)

    def _band_starts(self, *groups: int) -> list[np.ndarray]:
        return [starts[group] for starts, group in zip(self._starts, groups, strict=True)]

    def _views(self, *groups: int) -> tuple[Rows, Rows]:
        """Return the driver's rows of one user group and one item group."""
        spans = (slice(starts[0], starts[-1]) for starts in self._band_starts(*groups))
        users, items = (
            Rows(rows.factors[at], rows.biases[at], rows.counts[at], rows.weights[at], rows.rank)
            for rows, at in zip(self.sides, spans, strict=True)
        )
        return users, items
