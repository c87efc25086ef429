"""Generated data for a point of the sweep."""

from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from bench.inputs import cached, workloads
from bench.sweep.grid import Point

# What a shape multiplies the rows and the columns by, and how far it lengthens the tails.
_SPARSE = {"plain": (1, 1, 1), "tall": (7, 1 / 4, 1), "wide": (1 / 8, 20, 1), "skewed": (3, 8, 2)}
_DENSE = {"plain": 2, "tall": 200, "wide": 1 / 200, "skewed": 2}  # rows for each column


def _sparse_shape(cells: int, shape: str) -> tuple[workloads.Shape, float]:
    """At 10M cells the plain shape is that of MovieLens 10M."""
    rows, columns, skew = _SPARSE[shape]
    return (int(rows * 0.88 * cells**0.7), int(columns * 3.4 * cells**0.5), cells), skew


def ratings(point: Point) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return ratings to train on and to test on, with integer ids that have no gaps."""
    users, items, values = _ratings(point.cells, point.shape)
    events = pd.DataFrame({"user": users, "item": items, "rating": values})
    train, test = events[point.cells // 10 :], events[: min(point.cells // 10, 100_000)]
    test = test[test.user.isin(train.user) & test.item.isin(train.item)]
    codes = {side: np.cumsum(np.bincount(train[side]) > 0) - 1 for side in ("user", "item")}
    train, test = (
        part.assign(**{side: codes[side][part[side]] for side in codes}) for part in (train, test)
    )
    return train, test


def _ratings(cells: int, shape: str) -> tuple[np.ndarray, ...]:
    size, skew = _sparse_shape(cells, shape)
    return cached(f"sweep-ratings-{cells}-{shape}", lambda: workloads.ratings(size, 7, skew))


def with_ids(point: Point, events: pd.DataFrame) -> pd.DataFrame:
    """Return the events with the point's kind of ids."""
    return events.assign(**{side: ids(point, events[side]) for side in ("user", "item")})


def ids(point: Point, codes: Any) -> Any:
    """Text ids sort as their codes do."""
    if point.ids == "integer":
        return np.asarray(codes)
    return pd.array([f"id{code:07}" for code in range(np.max(codes) + 1)], "str").take(codes)


def counts(point: Point) -> sp.csr_matrix:
    size, skew = _sparse_shape(point.cells, point.shape)

    def make() -> tuple[np.ndarray, ...]:
        matrix = workloads.counts(size, 7, skew=skew)
        matrix = matrix[matrix.getnnz(axis=1) > 0][:, matrix.getnnz(axis=0) > 0].sorted_indices()
        return matrix.data, matrix.indices, matrix.indptr

    return sp.csr_matrix(cached(f"sweep-counts-{point.cells}-{point.shape}", make))


def split_counts(point: Point) -> tuple[sp.csr_matrix, sp.csr_matrix]:
    """Return counts to train on, and ones at the held-out tenth of the pairs."""
    return workloads.hold_out(counts(point))


def plays(point: Point, matrix: sp.csr_matrix) -> pd.DataFrame:
    cells = matrix.tocoo()
    return with_ids(
        point, pd.DataFrame({"user": cells.row, "item": cells.col, "plays": cells.data})
    )


def dense(point: Point) -> np.ndarray:
    """Return Poisson counts around 30 non-negative factors of falling strength."""
    return _dense(point.cells, point.shape)


@lru_cache(1)
def _dense(cells: int, shape: str) -> np.ndarray:
    random, rows = np.random.default_rng(7), int((cells * _DENSE[shape]) ** 0.5)
    weights = random.gamma(0.5, size=(rows, 30)) / np.sqrt(np.arange(1, 31))
    if shape == "skewed":
        weights *= random.lognormal(0, 1.5, (rows, 1))
    return random.poisson(weights @ random.gamma(0.5, 4, (30, cells // rows))).astype(float)


def documents(point: Point) -> list[str]:
    """Return texts whose term counts are `counts`."""
    matrix = counts(point)
    words = np.array([f"w{column}x" for column in range(matrix.shape[1])], object)
    tokens = np.repeat(words[matrix.indices], matrix.data.astype(int))
    ends = np.cumsum(matrix.data, dtype=int)[matrix.indptr[1:-1] - 1]
    return [" ".join(part) for part in np.split(tokens, ends)]


def fitting_rank(point: Point, matrix: Any) -> int:
    """Return the point's rank, or half the shorter side if that is less."""
    return min(point.rank, min(matrix.shape) // 2)
