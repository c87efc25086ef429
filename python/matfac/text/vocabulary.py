"""From documents to counts of terms, and from terms to their numbers."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from matfac.data.ids import UnknownIdError
from matfac.serving.cosine import CosineIndex


class TermList(NamedTuple):
    """Terms, best first, and their cosines."""

    terms: np.ndarray
    scores: np.ndarray


def as_documents(documents: Iterable[str]) -> list[str]:
    """Return the documents as a list, or raise if they are not a series of strings."""
    is_table = isinstance(documents, Mapping) or hasattr(documents, "columns")
    if is_table or isinstance(documents, str | bytes) or not isinstance(documents, Iterable):
        raise ValueError(
            f"documents must be a list or column of strings, not one {type(documents).__name__}"
        )
    texts: list[Any] = documents.to_pylist() if hasattr(documents, "to_pylist") else list(documents)
    if not texts:
        raise ValueError("there are no documents")
    for position, text in enumerate(texts):
        if not isinstance(text, str):
            raise ValueError(f"document {position} must be a string, not {text!r:.60}")
    return texts


def position_of(term: str, terms: np.ndarray) -> int | None:
    """Look a term up, in any letter case, among the sorted lower-case `terms`."""
    wanted = str(term).lower()
    position = int(np.searchsorted(terms, wanted))
    return position if position < len(terms) and terms[position] == wanted else None


def require_term(term: str, terms: np.ndarray) -> int:
    if (position := position_of(term, terms)) is None:
        raise UnknownIdError(f"{term!r} is not among the model's {len(terms):,} terms")
    return position


def nearest_terms(
    term: str, n: int, terms: np.ndarray, index: CosineIndex, n_threads: int
) -> TermList:
    """Return the `n` other terms whose vectors in `index` are most like this one's."""
    position = require_term(term, terms)
    codes, cosines = index.search(index.rows.factors[[position]], n, n_threads, [position])
    return TermList(terms[codes[0]], cosines[0])
