"""Probabilistic latent semantic analysis (Hofmann 1999)."""

from __future__ import annotations

from typing import Any

import numpy as np

from matfac.nmf.aspects import distributions
from matfac.text.nmf import NonNegativeTopics


class PLSA(NonNegativeTopics, stored_as="text.PLSA"):
    """P(word | document) = Σ P(word | topic)·P(topic | document), by maximum likelihood.

    That is NMF of the counts under the KL divergence, with the factors normalised. `transform`
    returns P(topic | document), which is uniform for a document with no known term.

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
    components_ : ndarray of shape (n_components, len(terms_))
        P(word | topic).
    document_vectors_ : ndarray of shape (n_documents, n_components)
        P(topic | document).
    topic_shares_ : ndarray
        P(topic), the share of all words that each accounts for.
    nmf_
        The fitted `matfac.NMF`.
    """

    def _fit_counts(self, counts: Any) -> np.ndarray:
        words = self._words_by_topic(self._factorize(counts, "kullback-leibler"))
        self.components_ = distributions(self.nmf_.components_)
        self.topic_shares_ = distributions(words.sum(axis=0, keepdims=True, dtype=float))[0]
        return distributions(words)

    def _transform_counts(self, counts: Any) -> np.ndarray:
        return distributions(self._words_by_topic(self.nmf_.transform(counts)))

    def _words_by_topic(self, W: np.ndarray) -> np.ndarray:
        return W * self.nmf_.components_.sum(axis=1, dtype=float).astype(W.dtype)
