import sys
import time
from pathlib import Path
from typing import Annotated, Any

import typer

from matfac.cli import cluster_options as clusters
from matfac.cli import model_options as choosing
from matfac.cli.options import Reading, with_reading
from matfac.cli.serving_options import Threads


@with_reading
def train(
    events: choosing.Events,
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")],
    reading: Reading,
    model: choosing.ModelName = None,
    rank: choosing.Rank = None,
    max_iter: Annotated[int | None, typer.Option(help="The most passes.")] = None,
    tol: Annotated[float | None, typer.Option(help="0 runs all the passes.")] = None,
    solver: Annotated[str | None, typer.Option(help="MF: dsgd, sgd, als or gd.")] = None,
    loss: Annotated[str | None, typer.Option(help="MF: squared, absolute, kl or logistic.")] = None,
    reg: Annotated[str | None, typer.Option(help="The penalty.")] = None,
    half_life: Annotated[str | None, typer.Option(help="Favour recent events, as in 30d.")] = None,
    settings: choosing.Settings = None,
    validation: Annotated[
        Path | None, typer.Option(help="Held-out events to stop early on.")
    ] = None,
    user_features: choosing.FeatureFile = None,
    item_features: choosing.FeatureFile = None,
    checkpoint: Annotated[
        Path | None, typer.Option(help="Save the run here as it goes, and resume from it.")
    ] = None,
    scheduler: clusters.Scheduler = None,
    workers: clusters.Workers = None,
    seed: choosing.Seed = None,
    threads: Threads = None,
    verbose: Annotated[
        bool | None,
        typer.Option("--verbose/--quiet", help="Show progress. [default: on a terminal]"),
    ] = None,
) -> None:
    """Train a recommender on ratings, clicks or purchases."""
    from matfac.storage.atomic import check_outputs

    given = choosing.parse_settings(
        settings,
        n_components=rank,
        max_iter=max_iter,
        tol=tol,
        solver=solver,
        loss=loss,
        reg=choosing.parse_value(reg),
        half_life=half_life,
        random_state=seed,
        n_threads=threads,
        verbose=verbose,
    )
    recommender = choosing.make_model(model, given) if model else None
    check_outputs([output, checkpoint], [events, validation, user_features, item_features])
    data: Any
    with clusters.open_client(scheduler, workers, threads) as client:
        if client is None:
            data, layout = reading.interactions(events)
        else:
            data = layout = clusters.name_files(events, reading)
        if recommender is None:
            name = choosing.choose_model(
                data if client is None else clusters.sample_events(client, layout),
                layout.header_of("value"),
            )
            recommender = choosing.make_model(name, given)
        held_out = reading.interactions(validation)[0] if validation else None
        users, items = (
            path and reading.table(path, index=0) for path in (user_features, item_features)
        )

        start = time.perf_counter()
        handed_over = [data]
        del data  # lets fit free the events once it has sorted them
        recommender.fit(
            handed_over.pop(),
            held_out,
            user_features=users,
            item_features=items,
            checkpoint=checkpoint,
            client=client,
        )
        seconds = time.perf_counter() - start
    # The machine that serves the model has its own cores and its own terminal.
    recommender.set_params(n_threads=None, verbose=None).save(output)
    print(
        f"trained {recommender!r} on {len(recommender.user_ids_):,} users"
        f" and {len(recommender.item_ids_):,} items in {seconds:.2f} s; wrote {output}",
        file=sys.stderr,
    )
