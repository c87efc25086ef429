"""Word vectors from a factorized term-context matrix."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from matfac.runtime.checks import check_integer, check_number, resolve_seed
from matfac.runtime.native import core
from matfac.runtime.products import Operator
from matfac.runtime.sparse import Csr
from matfac.runtime.threads import resolve_threads
from matfac.serving.cosine import CosineIndex
from matfac.spectral.leading import leading_components
from matfac.spectral.operators import Transposed
from matfac.storage.atomic import PathLike, atomic_path
from matfac.storage.models import Saveable
from matfac.text.contexts import positive_pmi, window_counts
from matfac.text.tokens import Words, numbered
from matfac.text.vocabulary import TermList, as_documents, nearest_terms, position_of, require_term


class WordEmbeddings(BaseEstimator, Saveable, stored_as="text.WordEmbeddings"):
    """Word vectors U S^power from the truncated SVD of positive pointwise mutual information.

    `model["word"]` is a word's vector, and `"word" in model` says whether it has one.

    Parameters
    ----------
    n_components
        The length of a vector, at most the number of terms.
    window
        How many words on each side are context; nearer ones weigh more. Windows end with their
        document.
    min_count, stop_words
        Rarer words and stop words ("english", a list or None) are removed before windows are taken.
    smoothing
        The power of the context counts in the mutual information.
    power
        The power of the singular values that scales the vectors.

    Attributes
    ----------
    terms_, vectors_
        The lower-case words in sorted order, and a row for each.
    """

    def __init__(
        self,
        n_components: int = 100,
        *,
        window: int = 10,
        min_count: int = 5,
        stop_words: str | list[str] | None = None,
        smoothing: float = 0.75,
        power: float = 0.5,
        random_state: Any = 0,
        n_threads: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.window = window
        self.min_count = min_count
        self.stop_words = stop_words
        self.smoothing = smoothing
        self.power = power
        self.random_state = random_state
        self.n_threads = n_threads

    def fit(self, documents: Iterable[str], y: Any = None) -> Self:
        """Learn a vector for each frequent word of these strings."""
        for name in ("n_components", "window", "min_count"):
            check_integer(name, getattr(self, name), 1, 2**31 - 1)
        for name in ("smoothing", "power"):
            check_number(name, getattr(self, name), 0, 1)
        seed, n_threads = resolve_seed(self.random_state), resolve_threads(self.n_threads)
        terms, counts = self._count_contexts(as_documents(documents), n_threads)
        if not counts.size:
            raise ValueError(
                f"no two words that occur min_count={self.min_count} times or more share a document"
            )
        pmi = Operator(positive_pmi(counts, self.smoothing, n_threads), n_threads)
        del counts
        rank = min(self.n_components, len(terms))
        values, components = leading_components(Transposed(pmi), rank, seed=seed)
        self.terms_, self.vectors_ = terms, components.T * values**self.power
        self.__dict__.pop("_index", None)
        return self

    def _count_contexts(self, documents: list[str], n_threads: int) -> tuple[np.ndarray, Csr]:
        """Return the frequent terms, and their counts near each other once the rest are gone."""
        words = Words(documents)
        terms = words.terms(self.stop_words)
        frequencies = np.zeros(len(terms) + 1, np.int64)
        core.count_codes(words.tokens(numbered(terms)), frequencies, n_threads)
        terms = terms[frequencies[:-1] >= self.min_count]
        tokens = words.tokens(numbered(terms))
        del words
        return terms, window_counts(tokens, len(terms), self.window, n_threads)

    def __contains__(self, word: str) -> bool:
        check_is_fitted(self)
        return position_of(word, self.terms_) is not None

    def __getitem__(self, word: str) -> np.ndarray:
        check_is_fitted(self)
        return self.vectors_[require_term(word, self.terms_)].copy()

    def similarity(self, first: str, second: str) -> float:
        """Return the cosine of two words' vectors."""
        units = self._index.rows.factors
        return float(
            units[require_term(first, self.terms_)] @ units[require_term(second, self.terms_)]
        )

    def most_similar(self, word: str, n: int = 10) -> TermList:
        """Return the `n` other words with the highest cosines."""
        index = self._index
        return nearest_terms(word, n, self.terms_, index, resolve_threads(self.n_threads))

    def save_word2vec(self, path: PathLike) -> None:
        """Write word2vec's text format: the shape, and then a line for each word."""
        check_is_fitted(self)
        n_terms, size = self.vectors_.shape
        line = "%s" + " %.9g" * size + "\n"
        with atomic_path(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
            file.write(f"{n_terms} {size}\n")
            rows = zip(self.terms_, self.vectors_, strict=True)
            file.writelines(line % (term, *vector.tolist()) for term, vector in rows)

    @cached_property
    def _index(self) -> CosineIndex:
        check_is_fitted(self)
        return CosineIndex(self.vectors_)
