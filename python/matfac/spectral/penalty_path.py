"""Reaching a completion's penalty through a falling series, and choosing it on held-out cells."""

from __future__ import annotations

import copy
from typing import NamedTuple

import numpy as np

from matfac.runtime.products import Operator
from matfac.runtime.sparse import Csr
from matfac.spectral.completion import Completion
from matfac.spectral.randomized import randomized_svd

_PATH = 0.6 ** np.arange(1, 20)  # shares of the largest singular value, at which the fit is zero
_HELD_OUT = 0.1
_MOST_HELD_OUT = 100_000
_PATIENCE = 2
_CLEAR_GAP = 1.5  # a ratio of neighbouring singular values that noise does not produce


class Choice(NamedTuple):
    error: float
    solver: Completion


def start_at(penalty: float, cells: Csr, most: int, seed: int, n_threads: int) -> Completion:
    """Return a solver that is near the solution for `penalty`."""
    solver = Completion(cells, most, np.random.default_rng(seed), n_threads)
    for step in _path(cells, seed, n_threads)[1::2]:
        if step > penalty:
            solver.descend_to(step)
    solver.penalty = penalty
    return solver


def choose_penalty(cells: Csr, weights: np.ndarray, most: int, seed: int, n_threads: int) -> Choice:
    """Find the fit that best predicts held-out cells, whose errors count by their column's weight.

    The penalty that removes the noise also shrinks the signal. So the path is followed a second
    time, with the rank cut at the last clear gap between singular values, or else the widest.
    """
    random, path = np.random.default_rng(seed), _path(cells, seed, n_threads)
    is_held = np.zeros(cells.size, bool)
    n_held = min(int(np.ceil(_HELD_OUT * cells.size)), _MOST_HELD_OUT)
    is_held[random.choice(cells.size, n_held, replace=False)] = True
    held_out = _subset(cells, is_held)

    def follow(solver: Completion, steps: list[float]) -> Choice:
        best, worse = Choice(np.inf, solver), 0
        for step in steps:
            solver.descend_to(step)
            error = float(np.sum((solver.errors(held_out) * weights[held_out.columns]) ** 2))
            worse = 0 if error < best.error else worse + 1
            if worse == 0:
                best = Choice(error, copy.copy(solver))
            elif worse == _PATIENCE:
                break
        return best

    best = follow(Completion(_subset(cells, ~is_held), most, random, n_threads), path)
    values, penalty = best.solver.result().S + best.solver.penalty, best.solver.penalty
    if len(values) > 1:
        gaps = values / np.append(values[1:], penalty)
        rank = 1 + int(np.flatnonzero(gaps >= min(gaps.max(), _CLEAR_GAP))[-1])
        narrow = follow(best.solver.narrowed(rank), [step for step in path if step <= penalty])
        best = narrow if narrow.error < best.error else best
    best.solver.observe(cells)
    return best


def _path(cells: Csr, seed: int, n_threads: int) -> list[float]:
    largest = float(randomized_svd(Operator(cells, n_threads), 1, seed=seed).S[0]) or 1.0
    return (largest * _PATH).tolist()


def _subset(cells: Csr, keep: np.ndarray) -> Csr:
    offsets = np.append(0, np.cumsum(keep))[cells.offsets]
    return Csr(offsets, cells.columns[keep], cells.values[keep], cells.n_columns)
