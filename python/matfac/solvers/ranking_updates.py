"""Taking new pairs into a pairwise ranking model, by a short run of the SGD that trained it."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from matfac.runtime.sparse import Csr
from matfac.serving.snapshot import Side, Snapshot
from matfac.solvers.sgd.executor import Layout, LocalExecutor
from matfac.solvers.sgd.grid import Bands, count_bands
from matfac.solvers.sgd.pairwise import (
    PASSES_PER_DRAW,
    RULE,
    comparison_counts,
    most_bands,
    pairwise_paces,
)
from matfac.solvers.sgd.schedule import draw_strata
from matfac.solvers.sgd.steps import StepSize

_PASSES = 16
# A row's first step rises from one to the other with the share of its pairs that is new. A large
# step would shake a settled row more than so few passes can undo.
_SETTLED_STEP, _NEW_STEP = 0.07, 0.5
# An item meets only the batch's users. With less than this share of it new it moves less in
# proportion, or a series of small batches would drag it toward each one's tastes in turn.
_ITEM_SHARE = 0.1
_AT_REST = np.array([1, 0, 1, 0], np.float32)  # the rates of a row that does not move


def resume_training(
    snapshot: Snapshot, pairs: Csr, added: Csr, reg: float, reg_exponent: float, n_threads: int
) -> Snapshot:
    """Learn from the weighted `pairs` of the users in `added`, moving only the rows it names."""
    sides, rank, seed = snapshot.sides("user"), snapshot.users.factors.shape[1], pairs.size
    new = added.row_counts(), added.column_counts(n_threads)
    counts = comparison_counts(pairs.row_counts(), pairs.column_counts(n_threads))
    taking_part = np.where(new[0] > 0, counts[0], 0)
    if not taking_part.any():
        return snapshot
    n_bands = min(count_bands(int(taking_part.sum())), most_bands(pairs.n_columns))
    draws = range(_PASSES // PASSES_PER_DRAW)
    item_bands = [Bands.draw(np.ones(pairs.n_columns), n_bands, seed, 1 + k) for k in draws]
    bands = _without_idle(Bands.draw(taking_part, n_bands, seed, 0), taking_part), item_bands[0]
    executor = LocalExecutor(pairs, Layout(counts, bands, rank, reg_exponent, seed), n_threads)
    for rows, band, side in zip(executor.sides, bands, sides, strict=True):
        rows.factors[:, :rank], rows.biases[:] = side.factors[band.order], side.biases[band.order]
    speeds = _speeds(
        *(n_new / np.maximum(n, n_new).clip(1) for n_new, n in zip(new, counts, strict=True))
    )
    for index in range(_PASSES):
        if index and not index % PASSES_PER_DRAW:
            executor.redraw_items(pairs, item_bands[index // PASSES_PER_DRAW])
        _set_rates(executor, speeds, StepSize("decay", _NEW_STEP, _PASSES).at(index), reg)
        executor.run_blocks(draw_strata(n_bands, seed, index), RULE)
    users, items = (
        side.with_rows(band.order, Side(rows.biases, rows.factors[:, :rank]))
        for rows, band, side in zip(executor.sides, executor.layout.bands, sides, strict=True)
    )
    return replace(snapshot, users=users, items=items)


def _without_idle(bands: Bands, counts: np.ndarray) -> Bands:
    is_kept = counts[bands.order] > 0
    return Bands(bands.order[is_kept], np.append(0, is_kept.cumsum())[bands.starts])


def _speeds(users: np.ndarray, items: np.ndarray) -> list[np.ndarray]:
    """Return each row's step as a share of a new row's, given the share of it that is new."""
    settled = _SETTLED_STEP / _NEW_STEP
    return [
        (settled * floor + (1 - settled) * share**2).astype(np.float32)
        for share, floor in [(users, users > 0), (items, np.minimum(items / _ITEM_SHARE, 1))]
    ]


def _set_rates(executor: LocalExecutor, speeds: list[np.ndarray], step: float, reg: float) -> None:
    sides = zip(
        executor.sides, executor.layout.bands, speeds, pairwise_paces(step, reg), strict=True
    )
    for rows, bands, speed, pace in sides:
        full = pace.rates(rows.counts, rows.weights, executor.n_threads)
        rows.rates = _AT_REST + speed[bands.order, None] * (full - _AT_REST)
