"""Find which columns of a table hold the user, item, value and time."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

# Lower case and without separators. An ending "id" is optional on user and item names.
USUAL_NAMES = {
    "user": ["user", "u", "customer", "client", "visitor", "member", "account", "reviewer"],
    "item": [
        *["item", "i", "movie", "film", "product", "article", "sku", "stockcode", "asin"],
        *["book", "isbn", "artist", "track", "song", "business", "game", "video", "anime"],
    ],
    "value": [
        *["value", "rating", "ratings", "bookrating", "score", "stars", "overall", "weight"],
        *["count", "plays", "playcount", "clicks", "views", "purchases", "quantity", "qty"],
    ],
    "time": ["time", "timestamp", "ts", "date", "datetime", "invoicedate", "createdat"],
}


def role_of(name: Any) -> str | None:
    """Return the role that a column of this name usually has."""
    plain = re.sub(r"[\W_]", "", str(name).casefold())
    for role, names in USUAL_NAMES.items():
        if plain in names or (role in ("user", "item") and plain.removesuffix("id") in names):
            return role
    return None


def find_roles(names: Sequence[Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Map each role to a column: the one `given`, else the one with a usual name.

    False in `given` leaves a role out. The user and the item are required.
    """
    roles = {role: name for role, name in given.items() if name is not None and name is not False}
    for role, name in roles.items():
        if name not in names:
            raise ValueError(f"there is no {role} column {name!r}; the columns are {list(names)}")
    for role in USUAL_NAMES:
        found = [name for name in names if role_of(name) == role and name not in roles.values()]
        if given.get(role) is not None:
            continue
        if len(found) > 1:
            raise ValueError(
                f"the {role} could be any of the columns {found}; name it with {role}="
            )
        if found:
            roles[role] = found[0]
        elif role in ("user", "item"):
            raise ValueError(f"none of {list(names)} looks like the {role}; name it with {role}=")
    return roles
