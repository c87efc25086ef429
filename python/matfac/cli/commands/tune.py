import json
from pathlib import Path
from typing import Annotated, Any

import typer

from matfac.cli import model_options as choosing
from matfac.cli.options import Reading, with_reading
from matfac.cli.serving_options import Threads


@with_reading
def tune(
    events: choosing.Events,
    reading: Reading,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Refit the best model, and write it here.")
    ] = None,
    model: choosing.ModelName = None,
    metric: Annotated[
        str | None, typer.Option("--metric", "-m", help="[default: rmse, or ndcg@10]")
    ] = None,
    trials: Annotated[int, typer.Option("--trials", "--n-trials", help="The most trials.")] = 30,
    timeout: Annotated[
        float | None, typer.Option(help="Start no trial after this many seconds.")
    ] = None,
    search: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=LOW:HIGH|A,B",
            help="Search this in place of the model's own space; may be repeated.",
        ),
    ] = None,
    rank: choosing.Rank = None,
    settings: choosing.Settings = None,
    validation: Annotated[
        Path | None, typer.Option(help="Held-out events to score on, in place of a split.")
    ] = None,
    by: Annotated[str | None, typer.Option(help="Split by random, user or time.")] = None,
    user_features: choosing.FeatureFile = None,
    item_features: choosing.FeatureFile = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    seed: choosing.Seed = None,
    threads: Threads = None,
    verbose: Annotated[bool, typer.Option("--verbose/--quiet", help="Report each trial.")] = True,
) -> None:
    """Search for a recommender's best settings. Those that are given stay fixed."""
    import matfac
    from matfac.storage.atomic import check_outputs
    from matfac.tuning.spaces import usual_metric

    given = choosing.parse_settings(
        settings, n_components=rank, random_state=seed, n_threads=threads
    )
    space = dict(map(_parse_search, search)) if search else None
    recommender = choosing.make_model(model, given) if model else None
    check_outputs([output], [events, validation, user_features, item_features])
    data, layout = reading.interactions(events)
    if recommender is None:
        name = choosing.choose_model(data, layout.header_of("value"))
        recommender = choosing.make_model(name, given)
    metric = metric or usual_metric(recommender)
    tuned = matfac.tune(
        recommender,
        data,
        metric,
        n_trials=trials,
        timeout=timeout,
        space=space,
        keep=given,
        validation=reading.interactions(validation)[0] if validation else None,
        by=by,
        refit=output is not None,
        random_state=seed or 0,
        verbose=verbose,
        user_features=user_features and reading.table(user_features, index=0),
        item_features=item_features and reading.table(item_features, index=0),
    )
    tuned.set_params(n_threads=None)
    if output:
        tuned.save(output)
    found = vars(tuned)
    best, first = found["best_score_"], found["trials_"][0]["score"]
    if as_json:
        result = {"model": type(tuned).__name__, "settings": found["best_params_"]}
        result |= {"metric": metric, "score": best, "trials": found["trials_"]}
        print(json.dumps(result))
    else:
        print(f"{tuned!r}\n{metric} {best:.5g}, against {first:.5g} before tuning")


def _parse_search(assignment: str) -> tuple[str, Any]:
    name, has_values, text = assignment.partition("=")
    if not has_values:
        raise ValueError(f"--search takes NAME=LOW:HIGH or NAME=A,B, not {assignment!r}")
    values = [choosing.parse_value(part.strip()) for part in text.replace(":", ",").split(",")]
    return name.strip().replace("-", "_"), tuple(values) if ":" in text else values
