"""The top-n calls of every recommender."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from matfac.data.columns import as_column
from matfac.data.ids import IdColumn, IdIndex, UnknownIdError
from matfac.runtime.checks import check_choice, check_integer
from matfac.runtime.memory import require_memory
from matfac.runtime.threads import resolve_threads
from matfac.serving.basket import read_basket
from matfac.serving.engine import Lists, Request
from matfac.serving.filters import Filters, as_sequence
from matfac.serving.fitted import Fitted
from matfac.serving.lists import Ranking
from matfac.serving.similar import most_similar
from matfac.serving.snapshot import Side, Snapshot

if TYPE_CHECKING:
    import pandas as pd

_UNKNOWN = ("raise", "popular")
_FALLBACK = 'unknown="popular" lists popular items instead'


class ItemList(NamedTuple):
    """Item ids, best first, and their scores."""

    items: np.ndarray
    scores: np.ndarray


class UserList(NamedTuple):
    """User ids, best first, and their scores."""

    users: np.ndarray
    scores: np.ndarray


class Queries(Fitted):
    def recommend(
        self, user: Any, n: int = 10, *, unknown: str = "raise", **filters: Any
    ) -> ItemList:
        """Return the user's `n` best items and their scores, or fewer if few are eligible.

        Equal scores are listed in the order of `item_ids_`. Scores are never clipped.

        Parameters
        ----------
        unknown : {"raise", "popular"}
            For a user that training never saw, raise `UnknownIdError` or list the items with the
            most users, scored by that number.
        exclude_seen : bool, default True
            Leave out the items in the user's history.
        min_count : int or "auto", default "auto"
            Leave out items with fewer users. For a rating model "auto" asks for 5 to 20, by the
            data's density, and for other models for 1. It leaves at least 200 candidates, and
            does not apply to a user's own allow list.
        allow, block : ids, a mapping from user to ids, or a pair of the two
            List only these items, or none of them. A user that a mapping lacks is not limited by
            it, and unknown ids are ignored.
        """
        n, unknown = check_integer("n", n), check_choice("unknown", unknown, _UNKNOWN)
        snapshot = self.snapshot
        ranking = Ranking(snapshot, Filters(**filters), 1)
        if (code := snapshot.history.users.code(user, "user")) >= 0:
            codes, scores = ranking.list_for(code, user, n)
        elif unknown == "popular":
            codes, scores = self._popular(ranking, ranking.stranger([user]), n).first()
        else:
            raise _unknown_user(user, snapshot)
        return ItemList(snapshot.history.items.ids[codes], scores)

    def recommend_batch(
        self, users: Any = None, n: int = 10, *, unknown: str = "raise", **filters: Any
    ) -> pd.DataFrame:
        """Return `recommend`'s list for each of `users`, or for all users, as one data frame.

        The columns are user, rank (from 1), item and score, and the users keep their order.
        """
        n, unknown = check_integer("n", n), check_choice("unknown", unknown, _UNKNOWN)
        snapshot = self.snapshot
        ranking = Ranking(snapshot, Filters(**filters), resolve_threads(self.n_threads))
        ids, codes = _user_ids_and_codes(snapshot.history.users, users)
        is_known = codes >= 0
        if unknown == "raise" and not is_known.all():
            raise _unknown_user(ids[~is_known][:1].tolist()[0], snapshot)
        n = min(n, len(snapshot.items))
        require_memory(48 * len(ids) * n, f"{len(ids):,} lists of {n:,} items")
        request = ranking.request(codes, ids)
        if is_known.all():
            lists = ranking.linked(request, ranking.lists(request, n))
        else:
            known, cold = (request.take(np.flatnonzero(mask)) for mask in (is_known, ~is_known))
            lists = Lists.empty(len(ids), n)
            personal = ranking.linked(known, ranking.lists(known, n))
            lists.codes[is_known], lists.scores[is_known] = personal
            lists.codes[~is_known], lists.scores[~is_known] = self._popular(ranking, cold, n)
        return _as_frame(lists, ids, snapshot.history.items)

    def recommend_for(
        self,
        items: Any,
        values: Any = None,
        n: int = 10,
        *,
        times: Any = None,
        unknown: str = "raise",
        **filters: Any,
    ) -> ItemList:
        """Recommend for a history that training never saw, leaving the model unchanged.

        Repeated items are merged as in training, and unknown ones are ignored. If no usable item
        remains, this raises `UnknownIdError` unless `unknown="popular"`. A rating model needs
        `values`, or as `items` a mapping to them. The filters are those of `recommend`.
        """
        n, unknown = check_integer("n", n), check_choice("unknown", unknown, _UNKNOWN)
        snapshot, first = self.snapshot, np.zeros(1, np.int32)
        if snapshot.fold_in is None:
            raise ValueError(f"{type(self).__name__} cannot fold in a new history")
        basket = read_basket(snapshot.history, items, values, times)
        ranking = Ranking(snapshot, Filters(**filters), 1, basket and basket.pairs)
        if basket and basket.pairs.size:
            user = snapshot.fold_in.solve(snapshot, basket.pairs, basket.times, "user", 1)
            request = ranking.filtered(Request(user, first, snapshot.offset, basket.events), None)
            codes, scores = ranking.only_list(request, n)
        elif unknown == "popular":
            codes, scores = self._popular(ranking, ranking.stranger(None), n).first()
        else:
            raise UnknownIdError(
                "this history has no known item"
                f"{' with a positive value' if basket else ''}; the model's item ids look like"
                f" {snapshot.history.items.ids[:3].tolist()}, and {_FALLBACK}"
            )
        return ItemList(snapshot.history.items.ids[codes], scores)

    def similar_items(self, item: Any, n: int = 10, **filters: Any) -> ItemList:
        """Return the `n` other items whose factors have the greatest cosine with this one's.

        A model without factors compares the items' sets of users. The filters are `min_count`,
        whose "auto" leaves out rare items for every model, and `allow` and `block` as ids.
        """
        return ItemList(*self._similar("item", item, n, Filters(**filters)))

    def similar_users(self, user: Any, n: int = 10, **filters: Any) -> UserList:
        """Return the `n` other users most like this one, as `similar_items` does for items."""
        return UserList(*self._similar("user", user, n, Filters(**filters)))

    def _similar(
        self, side: str, raw_id: Any, n: int, filters: Filters
    ) -> tuple[np.ndarray, np.ndarray]:
        snapshot = self.snapshot
        index = snapshot.history.users if side == "user" else snapshot.history.items
        if (code := index.code(raw_id, side)) < 0:
            raise UnknownIdError(_not_known(side, raw_id, index))
        n = min(check_integer("n", n), len(index.ids))
        codes, scores = most_similar(snapshot, side, code, n, filters, self.n_threads)
        return index.ids[codes], scores

    def _popularity(self, snapshot: Snapshot) -> np.ndarray:
        """Return the score of each item for a user of whom nothing is known."""
        return snapshot.history.item_counts

    def _popular(self, ranking: Ranking, request: Request, n: int) -> Lists:
        snapshot, nobody = ranking.snapshot, Side.of_biases(np.zeros(1))
        if "popular" not in snapshot.cache:
            items = Side.of_biases(self._popularity(snapshot))
            snapshot.cache["popular"] = Snapshot(snapshot.history, nobody, items)
        request = request._replace(
            users=nobody, rows=np.zeros_like(request.rows), offset=0.0, seen=None
        )
        popular = Ranking(snapshot.cache["popular"], ranking.filters, ranking.n_threads)
        return popular.lists(request, n)


def _not_known(side: str, raw_id: Any, index: IdIndex) -> str:
    return f"the {side} {raw_id!r} is not known; the model's ids look like {index.ids[:3].tolist()}"


def _unknown_user(raw_id: Any, snapshot: Snapshot) -> UnknownIdError:
    cause = _not_known("user", raw_id, snapshot.history.users)
    return UnknownIdError(f"{cause}, and {_FALLBACK}")


def _user_ids_and_codes(index: IdIndex, users: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return the users' ids, spelled as the model's if it knows them all, and their codes."""
    if users is None:
        return index.ids, np.arange(len(index), dtype=np.int32)
    users = as_column(as_sequence(users), "user")
    codes = index.codes(users, "user")
    return index.ids[codes] if (codes >= 0).all() else IdColumn.from_raw(users, "user").raw(), codes


def _as_frame(lists: Lists, users: np.ndarray, items: IdIndex) -> pd.DataFrame:
    import pandas as pd

    n = lists.codes.shape[1]
    columns = {
        "user": users.repeat(n),
        "rank": np.tile(np.arange(1, n + 1), len(users)),
        "item": items.ids.take(lists.codes.ravel()),
        "score": lists.scores.ravel(),
    }
    if not (is_listed := lists.codes.ravel() >= 0).all():
        columns = {name: column[is_listed] for name, column in columns.items()}
    return pd.DataFrame(columns, copy=False)
