"""A model of a DSGD pass on larger hardware, from costs measured on this machine.

    threads   serial + parallel / threads
    machines  the time of one machine, which has its share of the users and receives every item
              once, in as many rounds as there are machines; plus the driver's time and copies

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
ROUND_TRIP = 2e-4  # seconds, assumed
ROW_BYTES = 4 * (RANK + 3)


class Costs(NamedTuple):
    """Seconds of one thread, in each pass."""

    rating: float
    parallel_row: float  # its rates and its penalty
    serial_row: float  # adding up the penalties
    serial_block: float  # drawing, handing out and adding up
    task: float  # in the driver and the scheduler, once for each machine
    driver_block: float  # its share of the schedule and of the totals
    round: float  # a worker's exchange of items, without their bytes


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
        *cluster_costs(few),
    )


def cluster_costs(few: mf.Interactions) -> tuple[float, float, float]:
    """Return the last three `Costs`. The driver and the scheduler share this process."""

    def cpu_per_pass(n_bands: int) -> tuple[float, float]:
        def read_clocks(_: Any) -> None:
            driver.append(time.process_time())
            workers.append(sum(client.run(time.process_time).values()))
            driver.append(time.process_time())

        driver: list[float] = []
        workers: list[float] = []
        model = mf.MF(RANK, max_iter=9, tol=0, n_bands=n_bands, reg=1.0)
        model.fit(few, client=client, callback=read_clocks)
        return float(np.median(np.diff(driver)[1::2])), float(np.median(np.diff(workers)))

    n_shards = 8  # on three workers
    with mf.cluster.connect(workers=3, n_threads=1) as client:
        (tasks, rounds), (with_blocks, _) = cpu_per_pass(n_shards), cpu_per_pass(N_BANDS)
    return tasks / n_shards, (with_blocks - tasks) / N_BANDS**2, rounds / n_shards**2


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
    parts = {
        "compute": on_threads(costs, n_threads, 1 / n_machines)["pass"],
        "network": ITEMS * ROW_BYTES / NETWORK,
        "rounds": n_machines * (costs.round + ROUND_TRIP),
        "driver": n_machines * costs.task + N_BANDS**2 * costs.driver_block,
    }
    work = sum(parts.values())
    copies = min((USERS + ITEMS) * ROW_BYTES / NETWORK / PASSES_PER_COPY, work / WORK_PER_COPY)
    return parts | {"copies": copies, "pass": work + copies}


@case("scaling-model")
def scaling_model() -> Iterator[Result]:
    costs = measure()
    yield Result("measured cost of each", costs._asdict())
    plans = {f"{n} threads": on_threads(costs, n) for n in (1, 16, 64)}
    plans |= {f"{n} machines": on_machines(costs, n) for n in (8, 16, 64)}
    for name, parts in plans.items():
        yield Result(f"PREDICTED pass over 10 billion ratings, {name}", parts)
