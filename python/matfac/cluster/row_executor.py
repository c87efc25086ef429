"""Half-sweeps on a cluster.

The driver holds the rows, so a lost worker costs one half-sweep. Each shard gets its own rows,
and the workers pass the fixed side among themselves.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np

from matfac.cluster.matrix import ShardedCsr
from matfac.runtime.memory import padded
from matfac.runtime.products import times
from matfac.runtime.sparse import Csr
from matfac.solvers.row_executor import RowExecutor
from matfac.solvers.rows import RowProblem, Way, half_sweep

_PER_ROW = "penalties", "means", "active", "gram_weights"


class RemoteRowExecutor(RowExecutor):
    def half_sweep(self, problem: RowProblem, rows: np.ndarray, way: Way) -> np.ndarray:
        cells: Any = problem.cells
        per_row = {name: part for name in _PER_ROW if np.ndim(part := getattr(problem, name))}
        left_out: dict[str, Any] = dict.fromkeys(["cells", *per_row])
        unpadded = np.s_[:, : problem.rank]  # the padding need not travel
        fixed = np.ascontiguousarray(problem.fixed[unpadded])
        common = dataclasses.replace(problem, fixed=fixed, **left_out)
        results = _by_rows(cells, _sweep, (common, way), per_row | {"rows": rows[unpadded]})
        for members, (moved, _) in zip(cells.sharding.members, results, strict=True):
            rows[unpadded][members] = moved
        return cells.sharding.assemble(losses for _, losses in results)

    def times(self, cells: Any, fixed: np.ndarray, rows: np.ndarray) -> None:
        rows[:] = cells.sharding.assemble(_by_rows(cells, _multiply, fixed, {}))


def _by_rows(
    cells: ShardedCsr, function: Callable[..., Any], common: Any, per_row: dict[str, np.ndarray]
) -> list[Any]:
    """Return function(shard, common, its part of `per_row`, n_threads) for each shard."""
    cluster = cells.cluster

    def run() -> list[Any]:
        parts = (
            {name: part[members] for name, part in per_row.items()}
            for members in cells.sharding.members
        )
        shared, *owns = cluster.send([(0, common), *enumerate(parts)])
        inputs = enumerate(zip(cells.shards.futures(), owns, strict=True))
        futures = [
            cluster.submit(k, function, shard, shared, own, cells.n_threads)
            for k, (shard, own) in inputs
        ]
        return cluster.gather(futures)

    return cluster.attempt(run)


def _sweep(
    cells: Csr, common: tuple[RowProblem, Way], own: dict[str, Any], n_threads: int
) -> tuple[np.ndarray, np.ndarray]:
    problem, way = common
    rows, own = padded(own["rows"]), {name: own[name] for name in own.keys() - {"rows"}}
    problem = dataclasses.replace(problem, cells=cells, fixed=padded(problem.fixed), **own)
    losses = half_sweep(problem, rows, way, n_threads)
    return np.ascontiguousarray(rows[:, : problem.rank]), losses


def _multiply(cells: Csr, fixed: np.ndarray, own: dict[str, Any], n_threads: int) -> np.ndarray:
    return times(cells, fixed, n_threads)
