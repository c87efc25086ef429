"""The most accurate rating model."""

from dataclasses import dataclass

from matfac.recommenders.sampled import SampledRecommender


@dataclass(eq=False, repr=False)
class BayesianMF(SampledRecommender):
    """Bayesian matrix factorization by Gibbs sampling, with nothing to tune.

    Predictions are posterior means. The priors, and the noise of each user and item, are learned.
    `fit` also takes `user_features` and `item_features`, and `predict` can `return_std`.

    Parameters
    ----------
    n_components
        The rank of each draw, and of the factors that their average is compressed to. One that is
        too high costs time but hardly any accuracy.
    implicit
        Let a user's prior depend on which items they rated, and an item's on who rated it.
    time_effects
        If the events have times, learn how ratings shift with them, from sessions to seasons.
    ordinal
        Treat the distinct ratings as ordered levels, under a probit likelihood.
    max_iter
        The number of sweeps. The first quarter is left out of the average.
    tol
        With validation events, sampling stops once their RMSE stalls, unless this is 0.
    """
