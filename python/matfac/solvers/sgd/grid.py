"""Where each user, item and rating lies in the grid. cpp/sgd/grid.hpp explains the terms."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from matfac.runtime.checks import check_integer
from matfac.runtime.native import core
from matfac.runtime.sparse import Csr

MAX_BANDS = 1024


def count_bands(n_ratings: int) -> int:
    """Return a power of two, which bounds the threads in use: 16 at 10M ratings, 32 at 100M."""
    bands = 4 if n_ratings < 200_000 else 8
    while bands < MAX_BANDS and n_ratings >= 4_000 * bands**3:
        bands *= 2
    return bands


def check_bands(n_bands: int | None) -> None:
    if n_bands is not None and check_integer("n_bands", n_bands, 1, MAX_BANDS).bit_count() != 1:
        raise ValueError(f"n_bands must be a power of two, not {n_bands}")


@dataclass(frozen=True, eq=False)
class Bands:
    """One side in random order, cut into bands with equal numbers of ratings."""

    order: np.ndarray  # the int32 code at each position
    starts: np.ndarray  # the first position of each band, and the end

    @classmethod
    def draw(cls, counts: np.ndarray, n_bands: int, *keys: int) -> Bands:
        order = np.random.default_rng(keys).permutation(len(counts)).astype(np.int32)
        ends = np.cumsum(counts[order])
        cuts = np.searchsorted(ends - counts[order] / 2, np.arange(1, n_bands) * ends[-1] / n_bands)
        return cls(order, np.concatenate([[0], cuts, [len(counts)]]))


class Placement(NamedTuple):
    rows: np.ndarray
    user_codes: np.ndarray
    item_order: np.ndarray
    seed: int
    held_one_in: int = 0
    offset: float = 0.0
    scale: float = 1.0


@dataclass(frozen=True, eq=False)
class Grid:
    entries: np.ndarray
    run_offsets: np.ndarray
    tile_starts: np.ndarray
    user_band_starts: np.ndarray
    item_band_starts: np.ndarray

    @classmethod
    def fill(
        cls,
        ratings: Csr,
        user_starts: np.ndarray,
        item_starts: np.ndarray,
        placement: Placement,
        n_threads: int,
    ) -> Grid:
        """Cut `ratings` into blocks, given the first position of each band on either side."""
        tiles = [
            np.linspace(
                start, end, -((start - end) // core.MAX_TILE_USERS), endpoint=False, dtype=np.int64
            )
            for start, end in itertools.pairwise(user_starts)
        ]
        user_band_starts = np.cumsum([0, *map(len, tiles)])
        size = ratings.row_counts()[placement.rows].sum()
        grid = cls(
            np.empty((size, 2), np.uint32),
            np.empty(2 * user_band_starts[-1] * (len(item_starts) - 1) + 1, np.int64),
            np.concatenate([*tiles, user_starts[-1:]]),
            user_band_starts,
            item_starts,
        )
        core.fill_grid(ratings, placement, grid, n_threads)
        return grid
