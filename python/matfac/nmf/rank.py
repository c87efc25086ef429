"""Help with the rank: the error on held-out cells, and the consensus of clusters over restarts."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform
from sklearn.base import clone

from matfac.decomposition.base import as_matrix
from matfac.nmf.estimator import NMF
from matfac.runtime.checks import check_integer, check_number, resolve_seed
from matfac.runtime.memory import require_memory
from matfac.runtime.products import sampled
from matfac.runtime.sparse import Csr

# A sparse matrix must store its hidden cells, so it hides at most this many or as many as it has.
_SPARSE_HIDDEN = 2_000_000


class Consensus(NamedTuple):
    """How steadily the rows of X cluster over restarts.

    `matrix` has the share of restarts that put two rows together. Average linkage on it gives the
    `labels`, an `order` of the rows for drawing, and the `cophenetic` correlation. That and
    `dispersion`, the mean of (2·share - 1)², are 1 when all restarts agree.
    """

    matrix: np.ndarray
    labels: np.ndarray
    order: np.ndarray
    cophenetic: float
    dispersion: float


class RankSurvey(NamedTuple):
    """A `table` of measures indexed by rank, and the `consensus` at each rank."""

    table: pd.DataFrame
    consensus: dict[int, Consensus]

    @property
    def best_rank(self) -> int:
        """The rank with the least held-out error."""
        return int(self.table["held_out_error"].idxmin())


def cluster_labels(W: Any, H: Any) -> np.ndarray:
    """Label each row with the component that adds most to its fit, however W and H are scaled."""
    return np.argmax(np.asarray(W) * np.linalg.norm(np.asarray(H, float), axis=1), axis=1)


def held_out_error(model: NMF, X: Any, share: float = 0.1, random_state: Any = 0) -> float:
    """Fit a copy of `model` with a random `share` of the cells hidden, and return their RMSE."""
    check_number("share", share, 0, 0.9, above=True)
    matrix, rng = as_matrix(X), np.random.default_rng(resolve_seed(random_state))
    n_cells = math.prod(matrix.shape)
    count = math.ceil(share * n_cells)
    if isinstance(matrix, Csr):
        count, data = min(count, max(matrix.size, _SPARSE_HIDDEN)), matrix.to_scipy()
    else:
        data = matrix
    places = np.divmod(np.sort(rng.choice(n_cells, count, replace=False)), matrix.shape[1])
    mask = scipy.sparse.csr_array((np.ones(count, bool), places), matrix.shape)
    model = clone(model)
    W = model.fit_transform(data, mask=mask)
    errors = (
        sampled(Csr.from_scipy(mask, float), W, model.components_.T, model._threads) - data[places]
    )
    if np.isnan(errors).all():
        raise ValueError("every hidden cell was missing already; raise share")
    return float(np.sqrt(np.nanmean(errors**2)))


def consensus(model: NMF, X: Any, n_restarts: int = 20, random_state: Any = 0) -> Consensus:
    """Cluster the rows of X with copies of `model` from random starts (Brunet et al. 2004)."""
    n_rows = np.shape(X)[0]
    check_integer("n_restarts", n_restarts, 2)
    check_integer("the number of rows", n_rows, 2)
    require_memory(24.0 * n_rows**2, f"a consensus over {n_rows:,} rows")
    together = np.zeros((n_rows, n_rows))
    for seed in np.random.default_rng(resolve_seed(random_state)).integers(2**62, size=n_restarts):
        restart = clone(model).set_params(init="random", random_state=seed)
        labels = cluster_labels(restart.fit_transform(X), restart.components_)
        together += labels[:, None] == labels
    together /= n_restarts
    distances = 1 - squareform(together, checks=False)
    tree = hierarchy.linkage(distances, "average")
    heights = hierarchy.cophenet(tree)
    return Consensus(
        together,
        hierarchy.fcluster(tree, restart.n_components_, "maxclust") - 1,
        hierarchy.leaves_list(tree),
        float(np.corrcoef(distances, heights)[0, 1]) if np.ptp(heights) > 1e-12 else 1.0,
        float(np.mean((2 * together - 1) ** 2)),
    )


def survey_ranks(
    model: NMF,
    X: Any,
    ranks: Iterable[int],
    *,
    share: float = 0.1,
    n_restarts: int = 20,
    random_state: Any = 0,
) -> RankSurvey:
    """Measure copies of `model` at each rank, on the same hidden cells.

    `n_restarts=0` leaves out the consensus, whose memory grows with the square of the rows.
    """
    seed, measures, found = resolve_seed(random_state), {}, {}
    for rank in ranks:
        ranked = clone(model).set_params(n_components=rank)
        measures[rank] = {"held_out_error": held_out_error(ranked, X, share, seed)}
        if n_restarts:
            found[rank] = agreed = consensus(ranked, X, n_restarts, seed)
            measures[rank] |= {"cophenetic": agreed.cophenetic, "dispersion": agreed.dispersion}
    if not measures:
        raise ValueError("ranks is empty")
    return RankSurvey(pd.DataFrame.from_dict(measures, orient="index").rename_axis("rank"), found)
