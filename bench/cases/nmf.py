"""NMF and KMeans beside scikit-learn. Its ladders take about a quarter of an hour, once."""

import functools
import statistics
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from sklearn import cluster, datasets, decomposition

import matfac as mf
from bench.harness import OURS, REFERENCE, THREADS, Result, case, first_to_reach, race
from bench.inputs.nmf_ladders import LADDER, MARGIN, matrix, peer_grid, peer_ladder
from bench.scores import nmf_loss
from tests.reference import nmf as reference

FROBENIUS, KL = MARGIN
# A peer's rung counts if it misses the target by this share of the margin, rather than the next.
GRACE = 0.02


def factorize(X: Any, kind: Any, rank: int, **settings: Any) -> tuple[np.ndarray, np.ndarray]:
    model = kind(rank, tol=0, random_state=0, **settings)

    return model.fit_transform(X), model.components_


def time_to_best_loss(name: str, rank: int, beta_loss: str) -> Iterator[Result]:
    """Time each side's shortest run that comes within the margin of the peer's best loss."""
    X, grid = matrix(name), peer_grid(rank, beta_loss)
    ladders = {choice: peer_ladder(name, rank, beta_loss, *choice) for choice in grid}
    best, margin = min(map(min, ladders.values())), MARGIN[beta_loss]
    ours = functools.partial(factorize, X, mf.NMF, rank, beta_loss=beta_loss, n_threads=THREADS)

    def score(factors: tuple[np.ndarray, np.ndarray]) -> float:
        return nmf_loss(X, *factors, beta_loss) / best

    passes = first_to_reach(1 + margin, LADDER, lambda n: score(ours(max_iter=n))) or LADDER[-1]
    sides: dict[str, Callable[[], Any]] = {OURS: functools.partial(ours, max_iter=passes)}
    for (solver, init), losses in ladders.items():
        reached = np.flatnonzero(losses <= best * (1 + margin * (1 + GRACE)))
        if len(reached):
            settings = {"solver": solver, "init": init, "max_iter": LADDER[reached[0]]}
            sides[f"scikit-learn {init} ×{settings['max_iter']}"] = functools.partial(
                factorize, X, decomposition.NMF, rank, beta_loss=beta_loss, **settings
            )
    repeats = 1 if name != "counts" and (beta_loss == KL or rank >= 100) else 3
    note = f"{passes} passes of ours; median of {repeats}"
    yield race(f"NMF {name}, rank {rank}, {beta_loss}", sides, "loss / best", score, repeats, note)


for _name, _rank in [
    ("news", 10),
    ("news", 32),
    ("news", 100),
    ("faces", 25),
    ("dense", 30),
    ("counts", 16),
]:
    for _short, _loss in (("frobenius", FROBENIUS), ("kl", KL)):
        case(f"nmf-{_short}-{_name}-{_rank}")(
            functools.partial(time_to_best_loss, _name, _rank, _loss)
        )


def multiplicative_sides(X: Any, rank: int, passes: int, beta: int) -> dict[str, Callable[[], Any]]:
    rng = np.random.default_rng(0)
    W, H = rng.random((X.shape[0], rank)), rng.random((rank, X.shape[1]))
    settings = {"solver": "mu", "beta_loss": beta, "init": "custom", "max_iter": passes, "tol": 0}
    models = {
        OURS: mf.NMF(n_threads=THREADS, **settings),
        "scikit-learn": decomposition.NMF(**settings),
    }
    sides = {
        side: lambda model=model: model.fit(X, W=W.copy(), H=H.copy()).components_
        for side, model in models.items()
    }
    if isinstance(X, np.ndarray):
        sides[REFERENCE] = lambda: reference.multiplicative(X, W, H, beta, passes)[1]
    return sides


@case("nmf-update")
def updates() -> Iterator[Result]:
    for rank in (10, 32, 100):
        sides = multiplicative_sides(matrix("news"), rank, 30, beta=2)
        whole = race(f"30 multiplicative updates, news, rank {rank}", sides, "|H|", np.linalg.norm)
        yield whole
        fewer = race("", multiplicative_sides(matrix("news"), rank, 5, beta=2)).seconds
        each = {side: (whole.seconds[side] - fewer[side]) / 25 for side in sides}
        yield Result(f"one more update, news, rank {rank}", each)


@case("nmf-small", quick=True)
def small() -> Iterator[Result]:
    sides = multiplicative_sides(matrix("dense")[:600, :500].copy(), 16, 30, beta=1)
    yield race("30 multiplicative KL updates, 600 by 500, rank 16", sides, "|H|", np.linalg.norm)


@case("kmeans")
def kmeans() -> Iterator[Result]:
    """Whole fits over five seeds, since the passes that a start needs vary widely."""
    blobs = datasets.make_blobs(100_000, 32, centers=40, cluster_std=6, random_state=0)[0]
    inputs = [("blobs", blobs, 64), ("news", matrix("news"), 20), ("faces", matrix("faces"), 40)]
    for name, X, count in inputs:

        def fit(kind: Any, X: Any = X, count: int = count, **settings: Any) -> list[float]:
            return [kind(count, random_state=seed, **settings).fit(X).inertia_ for seed in range(5)]

        sides = {OURS: functools.partial(fit, mf.KMeans, n_threads=THREADS)}
        for algorithm in ("lloyd", "elkan"):
            sides[f"scikit-learn {algorithm}"] = functools.partial(
                fit, cluster.KMeans, algorithm=algorithm
            )
        yield race(
            f"KMeans {name}, {count} clusters, 5 seeds", sides, "mean inertia", statistics.mean, 1
        )
