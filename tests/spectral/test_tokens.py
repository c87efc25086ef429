import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.feature_extraction.text import CountVectorizer

import matfac as mf
from matfac.text.tokens import Words, numbered

PIECES = [*"abZ09_  .'\n\0éİßΣ中—\xa0\u0301²😀\ud800", "the", "The ", "a" * 20]


def documents(count, seed=0):
    random = np.random.default_rng(seed)
    picks = (random.integers(len(PIECES), size=random.integers(60)) for _ in range(count))
    return ["".join(PIECES[i] for i in pick) for pick in picks]


@pytest.mark.parametrize("stop_words", [None, "english", ["ab", "zz"]])
def test_words_are_those_of_scikit_learn(stop_words):
    texts, others = documents(3000), ["", "a", *documents(50, seed=1), "b b b"]
    vectorizer = CountVectorizer(stop_words=stop_words)
    expected = vectorizer.fit_transform(texts)
    words = Words(texts)
    known = numbered(terms := words.terms(stop_words))
    assert_array_equal(terms, vectorizer.get_feature_names_out())
    assert (words.counts(known) != expected).nnz == 0
    analyse = vectorizer.build_analyzer()
    read = [word for text in texts for word in [*analyse(text), ""]]
    assert np.append(terms, "")[words.tokens(known)].tolist() == read
    assert (Words(others).counts(known) != vectorizer.transform(others)).nnz == 0


@pytest.mark.parametrize(
    "limits", [{"min_df": 3}, {"min_df": 0.01, "max_df": 0.03}, {"max_df": 2}, {"max_features": 1}]
)
def test_limits_keep_the_terms_that_scikit_learn_keeps(limits):
    texts = documents(300)
    expected = CountVectorizer(stop_words="english", **limits).fit(texts).get_feature_names_out()
    assert_array_equal(mf.text.LSA(2, **limits).fit(texts).terms_, expected)


@pytest.mark.parametrize(
    "bad", [{"min_df": 0}, {"max_df": 1.5}, {"max_features": 0}, {"min_df": 9, "max_df": 2}]
)
def test_bad_limits_are_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        mf.text.LSA(2, **bad).fit(documents(30))
