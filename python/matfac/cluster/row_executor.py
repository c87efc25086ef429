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
        common = dataclasses.replace(problem, **left_out)
        results = _by_rows(cells, _sweep, (common, way), per_row | {"rows": rows})
        for members, (moved, _) in zip(cells.sharding.members, results, strict=True):
            rows[members] = moved
        return cells.sharding.assemble(losses for _, losses in results)

    def times(self, cells: Any, fixed: np.ndarray, rows: np.ndarray) -> None:
        rows[:] = cells.sharding.assemble(_by_rows(cells, _multiply, fixed, {}))


def _by_rows(
    cells: ShardedCsr, function: Callable[..., Any], common: Any, per_row: dict[str, np.ndarray]
) -> list[Any]:
    """Return function(shard, common, its part of `per_row`, n_threads) for each shard."""
    cluster = cells.cluster

    def run() -> list[Any]:
        shared, futures = cluster.send(common), []
        for k, shard in enumerate(cells.shards.futures()):
            members = cells.sharding.members[k]
            own = cluster.send({name: part.take(members, 0) for name, part in per_row.items()}, k)
            futures.append(cluster.submit(k, function, shard, shared, own, cells.n_threads))
        return cluster.gather(futures)

    return cluster.attempt(run)


def _sweep(
    cells: Csr, common: tuple[RowProblem, Way], own: dict[str, Any], n_threads: int
) -> tuple[np.ndarray, np.ndarray]:
    problem, way = common
    rows, own = padded(own["rows"]), {name: own[name] for name in own.keys() - {"rows"}}
    return rows, half_sweep(dataclasses.replace(problem, cells=cells, **own), rows, way, n_threads)


def _multiply(cells: Csr, fixed: np.ndarray, own: dict[str, Any], n_threads: int) -> np.ndarray:
    return times(cells, fixed, n_threads)
