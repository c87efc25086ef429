"""Topics by non-negative matrix factorization."""

from __future__ import annotations

from typing import Any

import numpy as np

from matfac.nmf.estimator import NMF
from matfac.text.base import TopicModel
from matfac.text.weighting import inverse_frequencies, weighted


class TopicNMF(TopicModel, stored_as="text.TopicNMF"):
    """Additive topics, by NMF of the weighted term counts that `LSA` uses.

    Parameters
    ----------
    n_components
        The number of topics. A collection with fewer documents or terms gets fewer.
    min_df, max_df, max_features, stop_words
        Which terms count, as in scikit-learn's `CountVectorizer`.

    Attributes
    ----------
    terms_, idf_, components_, document_vectors_
        As in `LSA`, and never negative.
    nmf_
        The fitted `matfac.NMF`.
    """

    def _fit_counts(self, counts: Any) -> np.ndarray:
        self.idf_ = inverse_frequencies(counts)
        rank = min(self.n_components, *counts.shape)
        self.nmf_ = NMF(rank, random_state=self.random_state, n_threads=self.n_threads)
        vectors = self.nmf_.fit_transform(weighted(counts, self.idf_))
        self.components_ = self.nmf_.components_
        return vectors

    def _transform_counts(self, counts: Any) -> np.ndarray:
        return self.nmf_.transform(weighted(counts, self.idf_))
