"""The words of documents, exactly as scikit-learn's `CountVectorizer` finds them.

The core cuts the text at ASCII that cannot be in a word and numbers the runs between, so that
scikit-learn's pattern sees each distinct run once.
"""

from __future__ import annotations

import itertools
import numbers
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import scipy.sparse
from sklearn.feature_extraction.text import CountVectorizer

from matfac.runtime.checks import check_integer, check_number
from matfac.runtime.native import core

_BATCH = 1 << 17  # characters
_words_in = CountVectorizer().build_tokenizer()


class Words:
    """The documents as numbered runs, and the words that the distinct runs hold."""

    def __init__(self, documents: list[str]) -> None:
        spellings = core.Spellings()
        self._batches = [_number_runs(batch, spellings) for batch in _batches(documents)]
        offsets = np.empty(spellings.count() + 1, np.int64)
        characters = np.empty(spellings.bytes(), np.uint8)
        spellings.copy_to(offsets, characters)
        text = characters.tobytes()
        self._words: list[str] = []
        self._word_offsets = [0]
        for begin, end in itertools.pairwise(offsets.tolist()):
            self._words += _words_in(text[begin:end].decode(errors="surrogatepass"))
            self._word_offsets.append(len(self._words))

    def terms(self, stop_words: Any) -> np.ndarray:
        """Return the distinct words that are not stop words, in sorted order."""
        if not (stop_words is None or isinstance(stop_words, Iterable)):
            raise ValueError(f'stop_words must be "english", a list or None, not {stop_words!r}')
        stopped = CountVectorizer(stop_words=stop_words).get_stop_words() or ()
        return np.array(sorted(set(self._words).difference(stopped)), object)

    def tokens(self, vocabulary: Mapping[str, int]) -> np.ndarray:
        """Return the known words' numbers in order, and the next number after each document."""
        batches = self._known(vocabulary)
        return np.concatenate([np.insert(codes, ends, len(vocabulary)) for codes, ends in batches])

    def counts(self, vocabulary: Mapping[str, int]) -> Any:
        """Return a SciPy CSR matrix of float32, documents by terms."""
        parts = [_counted(*batch) for batch in self._known(vocabulary)]
        values, columns, sizes = map(np.concatenate, zip(*parts, strict=True))
        arrays = values, columns, np.append(0, sizes.cumsum())
        return scipy.sparse.csr_matrix(arrays, (len(sizes), len(vocabulary)))

    def _known(self, vocabulary: Mapping[str, int]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield for each batch the numbers of its known words, and where each document ends."""
        terms = np.fromiter(map(vocabulary.get, self._words, itertools.repeat(-1)), np.int32)
        offsets = np.append(0, np.cumsum(terms >= 0))[self._word_offsets]
        terms, sizes = terms[terms >= 0], np.diff(offsets)
        for runs, ends in self._batches:
            starts = np.append(0, np.cumsum(repeats := sizes[runs]))
            places = np.repeat(offsets[runs] - starts[:-1], repeats) + np.arange(starts[-1])
            yield terms[places], starts[ends[1:]]


def numbered(terms: Any) -> dict[str, int]:
    return dict(zip(terms, itertools.count()))


def usable_terms(counts: Any, min_df: float, max_df: float, max_features: int | None) -> np.ndarray:
    """Return the columns that scikit-learn's limits keep; of equally frequent terms, the first."""
    least, most = (
        check_integer(name, limit, 1)
        if isinstance(limit, numbers.Integral)
        else check_number(name, limit, 0, 1) * counts.shape[0]
        for name, limit in [("min_df", min_df), ("max_df", max_df)]
    )
    if not counts.shape[1]:
        raise ValueError("empty vocabulary; perhaps the documents only contain stop words")
    frequencies = np.bincount(counts.indices)
    kept = np.flatnonzero((least <= frequencies) & (frequencies <= most))
    if not len(kept):
        raise ValueError(f"no terms remain between min_df={min_df} and max_df={max_df}")
    if max_features is not None:
        order = np.argsort(-np.bincount(counts.indices, counts.data)[kept], kind="stable")
        kept = np.sort(kept[order[: check_integer("max_features", max_features, 1)]])
    return kept


def _counted(codes: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the counts and numbers of each document's distinct terms, and how many it has."""
    owners = np.repeat(np.arange(len(ends), dtype=np.int64), np.diff(ends, prepend=0))
    cells, counts = np.unique(owners << 32 | codes, return_counts=True)
    sizes = np.bincount(cells >> 32, minlength=len(ends))
    return counts.astype(np.float32), cells.astype(np.int32), sizes


def _batches(documents: list[str]) -> Iterator[list[str]]:
    places = np.cumsum(list(map(len, documents))) // _BATCH
    cuts = np.flatnonzero(places[1:] > places[:-1]) + 1
    for begin, end in itertools.pairwise([0, *cuts, len(documents)]):
        yield documents[begin:end]


def _number_runs(documents: list[str], spellings: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return the code of each run, and the offsets of the documents among them."""
    pieces = [document.lower().encode(errors="surrogatepass") for document in documents]
    text = np.frombuffer(b"".join(pieces), np.uint8)
    offsets = np.empty((len(text) + len(pieces)) // 2 + 2, np.int64)
    packed, ends = np.empty_like(text), np.zeros(len(pieces) + 1, np.int64)
    core.find_runs(np.cumsum([0, *map(len, pieces)]), text, offsets, packed, ends[1:])
    codes = np.empty(ends[-1], np.int32)
    spellings.number(offsets[: len(codes) + 1], packed, codes)
    return codes, ends
