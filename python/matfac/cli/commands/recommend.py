from pathlib import Path
from typing import Annotated, Any

import typer

from matfac.cli import serving_options as shared

_ROWS_AT_ONCE = 1 << 21


def recommend(
    model: shared.ModelFile,
    user: Annotated[
        list[str] | None, typer.Option("--user", "-u", help="A user's id; may be repeated.")
    ] = None,
    users: Annotated[Path | None, typer.Option(help="A file of user ids, one a line.")] = None,
    n: shared.ListLength = 10,
    output: shared.Output = None,
    exclude_seen: shared.ExcludeSeen = True,
    min_count: shared.MinCount = None,
    allow: shared.Allow = None,
    block: shared.Block = None,
    unknown: Annotated[
        str, typer.Option(metavar="raise|popular", help="What to do for a new user.")
    ] = "raise",
    threads: shared.Threads = None,
) -> None:
    """List the best items for some users, or for all."""
    from matfac.files.tables import check_table_path, read_id_list, write_table
    from matfac.storage.atomic import check_outputs

    check_outputs([output], [model, users, allow, block])
    check_table_path(output)
    recommender = shared.load_recommender(model, threads)
    options = shared.read_filters(min_count, allow, block)
    options |= {"exclude_seen": exclude_seen, "unknown": unknown}
    if user or users:
        ids = [*(user or []), *(read_id_list(users, "user") if users else [])]
        # One call, so that an unknown user is refused before anything is written.
        lists: Any = recommender.recommend_batch(ids, n, **options)
    else:
        everyone = recommender.user_ids_
        step = max(1, _ROWS_AT_ONCE // min(n, len(recommender.item_ids_)))
        groups = (everyone[start : start + step] for start in range(0, len(everyone), step))
        lists = (recommender.recommend_batch(group, n, **options) for group in groups)
    write_table(lists, output)
