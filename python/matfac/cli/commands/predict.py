import sys
from pathlib import Path
from typing import Annotated

import typer

from matfac.cli import serving_options as shared
from matfac.cli.options import Reading, with_reading


@with_reading
def predict(
    model: shared.ModelFile,
    pairs: Annotated[Path, typer.Argument(help="A table with a user and an item on each row.")],
    reading: Reading,
    output: shared.Output = None,
    threads: shared.Threads = None,
) -> None:
    """Predict the value of each pair, in the order given."""
    from matfac.files.tables import check_table_path, write_table
    from matfac.storage.atomic import check_outputs

    check_outputs([output], [model, pairs])
    if output:
        check_table_path(output)
    recommender = shared.load_recommender(model, threads)
    events, _ = reading.interactions(pairs, value=False)
    users, items = events.users.raw(), events.items.raw()
    predictions = recommender.predict(users, items, times=events.times)
    write_table({"user": users, "item": items, "prediction": predictions}, output)
    history = recommender.snapshot.history
    is_unknown = (events.users.codes_in(history.users) < 0) | (
        events.items.codes_in(history.items) < 0
    )
    if count := is_unknown.sum():
        print(f"{count:,} pairs have a user or item that the model has not seen", file=sys.stderr)
