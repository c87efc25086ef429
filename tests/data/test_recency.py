import numpy as np
import pytest

import matfac as mf


@pytest.mark.parametrize("ticks", [1, 10**3, 10**6, 10**9])
def test_a_duration_suits_epochs_of_any_resolution(ticks):
    seconds = 1_700_000_000 - 86_400 * np.array([0, 1, 3])
    events = mf.Interactions.from_arrays([1, 1, 1], [1, 2, 3], times=seconds * ticks)
    for half_life in ("1d", np.timedelta64(1, "D"), 86_400 * ticks):
        scores = mf.Popularity(half_life=half_life).fit(events).predict(1, [1, 2, 3])
        assert scores == pytest.approx([1, 1 / 2, 1 / 8])
