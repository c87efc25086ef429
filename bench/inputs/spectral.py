"""Inputs for the spectral cases: text collections, dense tables and mixed signals."""

import re
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.feature_extraction.text import TfidfVectorizer

from bench.inputs import cached, data_path


def posts() -> list[str]:
    return pd.read_parquet(data_path("20newsgroups/posts.parquet")).text.tolist()


def posts_tfidf() -> sp.csr_matrix:
    """Return 20 Newsgroups as TF-IDF, without stop words and the terms of a single post."""

    def make() -> tuple[np.ndarray, ...]:
        matrix = TfidfVectorizer(stop_words="english", min_df=2).fit_transform(posts())
        matrix.sort_indices()
        return matrix.data, matrix.indices, matrix.indptr

    return sp.csr_matrix(cached("spectral-20newsgroups", make))


def med() -> tuple[list[str], list[str], np.ndarray]:
    """Return the abstracts, the queries, and which abstracts are relevant to each query."""
    documents, queries = (
        re.split(r"\.I \d+\s+\.W", data_path(f"med/MED.{part}").read_text())[1:]
        for part in ("ALL", "QRY")
    )
    pairs = np.loadtxt(data_path("med/MED.REL"), int)
    relevant = np.zeros((len(queries), len(documents)), bool)
    relevant[pairs[:, 0] - 1, pairs[:, 1] - 1] = True
    return documents, queries, relevant


def mean_average_precision(rankings: Any, relevant: np.ndarray) -> float:
    hits = np.take_along_axis(relevant, np.asarray(rankings), axis=1)
    precisions = hits.cumsum(axis=1) / np.arange(1, hits.shape[1] + 1)
    return float(np.mean((precisions * hits).sum(axis=1) / relevant.sum(axis=1)))


def table(n_rows: int, n_columns: int, dtype: str = "float64") -> np.ndarray:
    """Return 100 factors of slowly falling strength, plus noise and a mean."""
    random = np.random.default_rng(0)
    factors = random.standard_normal((n_rows, 100)) / np.sqrt(np.arange(1, 101))
    cells = factors @ random.standard_normal((100, n_columns)) + 3
    cells += random.standard_normal(cells.shape, np.float32)
    return cells.astype(dtype)


def mixture(n_samples: int, n_peaked: int, n_flat: int) -> tuple[np.ndarray, np.ndarray]:
    """Return mixed Laplace and uniform sources of unit variance, and the mixing matrix."""
    random = np.random.default_rng(1)
    peaked = random.laplace(scale=0.5**0.5, size=(n_samples, n_peaked))
    flat = random.uniform(-(3**0.5), 3**0.5, (n_samples, n_flat))
    mixing = random.standard_normal((n_peaked + n_flat,) * 2)
    return np.hstack([peaked, flat]) @ mixing.T, mixing
