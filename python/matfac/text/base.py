"""What the topic models share: counting terms, listing topics, and search."""

from __future__ import annotations

import abc
from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.preprocessing import normalize
from sklearn.utils.validation import check_is_fitted

from matfac.runtime.checks import check_integer
from matfac.runtime.threads import resolve_threads
from matfac.serving.cosine import CosineIndex
from matfac.storage.models import Saveable
from matfac.text.tokens import Words, numbered, usable_terms
from matfac.text.vocabulary import TermList, as_documents, nearest_terms


class DocumentList(NamedTuple):
    """Positions among the training documents, best first, and their cosines with the query."""

    positions: np.ndarray
    scores: np.ndarray


class TopicModel(TransformerMixin, BaseEstimator, Saveable, abc.ABC):
    """A factorization of the counts of terms in documents.

    A subclass sets `components_` (topics by terms) in `_fit_counts`. `fit` adds `terms_`, which
    are sorted, and `document_vectors_`.
    """

    random_state: Any
    n_threads: int | None
    components_: np.ndarray

    def __init__(
        self,
        n_components: int,
        min_df: float,
        max_df: float,
        max_features: int | None,
        stop_words: str | list[str] | None,
    ) -> None:
        self.n_components = n_components
        self.min_df = min_df
        self.max_df = max_df
        self.max_features = max_features
        self.stop_words = stop_words

    @abc.abstractmethod
    def _fit_counts(self, counts: Any) -> np.ndarray:
        """Fit a SciPy CSR matrix of float32 counts, and return the documents' vectors."""

    @abc.abstractmethod
    def _transform_counts(self, counts: Any) -> np.ndarray: ...

    def fit(self, documents: Iterable[str], y: Any = None) -> Self:
        """Learn the terms and topics of these strings. If that fails, the model stays as it was."""
        check_integer("n_components", self.n_components, 1)
        words = Words(as_documents(documents))
        counts = words.counts(numbered(terms := words.terms(self.stop_words)))
        del words
        kept = usable_terms(counts, self.min_df, self.max_df, self.max_features)
        fresh = clone(self)
        fresh.terms_ = terms[kept]
        fresh.document_vectors_ = fresh._fit_counts(
            counts if len(kept) == len(terms) else counts[:, kept]
        )
        self.__dict__ = self.stored_state() | vars(fresh)  # without the last fit's cached indexes
        return self

    def fit_transform(self, documents: Iterable[str], y: Any = None) -> np.ndarray:
        """Fit the documents and return their vectors."""
        return self.fit(documents).document_vectors_.copy()

    def transform(self, documents: Iterable[str]) -> np.ndarray:
        """Return a vector over the topics for each document. Unknown terms are ignored."""
        return self._transform_counts(self._count(documents))

    def topics(self, n: int = 10) -> list[list[str]]:
        """Return the `n` heaviest terms of each topic, or all that have a positive weight."""
        check_is_fitted(self)
        heaviest = np.argsort(-self.components_, axis=1, kind="stable")[:, : check_integer("n", n)]
        return [
            self.terms_[top[weights[top] > 0]].tolist()
            for top, weights in zip(heaviest, self.components_, strict=True)
        ]

    def search(self, query: str, n: int = 10, *, feedback: int = 0) -> DocumentList:
        """Return the `n` training documents nearest to `query`; none, if it has no known term.

        With `feedback`, the query is first moved halfway to the mean of that many best matches.
        """
        check_integer("n", n)
        counts = self._count([query])
        index, n_threads = self._document_index, resolve_threads(self.n_threads)
        vector = self._transform_counts(counts) * self._search_weights()
        if not counts.nnz or not vector.any():
            return DocumentList(np.empty(0, np.int32), np.empty(0, np.float32))
        if check_integer("feedback", feedback):
            best = index.search(vector, feedback, n_threads).codes[0]
            vector = normalize(vector) + index.rows.factors[best].mean(axis=0)
        codes, cosines = index.search(vector, n, n_threads)
        return DocumentList(codes[0], cosines[0])

    def similar_terms(self, term: str, n: int = 10) -> TermList:
        """Return the `n` terms whose weights over the topics are most like those of `term`."""
        index = self._term_index
        return nearest_terms(term, n, self.terms_, index, resolve_threads(self.n_threads))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the columns of `transform`."""
        check_is_fitted(self)
        return np.array([f"topic{i}" for i in range(len(self.components_))], object)

    def _search_weights(self) -> np.ndarray | float:
        """How much each topic counts in a cosine."""
        return 1.0

    def _count(self, documents: Iterable[str]) -> Any:
        return Words(as_documents(documents)).counts(self._vocabulary)

    @cached_property
    def _vocabulary(self) -> dict[str, int]:
        check_is_fitted(self)
        return numbered(self.terms_)

    @cached_property
    def _document_index(self) -> CosineIndex:
        return CosineIndex(self.document_vectors_ * self._search_weights())

    @cached_property
    def _term_index(self) -> CosineIndex:
        check_is_fitted(self)
        return CosineIndex(self.components_.T * self._search_weights())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags
