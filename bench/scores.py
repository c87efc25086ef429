"""The evaluators that score every side of a job."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from bench.harness import THREADS
from matfac.runtime.products import sampled
from matfac.runtime.sparse import Csr

Factors = tuple[np.ndarray, np.ndarray]


def rmse(predictions: np.ndarray, test: pd.DataFrame) -> float:
    return float(np.sqrt(np.mean((predictions - test.rating.to_numpy()) ** 2)))


def implicit_loss(counts: sp.csr_matrix, alpha: float, reg: float, factors: Factors) -> float:
    """Hu, Koren and Volinsky's objective, with linear confidence and plain L2."""
    scores = sampled(Csr.from_scipy(counts, np.float32), *factors, THREADS).astype(float)
    user_gram, item_gram = (side.T @ side for side in (f.astype(float) for f in factors))
    observed = np.sum((1 + alpha * counts.data) * (1 - scores) ** 2 - scores**2)
    return observed + np.sum(user_gram * item_gram) + reg * np.trace(user_gram + item_gram)


def with_biases(model: Any) -> Factors:
    """Return a model's factors, with the item biases as one more."""
    users = np.column_stack([model.user_factors_, np.ones(len(model.user_ids_), np.float32)])
    return users, np.column_stack([model.item_factors_, model.item_biases_])


def recall(train: sp.csr_matrix, held_out: sp.csr_matrix, factors: Factors) -> float:
    """Return recall@20 by brute force, over about 2,000 users."""
    users = np.flatnonzero(np.diff(held_out.indptr))
    users = users[:: len(users) // 2000 + 1]
    scores = factors[0][users] @ factors[1].T
    scores[train[users].nonzero()] = -np.inf
    top = np.argpartition(scores, -20, axis=1)[:, -20:]
    truth = held_out[users]
    hits = truth[np.arange(len(users))[:, None], top].sum(axis=1)
    return float(np.mean(hits / truth.sum(axis=1)))


def nmf_loss(X: Any, W: np.ndarray, H: np.ndarray, beta_loss: str) -> float:
    """Half the squared error, or the KL divergence with WH floored as scikit-learn floors it."""
    W, H, X = W.astype(float), H.astype(float), sp.coo_array(X) if sp.issparse(X) else X
    values = X.data if sp.issparse(X) else X[X > 0]
    if beta_loss == "frobenius":
        fitted = np.vdot(W.T @ W, H @ H.T) - 2 * np.vdot(X @ H.T, W)
        return float(values @ values + fitted) / 2
    if sp.issparse(X):
        means = sum(w[X.row] * h[X.col] for w, h in zip(W.T.copy(), H, strict=True))
    else:
        means = (W @ H)[X > 0]
    logs = np.log(values / np.maximum(means, np.finfo(np.float32).eps))
    return float(values @ logs - values.sum() + W.sum(0) @ H.sum(1))


def worst_error(truth: np.ndarray) -> Callable[[np.ndarray], float]:
    """Return the evaluator of singular values: their largest relative error."""
    return lambda values: float(np.abs(np.sort(values)[::-1] / truth[: len(values)] - 1).max())
