"""Cutting the grid on the workers.

Bands are taken in aligned groups, as many on either side. A square of blocks is one user group by
one item group, and lives with its users.
"""

from __future__ import annotations

import numpy as np

from matfac.cluster.machines import Future
from matfac.cluster.matrix import ShardedCsr
from matfac.runtime.sparse import Csr
from matfac.solvers.sgd.executor import Layout
from matfac.solvers.sgd.grid import Bands, Grid, Placement


def group_starts(starts: np.ndarray, n_groups: int) -> list[np.ndarray]:
    """Split the starts of all bands into those of each group's bands, each with its end."""
    size = (len(starts) - 1) // n_groups
    return [starts[first : first + size + 1] for first in range(0, len(starts) - 1, size)]


def cut_squares(ratings: ShardedCsr, layout: Layout, n_groups: int) -> list[list[Future]]:
    """Return the `Grid` of each square, by user group and then item group, pinned to its home."""
    cluster, (users, items) = ratings.cluster, layout.bands
    units = layout.seed, layout.held_one_in, layout.offset, layout.scale
    item_side, squares = cluster.share(items), []
    for group, starts in enumerate(group_starts(users.starts, n_groups)):
        codes = users.order[starts[0] : starts[-1]]
        rows, pieces = _fetch_rows(ratings, codes)
        side = rows, codes, starts - starts[0]
        n_threads = cluster.threads(n_groups)
        strip = cluster.submit(group, _fill, side, item_side, units, n_threads, *pieces)
        home = cluster.home(group)
        squares.append([cluster.pin(home, _cut, strip, k, n_groups) for k in range(n_groups)])
    return squares


def _fetch_rows(matrix: ShardedCsr, codes: np.ndarray) -> tuple[np.ndarray, list[Future]]:
    """Return matrices that hold these rows, and where each row lies once they are stacked."""
    sharding, shards = matrix.sharding, matrix.shards.futures()
    rows, pieces, first = np.empty_like(codes), [], 0
    for shard, at in enumerate(sharding.group(sharding.owners[codes])):
        places, size = sharding.places[codes[at]], len(sharding.members[shard])
        if 2 * len(at) > size:  # rows to spare cost less than a copy
            pieces.append(shards[shard])
        elif size := len(at):
            pieces.append(matrix.cluster.submit(shard, Csr.take_rows, shards[shard], places))
            places = np.arange(size)
        rows[at], first = first + places, first + size
    return rows, pieces


def _stack(pieces: tuple[Csr, ...], n_columns: int) -> Csr:
    if len(pieces) < 2:
        return pieces[0] if pieces else Csr.empty((0, n_columns), 0)
    counts = np.concatenate([[0], *(piece.row_counts() for piece in pieces)])
    columns, values = zip(*((piece.columns, piece.values) for piece in pieces), strict=True)
    return Csr(counts.cumsum(), np.concatenate(columns), np.concatenate(values), n_columns)


def _fill(users: tuple, items: Bands, units: tuple, n_threads: int, *pieces: Csr) -> Grid:
    """Fill the grid of one user group and all items."""
    rows, codes, starts = users
    ratings, placement = (
        _stack(pieces, len(items.order)),
        Placement(rows, codes, items.order, *units),
    )
    return Grid.fill(ratings, starts, items.starts, placement, n_threads)


def _cut(strip: Grid, group: int, n_groups: int) -> Grid:
    """Copy out one item group, whose runs lie together within each tile."""
    if n_groups == 1:
        return strip
    n_runs = 2 * (len(strip.item_band_starts) - 1) // n_groups
    edges = strip.run_offsets[::n_runs]
    spans = zip(edges[group:-1:n_groups], edges[group + 1 :: n_groups], strict=True)
    entries = np.concatenate([strip.entries[start:end] for start, end in [(0, 0), *spans]])
    sizes = np.diff(strip.run_offsets).reshape(-1, n_groups, n_runs)[:, group]
    starts = group_starts(strip.item_band_starts, n_groups)[group]
    offsets = np.concatenate([[0], sizes.cumsum()])
    return Grid(entries, offsets, strip.tile_starts, strip.user_band_starts, starts - starts[0])
