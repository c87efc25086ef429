"""Run a solver's passes: stopping, validation, progress, callbacks and checkpoints."""

import abc
import copy
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from matfac.runtime.checks import check_integer, check_number
from matfac.training.checkpoint import Checkpoint
from matfac.training.progress import progress

Record = dict[str, float]
Callback = Callable[[Record], bool | None]

# With a validation set, training stops after this many passes without a better score.
PATIENCE = 5


class Solver(abc.ABC):
    """One training method, whose whole state between passes is plain arrays and numbers."""

    @abc.abstractmethod
    def run_pass(self, index: int) -> Record:
        """Run pass `index`, counted from 0, and return its "loss" and any other measures."""

    def state(self) -> dict[str, Any]:
        """Return all that later passes depend on. Validation and checkpoints need it."""
        raise NotImplementedError

    def restore(self, state: dict[str, Any]) -> None:
        """Continue from what `state` returned."""
        raise NotImplementedError

    def converged(self, records: list[Record], tol: float) -> bool:
        """Say whether the last pass changed the loss by a share of at most `tol`."""
        if len(records) < 2:
            return False
        before, after = records[-2]["loss"], records[-1]["loss"]
        return abs(before - after) <= tol * abs(before)

    def is_warming_up(self, index: int) -> bool:
        """Say whether pass `index` is too early in a schedule for a stall to end training."""
        return False


@dataclass
class _Run:
    """What the loop itself remembers between passes."""

    records: list[Record] = field(default_factory=list)
    finished: bool = False
    best_score: float = math.inf
    best_state: dict[str, Any] | None = None
    stalled: int = 0


def run_passes(
    solver: Solver,
    *,
    label: str,
    max_iter: int,
    tol: float,
    verbose: bool | int | None = None,
    validate: Callable[[], float] | None = None,
    callback: Callback | None = None,
    checkpoint: Checkpoint | None = None,
) -> np.recarray:
    """Train `solver` and return a record for each pass: iteration, loss, seconds and the rest.

    `validate` scores the solver as it stands, lower being better, and the best pass is restored
    at the end. A callback that returns True stops training; with `tol=0` nothing else does.
    """
    check_integer("max_iter", max_iter, 1)
    check_number("tol", tol)
    run = _Run()
    if checkpoint and (saved := checkpoint.load()):
        run = _Run(**saved["run"])
        solver.restore(saved["solver"])
    with progress(label, max_iter, verbose) as report:
        while not run.finished:
            record = _advance(run, solver, validate)
            stops_early = tol > 0 and (
                run.stalled >= PATIENCE or solver.converged(run.records, tol)
            )
            run.finished = stops_early or len(run.records) == max_iter
            if checkpoint and (run.finished or checkpoint.is_due()):
                checkpoint.save({"run": vars(run), "solver": solver.state()})
            report(record)
            answer = callback(dict(record)) if callback else None
            if answer is True or answer is np.True_:  # not the count that a log's write returns
                break
    if run.best_state is not None:
        solver.restore(run.best_state)
    return as_history(run.records)


def as_history(records: list[Record]) -> np.recarray:
    """Stack records into `history_`, with NaN for a measure that a pass lacks."""
    names = list(dict.fromkeys(name for record in records for name in record))
    rows = [tuple(record.get(name, math.nan) for name in names) for record in records]
    kinds = [
        int if all(type(value) is int for value in column) else float
        for column in zip(*rows, strict=True)
    ]
    return np.array(rows, (np.record, list(zip(names, kinds, strict=True)))).view(np.recarray)


def _advance(run: _Run, solver: Solver, validate: Callable[[], float] | None) -> Record:
    index = len(run.records)
    start = time.perf_counter()
    measures = solver.run_pass(index)
    record = {"iteration": index + 1, **measures, "seconds": time.perf_counter() - start}
    run.records.append(record)
    if validate:
        record["validation"] = validate()
        if record["validation"] < run.best_score:
            run.best_score, run.stalled = record["validation"], 0
            run.best_state = copy.deepcopy(solver.state())
        elif not solver.is_warming_up(index):
            run.stalled += 1
    return record
