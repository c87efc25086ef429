"""What every model of text survives."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

import matfac as mf

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "error::RuntimeWarning")

MODELS = [
    mf.text.LSA(2),
    mf.text.PLSA(2),
    mf.text.TopicNMF(2),
    mf.text.WordEmbeddings(2, min_count=1),
]
THEMES = [["apple", "pear", "plum", "café"], ["wheel", "brake", "gear", "clutch"]]
RANDOM = np.random.default_rng(0)
DOCUMENTS = [" ".join(RANDOM.choice(THEMES[number % 2], 9)) for number in range(40)]


@pytest.fixture(scope="module", params=MODELS, ids=repr)
def model(request):
    return request.param


def vectors(model):
    return model.vectors_ if hasattr(model, "vectors_") else model.transform(DOCUMENTS)


def similar(model, term, n):
    return (model.most_similar if hasattr(model, "vectors_") else model.similar_terms)(term, n)


def test_every_public_model_of_text_is_under_contract():
    names = {name for name in mf.text.__all__ if name[0].isupper()}
    assert names == {type(model).__name__ for model in MODELS}


@pytest.mark.parametrize("bad", [None, np.nan, np.inf])
def test_a_document_that_is_no_text_is_refused_by_position(model, bad):
    with pytest.raises(ValueError, match="document 3 "):
        clone(model).fit([*DOCUMENTS[:3], bad])


@pytest.mark.parametrize("documents", [[], [""], ["", " . "]])
def test_a_fit_of_empty_input_is_refused_and_leaves_the_model_as_it_was(model, documents):
    fitted = clone(model).fit(DOCUMENTS)
    before = vectors(fitted)
    with pytest.raises(ValueError, match=r"empty|no "):
        fitted.fit(documents)
    assert_array_equal(vectors(fitted), before)


@given(
    documents=st.lists(st.lists(st.sampled_from(THEMES[0]), max_size=4), max_size=3),
    repeats=st.sampled_from([1, 1000]),
    rank=st.sampled_from([1, 7, 10**9]),
)
def test_tiny_and_repetitive_collections_give_finite_vectors(model, documents, repeats, rank):
    texts = ["apple apple", *(" ".join(words * repeats) for words in documents)]
    fitted = clone(model).set_params(n_components=rank).fit(texts)
    assert np.isfinite(vectors(fitted)).all()
    assert np.isfinite(similar(fitted, "apple", 3).scores).all()


@pytest.mark.parametrize("convert", [iter, np.array, pd.Series, pl.Series, pa.array])
def test_any_kind_of_column_gives_the_same_model(model, convert):
    expected = vectors(clone(model).fit(DOCUMENTS))
    assert_array_equal(vectors(clone(model).fit(convert(DOCUMENTS))), expected)


def test_a_table_is_not_taken_for_the_names_of_its_columns(model):
    with pytest.raises(ValueError, match="column"):
        clone(model).fit(pd.DataFrame({"apple pear": DOCUMENTS}))


def test_an_unknown_term_is_refused_and_lists_are_never_padded(model):
    fitted = clone(model).fit(DOCUMENTS)
    with pytest.raises(mf.UnknownIdError, match="quince"):
        similar(fitted, "quince", 3)
    terms = similar(fitted, "café", 1000).terms
    assert sorted([*terms, "café"]) == sorted(THEMES[0] + THEMES[1])
    assert set(terms[:3]) < set(THEMES[0])


@pytest.mark.parametrize("kind", [mf.text.PLSA, mf.text.TopicNMF])
def test_zero_tolerance_runs_every_pass(kind):
    assert kind(2, max_iter=7, tol=0).fit(DOCUMENTS).nmf_.n_iter_ == 7


@pytest.mark.parametrize("topics", MODELS[:3], ids=repr)
def test_topics_feed_a_pipeline(topics):
    labels = make_pipeline(clone(topics), mf.KMeans(2)).fit(DOCUMENTS).predict(DOCUMENTS)
    assert_array_equal(labels ^ labels[0], np.arange(40) % 2)


def test_a_second_fit_forgets_the_first(model):
    fitted = clone(model).fit(["apple quince", "apple fig"])
    similar(fitted, "apple", 1), vectors(fitted)
    expected = clone(model).fit(DOCUMENTS)
    assert_array_equal(vectors(fitted.fit(DOCUMENTS)), vectors(expected))
    assert_array_equal(similar(fitted, "apple", 3).terms, similar(expected, "apple", 3).terms)


def test_other_threads_and_a_forked_child_give_the_same_bits(model, in_forked_child):
    def fit(n_threads):
        return vectors(clone(model).set_params(n_threads=n_threads).fit(50 * DOCUMENTS))

    assert_array_equal(fit(5), fit(1))
    assert_array_equal(in_forked_child(lambda: fit(2)), fit(1))


def test_a_saved_model_answers_as_before_unless_it_is_cut(model, tmp_path):
    fitted = clone(model).fit(DOCUMENTS)
    fitted.save(path := tmp_path / "model")
    assert_array_equal(vectors(mf.load(path, mmap=True)), vectors(fitted))
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(ValueError, match="cut short"):
        mf.load(path)
