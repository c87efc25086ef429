import numpy as np
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose

import matfac as mf

X = np.random.default_rng(0).laplace(size=(200, 4)) * [4, 3, 2, 1]


@pytest.fixture(autouse=True)
def close_figures():
    pyplot.switch_backend("Agg")
    yield
    pyplot.close("all")


def test_scree_shows_shares_or_singular_values():
    model, factors = mf.PCA().fit(X), mf.linalg.svd(X)
    (ax,) = mf.plot.scree(model).axes
    assert_allclose([bar.get_height() for bar in ax.patches], 100 * model.explained_variance_ratio_)
    assert_allclose(mf.plot.scree(factors).axes[0].lines[0].get_ydata(), factors.S)
    with pytest.raises(ValueError, match="fitted model"):
        mf.plot.scree(mf.PCA())


def test_projection_shows_the_chosen_components_and_labels():
    model = mf.PCA().fit(X)
    (ax,) = mf.plot.projection(model, X, ["b", "a"] * 100, components=(2, 0)).axes
    assert_allclose(ax.collections[0].get_offsets(), model.transform(X)[:, [2, 0]])
    assert [text.get_text() for text in ax.get_legend().texts] == ["a", "b"]
    assert len(mf.plot.projection(model, X, X[:, 0]).axes) == 2
    with pytest.raises(ValueError, match="200 rows"):
        mf.plot.projection(model, X, ["a"])


def test_sources_are_drawn_against_time():
    model = mf.ICA().fit(X)
    axes = mf.plot.sources(model, X, rate=100, most=3).axes
    assert len(axes) == 3
    assert_allclose(
        axes[2].lines[0].get_xydata(), np.c_[np.arange(200) / 100, model.transform(X)[:, 2]]
    )
