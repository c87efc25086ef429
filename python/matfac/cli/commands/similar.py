from typing import Annotated

import typer

from matfac.cli import serving_options as shared


def similar(
    model: shared.ModelFile,
    item_id: Annotated[str | None, typer.Argument(metavar="[ITEM]", help="An item's id.")] = None,
    item: Annotated[str | None, typer.Option(help="The same, as an option.")] = None,
    user: Annotated[str | None, typer.Option(help="List users like this one instead.")] = None,
    n: shared.ListLength = 10,
    output: shared.Output = None,
    min_count: shared.MinCount = None,
    allow: shared.Allow = None,
    block: shared.Block = None,
    threads: shared.Threads = None,
) -> None:
    """List the items most like an item, or the users most like a user."""
    import numpy as np

    from matfac.files.table_writing import check_table_path, write_table
    from matfac.storage.atomic import check_outputs

    check_outputs([output], [model, allow, block])
    check_table_path(output)
    given = [raw_id for raw_id in (item_id, item, user) if raw_id is not None]
    if len(given) != 1:
        raise ValueError("name one item, or one user with --user")
    side = "item" if user is None else "user"
    find = getattr(shared.load_recommender(model, threads), f"similar_{side}s")
    ids, scores = find(given[0], n, **shared.read_filters(min_count, allow, block))
    write_table({"rank": np.arange(1, len(ids) + 1), side: ids, "score": scores}, output)
