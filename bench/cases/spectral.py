"""Truncated SVD, PCA, ICA, exact factorizations and text models, beside their peers."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import scipy.linalg
import scipy.sparse.linalg
from sklearn import decomposition
from threadpoolctl import threadpool_limits

import matfac as mf
from bench.harness import OURS, REFERENCE, THREADS, Result, case, race
from bench.inputs import cached, counts, data_path
from bench.inputs import spectral as inputs
from bench.scores import worst_error
from tests.reference import spectral as reference

ACCURACY = 1e-4
LOOSE_TO_TIGHT = (0.3, 0.1, 0.03, 0.01, 1e-3, 1e-4, 1e-6)
POWER_ITERATIONS = (1, 2, 3, 4, 5, 7, 10, 14, 20, 28, 40)

# A peer as a function of one setting, and that setting's values from cheap to dear.
Ladder = tuple[Callable[[Any], Any], Sequence[Any]]


def at_equal_quality(
    job: str,
    ours: Callable[[], Any],
    peers: Mapping[str, Ladder],
    metric: str,
    error: Callable[[Any], float],
    target: Callable[[], float],
    repeats: int = 3,
) -> Result:
    """Race each peer at its cheapest setting whose error reaches the target; those are cached."""

    def climb(run: Callable[[Any], Any], ladder: Sequence[Any]) -> tuple[np.ndarray]:
        limit = target()
        reached = (i for i, setting in enumerate(ladder) if error(run(setting)) <= limit)
        return (np.array(next(reached, -1)),)

    sides, notes = {OURS: ours}, []
    with threadpool_limits(THREADS), warnings.catch_warnings(action="ignore"):
        for name, (run, ladder) in peers.items():
            (rung,) = cached(f"spectral {job} {name}", partial(climb, run, ladder))
            if rung >= 0:
                sides[name] = partial(run, ladder[rung])
            notes.append(f"{name}: {ladder[rung] if rung >= 0 else 'never reaches the target'}")
        return race(job, sides, metric, error, repeats, "; ".join(notes))


def svds(matrix: Any, rank: int, solver: str, tol: float) -> np.ndarray:
    return scipy.sparse.linalg.svds(matrix, rank, tol=tol, solver=solver, random_state=0)[1]


def race_svd(name: str, matrix: Any, rank: int, truth: np.ndarray) -> Result:
    return at_equal_quality(
        f"TruncatedSVD, {name}, rank {rank}, {matrix.dtype}",
        lambda: mf.TruncatedSVD(rank, n_threads=THREADS).fit(matrix).singular_values_,
        {s: (partial(svds, matrix, rank, s), LOOSE_TO_TIGHT) for s in ("arpack", "propack")},
        "error",
        worst_error(truth),
        lambda: ACCURACY,
        repeats=7 if rank <= 10 else 3 if rank <= 100 else 1,
    )


def newsgroups_svd(dtype: str) -> Iterator[Result]:
    matrix = inputs.posts_tfidf()
    (truth,) = cached("spectral truth posts", lambda: (svds(matrix, 300, "propack", 0),))
    for rank in (10, 100, 300):
        yield race_svd("20newsgroups", matrix.astype(dtype), rank, np.sort(truth)[::-1])


for _dtype in ("float64", "float32"):
    case(f"spectral-svd-{_dtype}")(partial(newsgroups_svd, _dtype))


@case("spectral-svd-counts")
def counts_svd() -> Iterator[Result]:
    matrix = counts("ml10m").astype(np.float64)
    (truth,) = cached("spectral truth counts", lambda: (svds(matrix, 50, "propack", 0),))
    yield race_svd("10M counts", matrix, 50, np.sort(truth)[::-1])


def race_pca(name: str, matrix: Any, rank: int) -> Result:
    def theirs(solver: str, setting: str, value: float) -> np.ndarray:
        model = decomposition.PCA(rank, svd_solver=solver, random_state=0, **{setting: value})
        return model.fit(matrix).singular_values_

    def exact() -> tuple[np.ndarray]:
        model = decomposition.PCA(rank, svd_solver="arpack", random_state=0)
        return (model.fit(matrix.astype(np.float64)).singular_values_,)

    job = f"PCA, {name}, rank {rank}, {matrix.dtype}"
    peers: dict[str, Ladder] = {}
    if isinstance(matrix, np.ndarray) and matrix.shape[1] <= 2000:
        peers["scikit-learn covariance_eigh"] = partial(theirs, "covariance_eigh", "tol"), [0.0]
    if isinstance(matrix, np.ndarray):
        randomized = partial(theirs, "randomized", "iterated_power")
        peers["scikit-learn randomized"] = randomized, POWER_ITERATIONS
    peers["scikit-learn arpack"] = partial(theirs, "arpack", "tol"), LOOSE_TO_TIGHT
    return at_equal_quality(
        job,
        lambda: mf.PCA(rank, n_threads=THREADS).fit(matrix).singular_values_,
        peers,
        "error",
        worst_error(cached(f"spectral truth {job}", exact)[0]),
        lambda: ACCURACY,
    )


@case("spectral-pca-sparse")
def sparse_pca() -> Iterator[Result]:
    for rank in (10, 100):
        yield race_pca("20newsgroups", inputs.posts_tfidf(), rank)


@case("spectral-pca-dense")
def dense_pca() -> Iterator[Result]:
    for *shape, dtype, rank in [
        (200_000, 50, "float64", 10),
        (50_000, 500, "float64", 20),
        (30_000, 784, "float32", 50),
        (2_000, 1_000, "float64", 200),
        (5_000, 3_000, "float64", 20),
    ]:
        yield race_pca("{} by {}".format(*shape), inputs.table(*shape, dtype), rank)
    faces = np.load(data_path("orl-faces/faces.npz"))["images"]
    yield race_pca("orl-faces", faces.reshape(len(faces), -1).astype(np.float64), 50)


def race_ica(n_samples: int, n_sources: int) -> Result:
    import picard

    samples, mixing = inputs.mixture(n_samples, n_sources // 2, n_sources // 2)
    error = partial(reference.amari_distance, mixing=mixing)

    def ours() -> np.ndarray:
        return mf.ICA(n_threads=THREADS).fit(samples).components_

    def fast_ica(solver: str, passes: int) -> np.ndarray:
        model = decomposition.FastICA(max_iter=passes, tol=0, whiten_solver=solver, random_state=0)
        return model.fit(samples).components_

    def with_picard(ortho: bool, passes: int) -> np.ndarray:
        settings = {"ortho": ortho, "extended": True, "max_iter": passes, "random_state": 0}
        whitening, unmixing, _ = picard.picard(samples.T, **settings)
        return unmixing @ whitening

    ladder = (2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 19, 24, 30, 40, 60)
    return at_equal_quality(
        f"ICA, {n_samples} samples of {n_sources} sources",
        ours,
        {
            "FastICA": (partial(fast_ica, "eigh"), ladder),
            "Picard": (partial(with_picard, True), ladder),
        },
        "Amari distance",
        error,
        lambda: 1.05 * max(error(ours()), error(fast_ica("eigh", 20))),
        repeats=7,
    )


@case("spectral-ica")
def ica() -> Iterator[Result]:
    for size in [(10_000, 4), (30_000, 6), (100_000, 2), (333_333, 3), (200_000, 8), (100_000, 32)]:
        yield race_ica(*size)


@case("spectral-linalg")
def linalg() -> Iterator[Result]:
    random = np.random.default_rng(0)
    square, vector = random.standard_normal((1000, 1000)), random.standard_normal(1000)
    calls: dict[str, tuple[Callable[..., Any], tuple[Any, ...], int]] = {
        "lu": (scipy.linalg.lu, (square,), 21),
        "solve": (scipy.linalg.solve, (square, vector), 21),
        "inv": (scipy.linalg.inv, (square,), 21),
        "det": (scipy.linalg.det, (square / 19,), 21),
        "eigh": (partial(scipy.linalg.eigh, driver="evd"), (square + square.T,), 7),
        "rank": (scipy.linalg.svdvals, (square,), 5),
        "svd": (scipy.linalg.svd, (square,), 5),
        "eig": (scipy.linalg.eig, (square,), 3),
    }
    with threadpool_limits(THREADS):
        for name, (bare, given, repeats) in calls.items():
            sides = {
                OURS: partial(getattr(mf.linalg, name), *given),
                "SciPy": partial(bare, *given),
            }
            yield race(f"linalg.{name}, 1,000 by 1,000", sides, repeats=repeats)


@case("spectral-text")
def text() -> Iterator[Result]:
    documents, queries, relevant = inputs.med()
    model = mf.text.LSA(100).fit(documents)
    precision = {
        f"{OURS}, feedback={feedback}": inputs.mean_average_precision(
            [model.search(q, len(documents), feedback=feedback).positions for q in queries],
            relevant,
        )
        for feedback in (0, 5)
    }
    yield Result("LSA(100), med", metric="mean average precision", quality=precision)
    pairs = pd.read_csv(data_path("wordsim/wordsim353.tsv"), sep="\t", comment="#", header=None)
    for stop_words in (None, "english"):
        words = mf.text.WordEmbeddings(stop_words=stop_words).fit(inputs.posts())
        known = [
            (words.similarity(a, b), s) for a, b, s in pairs.values if a in words and b in words
        ]
        yield Result(
            f"WordEmbeddings(stop_words={stop_words!r}), 20newsgroups, wordsim",
            metric="Spearman",
            quality={OURS: pd.DataFrame(known).corr("spearman").iloc[0, 1]},
            note=f"{len(known)} of {len(pairs)} pairs have both words",
        )


@case("spectral-quick", quick=True)
def quick() -> Iterator[Result]:
    cells = inputs.table(2000, 1000)
    sides = {
        OURS: lambda: mf.TruncatedSVD(10, n_threads=THREADS).fit(cells).singular_values_,
        "propack": partial(svds, cells, 10, "propack", 0.01),
        REFERENCE: lambda: reference.subspace_svd(cells, 10, tol=ACCURACY)[0],
    }
    truth = scipy.linalg.svdvals(cells)
    yield race("TruncatedSVD, 2,000 by 1,000, rank 10", sides, "error", worst_error(truth))
    samples, mixing = inputs.mixture(20_000, 6, 0)
    sides = {
        OURS: lambda: mf.ICA(n_threads=THREADS).fit(samples).components_,
        "FastICA": lambda: decomposition.FastICA(random_state=0).fit(samples).components_,
        REFERENCE: partial(reference.bell_sejnowski, samples),
    }
    error = partial(reference.amari_distance, mixing=mixing)
    yield race("ICA, 20,000 samples of 6 sources", sides, "Amari distance", error)
