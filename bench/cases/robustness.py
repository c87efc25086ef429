"""How long Ctrl-C can take, and what a busy neighbouring process costs (Linux and macOS)."""

import contextlib
import operator
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from types import FrameType
from typing import Any

import numpy as np

import matfac as mf
from bench import inputs
from bench.harness import OURS, THREADS, Result, case, race
from matfac.files.tables import write_table

Calls = Iterator[tuple[str, Callable[[], Any]]]

_TICK = 0.01


def worst_wait(job: str, call: Callable[[], Any]) -> Result:
    """Return the longest time for which `call` ran no signal handler, and the line that ended it.

    A timer sends signals throughout, so one run covers every moment at which Ctrl-C could come.
    """
    start = last = time.perf_counter()
    worst = 0.0, ""

    def on_signal(_: int, frame: FrameType | None) -> None:
        nonlocal last, worst
        while frame and frame.f_back and not _place(frame).startswith("matfac."):
            frame = frame.f_back
        place = _place(frame) if frame else ""
        now = time.perf_counter()
        worst, last = max(worst, (now - last, place)), now

    previous = signal.signal(signal.SIGALRM, on_signal)
    signal.setitimer(signal.ITIMER_REAL, _TICK, _TICK)
    try:
        call()
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
    return Result(job, {OURS: last - start}, "worst wait, s", {OURS: worst[0]}, note=worst[1])


def _place(frame: FrameType) -> str:
    return f"{frame.f_globals.get('__name__')}:{frame.f_lineno}"


def _fit(name: str, data: Any, **settings: Any) -> tuple[str, Callable[[], Any]]:
    kind = operator.attrgetter(name)(mf)
    job = f"{name}({', '.join(f'{key}={value!r}' for key, value in settings.items())}).fit"
    return job, lambda: kind(n_threads=THREADS, **settings).fit(data)


def _timed_events(shape: str) -> mf.Interactions:
    users, items, values = inputs.ratings(shape)
    times = np.random.default_rng(0).integers(10**9, 13 * 10**8, len(users))
    return mf.Interactions.from_arrays(users, items, values, times)


def recommender_fits() -> Calls:
    events, passes = _timed_events("ml10m"), {"max_iter": 2}
    for name in ("MF", "ImplicitALS", "BPR", "PMF", "SVDpp", "MMMF", "PLSA", "RLFM", "BayesianMF"):
        yield _fit(name, events, **passes)
    for solver in ("als", "gd"):
        yield _fit("MF", events, solver=solver, **passes)
    yield _fit("ImplicitALS", events, n_components=512, max_iter=1)
    yield _fit("SVDpp", events, n_neighbors=20, max_iter=1)
    for name in ("PureSVD", "KNN", "Baseline", "Popularity"):
        yield _fit(name, events)


def calls_around_a_fit() -> Calls:
    events = _timed_events("ml10m")
    frame, (train, test) = events.to_frame(), mf.split(events, test_size=0.1)
    named = frame.assign(user="user-" + frame.user.astype(str))
    model = mf.MF(64, max_iter=3, n_threads=THREADS).fit(train)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for ending in ("csv", "parquet"):
            path = folder / f"events.{ending}"
            yield f"write {ending}", lambda path=path: write_table(named, path)
            yield f"read {ending}", lambda path=path: mf.read_interactions(path)
        yield "save", lambda: model.save(folder / "model")
        yield "load", lambda: mf.load(folder / "model")
    yield "from_frame, text ids", lambda: mf.Interactions.from_frame(named)
    for by in ("random", "user", "time"):
        yield f"split by {by}", lambda by=by: mf.split(events, by=by)
    yield "predict", lambda: model.predict(frame.user, frame.item)
    yield "recommend_batch", lambda: model.recommend_batch(n=100)
    yield "evaluate", lambda: mf.evaluate(model, test, ["rmse", "ndcg@10", "auc"])
    yield "update", lambda: model.update(test)


def decomposition_fits() -> Calls:
    random, sparse = np.random.default_rng(0), inputs.counts("ml10m")
    dense = random.random((20_000, 50)) @ random.random((50, 1000)) + random.random((20_000, 1000))
    for X in (sparse, dense):
        for job, call in [
            _fit("NMF", X, n_components=32, max_iter=2, tol=0),
            _fit("NMF", X, n_components=16, beta_loss="kullback-leibler", max_iter=2, tol=0),
            _fit("KMeans", X, n_clusters=32, max_iter=3),
            _fit("TruncatedSVD", X, n_components=50),
            _fit("PCA", X, n_components=50),
        ]:
            yield f"{job}, {'dense' if X is dense else 'sparse'}", call
    yield _fit("PCA", random.random((3000, 2000)))
    yield _fit("ICA", random.laplace(size=(300_000, 64)), max_iter=5, tol=0)
    gaps = np.where(random.random(dense.shape) < 0.5, np.nan, dense)
    yield _fit("SoftImpute", gaps, n_components=10, reg=50.0, max_iter=2, tol=0)
    words = np.char.add("w", np.arange(20_000).astype(str)).astype(object)
    documents = list(map(" ".join, words[random.zipf(1.2, (20_000, 150)) % len(words)]))
    for name in ("LSA", "PLSA", "TopicNMF", "WordEmbeddings"):
        yield _fit(f"text.{name}", documents, n_components=10)
    yield "linalg.svd", lambda: mf.linalg.svd(dense[:1000])


@case("interrupts")
def interrupts() -> Iterator[Result]:
    for calls in (recommender_fits, calls_around_a_fit, decomposition_fits):
        yield from (worst_wait(job, call) for job, call in calls())


@contextlib.contextmanager
def _busy_process() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as process:
        try:
            yield
        finally:
            process.kill()


@case("neighbour")
def neighbour() -> Iterator[Result]:
    """On two cores, a third busy thread should make a job take 1.5 to 2 times as long."""
    ratings = mf.demo_ratings(20_000)
    counts, fixed = inputs.counts("ml10m")[:10_000], {"max_iter": 10, "tol": 0}
    model = mf.MF(64, n_threads=THREADS, **fixed).fit(ratings)
    for job, call in [
        *(_fit(name, ratings, **fixed) for name in ("MF", "ImplicitALS", "BPR", "BayesianMF")),
        _fit("NMF", counts, n_components=32, **fixed),
        _fit("KMeans", counts, n_clusters=32, **fixed),
        _fit("TruncatedSVD", counts, n_components=20),
        ("recommend_batch", lambda: model.recommend_batch(n=100)),
    ]:
        result = race(job, {OURS: call}, "time beside a busy process / time alone")
        with _busy_process():
            beside = race(job, {OURS: call})
        result.quality[OURS] = beside.seconds[OURS] / result.seconds[OURS]
        yield result
