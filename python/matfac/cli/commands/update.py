import sys
from pathlib import Path
from typing import Annotated

import typer

from matfac.cli import cluster_options as clusters
from matfac.cli import serving_options as shared
from matfac.cli.options import Reading, with_reading


@with_reading
def update(
    model: shared.ModelFile,
    new_events: Annotated[Path, typer.Argument(help="Only the events that the model lacks.")],
    reading: Reading,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The new model. [default: replace MODEL]")
    ] = None,
    history: clusters.History = None,
    threads: shared.Threads = None,
) -> None:
    """Add new events to a model, and refit the users and items that they touch."""
    from matfac.storage.atomic import check_outputs

    check_outputs([output or model], [new_events])
    recommender = shared.load_recommender(model, threads)
    recommender = clusters.with_history(recommender, history, reading)
    events, _ = reading.interactions(new_events)
    before = recommender.snapshot.history
    after = recommender.update(events).snapshot.history
    recommender.set_params(n_threads=None).save(output or model)
    added = after.events.size - before.events.size
    skipped = f"; skipped {len(events) - added:,} that it had" if added < len(events) else ""
    print(
        f"added {added:,} events, {len(after.users) - len(before.users):,} users and"
        f" {len(after.items) - len(before.items):,} items to {output or model}{skipped}",
        file=sys.stderr,
    )
