"""Cases, and the fair way to time them: sides alternate, and the median of three counts."""

import json
import math
import os
import statistics
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from bench.inputs import cache_dir
from bench.memory import Child, watch_memory

THREADS = int(os.environ.get("MATFAC_BENCH_THREADS", 2))
OURS = "matfac"
REFERENCE = "NumPy reference"


class StuckError(Exception):
    """A peer has deadlocked, which says nothing of its speed."""


@dataclass
class Result:
    """One job: each side's seconds, its quality under `metric`, and its peak extra megabytes."""

    job: str
    seconds: dict[str, float] = field(default_factory=dict)
    metric: str = ""
    quality: dict[str, float] = field(default_factory=dict)
    megabytes: dict[str, float] = field(default_factory=dict)
    note: str = ""
    curve: str = ""  # results that share this are joined in the plots
    case: str = ""

    @property
    def peers(self) -> list[str]:
        return [side for side in self.seconds if side not in (OURS, REFERENCE)]

    @property
    def fastest_peer(self) -> str | None:
        peers = self.peers
        return min(peers, key=self.seconds.__getitem__) if peers and OURS in self.seconds else None

    @property
    def speedup(self) -> float | None:
        """The fastest peer's time over ours."""
        peer = self.fastest_peer
        return self.seconds[peer] / self.seconds[OURS] if peer else None

    def add_note(self, note: str) -> None:
        self.note = f"{self.note}; {note}" if self.note else note


Case = Callable[[], Iterator[Result]]
CASES: dict[str, Case] = {}
QUICK: set[str] = set()


def case(name: str, quick: bool = False) -> Callable[[Case], Case]:
    """Register a generator of results. Quick cases take seconds and need no downloads."""

    def register(function: Case) -> Case:
        CASES[name] = function
        if quick:
            QUICK.add(name)
        return function

    return register


def race(
    job: str,
    sides: Mapping[str, Callable[[], Any]],
    metric: str = "",
    score: Callable[[Any], float] | None = None,
    repeats: int = 3,
    note: str = "",
    patience: float = math.inf,
) -> Result:
    """Time each side in turn, and score what it returns with one evaluator, off the clock.

    A side that takes over `patience` seconds runs once, and one that is not installed is left out.
    Memory is that of the first run.
    """
    result = Result(job, metric=metric, note=note)
    times: dict[str, list[float]] = {}
    for side, run in sides.items():
        peak = watch_memory()
        try:
            seconds, output = _timed(run)
        except ModuleNotFoundError as error:
            result.add_note(f"{error.name} is not installed")
            continue
        times[side] = [seconds]
        result.megabytes[side] = output.megabytes if isinstance(output, Child) else peak()
        if score:
            result.quality[side] = float(score(output))
        if seconds > patience:
            result.add_note(f"{side} ran once")
        del output
    for _ in range(repeats - 1):
        for side, taken in times.items():
            if taken[0] <= patience:
                taken.append(_timed(sides[side])[0])
    result.seconds = {side: statistics.median(taken) for side, taken in times.items()}
    return result


def _timed(run: Callable[[], Any], tries: int = 5) -> tuple[float, Any]:
    _wait_for_quiet()
    start = time.perf_counter()
    try:
        output = run()
    except StuckError:
        if tries == 1:
            raise
        return _timed(run, tries - 1)
    return time.perf_counter() - start, output


def unless_stuck(run: Callable[[], None]) -> None:
    """Call `run`, and leave it behind with a StuckError if it spends half a second idle."""
    failures: list[Exception] = []

    def guarded() -> None:
        try:
            run()
        except Exception as error:
            failures.append(error)

    thread = threading.Thread(target=guarded, daemon=True)
    thread.start()
    while thread.is_alive():
        used = time.process_time()
        thread.join(0.5)
        if thread.is_alive() and time.process_time() - used < 0.005:
            raise StuckError("a peer's threads have deadlocked")
    if failures:
        raise failures[0]


def _wait_for_quiet(step: float = 0.01) -> None:
    """BLAS's threads spin for about 0.1 s after a call, and would slow the next side."""
    for _ in range(30):
        used = time.process_time()
        time.sleep(step)
        if time.process_time() - used < step / 10:
            return


def first_to_reach(
    target: float, ladder: Iterable[int], loss: Callable[[int], float]
) -> int | None:
    """Return the first pass count whose loss is at most `target`."""
    return next((passes for passes in ladder if loss(passes) <= target), None)


def remembered(name: str, measure: Callable[[], float]) -> float:
    """Keep a peer's score between runs: the search for its best settings takes longest."""
    path = cache_dir() / f"{name}.json"
    if not path.exists():
        path.write_text(json.dumps(measure()))
    return float(json.loads(path.read_text()))


def peak_megabytes(run: Callable[[], Any]) -> float:
    """Return how far `run` raises this process's resident memory (Linux only)."""
    peak = watch_memory()
    run()
    return peak()
