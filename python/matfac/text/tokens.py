"""The words of documents, exactly as scikit-learn's `CountVectorizer` finds them.

The core cuts the text at ASCII that cannot be in a word and numbers the runs between, so that
scikit-learn's pattern sees each distinct run once.
"""

from __future__ import annotations

import itertools
import numbers
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse
from sklearn.feature_extraction.text import CountVectorizer

from matfac.runtime.checks import check_integer, check_number
from matfac.runtime.native import core

_BATCH = 1 << 17  # characters
_words_in = CountVectorizer().build_tokenizer()


@dataclass
class Tokens:
    """The words in reading order: the number of each one's term, and of its document."""

    codes: np.ndarray
    owners: np.ndarray
    shape: tuple[int, int]  # documents by terms

    @classmethod
    def learn(cls, documents: list[str], stop_words: Any) -> tuple[Tokens, np.ndarray]:
        """Return the words that are not stop words, and their sorted terms."""
        runs = _Runs(documents)
        if not (stop_words is None or isinstance(stop_words, Iterable)):
            raise ValueError(f'stop_words must be "english", a list or None, not {stop_words!r}')
        stopped = CountVectorizer(stop_words=stop_words).get_stop_words() or ()
        terms = sorted(set(runs.words).difference(stopped))
        return runs.tokens(numbered(terms)), np.array(terms, object)

    @classmethod
    def among(cls, documents: list[str], vocabulary: Mapping[str, int]) -> Tokens:
        return _Runs(documents).tokens(vocabulary)

    def only(self, is_kept: np.ndarray) -> Tokens:
        """Leave out some terms, and renumber the rest."""
        stays, codes = is_kept[self.codes], np.cumsum(is_kept, dtype=np.int32) - 1
        shape = self.shape[0], int(is_kept.sum())
        return Tokens(codes[self.codes[stays]], self.owners[stays], shape)

    def counts(self) -> Any:
        """Return a SciPy CSR matrix of float32."""
        keys = self.owners.astype(np.int64) << 32 | self.codes
        cells, counts = np.unique(keys, return_counts=True)
        offsets = np.searchsorted(cells, np.arange(self.shape[0] + 1) << 32)
        arrays = counts.astype(np.float32), cells.astype(np.int32), offsets
        return scipy.sparse.csr_matrix(arrays, self.shape)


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


class _Runs:
    """The documents as numbered runs, and the words that the distinct runs hold."""

    def __init__(self, documents: list[str]) -> None:
        spellings = core.Spellings()
        self._batches = [_number_runs(batch, spellings) for batch in _batches(documents)]
        offsets = np.empty(spellings.count() + 1, np.int64)
        characters = np.empty(spellings.bytes(), np.uint8)
        spellings.copy_to(offsets, characters)
        text = characters.tobytes()
        self.words: list[str] = []
        self._word_offsets = [0]
        for begin, end in itertools.pairwise(offsets.tolist()):
            self.words += _words_in(text[begin:end].decode(errors="surrogatepass"))
            self._word_offsets.append(len(self.words))

    def tokens(self, vocabulary: Mapping[str, int]) -> Tokens:
        terms = np.fromiter(map(vocabulary.get, self.words, itertools.repeat(-1)), np.int32)
        offsets = np.append(0, np.cumsum(terms >= 0))[self._word_offsets]
        terms, sizes = terms[terms >= 0], np.diff(offsets)
        codes, lengths = [], []
        for runs, ends in self._batches:
            starts = np.append(0, np.cumsum(repeats := sizes[runs]))
            codes.append(
                terms[np.repeat(offsets[runs] - starts[:-1], repeats) + np.arange(starts[-1])]
            )
            lengths.append(np.diff(starts[ends]))
        counts = np.concatenate(lengths)
        owners = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
        return Tokens(np.concatenate(codes), owners, (len(counts), len(vocabulary)))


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
