from pathlib import Path
from typing import Annotated, Any

import typer

from matfac.cli import cluster_options as clusters
from matfac.cli import serving_options as shared
from matfac.cli.options import Reading, with_reading

_ROWS_AT_ONCE = 1 << 21


@with_reading
def recommend(
    model: shared.ModelFile,
    reading: Reading,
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
    history: clusters.History = None,
    user_column: Annotated[str | None, typer.Option(help="The user column of --history.")] = None,
    scheduler: clusters.Scheduler = None,
    workers: clusters.Workers = None,
    threads: shared.Threads = None,
) -> None:
    """List the best items for some users, or for all.

    A cluster lists all users, and writes Parquet parts into the folder --output.
    """
    from matfac.files.tables import check_table_path, read_id_list, write_table
    from matfac.storage.atomic import check_outputs

    on_cluster = scheduler is not None or workers is not None
    if not on_cluster:
        check_outputs([output], [model, users, allow, block, history])
        check_table_path(output)
    recommender = shared.load_recommender(model, threads)
    options = shared.read_filters(min_count, allow, block)
    options["exclude_seen"] = exclude_seen
    if on_cluster:
        if user or users or not (history and output):
            raise ValueError("a cluster lists all users, and needs --history and a folder --output")
        from matfac.cluster.lists import write_recommendations

        events = clusters.name_files(history, reading, user=user_column)
        with clusters.open_client(scheduler, workers, threads) as client:
            write_recommendations(recommender, events, output, client, n, **options)
        return
    recommender = clusters.with_history(recommender, history, reading, user=user_column)
    options["unknown"] = unknown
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
