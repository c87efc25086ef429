"""Dividing events for training and testing, in ways that ignore the order of their rows."""

from __future__ import annotations

import numbers
from collections.abc import Iterator
from typing import Any

import numpy as np

from matfac.data.columns import as_seconds, read_times
from matfac.data.interactions import Interactions, as_interactions
from matfac.runtime.checks import check_choice, check_integer, resolve_seed
from matfac.runtime.interrupts import interruptible

_WAYS = ("random", "time", "user")


def split(
    data: Any,
    test_size: float = 0.2,
    by: str | None = None,
    *,
    at: Any = None,
    latest: bool = False,
    random_state: int | None = 0,
) -> tuple[Interactions, Interactions]:
    """Divide events into a training part and a test part, each in its given order.

    Parameters
    ----------
    data
        `Interactions`, a data frame or a SciPy sparse matrix.
    test_size
        The share to hold out, or as an integer the number: of all events, or with `by="user"` of
        each user's. `by="user", test_size=1` is leave-one-out.
    by : {"random", "time", "user"}, default "random", or "time" if `at` is given
        "random" and "user" draw (user, item) pairs, so that a repeated pair stays on one side, and
        "user" leaves everyone something to train on. "time" holds out the latest events, and never
        parts those of one moment.
    at
        Hold out all events from this time on: a date, or a number in the data's units.
    latest
        With `by="user"`, hold out each user's latest events instead of random ones.
    """
    events = as_interactions(data)
    by = check_choice("by", by or ("random" if at is None else "time"), _WAYS)
    if (at is not None and by != "time") or (latest and by != "user"):
        raise ValueError('at= belongs to by="time", and latest= to by="user"')
    is_share = isinstance(test_size, numbers.Real) and 0 < test_size < 1
    if not is_share:
        check_integer("test_size, unless a share between 0 and 1,", test_size, 1)
    if by == "user":
        places, counts = _places_in_user(events, resolve_seed(random_state), latest)
        wanted = np.floor(test_size * counts + 0.5) if is_share else test_size
        return _parts(events, places < np.minimum(wanted, counts - 1), "users have too few events")
    size = max(1, round(test_size * len(events))) if is_share else int(test_size)
    if at is None and size >= len(events):
        raise ValueError(f"test_size={test_size} leaves none of {len(events):,} events to train on")
    if by == "random":
        keys = _pair_keys(events, resolve_seed(random_state))
        return _parts(events, keys >= np.partition(keys, -size)[-size], "there are too few pairs")
    seconds = _seconds(events)
    cut = np.partition(seconds, -size)[-size] if at is None else as_seconds(read_times([at]))[0]
    assert events.times is not None
    span = f"the times run from {events.times.min()} to {events.times.max()}"
    return _parts(events, seconds >= cut, span)


def folds(
    events: Interactions, n_folds: int, by: str, random_state: int | None
) -> Iterator[tuple[Interactions, Interactions]]:
    """Yield training and test parts. By time, each fold trains on all that came before it."""
    check_integer("n_folds", n_folds, 2)
    cause = f"there are too few {'times' if by == 'time' else 'pairs'} for {n_folds} folds"
    if check_choice("by", by, _WAYS) == "time":
        periods = _quantile_groups(_seconds(events), n_folds + 1)
        for fold in range(1, n_folds + 1):
            yield _parts(events, periods == fold, cause, is_train=periods < fold)
        return
    seed = resolve_seed(random_state)
    if by == "random":
        groups = _quantile_groups(_pair_keys(events, seed), n_folds)
    else:  # deal out each user's pairs, starting at a different fold for each user
        groups = (_places_in_user(events, seed, False)[0] + events.users.codes()) % n_folds
    for fold in range(n_folds):
        yield _parts(events, groups == fold, cause)


def _parts(
    events: Interactions, is_test: np.ndarray, cause: str, is_train: np.ndarray | None = None
) -> tuple[Interactions, Interactions]:
    is_train = ~is_test if is_train is None else is_train
    if not (is_train.any() and is_test.any()):
        raise ValueError(
            f"this split leaves no {'training' if is_test.any() else 'test'} events: {cause}"
        )
    return events.take(np.flatnonzero(is_train)), events.take(np.flatnonzero(is_test))


def _seconds(events: Interactions) -> np.ndarray:
    if (seconds := events.seconds()) is None:
        raise ValueError("these events have no times to split by; name the time column")
    return seconds


def _quantile_groups(keys: np.ndarray, n_groups: int) -> np.ndarray:
    starts = np.arange(1, n_groups) * len(keys) // n_groups
    return np.partition(keys, starts)[starts].searchsorted(keys, "right")


def _pair_keys(events: Interactions, seed: int) -> np.ndarray:
    """Return a random number for each event's pair. Different pairs get different numbers."""
    keys = events.users.codes().astype(np.uint64) << np.uint64(32)
    keys |= events.items.codes().view(np.uint32)
    keys += np.random.SeedSequence(seed).generate_state(1, np.uint64)
    for shift, factor in [(30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)]:  # SplitMix64
        keys ^= keys >> np.uint64(shift)
        keys *= np.uint64(factor)
    return keys


@interruptible(from_size=1 << 20)
def _places_in_user(events: Interactions, seed: int, latest: bool) -> tuple[np.ndarray, np.ndarray]:
    """Number each user's pairs at random, or their events from the latest, starting at 0.

    Return each event's number, and how many numbers its user has.
    """
    keys, users = _pair_keys(events, seed), events.users.codes()
    order = np.lexsort((keys, -_seconds(events))) if latest else keys.argsort()
    turns = np.empty(len(events), np.int64)
    turns[order] = np.arange(len(events))
    order = (users.astype(np.int64) * len(events) + turns).argsort()
    keys, owners = keys[order], users[order]
    is_new = np.ones(len(events), bool) if latest else np.append(True, keys[1:] != keys[:-1])
    counts = np.bincount(owners[is_new], minlength=events.n_users)
    places = np.empty(len(events), np.int64)
    places[order] = is_new.cumsum() - 1 - (counts.cumsum() - counts)[owners]
    return places, counts[users]
