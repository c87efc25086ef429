"""How near the hot kernels come to one core's arithmetic peak and to its memory's speed."""

import ctypes
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

import matfac as mf
from bench import inputs
from bench.harness import OURS, Result, case, race
from matfac.runtime.memory import aligned_zeros, padded
from matfac.runtime.native import isa
from matfac.runtime.products import times
from matfac.runtime.sparse import Csr
from matfac.serving.cosine import CosineIndex
from matfac.solvers.rows import ConjugateGradient, RowProblem, half_sweep

RANK = 64
_BAND_ROWS = 1024  # 256 kB, which stay in the second cache as a band of items does


def compile_probe() -> Callable[..., int]:
    """Return a function that calls limits.cpp, built for the instruction set in use."""
    library, source = inputs.cache_dir() / f"limits-{isa}.so", Path(__file__).with_suffix(".cpp")
    target = [] if isa == "baseline" else [f"-march=x86-64-{isa}"]
    subprocess.run(["c++", "-O3", *target, "-shared", "-fPIC", source, "-o", library], check=True)
    probe = ctypes.CDLL(str(library))
    probe.multiply_add.restype = ctypes.c_int64
    return lambda name, *given: getattr(probe, name)(
        *(x.ctypes if isinstance(x, np.ndarray) else ctypes.c_int64(x) for x in given)
    )


def seconds(run: Callable[[], Any]) -> float:
    return race("", {OURS: run}).seconds[OURS]


@case("limits")
def limits() -> Iterator[Result]:
    probe, random = compile_probe(), np.random.default_rng(0)
    cells = Csr.from_scipy(inputs.counts("ml10m"), np.float32)
    users, items = (padded(random.normal(0, 0.1, (n, RANK)).astype("f")) for n in cells.shape)
    table = aligned_zeros(items.shape, np.float32)
    count = probe("multiply_add", 10**7, table)
    peak = count / seconds(lambda: probe("multiply_add", 10**7, table))
    yield Result("one core's peak", note=f"{2 * peak / 1e9:.0f} GFLOP/s in float32")

    def beside(job: str, taken: float, units: int, products: int, rows: float = 0) -> Result:
        """`products` is the multiply-adds for each unit, and `rows` the time to touch the rows."""
        note = (
            f"{1e9 * taken / units:.2f} ns each; {units * products / peak / taken:.0%} of the peak"
        )
        if rows:
            note += f"; touching its rows takes {1e9 * rows / units:.2f} ns, {rows / taken:.0%}"
        return Result(f"{job}, rank {RANK}, one thread", {OURS: taken}, note=note)

    def reading(visits: int) -> float:
        lists = cells.shape[0], cells.offsets, cells.columns
        return seconds(lambda: probe("read_rows", *lists, visits, table))

    events = mf.Interactions.from_arrays(*inputs.ratings("ml10m"))
    model = mf.MF(RANK, reg=1, max_iter=7, tol=0, n_threads=1).fit(events)
    names = random.integers(_BAND_ROWS, size=len(events), dtype=np.int32)
    updating = seconds(lambda: probe("update_rows", len(names), names, table))
    # The score, the user's gradient, and the item's decay and step.
    yield beside("SGD step", np.median(model.history_["seconds"]), len(events), 4 * RANK, updating)

    # The residual and the first two steps take a dot product and a sum each, the last only a dot.
    problem, way = RowProblem(cells, items, 1.0), ConjugateGradient(3, tolerance=0)
    taken = seconds(lambda: half_sweep(problem, users, way, 1))
    yield beside("ALS half-sweep, for each cell", taken, cells.size, 7 * RANK, reading(4))

    taken = seconds(lambda: times(cells, items, 1, users))
    yield beside("sparse times dense, for each entry", taken, cells.size, RANK, reading(1))

    index, queries = CosineIndex(items), random.normal(size=(10_000, RANK)).astype("f")
    taken = seconds(lambda: index.search(queries, 10, 1))  # equal norms rule out any pruning
    yield beside("top-10 without pruning, for each score", taken, len(queries) * len(items), RANK)
