import numpy as np
import pytest
import scipy.sparse as sp
from matplotlib import pyplot
from sklearn.metrics import adjusted_rand_score

import matfac as mf
from matfac.nmf import cluster_labels, consensus, held_out_error, survey_ranks

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture(scope="module")
def groups():
    rng = np.random.default_rng(0)
    truth = np.arange(30) % 3
    return rng.poisson(rng.gamma(1, 3, (3, 60))[truth]).astype(float), truth


@pytest.fixture(scope="module")
def survey(groups):
    return survey_ranks(mf.NMF(max_iter=40), groups[0], [2, 3, 7], n_restarts=5)


def test_the_survey_finds_the_planted_rank(groups, survey):
    assert survey.best_rank == 3
    assert survey.table.loc[3, ["cophenetic", "dispersion"]].tolist() == pytest.approx([1, 1])
    assert survey.table.dispersion[7] < 0.95
    assert adjusted_rand_score(survey.consensus[3].labels, groups[1]) == 1


def test_held_out_error_is_the_noise_for_sparse_and_incomplete_data_alike(groups):
    X = groups[0].copy()
    X[::4, ::5] = np.nan
    dense, sparse = (held_out_error(mf.NMF(3), data, 0.2) for data in (X, sp.coo_array(X)))
    assert dense == pytest.approx(sparse, rel=0.01)
    assert 1 < dense / np.sqrt(np.nanmean(X)) < 1.3


def test_labels_do_not_depend_on_how_the_factors_are_scaled():
    rng = np.random.default_rng(0)
    W, H, scales = rng.random((50, 3)), rng.random((3, 9)), np.array([1e-3, 1, 1e3])
    labels = cluster_labels(W, H)
    assert len(set(labels)) == 3
    np.testing.assert_array_equal(cluster_labels(W * scales, H / scales[:, None]), labels)


def test_a_consensus_too_large_for_memory_is_refused():
    with pytest.raises(ValueError, match="GB"):
        consensus(mf.NMF(2), sp.eye_array(10**6))


def test_pictures_show_the_fitted_numbers(groups, survey):
    model = mf.NMF(3).fit(groups[0])
    curve = mf.plot.loss_curve({"three": model}).axes[0].lines[0]
    np.testing.assert_array_equal(curve.get_ydata(), model.history_.loss)
    image = mf.plot.basis_images(model, (6, 10)).axes[2].images[0].get_array()
    np.testing.assert_array_equal(image.ravel(), model.components_[2])
    words = mf.plot.topic_words(model, [f"w{j}" for j in range(60)]).axes[1].get_yticklabels()
    assert words[0].get_text() == f"w{model.components_[1].argmax()}"
    errors = mf.plot.rank_survey(survey).axes[0].lines[0].get_ydata()
    np.testing.assert_array_equal(errors, survey.table.held_out_error)
    blocks = mf.plot.consensus_map(survey.consensus[3]).axes[0].images[0].get_array()
    np.testing.assert_array_equal(blocks, np.kron(np.eye(3), np.ones((10, 10))))
    with pytest.raises(ValueError, match="terms"):
        mf.plot.topic_words(model)
    pyplot.close("all")
