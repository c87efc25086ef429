"""DSGD on a cluster.

A pass has one round for each group of bands. In a round every user group runs one square of blocks,
and then hands its item rows to the group that needs them next. Ratings and user rows stay put.
Each group's whole pass is one task, so the scheduler has no part in the rounds.

The driver keeps a recent copy of all rows and a log of the passes since. It sends the rows as data
without a recipe, so the scheduler forgets each finished task, and after a loss it replays the log.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from matfac.cluster.blocks import cut_squares, group_starts
from matfac.cluster.machines import Future
from matfac.cluster.matrix import ShardedCsr
from matfac.cluster.relay import Address, open_relay
from matfac.cluster.turns import Route, Turn, biases_of, look_at, parameters_of, run_route
from matfac.serving.snapshot import Side
from matfac.solvers.sgd.executor import GridExecutor, Layout, Rule, Totals
from matfac.solvers.sgd.rows import Pace, Rows, Start

T = TypeVar("T")

# The driver's one link carries each copy of the rows, however many workers there are. So between
# two copies lie this many passes, and this many times as long as moving the rows last took.
PASSES_PER_COPY = 10
WORK_PER_COPY = 10


class RemoteGridExecutor(GridExecutor):
    def __init__(self, ratings: ShardedCsr, layout: Layout, n_threads: int) -> None:
        super().__init__(layout, n_threads)
        self._ratings, self._cluster, self._next_copy = ratings, ratings.cluster, 0.0
        self._n_groups = min(ratings.sharding.n_shards, len(layout.bands[0].starts) - 1)
        self._starts = [group_starts(bands.starts, self._n_groups) for bands in layout.bands]
        self._homes: list[str] = []  # the worker of each user group
        self._squares: list[list[Future]] = []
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
        by_user, by_item = zip(*self._attempt(lambda: self._fetch(biases_of)), strict=True)
        return [
            np.concatenate(by_user),
            np.concatenate([by_item[k] for k in np.argsort(self._held)]),
        ]

    def run(self, strata: np.ndarray, rule: Rule, paces: tuple[Pace, Pace]) -> Totals:
        if len(self._log) >= PASSES_PER_COPY and time.monotonic() >= self._next_copy:
            self._copy_back()
        totals = self._attempt(lambda: self._run_pass(strata, rule, paces))
        self._log.append((strata, rule, paces))
        return totals

    def _attempt(self, action: Callable[[], T]) -> T:
        """Call `action` once the workers have the current rows, and again after any loss."""

        def try_once() -> T:
            try:
                self._catch_up()
                return action()
            except BaseException:
                for future in self._turns:
                    future.release()  # this stops the tasks that still wait for each other
                self._homes, self._squares, self._turns = [], [], []
                raise

        return self._cluster.attempt(try_once)

    def _catch_up(self) -> None:
        cluster, groups = self._cluster, range(self._n_groups)
        if (homes := [cluster.home(k) for k in groups]) != self._homes:
            if self._turns and set(self._homes) <= set(cluster.workers):
                self._copy_rows()  # workers only joined, so nothing needs a replay
            self._homes, self._squares, self._turns = homes, [], []
            self._squares = cut_squares(self._ratings, self.layout, self._n_groups)
            cluster.run_at(homes, open_relay, self._squares)
        if not self._turns:
            self._held, self._n_rounds = list(groups), 0  # the item group in each turn
            start = time.monotonic()
            self._turns = cluster.send((k, Turn(*self._views(k, k))) for k in groups)
            self._plan_copy(start)
            for entry in self._log:
                self._run_pass(*entry)

    def _run_pass(self, strata: np.ndarray, rule: Rule, paces: tuple[Pace, Pace]) -> Totals:
        size = strata.shape[1] // self._n_groups
        held = np.vstack([self._held, strata[::size, ::size, 1] // size])  # before each round
        takers = np.take_along_axis(np.argsort(held[1:]), held[:-1], 1)
        blocks = strata.copy()
        blocks[..., :2] &= size - 1
        addresses = list(map(Address, self._homes, (turn.key for turn in self._turns)))
        n_threads, calls = self._cluster.threads(self._n_groups), []
        for k, (own, squares) in enumerate(zip(addresses, self._squares, strict=True)):
            route = Route(
                own,
                self._n_rounds,
                [addresses[taker] for taker in takers[:, k].tolist()],
                [squares[group].key for group in held[1:, k].tolist()],
                blocks[:, k * size : (k + 1) * size].copy(),
                rule,
                paces,
                n_threads,
            )
            calls.append((route, self._band_starts(k, held[-1, k])))
        reports = self._cluster.run_at(self._homes, run_route, calls)
        totals, by_user, by_item = zip(*reports, strict=True)
        self._held, self._n_rounds = held[-1].tolist(), self._n_rounds + len(takers)
        paid = np.concatenate([by_user, np.take(by_item, np.argsort(self._held), axis=0)])
        self._penalty = float(np.sum(paid.reshape(2, -1)))
        return Totals.add_up(np.concatenate(totals))

    def _fetch(self, function: Callable[[Rows], Any]) -> list[tuple[Any, Any]]:
        """Return function(rows) for the users and the items in each group's turn."""
        calls = [(turn, self._n_rounds, function) for turn in self._turns]
        return self._cluster.run_at(self._homes, look_at, calls)

    def _copy_back(self) -> None:
        if self._log:
            self._attempt(self._copy_rows)

    def _copy_rows(self) -> None:
        start = time.monotonic()
        for k, sides in enumerate(self._fetch(parameters_of)):
            for view, parameters in zip(self._views(k, self._held[k]), sides, strict=True):
                view.factors[:], view.biases[:] = parameters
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
