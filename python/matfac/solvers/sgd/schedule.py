"""The order of a pass's blocks."""

import numpy as np


def draw_strata(n_bands: int, seed: int, index: int) -> np.ndarray:
    """Return pass `index` as (user band, item band, seed), indexed by stratum and user band.

    Stratum s pairs user band u with item band u XOR mask[s], which makes a Latin square. The masks
    are a random order that keeps each aligned run of 2, 4, 8... together. So over any such run of
    strata, an aligned group of as many user bands meets one such group of item bands, and no other.
    """
    random = np.random.default_rng([seed, index])
    masks = np.zeros(1, np.int64)
    while len(masks) < n_bands:
        flips = random.integers(2, size=(len(masks), 1))
        masks = (2 * masks[:, None] + (flips ^ [0, 1])).ravel()
    strata = np.empty((n_bands, n_bands, 3), np.int64)
    strata[..., 0] = np.arange(n_bands)
    strata[..., 1] = strata[..., 0] ^ masks[:, None]
    strata[..., 2] = random.integers(2**63, size=(n_bands, n_bands))
    return strata


def in_groups(strata: np.ndarray, size: int) -> np.ndarray:
    """Reorder blocks so that each square group of `size` bands runs to its end before the next.

    Blocks that share a band keep their order, so the result of the pass is the same for any size.
    The array is indexed by round, user group, and block within the group.
    """
    n_groups = len(strata) // size
    groups = strata.reshape(n_groups, size, n_groups, size, -1).swapaxes(1, 2)
    return groups.reshape(n_groups, n_groups, size * size, -1)
