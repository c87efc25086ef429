"""What a fitted recommender shows of its snapshot, and its predictions."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from matfac.data.columns import as_seconds, read_times
from matfac.data.ids import UnknownIdError
from matfac.runtime.threads import resolve_threads
from matfac.serving.snapshot import Snapshot


class NotFittedError(ValueError, AttributeError):
    """A model was used before `fit`."""


@dataclass(eq=False, repr=False, kw_only=True)
class Fitted:
    """Holds the snapshot. Each call reads `snapshot` once, so it may be swapped at any time."""

    n_threads: int | None = None

    @property
    def snapshot(self) -> Snapshot:
        try:
            return vars(self)["snapshot_"]
        except KeyError:
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet") from None

    @property
    def user_ids_(self) -> np.ndarray:
        return _read_only(self.snapshot.history.users.ids)

    @property
    def item_ids_(self) -> np.ndarray:
        return _read_only(self.snapshot.history.items.ids)

    @property
    def user_factors_(self) -> np.ndarray:
        return self.snapshot.users.factors

    @property
    def item_factors_(self) -> np.ndarray:
        return self.snapshot.items.factors

    @property
    def user_biases_(self) -> np.ndarray:
        return self.snapshot.users.biases

    @property
    def item_biases_(self) -> np.ndarray:
        return self.snapshot.items.biases

    @property
    def offset_(self) -> float:
        return self.snapshot.offset

    def predict(self, users: Any, items: Any, *, times: Any = None) -> np.ndarray:
        """Predict the value of each (user, item) pair; a single id is paired with all the others.

        An unknown id is taken to be an average one. A batch in which no user, or no item, is
        known raises `UnknownIdError`, since its ids are most likely of another kind.
        """
        snapshot, n_threads = self.snapshot, resolve_threads(self.n_threads)
        codes = pair_codes(snapshot, users, items, n_threads)
        seconds = pair_seconds(times, len(codes[0]))
        require_some_known(snapshot, *codes)
        return snapshot.predictions(*codes, seconds, n_threads)


def pair_codes(
    snapshot: Snapshot, users: Any, items: Any, n_threads: int
) -> tuple[np.ndarray, np.ndarray]:
    """Look up raw ids, repeating a single one to the length of the other column."""
    user_codes, item_codes = (
        index.codes([ids] if np.isscalar(ids) else ids, name, n_threads)
        for index, ids, name in [
            (snapshot.history.users, users, "user"),
            (snapshot.history.items, items, "item"),
        ]
    )
    if np.isscalar(users):
        user_codes = user_codes.repeat(len(item_codes))
    if np.isscalar(items):
        item_codes = item_codes.repeat(len(user_codes))[: len(user_codes)]
    if len(user_codes) != len(item_codes):
        raise ValueError(f"there are {len(user_codes):,} users but {len(item_codes):,} items")
    return user_codes, item_codes


def pair_seconds(times: Any, n_pairs: int) -> np.ndarray | None:
    """Read the time of each pair, or a single one for them all."""
    if times is None:
        return None
    if np.isscalar(times) or not np.iterable(times):
        return as_seconds(read_times([times])).repeat(n_pairs)
    seconds = as_seconds(read_times(times))
    if len(seconds) != n_pairs:
        raise ValueError(f"there are {n_pairs:,} pairs but {len(seconds):,} times")
    return seconds


def require_some_known(snapshot: Snapshot, users: np.ndarray, items: np.ndarray) -> None:
    history = snapshot.history
    for name, codes, index in [("user", users, history.users), ("item", items, history.items)]:
        if len(codes) and codes.max() < 0:
            raise UnknownIdError(
                f"none of these {name}s is known; the model's {name} ids look like"
                f" {index.ids[:3].tolist()}"
            )


def _read_only(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.flags.writeable = False
    return view
