import numpy as np
import scipy.sparse as sp
from sklearn.feature_extraction.text import CountVectorizer

import matfac as mf


def assert_em_step_changes_nothing(counts, topic_given_row, column_given_topic):
    joint = topic_given_row[:, :, None] * column_given_topic
    expected = counts[:, None] * joint / np.maximum(joint.sum(axis=1, keepdims=True), 1e-30)
    for ours, axis in ((topic_given_row, 2), (column_given_topic, 0)):
        totals = expected.sum(axis=axis)
        np.testing.assert_allclose(ours, totals / totals.sum(axis=1, keepdims=True), atol=2e-3)
        np.testing.assert_allclose(ours.sum(axis=1), 1, rtol=1e-5)


def test_text_topics_are_a_fixed_point_of_hofmanns_em(tmp_path):
    rng = np.random.default_rng(0)
    themes = [["puck", "goal", "ice", "team"], ["orbit", "moon", "rocket", "team"]]
    documents = [
        " ".join([*rng.choice(themes[i % 2], 12), *rng.choice(themes[0], i % 3)]) for i in range(40)
    ]
    model = mf.text.PLSA(2)
    shares = model.fit_transform(documents)
    counts = CountVectorizer().fit_transform(documents).toarray()
    assert_em_step_changes_nothing(counts, shares, model.components_)
    assert sorted(map(sorted, model.topics(4))) == sorted(map(sorted, themes))
    np.testing.assert_allclose(model.transform(["nothing known"]), [[0.5, 0.5]])
    model.save(tmp_path / "plsa.matfac")
    np.testing.assert_array_equal(mf.load(tmp_path / "plsa.matfac").transform(documents), shares)


def test_the_recommender_is_the_same_fit(planted):
    counts = planted(40, 30, level=20)[0] + 1
    model = mf.PLSA(4, tol=1e-6, max_iter=300).fit(sp.csr_array(counts))
    assert_em_step_changes_nothing(counts, model.user_factors_, model.item_factors_.T)
    nmf = mf.NMF(4, beta_loss="kullback-leibler", tol=1e-6)
    expected = nmf.inverse_transform(nmf.fit_transform(counts))[3] / counts[3].sum()
    scores = model.predict(np.full(30, 3), np.arange(30))
    np.testing.assert_allclose(scores, expected, atol=1e-3)
    np.testing.assert_allclose(model.explain(3, 7, None).contribution.sum(), scores[7], rtol=0.01)
