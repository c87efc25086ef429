"""Find which columns of a table hold the user, item, value and time."""

import functools
import numbers
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

ROLES = ("user", "item", "value", "time")
# Lower case and without separators. The first two of each role win over its other names.
USUAL_NAMES = {
    "user": [
        *["user", "uid", "u", "customer", "cust", "client", "visitor", "member", "account"],
        *["reviewer", "rater", "reader", "listener", "buyer", "shopper", "player", "person"],
    ],
    "item": [
        *["item", "iid", "i", "movie", "film", "product", "article", "sku", "stockcode", "asin"],
        *["book", "isbn", "artist", "track", "song", "business", "game", "video", "anime"],
        *["recipe", "joke", "venue", "content"],
    ],
    "value": [
        *["value", "rating", "r", "score", "star", "overall", "weight", "count", "play"],
        *["playcount", "click", "view", "purchase", "quantity", "qty"],
    ],
    "time": ["timestamp", "time", "ts", "date", "datetime", "created", "createdat", "ratedat"],
}
# An unnamed column of numbers this large holds times: seconds since 1970 passed it in 1973.
EARLIEST_EPOCH = 10**8
_ID_ENDING = "(id|idx|index|no|number|code|key)"
_ROW_NUMBERS = re.compile(r"|#|index|id|unnamed: \d+|__index_level_\d+__", re.IGNORECASE)


def role_of(name: Any) -> str | None:
    """Return the role that a column of this name usually has."""
    return _best_fit(str(name))[1]


@functools.lru_cache(256)
def _best_fit(name: str) -> tuple[int, str | None]:
    return min(((rank, r) for r in ROLES if (rank := _rank(name, r))), default=(0, None))


def is_label_name(name: str) -> bool:
    """Tell whether a column of this name identifies rows."""
    is_id = _words(name)[-1:] in (["id"], ["name"], ["label"]) or role_of(name) in ("user", "item")
    return is_id or _ROW_NUMBERS.fullmatch(name) is not None


def _words(name: Any) -> list[str]:
    """Split userId, user_id and User-ID alike. RecBole appends a type, as in rating:float."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", re.sub(r":\w+$|\(.*\)", "", str(name)))
    return re.findall(r"[^\W_]+", spaced.casefold())


def _rank(name: str, role: str) -> int | None:
    """Return how well a name fits a role, from 1 for the best, or None if it does not."""
    if len(name) > 60:
        return None
    words, names = _words(name), USUAL_NAMES[role]
    whole, first, usual = "".join(words), "|".join(names[:2]), "|".join(names)
    if role in ("user", "item"):
        forms = [f"({first})s?{_ID_ENDING}", f"({first})s?", f"({usual})s?{_ID_ENDING}"]
        forms += [f"({usual})s?|id({usual})", f"({usual})(name|title)"]
        last = "".join(words[-2:]) if words[-1:] == ["id"] else ""
    else:
        forms = [f"({first})s?", f"({usual})s?"]
        last = "".join(words[-1:]) if role == "time" or words[-1:] != ["count"] else ""
    ranks = (rank for rank, form in enumerate(forms, 1) if re.fullmatch(form, whole))
    return next(ranks, 9 if len(last) > 3 and re.fullmatch(f"({usual})s?(id)?", last) else None)


def position_of(column: Any, names: Sequence[Any], role: str) -> int:
    """Find a column by its name, by its name in any letter case, or by its position from 0."""
    for spell in (lambda name: name, lambda name: str(name).strip().casefold()):
        found = [at for at, name in enumerate(names) if spell(name) == spell(column)]
        if len(found) > 1:
            raise ValueError(f"several columns are called {column!r}; give the position of one")
        if found and not isinstance(column, bool):
            return found[0]
    if str(column).isdecimal() and int(column) < len(names):
        return int(column)
    raise ValueError(f"there is no {role} column {column!r}; the columns are {list(names)}")


def find_roles(
    names: Sequence[Any], given: Mapping[str, Any], kind_of: Callable[[int], str]
) -> dict[str, int]:
    """Map roles to positions: as `given`, else by usual names, else by what is left.

    False in `given` leaves a role out. `kind_of` says whether the column at a position holds
    "number", "time" or "text", or is "empty".
    """
    roles = {
        role: position_of(name, names, role)
        for role, name in given.items()
        if name is not None and (name is not False or role in ("user", "item"))
    }
    if len(set(roles.values())) < len(roles):
        raise ValueError(f"one column cannot have two roles, as in {dict(given)}")
    free = [at for at in range(len(names)) if at not in roles.values()]
    wanted = [role for role in ROLES if given.get(role) is None]
    if all(isinstance(name, numbers.Integral) for name in names):
        roles |= _by_position(free, wanted, kind_of)
    else:
        roles |= _by_name({at: names[at] for at in free}, wanted, kind_of)
    for role in ("user", "item"):
        if role not in roles:
            raise ValueError(
                f"none of the columns {list(names)} looks like the {role};"
                f" name it with {role}= (--{role})"
            )
    return {role: roles[role] for role in ROLES if role in roles}


def _by_name(
    names: dict[int, Any], wanted: list[str], kind_of: Callable[[int], str]
) -> dict[str, int]:
    roles = {}
    for role in wanted:
        ranks = {at: _best_fit(str(name))[0] for at, name in names.items() if role_of(name) == role}
        best = [at for at, rank in ranks.items() if rank == min(ranks.values())]
        if len(best) > 1:
            raise _ambiguous(role, [names[at] for at in best])
        if best:
            roles[role] = best[0]
    # One unknown column beside known ones can have only one role. Two unknown ids could be swapped.
    rest = [
        at
        for at, name in names.items()
        if role_of(name) is None and not _ROW_NUMBERS.fullmatch(str(name))
    ]
    lacking = [role for role in wanted if role not in roles and role != "time"]
    if len(rest) == 1 and lacking:
        is_amount = kind_of(rest[0]) == "number" and not is_label_name(str(names[rest[0]]))
        is_amount &= rest[0] > max([roles.get("user", -1), roles.get("item", -1)])
        if lacking[0] != "value" or is_amount:
            roles[lacking[0]] = rest[0]
    return roles


def _by_position(
    free: list[int], wanted: list[str], kind_of: Callable[[int], str]
) -> dict[str, int]:
    """Without names the ids come first, and the value and the time are told apart by content."""
    roles = dict(zip([role for role in wanted if role in ("user", "item")], free, strict=False))
    rest = [at for at in free[len(roles) :] if kind_of(at) != "empty"]
    times = [at for at in rest if kind_of(at) == "time"]
    values = [at for at in rest if at not in times and kind_of(at) == "number"]
    if len(values) == 2 and not times and len(rest) == 2 and "time" in wanted:
        values, times = values[:1], values[1:]  # the order of MovieLens
    if "value" in wanted and len(rest) > len(times) and not values:
        values = [at for at in rest if at not in times]  # reading will say that it is no number
    for role, found in (("value", values), ("time", times)):
        if role in wanted and len(found) > 1:
            raise _ambiguous(role, found)
        if role in wanted and found:
            roles[role] = found[0]
    return roles


def _ambiguous(role: str, columns: list[Any]) -> ValueError:
    return ValueError(
        f"the {role} could be any of the columns {columns[:9]}; name it with {role}= (--{role})"
    )
