"""A model of a DSGD pass on hardware that we lack, from costs measured on this machine.

    threads   serial + blocks / threads
    machines  the greater of the scheduler's time and the workers', which is
              (serial + blocks / threads) / machines + rounds · (hand-over + item bytes / network)

It assumes that memory bandwidth grows with the threads and that blocks cost the same at any size.
"""

import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

import matfac as mf
from bench import inputs
from bench.harness import Result, case
from matfac.data.history import History
from matfac.recommenders.job import Job
from matfac.solvers.objective import RatingObjective
from matfac.solvers.sgd.executor import Totals
from matfac.solvers.sgd.grid import count_bands
from matfac.solvers.sgd.schedule import draw_strata, in_groups
from matfac.solvers.sgd.solver import SgdSettings, SgdSolver

RATINGS, USERS, ITEMS, RANK = 10**10, 48_000_000, 1_000_000, 64
THREADS_PER_MACHINE = 16
NETWORK = 1.25e9  # bytes a second, assumed
ITEM_BYTES = 4 * (RANK + 3)


class Costs(NamedTuple):
    """Seconds of one thread in each pass."""

    rating: float
    shared_row: float  # work on a row that threads share out
    serial_row: float
    serial_block: float
    task: float  # of the scheduler


def seconds(run: Callable[[], Any]) -> float:
    def once() -> float:
        start = time.perf_counter()
        run()
        return time.perf_counter() - start

    return statistics.median(once() for _ in range(3))


def measure() -> Costs:
    history = History.from_interactions(
        mf.Interactions.from_arrays(*inputs.ratings("netflix")), False, 2
    )
    job = Job(label="", history=history, seed=0, n_threads=1)
    solver = SgdSolver(job, RatingObjective(RANK), SgdSettings(20, reg=1.0))
    executor, (pace, _) = solver.executor, solver.paces(0.05, 1.0)
    strata, users = draw_strata(solver.n_bands, 0, 0), executor.users
    executor.run(strata, solver.rule, (pace, pace))
    blocks = seconds(lambda: executor.run_blocks(strata, solver.rule))

    def row_work(n_threads: int) -> float:
        executor.n_threads = n_threads
        return seconds(lambda: (executor.set_paces((pace, pace)), executor.penalty(False)))

    # With s serial and p parallel, one thread takes s + p and two take s + p / 2.
    one, two = row_work(1), row_work(2)
    serial = min(max(2 * two - one, 0), one)
    n_bands, totals = (
        count_bands(RATINGS),
        np.random.default_rng(0).random((count_bands(RATINGS) ** 2, 4)),
    )
    schedule = seconds(lambda: (in_groups(draw_strata(n_bands, 0, 0), 2), Totals.add_up(totals)))
    n_rows = len(users.biases)
    return Costs(
        blocks / history.pairs.size,
        (one - serial) / n_rows,
        serial / n_rows,
        schedule / n_bands**2,
        task_cost(),
    )


def task_cost() -> float:
    """Time passes with next to no ratings. The driver and the scheduler share this process."""
    events = mf.Interactions.from_arrays(*np.random.default_rng(0).integers(300, size=(3, 2000)))
    with mf.cluster.connect(workers=3, n_threads=1) as client:  # 8 shards
        clock: list[float] = []
        model = mf.MF(RANK, max_iter=6, n_bands=8)
        model.fit(events, client=client, callback=lambda _: clock.append(time.process_time()))
    return float(np.median(np.diff(clock))) / tasks_per_pass(8)


def tasks_per_pass(n_machines: int) -> int:
    return 2 * n_machines**2 + n_machines


def on_threads(costs: Costs, n_threads: int, share: float = 1.0) -> dict[str, float]:
    """Return the parts of a pass over a `share` of the users."""
    n_rows = share * USERS + ITEMS
    parallel = share * RATINGS * costs.rating + n_rows * costs.shared_row
    serial = n_rows * costs.serial_row + count_bands(RATINGS) ** 2 * costs.serial_block
    return {"parallel": parallel / n_threads, "serial": serial}


def on_machines(costs: Costs, n_machines: int) -> dict[str, float]:
    n_threads = min(THREADS_PER_MACHINE, count_bands(RATINGS) // n_machines)
    parts = on_threads(costs, n_threads, 1 / n_machines)
    parts["network"] = ITEMS * ITEM_BYTES / NETWORK  # every item passes through every machine
    # Every tenth pass, the driver fetches all rows.
    parts["driver's copy"] = (USERS + ITEMS) * ITEM_BYTES / NETWORK / 10
    parts["scheduler"] = tasks_per_pass(n_machines) * costs.task
    return parts


@case("scaling-model")
def scaling_model() -> Iterator[Result]:
    costs = measure()
    yield Result("measured: seconds for each", costs._asdict())
    plans = {f"{n} threads": on_threads(costs, n) for n in (1, 16, 64)}
    plans |= {f"{n} machines": on_machines(costs, n) for n in (8, 64)}
    for name, parts in plans.items():
        yield Result(
            f"PREDICTED pass, 10 billion ratings, {name}", parts | {"all": sum(parts.values())}
        )
