"""Cases, and the fair way to time them: sides alternate, and the median of three counts."""

import json
import statistics
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil

from bench.inputs import cache_dir

THREADS = 2
OURS = "matfac"
REFERENCE = "NumPy reference"


@dataclass
class Result:
    """One job: each side's seconds, its quality under `metric`, and its peak extra megabytes."""

    job: str
    seconds: dict[str, float] = field(default_factory=dict)
    metric: str = ""
    quality: dict[str, float] = field(default_factory=dict)
    megabytes: dict[str, float] = field(default_factory=dict)
    note: str = ""

    @property
    def speedup(self) -> float | None:
        """The fastest peer's time over ours."""
        peers = [time for side, time in self.seconds.items() if side not in (OURS, REFERENCE)]
        return min(peers) / self.seconds[OURS] if peers and OURS in self.seconds else None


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
) -> Result:
    """Time each side in turn, and score what it returns with one evaluator, off the clock."""
    result = Result(job, metric=metric, note=note)
    times: dict[str, list[float]] = {side: [] for side in sides}
    for repeat in range(repeats):
        for side, run in sides.items():
            time.sleep(0.2)  # the last side's BLAS threads spin for about 0.1 s
            start = time.perf_counter()
            output = run()
            times[side].append(time.perf_counter() - start)
            if score and repeat == 0:
                result.quality[side] = score(output)
            del output
    result.seconds = {side: statistics.median(values) for side, values in times.items()}
    return result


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
    before = psutil.Process().memory_info().rss
    Path("/proc/self/clear_refs").write_text("5")  # resets the high-water mark
    run()
    status = Path("/proc/self/status").read_text()
    return (int(status.split("VmHWM:")[1].split()[0]) * 1024 - before) / 1e6
