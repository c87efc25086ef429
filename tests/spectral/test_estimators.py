"""What TruncatedSVD, PCA, ICA and SoftImpute all promise."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.utils.estimator_checks import check_estimator

import matfac as mf

ESTIMATORS = [mf.TruncatedSVD(), mf.PCA(), mf.ICA(), mf.SoftImpute()]
RANDOM = np.random.default_rng(0)
MIXED = RANDOM.laplace(size=(9000, 6)) @ RANDOM.normal(size=(6, 6))
SPARSE = sp.random_array((3000, 1000), density=0.01, rng=0, dtype=np.float32)
GAPPY = np.where(RANDOM.random((300, 40)) < 0.3, np.nan, MIXED[:300] @ RANDOM.random((6, 40)))
JOBS = [
    (mf.TruncatedSVD(20), SPARSE),
    (mf.TruncatedSVD(20, algorithm="randomized"), SPARSE.T),
    (mf.PCA(5), SPARSE),
    (mf.PCA(whiten=True), MIXED),
    (mf.ICA(), MIXED),
    (mf.SoftImpute(), GAPPY),
]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_scikit_learn_checks(estimator):
    check_estimator(estimator)


@pytest.mark.parametrize(("estimator", "X"), JOBS)
def test_same_bits_on_any_thread_count_and_after_saving(estimator, X, tmp_path):
    expected = clone(estimator).set_params(n_threads=1).fit_transform(X)
    model = clone(estimator).set_params(n_threads=3).fit(X)
    model.save(tmp_path / "model")
    for copy in (model, mf.load(tmp_path / "model", mmap=True), pickle.loads(pickle.dumps(model))):
        assert_array_equal(copy.transform(X), expected)


@pytest.mark.parametrize("kind", [mf.TruncatedSVD, mf.PCA, mf.ICA])
def test_rank_above_the_features_is_refused(kind):
    with pytest.raises(ValueError, match="n_components"):
        kind(50).fit(MIXED[:20])


@pytest.mark.parametrize("kind", [mf.TruncatedSVD, mf.PCA, mf.ICA])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_transform_names_a_bad_cell_even_in_a_column_of_no_weight(kind, bad):
    X = np.random.default_rng(0).laplace(size=(200, 4)) * [1, 1, 1, 0]
    model = kind(2).fit(X)
    X[7, 3] = bad
    with pytest.raises(ValueError, match="row 7, column 3"):
        model.transform(X)
