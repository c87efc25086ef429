"""The rating model for users and items that have features but few ratings, or none."""

from dataclasses import KW_ONLY, dataclass

from matfac.recommenders.sampled import SampledRecommender


@dataclass(eq=False, repr=False)
class RLFM(SampledRecommender):
    """The regression-based latent factor model of Agarwal and Chen, by Gibbs sampling.

    The prior mean of each bias and factor is a regression on the `user_features` or
    `item_features` given to `fit`: pandas frames indexed by id, whose columns hold numbers, dates,
    categories, or several labels as a list or as "a|b". An id without ratings is predicted from its
    features, whether they are given to `fit` or to `predict`.

    Parameters
    ----------
    n_components
        The rank of each draw, and of the factors that their average is compressed to.
    implicit
        Also regress on who rated what. That helps ids with ratings, and costs those without
        a little.
    time_effects, ordinal, max_iter, tol
        As in `BayesianMF`.
    """

    n_components: int = 30
    _: KW_ONLY
    implicit: bool = False
