"""A model of a DSGD pass on larger hardware, from costs measured on this machine.

    threads   serial + parallel / threads
    machines  the greater of the scheduler's time and that of one machine, which has its share
              of the users and receives every item once, plus the driver's copies

It assumes that memory bandwidth grows with the threads, and that a rating costs the same at any
size. Both flatter the predictions.
"""

import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

import matfac as mf
from bench import inputs
from bench.harness import THREADS, Result, case
from matfac.data.history import History
from matfac.solvers.job import Job
from matfac.solvers.objective import RatingObjective
from matfac.solvers.sgd.grid import count_bands
from matfac.solvers.sgd.schedule import draw_strata
from matfac.solvers.sgd.solver import SgdSettings, SgdSolver

RATINGS, USERS, ITEMS, RANK = 10**10, 48_000_000, 1_000_000, 64
N_BANDS = count_bands(RATINGS)
THREADS_PER_MACHINE = 16
NETWORK = 1.25e9  # bytes a second, assumed
ROW_BYTES = 4 * (RANK + 3)


class Costs(NamedTuple):
    """Seconds of one thread, in each pass."""

    rating: float
    parallel_row: float  # its rates and its penalty
    serial_row: float  # adding up the penalties
    serial_block: float  # drawing, handing out and adding up
    task: float  # in the driver and the scheduler


def seconds(run: Callable[[], Any]) -> float:
    def once() -> float:
        start = time.perf_counter()
        run()
        return time.perf_counter() - start

    return statistics.median(once() for _ in range(3))


def measure() -> Costs:
    events = mf.Interactions.from_arrays(*inputs.ratings("netflix"))
    job = Job(
        label="", history=History.from_interactions(events, False, THREADS), seed=0, n_threads=1
    )
    solver = SgdSolver(job, RatingObjective(RANK), SgdSettings(20, reg=1.0))
    executor, paces = solver.executor, solver.paces(0.05, 1.0)
    strata, users = draw_strata(solver.n_bands, 0, 0), executor.users
    executor.run(strata, solver.rule, paces)
    paid = users.penalties(False, 1)
    # Passes over next to no ratings leave the cost of the blocks and tasks themselves.
    few = mf.Interactions.from_arrays(*np.random.default_rng(0).integers(300, size=(3, 2000)))
    empty = mf.MF(RANK, max_iter=3, n_bands=N_BANDS, n_threads=1).fit(few)
    return Costs(
        seconds(lambda: executor.run_blocks(strata, solver.rule)) / len(events),
        seconds(lambda: (users.set_pace(paces[0]), users.penalties(False, 1))) / len(paid),
        seconds(lambda: paid.sum(dtype=float)) / len(paid),
        np.median(empty.history_["seconds"]) / N_BANDS**2,
        task_cost(few),
    )


def task_cost(few: mf.Interactions) -> float:
    """The driver and the scheduler share this process, whose CPU time this is."""
    clock: list[float] = []
    with mf.cluster.connect(workers=3, n_threads=1) as client:  # 8 shards
        model = mf.MF(RANK, max_iter=6, n_bands=8, reg=1.0)
        model.fit(few, client=client, callback=lambda _: clock.append(time.process_time()))
    return float(np.median(np.diff(clock))) / tasks_per_pass(8)


def tasks_per_pass(n_machines: int) -> int:
    return 2 * n_machines**2 + n_machines


def on_threads(costs: Costs, n_threads: int, share: float = 1.0) -> dict[str, float]:
    """Return the parts of a pass over a `share` of the users."""
    parallel = share * RATINGS * costs.rating + (share * USERS + ITEMS) * costs.parallel_row
    serial = share * ((USERS + ITEMS) * costs.serial_row + N_BANDS**2 * costs.serial_block)
    return {
        "parallel": parallel / n_threads,
        "serial": serial,
        "pass": parallel / n_threads + serial,
    }


def on_machines(costs: Costs, n_machines: int) -> dict[str, float]:
    from matfac.cluster.grid_executor import PASSES_PER_COPY, WORK_PER_COPY

    n_threads = min(THREADS_PER_MACHINE, N_BANDS // n_machines)
    compute = on_threads(costs, n_threads, 1 / n_machines)["pass"]
    network, scheduler = ITEMS * ROW_BYTES / NETWORK, tasks_per_pass(n_machines) * costs.task
    work = max(compute + network, scheduler)
    copies = min((USERS + ITEMS) * ROW_BYTES / NETWORK / PASSES_PER_COPY, work / WORK_PER_COPY)
    parts = {"compute": compute, "network": network, "scheduler": scheduler, "copies": copies}
    return parts | {"pass": work + copies}


@case("scaling-model")
def scaling_model() -> Iterator[Result]:
    costs = measure()
    yield Result("measured cost of each", costs._asdict())
    plans = {f"{n} threads": on_threads(costs, n) for n in (1, 16, 64)}
    plans |= {f"{n} machines": on_machines(costs, n) for n in (8, 16, 64)}
    for name, parts in plans.items():
        yield Result(f"PREDICTED pass over 10 billion ratings, {name}", parts)
