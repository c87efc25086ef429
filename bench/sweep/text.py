"""The text models from raw documents, beside scikit-learn's pipelines."""

from functools import partial
from typing import Any

from sklearn.decomposition import NMF, TruncatedSVD
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.pipeline import make_pipeline

import matfac as mf
from bench.harness import OURS, THREADS
from bench.sweep import data
from bench.sweep.grid import Contest, Point, sweep

PIPELINES = {
    "LSA": (TfidfVectorizer, partial(TruncatedSVD, algorithm="arpack", tol=0.1)),
    "TopicNMF": (TfidfVectorizer, NMF),
    "PLSA": (CountVectorizer, partial(NMF, solver="mu", beta_loss=1, max_iter=20)),
}


def fitting(name: str, point: Point) -> Contest:
    documents = data.documents(point)
    model = getattr(mf.text, name)(point.rank, n_threads=THREADS)
    sides: dict[str, Any] = {OURS: partial(model.fit, documents)}
    if name in PIPELINES:
        vectorizer, peer = PIPELINES[name]
        pipeline = make_pipeline(vectorizer(stop_words="english"), peer(point.rank))
        sides["scikit-learn"] = partial(pipeline.fit, documents)
    return Contest(sides)


def search(point: Point) -> Contest:
    documents = data.documents(point)
    model = mf.text.LSA(point.rank, n_threads=THREADS).fit(documents)
    queries = documents[:100]

    def share_found(lists: list[Any]) -> float:
        return sum(row in found.positions for row, found in enumerate(lists)) / len(lists)

    sides = {OURS: lambda: [model.search(query, 10) for query in queries]}
    return Contest(sides, "share that find themselves", share_found)


for name in [*PIPELINES, "WordEmbeddings"]:
    sweep(f"text-{name.lower()}", partial(fitting, name), "", "10m", rank=20)
sweep("text-search", search, "", "10m", rank=20)
