"""NMF's inputs, and scikit-learn's loss at each pass count (cached)."""

import functools
import warnings
from typing import Any

import numpy as np
import scipy.sparse as sp

from bench.inputs import cached, data_path
from bench.scores import nmf_loss

LADDER = (1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 30, 40, 50, 60, 80, 100, 125, 150, 200)
MARGIN = {"frobenius": 0.0005, "kullback-leibler": 0.002}
# Solver and start. Multiplicative updates are scikit-learn's only solver for KL, and far behind
# coordinate descent for the Frobenius loss.
PEER_GRID = {
    "frobenius": [("cd", "nndsvda"), ("cd", "random")],
    "kullback-leibler": [("mu", "nndsvda"), ("mu", "random")],
}


def peer_grid(rank: int, beta_loss: str) -> list[tuple[str, str]]:
    """For KL at rank 100 a ladder takes minutes, and the random start, 1 to 2% behind at ranks 10
    and 32, is left out."""
    return PEER_GRID[beta_loss][: 1 if rank >= 100 and beta_loss != "frobenius" else None]


@functools.cache
def matrix(name: str) -> Any:
    """Return a float64 input: "news", "faces", or the generated "dense" or "counts"."""
    if name == "news":
        data, indices, indptr, shape = cached("news-tfidf", _news)
        return sp.csr_matrix((data, indices, indptr), tuple(shape))
    if name == "faces":
        with np.load(data_path("orl-faces/faces.npz")) as arrays:
            return arrays["images"].reshape(400, -1) / 255
    rng = np.random.default_rng(0)
    if name == "dense":
        means = rng.gamma(0.5, size=(5000, 30)) @ rng.gamma(0.5, size=(30, 2000))
        return rng.poisson(means).astype(float)
    from bench.inputs.workloads import counts

    return counts((4000, 3000, 200_000)).astype(float)


def _news() -> tuple[np.ndarray, ...]:
    import pandas as pd
    from sklearn.feature_extraction.text import TfidfVectorizer

    posts = pd.read_parquet(data_path("20newsgroups/posts.parquet")).text
    X = TfidfVectorizer(min_df=5, max_df=0.95, stop_words="english").fit_transform(posts)
    X.sort_indices()
    return X.data, X.indices, X.indptr, np.array(X.shape)


def peer_ladder(name: str, rank: int, beta_loss: str, solver: str, init: str) -> np.ndarray:
    """Return scikit-learn's loss at each rung. A rung continues from the one before."""
    from sklearn.decomposition import NMF

    def climb() -> tuple[np.ndarray]:
        X, start, losses = matrix(name), {}, []
        for passes in np.diff(LADDER, prepend=0):
            model = NMF(rank, solver=solver, beta_loss=beta_loss, tol=0, random_state=0)
            model.set_params(max_iter=passes, init="custom" if start else init)
            with warnings.catch_warnings(action="ignore"):
                start = {"W": model.fit_transform(X, **start), "H": model.components_}
            losses.append(nmf_loss(X, start["W"], start["H"], beta_loss))
        return (np.array(losses),)

    return cached(f"nmf-ladder-{name}-{rank}-{beta_loss}-{solver}-{init}", climb)[0]
