"""Latent semantic analysis."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from matfac.runtime.checks import resolve_seed
from matfac.runtime.memory import padded
from matfac.runtime.products import Operator
from matfac.runtime.sparse import Csr
from matfac.runtime.threads import resolve_threads
from matfac.spectral.coordinates import project
from matfac.spectral.leading import leading_components
from matfac.text.base import TopicModel
from matfac.text.weighting import inverse_frequencies, weighted


class LSA(TopicModel, stored_as="text.LSA"):
    """Topics and search by the truncated SVD of weighted term counts (Deerwester et al. 1990).

    Parameters
    ----------
    n_components
        The number of topics. A collection of lower rank gets fewer.
    min_df, max_df, max_features, stop_words
        Which terms count, as in scikit-learn's `CountVectorizer`.

    Attributes
    ----------
    terms_, idf_
        The terms in sorted order, and the weight of each.
    components_, singular_values_
        Vᵀ (topics by terms) and S.
    document_vectors_
        U S: the training documents, as `transform` maps them.
    """

    def __init__(
        self,
        n_components: int = 100,
        *,
        min_df: float = 1,
        max_df: float = 1.0,
        max_features: int | None = None,
        stop_words: str | list[str] | None = "english",
        random_state: Any = 0,
        n_threads: int | None = None,
    ) -> None:
        super().__init__(n_components, min_df, max_df, max_features, stop_words)
        self.random_state = random_state
        self.n_threads = n_threads

    def _fit_counts(self, counts: Any) -> np.ndarray:
        self.idf_ = inverse_frequencies(counts)
        matrix = Operator(self._weighted(counts), resolve_threads(self.n_threads))
        rank, seed = min(self.n_components, *matrix.shape), resolve_seed(self.random_state)
        values, components = leading_components(matrix, rank, seed=seed)
        rank = int(np.count_nonzero(values > 1e-5 * values[0]))
        self.singular_values_, self.components_ = values[:rank], components[:rank]
        return project(matrix.matrix, self.components_.T, matrix.n_threads)

    def _transform_counts(self, counts: Any) -> np.ndarray:
        return project(self._weighted(counts), self._axes, resolve_threads(self.n_threads))

    def _search_weights(self) -> np.ndarray:
        """Leaning on the strong topics softens the cut at the last one."""
        return np.sqrt(self.singular_values_)

    def _weighted(self, counts: Any) -> Csr:
        return Csr.from_scipy(weighted(counts, self.idf_), np.float32)

    @cached_property
    def _axes(self) -> np.ndarray:
        return padded(self.components_.T)[:, : len(self.components_)]
