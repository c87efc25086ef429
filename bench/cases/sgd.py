"""DSGD beside LIBMF."""

import functools
import math
import multiprocessing
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np

import matfac as mf
from bench import inputs
from bench.harness import (
    OURS,
    REFERENCE,
    THREADS,
    Result,
    case,
    first_to_reach,
    peak_megabytes,
    race,
    remembered,
)
from bench.inputs import workloads
from bench.peers.ratings import Predictor, Ratings, fit_libmf
from tests.reference.sgd import minibatch_sgd

LADDER = 1, 2, 3, 4, 5, 6, 8, 10, 12, 14, 17, 20, 25, 30, 40
LIBMF_PENALTIES = 0.035, 0.05, 0.065


def fit_ours(train: Ratings, rank: int = 64, passes: int | None = None) -> Predictor:
    model = mf.MF(rank, max_iter=passes, tol=0, n_threads=THREADS)
    return model.fit(mf.Interactions.from_arrays(*train)).predict


def rmse_on(test: Ratings) -> Callable[[Predictor], float]:
    users, items, values = test
    bounds = values.min(), values.max()
    return lambda predict: float(
        np.sqrt(np.mean((predict(users, items).clip(*bounds) - values) ** 2))
    )


def three_parts(ratings: Ratings) -> list[Ratings]:
    """Return 90% to train on, and up to a million each to choose settings on and to test on."""
    end = len(ratings[0]) * 9 // 10
    size = min(len(ratings[0]) // 20, 1_000_000)
    cuts = slice(end), slice(end, end + size), slice(-size, None)
    return [tuple(column[cut] for column in ratings) for cut in cuts]


def _libmf_rmse(train: Ratings, validation: Ratings, passes: int, penalty: float) -> float:
    return rmse_on(validation)(fit_libmf(train, 64, passes, penalty))


def _in_own_process(*arguments: Any) -> float:
    """Each LIBMF fit keeps about 14 bytes a rating, so a search would run out of memory."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_libmf_rmse, *arguments).result()


def time_to_rmse(
    name: str, ratings: Ratings, penalties: tuple[float, ...], long_runs: tuple[int, ...]
) -> Result:
    """LIBMF's best is sought over `penalties` and the pass counts `long_runs`."""
    train, validation, test = three_parts(ratings)
    score = rmse_on(validation)

    def libmf_rmse(penalty: float, passes: int) -> float:
        key = f"libmf-{name}-{penalty}-{passes}"
        return remembered(key, lambda: _in_own_process(train, validation, passes, penalty))

    target = 1.002 * min(libmf_rmse(penalty, n) for penalty in penalties for n in long_runs)

    def passes_needed(penalty: float) -> float:
        missed = [n for n in long_runs if libmf_rmse(penalty, n) > target]
        if len(missed) == len(long_runs):
            return math.inf
        too_few = long_runs[0] if long_runs[0] in missed else 0
        ladder = [n for n in LADDER if n > too_few]
        return first_to_reach(target, ladder, functools.partial(libmf_rmse, penalty)) or math.inf

    penalty = min(penalties, key=passes_needed)
    theirs = int(passes_needed(penalty))
    ours = first_to_reach(target, LADDER, lambda n: score(fit_ours(train, 64, n)))
    sides = {
        OURS: lambda: fit_ours(train, 64, ours),
        "LIBMF": lambda: fit_libmf(train, 64, theirs, penalty),
    }
    note = f"target {target:.4f}; {ours} passes against {theirs} at penalty {penalty}"
    return race(f"time to LIBMF's best RMSE, {name}", sides, "RMSE", rmse_on(test), note=note)


@case("dsgd-small", quick=True)
def small() -> Iterator[Result]:
    train, _, test = three_parts(workloads.ratings((3000, 1500, 300_000), seed=5))
    sides = {
        OURS: lambda: fit_ours(train, 32),
        "LIBMF": lambda: fit_libmf(train, 32, 20, 0.07),
        REFERENCE: lambda: minibatch_sgd(*train, 32, 20, reg=0.07, step=0.02),
    }
    yield race("20 passes at rank 32 over 270,000 ratings", sides, "RMSE", rmse_on(test))


@case("dsgd-ml10m")
def ml10m() -> Iterator[Result]:
    yield time_to_rmse("ml10m", inputs.ratings("ml10m", seed=1), LIBMF_PENALTIES, (20, 40))


@case("dsgd-netflix")
def netflix() -> Iterator[Result]:
    yield time_to_rmse("netflix", inputs.ratings("netflix"), (0.025, 0.035, 0.05), (12, 25))


@case("dsgd-memory")
def memory() -> Iterator[Result]:
    ratings = inputs.ratings("netflix")
    megabytes = peak_megabytes(lambda: fit_ours(ratings, 64, 2))
    factors = 4 * 64 * sum(workloads.SHAPES["netflix"][:2])
    note = f"{(1e6 * megabytes - factors) / len(ratings[0]):.1f} bytes a rating beside the factors"
    yield Result("memory above the input, 100M ratings", megabytes={OURS: megabytes}, note=note)


@case("dsgd-pass")
def one_pass() -> Iterator[Result]:
    """A pass is the difference between a longer and a shorter run, which leaves out the set-up."""
    train = three_parts(inputs.ratings("ml10m", seed=1))[0]
    fits: dict[str, Any] = {OURS: fit_ours, "LIBMF": functools.partial(fit_libmf, penalty=0.05)}
    for rank in (16, 50, 64, 128):
        short, long = (
            race("", {side: functools.partial(fit, train, rank, n) for side, fit in fits.items()})
            for n in (2, 10)
        )
        seconds = {side: (long.seconds[side] - short.seconds[side]) / 8 for side in fits}
        yield Result(f"one pass over 9M ratings at rank {rank}", seconds)


@case("dsgd-defaults")
def defaults() -> Iterator[Result]:
    for files in [
        ("ml-1m/train.csv.gz", "ml-1m/test.csv.gz"),
        ("ml-100k/u1.base", "ml-100k/u1.test"),
    ]:
        frames = (
            mf.read_interactions(inputs.data_path(name), time=False).to_frame() for name in files
        )
        train, test = (tuple(frame[name].to_numpy() for name in frame) for frame in frames)
        sides = {
            OURS: functools.partial(fit_ours, train),
            "LIBMF": functools.partial(
                fit_libmf, train, 64, 40, 0.06 if "1m" in files[0] else 0.11
            ),
        }
        yield race(f"MF() beside 40 passes of LIBMF, {files[0]}", sides, "RMSE", rmse_on(test), 5)
