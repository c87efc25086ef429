"""Seeded synthetic workloads with the shape of well-known data sets.

Real data decides accuracy. These decide speed, at sizes that are awkward to download.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp

# users, items, observed cells
SHAPES = {
    "ml10m": (69_878, 10_677, 10_000_000),
    "lastfm360k": (358_868, 292_385, 17_000_000),
    "netflix": (480_189, 17_770, 100_000_000),
}
_CHUNK = 2_000_000
Shape = tuple[int, int, int]
Cells = tuple[np.ndarray, np.ndarray]


def _popularity(rng: np.random.Generator, n: int, sigma: float) -> np.ndarray:
    weight = np.exp(sigma * np.clip(rng.standard_normal(n), -3.0, 2.7))
    return weight / weight.sum()


def _distinct_cells(rng: np.random.Generator, shape: Shape, draw: Callable[[int], Cells]) -> Cells:
    """Call draw(count) until it has yielded enough different cells; return them shuffled."""
    _, n_items, n_cells = shape
    keys = np.empty(0, np.int64)
    while len(keys) < n_cells:
        users, items = draw(int(1.5 * (n_cells - len(keys))) + 1000)
        keys = np.concatenate([keys, users.astype(np.int64) * n_items + items])
        keys.sort()
        keys = keys[np.r_[True, keys[1:] != keys[:-1]]]
    rng.shuffle(keys)
    users, items = np.divmod(keys[:n_cells], n_items)
    return users.astype(np.int32), items.astype(np.int32)


def ratings(
    shape: Shape = SHAPES["ml10m"], seed: int = 0, skew: float = 1
) -> tuple[np.ndarray, ...]:
    """(users, items, half-star ratings): long-tailed counts, biases, rank 24 and noise."""
    rng = np.random.default_rng(seed)
    n_users, n_items, n_cells = shape
    activity, fame = _popularity(rng, n_users, 1.1 * skew), _popularity(rng, n_items, 1.9 * skew)

    def draw(count: int) -> Cells:
        by_user = np.repeat(np.arange(n_users), rng.multinomial(count, activity))
        by_item = np.repeat(np.arange(n_items), rng.multinomial(count, fame))
        return by_user, rng.permutation(by_item)

    users, items = _distinct_cells(rng, shape, draw)
    strength = (0.3 * np.arange(1, 25) ** -0.7).astype(np.float32)
    tastes = rng.standard_normal((n_users, 24), np.float32) * strength
    traits = rng.standard_normal((n_items, 24), np.float32)
    values = 3.5 + rng.normal(0, 0.4, n_users)[users] + rng.normal(0, 0.45, n_items)[items]
    for start in range(0, n_cells, _CHUNK):
        part = slice(start, start + _CHUNK)
        values[part] += np.einsum("ij,ij->i", tastes[users[part]], traits[items[part]])
    values += rng.normal(0, 0.75, n_cells)
    return users, items, (np.clip(np.round(2 * values), 1, 10) / 2).astype(np.float32)


def counts(
    shape: Shape = SHAPES["ml10m"], seed: int = 0, n_topics: int = 64, skew: float = 1
) -> sp.csr_matrix:
    """Plays, clicks or word counts: each row mixes three topics over long-tailed columns."""
    rng = np.random.default_rng(seed)
    n_rows, n_columns, n_cells = shape
    activity, fame = _popularity(rng, n_rows, skew), _popularity(rng, n_columns, 1.6 * skew)
    interests = rng.integers(n_topics, size=(n_rows, 3))
    topics = [fame * _popularity(rng, n_columns, 1.6) for _ in range(n_topics)]

    def draw(count: int) -> Cells:
        rows = np.repeat(np.arange(n_rows), rng.multinomial(count, activity))
        topic = interests[rows, rng.integers(3, size=count)].astype(np.int16)
        columns = np.empty(count, np.int64)
        columns[np.argsort(topic, kind="stable")] = np.concatenate(
            [
                rng.choice(n_columns, size, p=weight / weight.sum())
                for weight, size in zip(topics, np.bincount(topic, minlength=n_topics), strict=True)
            ]
        )
        return rows, columns

    rows, columns = _distinct_cells(rng, shape, draw)
    values = rng.geometric(0.5, n_cells).astype(np.float32)
    return sp.csr_matrix((values, (rows, columns)), shape=(n_rows, n_columns))


def hold_out(matrix: sp.spmatrix) -> tuple[sp.csr_matrix, sp.csr_matrix]:
    """Return nine tenths of the entries, and ones in the places of the others."""
    cells = matrix.tocoo()
    is_test = np.random.default_rng(0).random(cells.nnz) < 0.1
    seen, held_out = (
        sp.csr_matrix((cells.data[mask], (cells.row[mask], cells.col[mask])), cells.shape)
        for mask in (~is_test, is_test)
    )
    return seen, held_out.sign()
