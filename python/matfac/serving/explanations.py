"""Splitting a score among the user's past items."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

import numpy as np

from matfac.data.ids import UnknownIdError
from matfac.runtime.checks import check_integer
from matfac.serving.fitted import Fitted

if TYPE_CHECKING:
    import pandas as pd


class Explanations(Fitted):
    def explain(self, user: Any, item: Any, n: int | None = 10) -> pd.DataFrame:
        """Return the `n` past items (None for all) that add most to the user's score for `item`.

        The columns are item, value and contribution, the greatest contribution first. For a model
        fitted by least squares, all contributions add up to the score of the user as folded in,
        less the offset and the item's bias.
        """
        snapshot = self.snapshot
        history, n = snapshot.history, None if n is None else check_integer("n", n)
        row, column = history.users.code(user, "user"), history.items.code(item, "item")
        for side, raw_id, code in [("user", user, row), ("item", item, column)]:
            if code < 0:
                raise UnknownIdError(f"the {side} {raw_id!r} is not known")
        pairs, times = history.pairs.row(row), history.pair_times
        if times is not None:
            times = times[history.pairs.offsets[row] : history.pairs.offsets[row + 1]]
        parts = [term.contributions(snapshot, pairs, row, column) for term in snapshot.terms]
        if snapshot.fold_in is not None and snapshot.items.factors.shape[1]:
            split = snapshot.fold_in.contributions
            parts.append(split(snapshot, pairs, times, row, column) if pairs.size else np.zeros(0))
        if not (known := [part for part in parts if part is not None]):
            raise ValueError(f"{type(self).__name__} has no factors to explain a score with")
        shares = sum(known[1:], known[0])
        best = (-shares).argsort(kind="stable")[:n]
        return _as_frame(history.items.ids[pairs.columns[best]], pairs.values[best], shares[best])


def _as_frame(*columns: np.ndarray) -> pd.DataFrame:
    """Naming the columns anew would take pandas longer than all the rest."""
    import pandas as pd

    frame = pd.DataFrame(dict(enumerate(columns)), pd.RangeIndex(len(columns[0])), copy=False)
    frame.columns = _column_names().view()
    return frame


@functools.cache
def _column_names() -> pd.Index:
    import pandas as pd

    names = pd.Index(["item", "value", "contribution"])
    names.get_loc("item")  # builds the table that its views share
    return names
