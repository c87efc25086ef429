"""Moves that shorten the burn-in. They are not draws, so no averaged sweep makes them.

Gibbs draws change a prior's variance by little at a time, and turn factors slowly. Left to them, a
rank that is too high would take thousands of sweeps to shed its spare dimensions.
"""

from __future__ import annotations

import numpy as np

from matfac.runtime.products import times
from matfac.solvers.gibbs.chain import Chain
from matfac.solvers.gibbs.scores import Pair, principal_maps, weighted_mean

_LEAST_VARIANCE = 1e-8


def rescale(chain: Chain, variances: np.ndarray) -> None:
    """Stretch each factor, and its priors with it, by a Newton step on the expected likelihood.

    A coordinate x was drawn from N(centre, variance), where the likelihood has the curvature
    h = 1 / variance - prior and the slope g. Then E[x g] = prior · E[x (x - prior mean)] - 1.
    """
    used = slice(1, chain.size)
    variances, centres, prior = (
        variances[:, used],
        chain.centres[:, used],
        chain.precisions[0, used],
    )
    squares = centres * centres + variances
    slopes = (prior * (squares - centres * chain.means[:, used]) - 1).sum(axis=0)
    curvatures = np.einsum("if,if->f", squares, (1 / variances - prior).clip(0))
    stretches = (1 + slopes / (curvatures + 4)).clip(0.7, 1.4)
    for matrix in (chain.rows, chain.means, chain.coefficients):
        matrix[:, used] *= stretches
    _set_variances(chain, stretches**2 / chain.precisions[:, used])


def rotate(chains: list[Chain], shares: Pair, n_threads: int) -> None:
    """Turn the factors to their principal axes, which gathers the signal in the fewest."""
    used = slice(1, chains[0].size)
    factors = [chain.rows[:, used] for chain in chains]
    centred = [side - weighted_mean(side, s) for side, s in zip(factors, shares, strict=True)]
    maps = principal_maps(centred, chains[0].size - 1, shares, n_threads)
    for chain, linear_map in zip(chains, maps, strict=True):
        for matrix in (chain.rows, chain.means, chain.coefficients):
            matrix[:, used] = times(matrix[:, used], linear_map, n_threads)
        _set_variances(chain, times(1 / chain.precisions[:, used], linear_map**2, n_threads))


def _set_variances(chain: Chain, variances: np.ndarray) -> None:
    learned = chain.is_learned
    chain.precisions[learned, 1 : chain.size] = 1 / variances[learned].clip(_LEAST_VARIANCE)
