"""Loss against passes and time, for four ways to minimise one objective."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import matfac as mf
from bench import inputs
from bench.harness import THREADS, Result, case
from bench.inputs import workloads
from matfac.data.history import History
from matfac.runtime.sparse import Csr
from matfac.serving.snapshot import Snapshot
from matfac.solvers.als import AlsSolver
from matfac.solvers.job import Job
from matfac.solvers.objective import RatingObjective
from matfac.solvers.sgd.descent import GradientDescent
from matfac.solvers.sgd.executor import Layout, LocalExecutor, Rule, Totals, fill_grid
from matfac.solvers.sgd.solver import SgdSettings, SgdSolver
from matfac.training.loop import run_passes

SHAPE = 14_000, 4_000, 2_000_000
RANKS = 8, 32, 128
MARKS = 1, 2, 5, 10, 20
N_AVERAGED = 8


class AveragingExecutor(LocalExecutor):
    """Runs SGD on random shares of the ratings, all from one start, and averages the results."""

    def __init__(self, ratings: Csr, layout: Layout, n_threads: int) -> None:
        super().__init__(ratings, layout, n_threads)
        owners = np.random.default_rng(0).integers(N_AVERAGED, size=ratings.size)
        self.shares = []
        for is_own in owners == np.arange(N_AVERAGED)[:, None]:
            offsets = np.concatenate([[0], is_own.cumsum()])[ratings.offsets]
            share = Csr(offsets, ratings.columns[is_own], ratings.values[is_own], ratings.n_columns)
            self.shares.append(fill_grid(share, layout, n_threads))

    def run_blocks(self, strata: np.ndarray, rule: Rule) -> Totals:
        arrays = [array for side in self.state() for array in side]
        starts, sums, totals = [a.copy() for a in arrays], [np.zeros_like(a) for a in arrays], []
        for share in self.shares:
            self.grid = share
            totals.append(super().run_blocks(strata, rule))
            for array, start, total in zip(arrays, starts, sums, strict=True):
                total += array
                array[:] = start
        for array, total in zip(arrays, sums, strict=True):
            array[:] = total / N_AVERAGED
        return Totals.add_up(np.array(totals))


class AveragingJob(Job):
    def grid_executor(self, layout: Layout) -> AveragingExecutor:
        return AveragingExecutor(self.history.pairs, layout, self.n_threads)


def objective_of(snapshot: Snapshot, objective: RatingObjective, reg: float) -> float:
    """Return the objective for each rating, in training's units."""
    history, pairs = snapshot.history, snapshot.history.pairs
    errors = snapshot.scores(pairs.rows(), pairs.columns, THREADS) - pairs.values
    total = np.square(errors / snapshot.scale).sum()
    for side, counts in [
        (snapshot.users, history.user_counts),
        (snapshot.items, history.item_counts),
    ]:
        norms = (side.biases / snapshot.scale) ** 2 + (side.factors**2).sum(1) / snapshot.scale
        total += reg * np.sum(counts**objective.reg_exponent * norms)
    return float(total / pairs.size)


def trace(solver: Any, objective: RatingObjective, reg: float) -> list[tuple[float, float]]:
    """Return the seconds so far and the objective after each pass that is marked."""
    losses = []

    def observe(record: dict[str, float]) -> None:
        if record["iteration"] in MARKS:
            losses.append(objective_of(solver.snapshot(), objective, reg))

    passes = run_passes(
        solver, label="", max_iter=MARKS[-1], tol=0, verbose=False, callback=observe
    )
    return list(zip(passes["seconds"].cumsum()[np.subtract(MARKS, 1)], losses, strict=True))


@case("convergence")
def convergence() -> Iterator[Result]:
    events = mf.Interactions.from_arrays(
        *inputs.cached("ratings-2m", lambda: workloads.ratings(SHAPE))
    )
    history = History.from_interactions(events, False, THREADS)
    facts: dict[str, Any] = {"label": "", "history": history, "seed": 0, "n_threads": THREADS}
    reg, job, n_passes = mf.MF(32).fit(events).reg_, Job(**facts), MARKS[-1]
    for rank in RANKS:
        objective = RatingObjective(rank)
        solvers = {
            "DSGD": [SgdSolver(job, objective, SgdSettings(n_passes, reg))],
            "ALS": [AlsSolver(job, objective, reg)],
            "batch gradient": [GradientDescent(job, objective, SgdSettings(n_passes, reg, "bold"))],
            # Averaging damps every step, so it gets the best of several.
            "averaged SGD": [
                SgdSolver(
                    AveragingJob(**facts), objective, SgdSettings(n_passes, reg, "decay", step)
                )
                for step in (0.2, 0.4, 0.8)
            ],
        }
        traces = {
            name: min((trace(solver, objective, reg) for solver in tries), key=lambda t: t[-1][1])
            for name, tries in solvers.items()
        }
        for at, passes in enumerate(MARKS):
            seconds, losses = ({name: t[at][k] for name, t in traces.items()} for k in (0, 1))
            yield Result(f"rank {rank}, after pass {passes}", seconds, "objective", losses)
