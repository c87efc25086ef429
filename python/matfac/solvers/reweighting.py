"""Row problems with other losses than the squared one, as a series of weighted least squares."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from matfac.runtime.products import sampled
from matfac.solvers.rows import RowProblem, Way, half_sweep

# Each cell's loss at its score, the loss's slope there, and a positive curvature to step by.
Terms = tuple[np.ndarray, np.ndarray, np.ndarray]
Loss = Callable[[np.ndarray, np.ndarray], Terms]

_SMALL = 1e-3
_HALVINGS = 6


def _absolute(values: np.ndarray, scores: np.ndarray) -> Terms:
    errors = np.abs(values - scores)
    curvatures = 1 / np.maximum(errors, _SMALL)
    return errors, (scores - values) * curvatures, curvatures


def _kl(values: np.ndarray, scores: np.ndarray) -> Terms:
    positive = np.maximum(scores, _SMALL**2)
    ratios = values / np.maximum(scores, _SMALL)
    curvatures = np.maximum(ratios, 0.1) / np.maximum(scores, _SMALL)
    return scores - values * np.log(positive), 1 - ratios, curvatures


def _logistic(values: np.ndarray, scores: np.ndarray) -> Terms:
    chances = 0.5 + 0.5 * np.tanh(0.5 * scores)
    losses = np.maximum(scores, 0) + np.log1p(np.exp(-np.abs(scores))) - values * scores
    return losses, chances - values, np.maximum(chances * (1 - chances), _SMALL)


LOSSES: dict[str, Loss] = {
    "absolute": _absolute,
    "kl": _kl,
    "logistic": _logistic,
}


def minimise_rows(
    problem: RowProblem, rows: np.ndarray, loss: str | Loss, way: Way, steps: int, n_threads: int
) -> None:
    """Lower each padded row's Σ_j w_j loss(value_j, shift_j + x·y_j) + penalty·|x|², in place.

    A step solves the loss's quadratic model, and is halved for each row that it makes worse.
    """
    cells, row_of_cell = problem.cells, problem.cells.rows()
    shifts = 0 if problem.shifts is None else problem.shifts[cells.columns]
    weights = 1 if problem.weights is None else problem.weights
    terms_of = LOSSES[loss] if isinstance(loss, str) else loss

    def measure(rows: np.ndarray) -> tuple[np.ndarray, ...]:
        scores = sampled(cells, rows, problem.fixed, n_threads) + shifts
        losses, slopes, curvatures = terms_of(cells.values, scores)
        penalties = problem.penalties * np.square(rows).sum(1)
        objectives = np.bincount(row_of_cell, weights * losses, len(rows)) + penalties
        return objectives, scores - slopes / curvatures, weights * curvatures / 2

    objectives, targets, precisions = measure(rows)
    for _ in range(steps):
        start, before = rows.copy(), objectives
        model = replace(problem, cells=cells.with_values(targets), weights=precisions)
        half_sweep(model, rows, way, n_threads)
        for halving in range(_HALVINGS + 2):
            objectives, targets, precisions = measure(rows)
            is_worse = ~(objectives <= before + 1e-5 * (np.abs(before) + 1))
            if not is_worse.any():
                break
            share = 0.5 if halving < _HALVINGS else 0.0
            rows[is_worse] = start[is_worse] + share * (rows[is_worse] - start[is_worse])
        if np.allclose(objectives, before, rtol=1e-6, atol=0):
            break
