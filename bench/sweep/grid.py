"""The points of the sweep, and the cases that run a job on them."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

from bench.harness import OURS, REFERENCE, Result, case, race

SIZES = {"1k": 10**3, "10k": 10**4, "100k": 10**5, "1m": 10**6, "10m": 10**7, "100m": 10**8}
AXES: dict[str, tuple[Any, ...]] = {
    "rank": (3, 10, 100, 300),
    "shape": ("tall", "wide", "skewed"),
    "ids": ("text",),
    "passes": (1, 2, 4, 8, 16, 32),
}
_PATIENCE = 0.5  # seconds
_MARGIN = 0.01  # the share by which a quality must differ to be marked


@dataclass(frozen=True)
class Point:
    cells: int = 100_000
    rank: int = 50
    shape: str = "plain"
    ids: str = "integer"
    passes: int = 10


@dataclass
class Contest:
    """The sides of a job at one point. `floor` is a difference in quality too small to matter."""

    sides: Mapping[str, Callable[[], Any]]
    metric: str = ""
    score: Callable[[Any], float] | None = None
    higher_is_better: bool = False
    floor: float = 0.0


Job = Callable[[Point], Contest]


def sweep(
    name: str, job: Job, axes: str, largest: str = "100m", warm: bool = True, **centre: Any
) -> None:
    """Register `sweep/NAME/centre`, a case for each other size, and one for each of the `axes`."""
    middle = Point(**centre)
    lines = {"centre": [middle]}
    for label, cells in SIZES.items():
        if cells <= SIZES[largest] and cells != middle.cells:
            lines[label] = [replace(middle, cells=cells)]
    for axis in axes.split():
        lines[axis] = [replace(middle, **{axis: value}) for value in AXES[axis]]
    for line, points in lines.items():
        register = case(f"sweep/{name}/{line}", quick=line in ("centre", "passes"))
        register(partial(_run, name, job, axes, line, points, warm))


def _run(
    name: str, job: Job, axes: str, line: str, points: list[Point], warm: bool
) -> Iterator[Result]:
    with warnings.catch_warnings(action="ignore"):
        if warm:
            _warm_up(job)
        for point in points:
            contest = job(point)
            # The reference is slow, and its matrices are dense.
            sides = {k: v for k, v in contest.sides.items() if k != REFERENCE or line == "centre"}
            title = f"{name}, {point.cells:,} cells"
            varied = f", {line} {getattr(point, line)}" if line in AXES else ""
            result = race(title + varied, sides, contest.metric, contest.score, patience=_PATIENCE)
            if line != "passes" and (result.speedup or 1) < 1 and "passes" in axes:
                result = _at_equal_quality(result, job, point, sides)
            if line == "passes":
                result.curve = f"{title}, {points[0].passes} to {points[-1].passes} passes"
            if _is_worse(result, contest):
                result.add_note("worse quality")
            yield result


def _at_equal_quality(
    result: Result, job: Job, point: Point, sides: Mapping[str, Callable[[], Any]]
) -> Result:
    """Race again if matfac matches every peer's quality in fewer passes."""
    for passes in range(1, point.passes):
        fewer = job(replace(point, passes=passes))
        assert fewer.score
        sign, ours = -1 if fewer.higher_is_better else 1, fewer.score(fewer.sides[OURS]())
        if all(sign * ours <= sign * result.quality[side] for side in result.peers):
            note = (
                f"matfac ran {passes} passes; the ratio at {point.passes} is {result.speedup:.2f}"
            )
            sides = {**sides, OURS: fewer.sides[OURS]}
            return race(result.job, sides, fewer.metric, fewer.score, 3, note, _PATIENCE)
    return result


@cache
def _warm_up(job: Job) -> None:
    """Import each side's modules off the clock, since a slow side runs only once."""
    sides = job(Point(cells=1000, rank=3, passes=2)).sides
    race("", {side: run for side, run in sides.items() if side != REFERENCE}, repeats=1)


def _is_worse(result: Result, contest: Contest) -> bool:
    if result.fastest_peer not in result.quality:
        return False
    ours, theirs = result.quality[OURS], result.quality[result.fastest_peer]
    shortfall = theirs - ours if contest.higher_is_better else ours - theirs
    return shortfall > _MARGIN * abs(theirs) + contest.floor
