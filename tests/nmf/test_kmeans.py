import numpy as np
import pytest
import scipy.sparse as sp
from sklearn import cluster
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import check_estimator

import matfac as mf
from tests.reference.nmf import lloyd

layouts = pytest.mark.parametrize("layout", [np.asarray, sp.csr_array])


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks():
    check_estimator(mf.KMeans())


@layouts
@pytest.mark.parametrize("passes", [1, 4, 40])
def test_skipping_points_changes_no_step_of_lloyds_algorithm(layout, passes):
    X = np.random.default_rng(0).standard_normal((900, 5)).clip(0)
    model = mf.KMeans(19, init=X[:19] + 0.01, max_iter=passes, tol=0).fit(layout(X))
    means, labels = lloyd(X, X[:19] + 0.01, passes)
    np.testing.assert_allclose(model.cluster_centers_, means, atol=1e-12)
    np.testing.assert_array_equal(model.labels_, labels)
    np.testing.assert_array_equal(model.predict(layout(X)), labels)
    error = np.square(X - model.indicators(layout(X)) @ model.components_).sum()
    assert model.inertia_ == pytest.approx(error) == -model.score(layout(X))
    distances = np.linalg.norm(X[:, None] - means, axis=2)
    np.testing.assert_allclose(model.transform(layout(X)), distances, atol=1e-6)


@layouts
def test_it_stops_where_scikit_learn_does(layout):
    X = make_blobs(3000, 4, centers=5, cluster_std=4, random_state=0)[0]
    weights = np.random.default_rng(0).random(3000)
    ours, theirs = (
        kind(7, init=X[:7], tol=1e-3).fit(layout(X), sample_weight=weights)
        for kind in (mf.KMeans, cluster.KMeans)
    )
    assert ours.n_iter_ == theirs.n_iter_
    assert ours.inertia_ == pytest.approx(theirs.inertia_)


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-30, 0), (1e30, 0), (1, 1e5)])
@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_blobs_are_found_at_any_scale_and_place(scale, shift, init):
    X, truth = make_blobs(600, 10, centers=4, random_state=0)
    X = (X * scale + shift).astype(np.float32)
    model = mf.KMeans(4, init=init).fit(X)
    assert adjusted_rand_score(model.labels_, truth) == 1
    np.testing.assert_array_equal(model.predict(X), model.labels_)


@layouts
def test_bits_do_not_depend_on_threads_and_survive_saving(layout, tmp_path):
    X = layout(np.random.default_rng(0).random((8000, 30), np.float32))
    one, many = (mf.KMeans(12, max_iter=10, n_threads=n).fit(X) for n in (1, 3))
    many.save(tmp_path / "k.matfac")
    np.testing.assert_array_equal(one.transform(X), mf.load(tmp_path / "k.matfac").transform(X))


def test_an_empty_cluster_gets_a_point():
    X = np.arange(10.0)[:, None]
    assert len(set(mf.KMeans(3, init=[[0], [1], [99]]).fit_predict(X))) == 3


@layouts
def test_too_few_distinct_rows_are_reported(layout):
    with pytest.warns(ConvergenceWarning, match="found 2 distinct"):
        model = mf.KMeans(4).fit(layout(np.repeat([[0.1, 0], [0.7, 0.3]], 7, axis=0)))
    assert model.inertia_ < 1e-12 and model.n_iter_ < 5


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("form", [np.array, sp.csr_array])
def test_predict_names_a_bad_cell_even_in_a_column_that_no_mean_uses(form, bad):
    X = np.c_[np.random.default_rng(0).random((100, 3)), np.zeros(100)]
    model = mf.KMeans(3).fit(form(X))
    X[77, 3] = bad
    with pytest.raises(ValueError, match="at row 77, column 3"):
        model.predict(form(X))
