"""What every estimator of a whole matrix survives."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import matfac as mf
from matfac.decomposition.base import Decomposition

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "error::RuntimeWarning")

MODELS = [
    mf.NMF(3),
    mf.NMF(3, beta_loss="kullback-leibler"),
    mf.NMF(3, solver="mu", init="nndsvda"),
    mf.KMeans(3),
    mf.TruncatedSVD(3),
    mf.TruncatedSVD(3, algorithm="randomized"),
    mf.PCA(3),
    mf.PCA(3, whiten=True),
    mf.ICA(3),
    mf.SoftImpute(3),
]
RANDOM = np.random.default_rng(0)
X = RANDOM.poisson(RANDOM.exponential(size=(90, 3)) @ RANDOM.exponential(size=(3, 12))) * 1.0


@pytest.fixture(scope="module", params=MODELS, ids=repr)
def model(request):
    return request.param


def accepts(model):
    return model.__sklearn_tags__().input_tags


def with_rank(model, rank):
    name = "n_clusters" if isinstance(model, mf.KMeans) else "n_components"
    return clone(model).set_params(**{name: rank})


def forms(model, matrix):
    return [matrix, sp.csc_array(matrix)] if accepts(model).sparse else [matrix]


def rebuilt(model, matrix):
    """Fit a copy, and return its approximation of the matrix."""
    fitted = clone(model).fit(matrix)
    if isinstance(model, mf.KMeans):
        return fitted.cluster_centers_[fitted.labels_]
    if isinstance(model, mf.SoftImpute):
        matrix = matrix.astype(np.result_type(matrix, np.float32))
        matrix[::2, 0] = np.nan
        return fitted.transform(matrix)
    return fitted.inverse_transform(fitted.transform(matrix))


def test_every_public_decomposition_is_under_contract():
    classes = {getattr(mf, name) for name in mf.__all__ if name[0].isupper()}
    assert {kind for kind in classes if issubclass(kind, Decomposition)} == set(map(type, MODELS))


@pytest.mark.parametrize("row", [0, 17])
@pytest.mark.parametrize("bad, cause", [(np.nan, "NaN"), (np.inf, "infinity")])
def test_a_bad_cell_is_refused_by_position_or_counts_as_missing(model, row, bad, cause):
    matrix = 1e100 * X
    matrix[row, 2] = bad
    if cause == "NaN" and accepts(model).allow_nan:
        assert np.isfinite(clone(model).fit_transform(matrix)).all()
        return
    for form in forms(model, 1e100 * matrix):
        for call in (clone(model).fit, clone(model).fit(X).transform):
            with pytest.raises(ValueError, match=f"{cause} at row {row}, column 2"):
                call(form)


def test_a_masked_cell_is_never_read(model):
    masked = np.ma.masked_equal(X, X.max())
    if accepts(model).allow_nan:
        expected = clone(model).fit_transform(masked.filled(np.nan))
        assert_array_equal(clone(model).fit_transform(masked), expected)
    else:
        with pytest.raises(ValueError, match="NaN at row"):
            clone(model).fit(masked)


@pytest.mark.parametrize("empty", [X[:0], X[:, :0]], ids=["rows", "columns"])
def test_empty_input_is_refused(model, empty):
    for form in forms(model, empty):
        with pytest.raises(ValueError, match=r"0 (sample|feature)"):
            clone(model).fit(form)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("factor", [1e6, 1e-6, 1e25, 1e-25])
def test_the_scale_of_the_values_does_not_matter(model, dtype, factor):
    for form in forms(model, X.astype(dtype)):
        difference = rebuilt(model, form * factor) / factor - rebuilt(model, form)
        assert np.sqrt(np.mean(difference**2)) < 0.01 * X.std()


@given(
    shape=st.tuples(st.integers(1, 6), st.integers(1, 6)),
    rank=st.sampled_from([1, 2, 7, 70]),
    values=st.sampled_from([[0], [3], [0, 0, 1], [1, 2, 3, 4, 5]]),
    scale=st.sampled_from([1e-20, 1, 1e20]),
    dtype=st.sampled_from([np.float32, np.float64]),
)
def test_tiny_constant_and_extreme_data_give_finite_answers(
    model, shape, rank, values, scale, dtype
):
    matrix = scale * np.random.default_rng(0).choice(values, shape).astype(dtype)
    is_small = rank > min(shape) or shape[0] == 1
    lacks_sources = isinstance(model, mf.ICA) and not np.ptp(matrix, axis=0).any()
    for form in forms(model, matrix):
        try:
            result = rebuilt(with_rank(model, rank), form)
        except ValueError as error:
            assert is_small or lacks_sources
            assert any(word in str(error) for word in ("n_comp", "n_clus", "1 sample", "rank"))
        else:
            assert result.shape == shape
            assert np.abs(result).max() <= 3 * matrix.max()


@pytest.mark.parametrize("rank", [0, -1, 2.5, True, "many"])
def test_an_impossible_rank_is_refused(model, rank):
    with pytest.raises(ValueError, match=r"n_components|n_clusters"):
        with_rank(model, rank).fit(X)


def test_inputs_of_any_layout_give_the_same_bits_and_stay_as_they_were(model):
    expected = clone(model).fit_transform(X)
    frozen, unaligned = X.copy(), np.frombuffer(b"\0" + X.tobytes(), offset=1).reshape(X.shape)
    frozen.flags.writeable = False
    layouts = [X.copy(), frozen, unaligned, np.asfortranarray(X), X.repeat(2, 1)[:, ::2]]
    layouts += [X[::-1].copy()[::-1], X.astype(">f8"), X.astype(np.uint8), X.astype(object)]
    for matrix in [*layouts, X.tolist(), pd.DataFrame(X), pl.DataFrame(X)]:
        assert_array_equal(clone(model).fit_transform(matrix), expected)
        assert_array_equal(matrix, X)


def test_sparse_input_may_be_read_only_unsorted_and_repeated(model):
    tidy = sp.csr_array(X)
    if not accepts(model).sparse:
        with pytest.raises((TypeError, ValueError), match="dense"):
            clone(model).fit(tidy)
        return
    backwards = sp.csr_array(X[:, ::-1])
    parts = (backwards.data / 2).repeat(2), (11 - backwards.indices).repeat(2), 2 * tidy.indptr
    for part in parts:
        part.flags.writeable = False
    untidy = sp.csr_array(parts, shape=X.shape)
    for matrix in (untidy, tidy.tocoo(), tidy.tolil(), sp.csc_matrix(tidy).astype(int)):
        assert_array_equal(clone(model).fit_transform(matrix), clone(model).fit_transform(tidy))
    assert untidy.nnz == 2 * tidy.nnz


@pytest.mark.parametrize(
    "layout, part, value",
    [
        ("csr", "indices", 12),
        ("csr", "indices", -1),
        ("csr", "indptr", 10**6),
        ("csc", "indices", 10**6),
        ("coo", "row", 90),
    ],
)
def test_a_malformed_sparse_array_is_refused(model, layout, part, value):
    matrix = sp.coo_array(X).asformat(layout)
    getattr(matrix, part)[5] = value
    for call in (clone(model).fit, clone(model).fit(X).transform):
        with pytest.raises(ValueError, match="malformed"):
            call(matrix)


def test_a_job_that_cannot_fit_is_refused_with_its_size(model):
    size = 500_000
    huge = sp.eye_array(size) if accepts(model).sparse else np.broadcast_to(1.0, (size, size))
    with pytest.raises(ValueError, match=r"needs about [\d,.]+ GB"):
        with_rank(model, size // 2).fit(huge)


def test_a_result_that_cannot_fit_is_refused_with_its_size(model):
    fitted = clone(model).fit(X)
    with pytest.raises(ValueError, match=r"needs about [\d,.]+ GB"):
        fitted.transform(np.broadcast_to(1.0, (10**11, 12)))


def test_an_interrupted_fit_leaves_the_model_as_it_was(model, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    fitted, fresh = clone(model).fit(pd.DataFrame(X).add_prefix("x")), clone(model)
    before = pickle.dumps(fitted)
    monkeypatch.setattr("matfac.decomposition.base.resolve_threads", interrupt)
    for estimator in (fitted, fresh):
        with pytest.raises(KeyboardInterrupt):
            estimator.fit(X[:, :7])
    assert pickle.dumps(fitted) == before
    with pytest.raises(NotFittedError):
        fresh.transform(X)


def test_other_threads_and_a_forked_child_give_the_same_bits(model, in_forked_child):
    tall = np.tile(X, (40, 1)) + np.arange(3600)[:, None] % 7

    def fit(n_threads):
        return clone(model).set_params(n_threads=n_threads).fit_transform(tall)

    expected = fit(1)
    assert_array_equal(fit(5), expected)
    assert_array_equal(in_forked_child(lambda: fit(2)), expected)


@pytest.mark.parametrize("seed", [0, np.random.default_rng(0), np.random.RandomState(0)], ids=type)
def test_a_saved_model_answers_as_before_unless_it_is_cut(model, seed, tmp_path):
    fitted = clone(model).set_params(random_state=seed).fit(X)
    fitted.save(path := tmp_path / "model")
    assert_allclose(mf.load(path, mmap=True).transform(X), fitted.transform(X), rtol=0)
    assert_array_equal(clone(mf.load(path)).fit_transform(X), clone(fitted).fit_transform(X))
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(ValueError, match="cut short"):
        mf.load(path)
