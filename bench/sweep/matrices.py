"""The decompositions, on sparse counts and on dense tables, beside scikit-learn and SciPy."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
import scipy.sparse.linalg
from sklearn import cluster, decomposition

import matfac as mf
from bench.harness import OURS, REFERENCE, THREADS
from bench.inputs.spectral import mixture
from bench.scores import nmf_loss, worst_error
from bench.sweep import data
from bench.sweep.grid import Contest, Point, sweep
from tests.reference import spectral as reference

Make = Callable[[Point], Any]
SOLVERS = {"frobenius": "cd", "kullback-leibler": "mu"}  # scikit-learn's faster one


def sparse(point: Point) -> sp.csr_matrix:
    return data.counts(point).astype(float)


def nmf(beta_loss: str, make: Make, point: Point) -> Contest:
    X = make(point)
    settings = {"beta_loss": beta_loss, "max_iter": point.passes, "tol": 0, "random_state": 0}
    rank = data.fitting_rank(point, X)
    models = {OURS: mf.NMF(rank, n_threads=THREADS, **settings)}
    models["scikit-learn"] = decomposition.NMF(rank, solver=SOLVERS[beta_loss], **settings)
    sides = {k: lambda m=m: (m.fit_transform(X), m.components_) for k, m in models.items()}
    return Contest(sides, "loss", lambda factors: nmf_loss(X, *factors, beta_loss))


def singular_values(ours: Any, X: Any, others: dict[str, Any]) -> Contest:
    """The truth is matfac's own result at working precision, which the peers' errors confirm."""
    exact = type(ours)(ours.n_components, tol=1e-12, n_threads=THREADS).fit(X).singular_values_
    sides = {OURS: lambda: ours.fit(X).singular_values_, **others}
    return Contest(sides, "error", worst_error(exact), floor=1e-4)


def svd(make: Make, point: Point) -> Contest:
    X = make(point)
    rank = data.fitting_rank(point, X)

    def svds(solver: str, tol: float) -> np.ndarray:
        return scipy.sparse.linalg.svds(X, rank, tol=tol, solver=solver, random_state=0)[1]

    others = {"ARPACK": partial(svds, "arpack", 0.1), "PROPACK": partial(svds, "propack", 0.01)}
    others[REFERENCE] = lambda: reference.subspace_svd(X, rank, tol=1e-5)[0]
    return singular_values(mf.TruncatedSVD(rank, n_threads=THREADS), X, others)


def pca(make: Make, point: Point) -> Contest:
    X = make(point)
    rank, solvers = data.fitting_rank(point, X), ["arpack"]
    if isinstance(X, np.ndarray) and X.shape[1] <= 3000:
        solvers.append("covariance_eigh")
    models = {s: decomposition.PCA(rank, svd_solver=s, tol=0.1, random_state=0) for s in solvers}
    others = {f"scikit-learn {s}": lambda m=m: m.fit(X).singular_values_ for s, m in models.items()}
    return singular_values(mf.PCA(rank, n_threads=THREADS), X, others)


def kmeans(make: Make, point: Point) -> Contest:
    X = make(point)
    settings = {"max_iter": point.passes, "tol": 0, "random_state": 0}
    rank = min(point.rank, X.shape[0] // 2)
    sides = {
        OURS: partial(mf.KMeans(rank, n_threads=THREADS, **settings).fit, X),
        "scikit-learn": partial(cluster.KMeans(rank, **settings).fit, X),
    }
    return Contest(sides, "inertia", lambda model: model.inertia_)


def ica(point: Point) -> Contest:
    sources = min(point.rank, int(point.cells**0.5) // 10)
    X, mixing = mixture(point.cells // sources, sources - sources // 2, sources // 2)
    sides = {
        OURS: partial(mf.ICA(n_threads=THREADS).fit, X),
        "FastICA": partial(decomposition.FastICA(whiten_solver="eigh", random_state=0).fit, X),
    }
    error = partial(reference.amari_distance, mixing=mixing)
    return Contest(sides, "Amari distance", lambda model: error(model.components_), floor=1e-3)


def soft_impute(point: Point) -> Contest:
    X = data.dense(point)
    is_gap = np.random.default_rng(0).random(X.shape) < 0.3
    model = mf.SoftImpute(data.fitting_rank(point, X), n_threads=THREADS)
    sides = {OURS: partial(model.fit_transform, np.where(is_gap, np.nan, X))}
    return Contest(sides, "RMSE", lambda filled: np.sqrt(np.mean((filled - X)[is_gap] ** 2)))


def transform(name: str, peer: Any, make: Make, point: Point) -> Contest:
    """Both sides map the rows with matfac's components."""
    X = make(point)
    rank = data.fitting_rank(point, X)
    ours = getattr(mf, name)(rank, n_threads=THREADS).fit(X)
    theirs = peer(rank).fit(X[: 2 * rank])
    for attribute in {"components_", "cluster_centers_", "mean_"} & vars(theirs).keys():
        setattr(theirs, attribute, np.array(getattr(ours, attribute), order="C"))
    call = "predict" if name == "KMeans" else "transform"
    sides = {OURS: getattr(ours, call), "scikit-learn": getattr(theirs, call)}
    return Contest({side: partial(run, X) for side, run in sides.items()}, "norm", np.linalg.norm)


for form, make, cells in [("sparse", sparse, 10**5), ("dense", data.dense, 10**6)]:
    for name, job, axes in [
        ("nmf", partial(nmf, "frobenius"), "rank shape passes"),
        ("nmf-kl", partial(nmf, "kullback-leibler"), "rank shape passes"),
        ("svd", svd, "rank shape"),
        ("pca", pca, "rank shape"),
        ("kmeans", kmeans, "rank shape"),
        ("nmf-transform", partial(transform, "NMF", decomposition.NMF), "shape"),
        (
            "svd-transform",
            partial(transform, "TruncatedSVD", decomposition.TruncatedSVD),
            "rank shape",
        ),
        ("pca-transform", partial(transform, "PCA", decomposition.PCA), "rank shape"),
        ("kmeans-predict", partial(transform, "KMeans", cluster.KMeans), "rank shape"),
    ]:
        sweep(f"{name}-{form}", partial(job, make), axes, cells=cells, rank=20)
sweep("ica", ica, "rank", cells=10**6, rank=20)
sweep("soft-impute", soft_impute, "rank shape", "10m", rank=20)
