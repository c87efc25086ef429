import json
from pathlib import Path
from typing import Annotated

import typer

from matfac.cli import cluster_options as clusters
from matfac.cli import serving_options as shared
from matfac.cli.options import Reading, with_reading


@with_reading
def evaluate(
    model: shared.ModelFile,
    test: Annotated[Path, typer.Argument(help="Held-out events.")],
    reading: Reading,
    metrics: Annotated[
        list[str] | None,
        typer.Option(
            "--metrics",
            "--metric",
            "-m",
            help="Such as rmse,ndcg@10; may be repeated. [default: by the kind of model]",
        ),
    ] = None,
    min_value: Annotated[
        float | None, typer.Option(help="Only events with at least this value are relevant.")
    ] = None,
    exclude_seen: shared.ExcludeSeen = True,
    allow: shared.Allow = None,
    block: shared.Block = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    history: clusters.History = None,
    threads: shared.Threads = None,
) -> None:
    """Score a model on held-out events."""
    import matfac

    recommender = shared.load_recommender(model, threads)
    recommender = clusters.with_history(recommender, history, reading)
    names = ",".join(metrics).replace(",", " ").split() if metrics else None
    events, _ = reading.interactions(test)
    options = shared.read_filters(None, allow, block)
    options |= {"min_value": min_value, "exclude_seen": exclude_seen}
    results = matfac.evaluate(recommender, events, names, **options)
    width = max(map(len, results))
    lines = (
        f"{name:<{width}}  {value if isinstance(value, int) else format(value, '.5g')}"
        for name, value in results.items()
    )
    print(json.dumps(results) if as_json else "\n".join(lines))
