"""Topics by non-negative matrix factorization."""

from __future__ import annotations

from typing import Any

import numpy as np

from matfac.nmf.estimator import NMF
from matfac.text.base import TopicModel
from matfac.text.weighting import inverse_frequencies, weighted


class NonNegativeTopics(TopicModel):
    """A topic model that `matfac.NMF` fits, which takes its `max_iter`, `tol` and `verbose`."""

    def __init__(
        self,
        n_components: int = 10,
        *,
        min_df: float = 1,
        max_df: float = 1.0,
        max_features: int | None = None,
        stop_words: str | list[str] | None = "english",
        max_iter: int = 200,
        tol: float = 1e-4,
        random_state: Any = 0,
        n_threads: int | None = None,
        verbose: bool = False,
    ) -> None:
        super().__init__(n_components, min_df, max_df, max_features, stop_words)
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_threads = n_threads
        self.verbose = verbose

    def _factorize(self, matrix: Any, beta_loss: str) -> np.ndarray:
        """Fit `nmf_` and return W."""
        shared = ("max_iter", "tol", "random_state", "n_threads", "verbose")
        settings = {name: getattr(self, name) for name in shared}
        self.nmf_ = NMF(min(self.n_components, *matrix.shape), beta_loss=beta_loss, **settings)
        return self.nmf_.fit_transform(matrix)


class TopicNMF(NonNegativeTopics, stored_as="text.TopicNMF"):
    """Additive topics, by NMF of the weighted term counts that `LSA` uses.

    Parameters
    ----------
    n_components
        The number of topics. A collection with fewer documents or terms gets fewer.
    min_df, max_df, max_features, stop_words
        Which terms count, as in scikit-learn's `CountVectorizer`.
    max_iter, tol, verbose
        As in `matfac.NMF`.

    Attributes
    ----------
    terms_, idf_, components_, document_vectors_
        As in `LSA`, and never negative.
    nmf_
        The fitted `matfac.NMF`.
    """

    def _fit_counts(self, counts: Any) -> np.ndarray:
        self.idf_ = inverse_frequencies(counts)
        vectors = self._factorize(weighted(counts, self.idf_), "frobenius")
        self.components_ = self.nmf_.components_
        return vectors

    def _transform_counts(self, counts: Any) -> np.ndarray:
        return self.nmf_.transform(weighted(counts, self.idf_))
