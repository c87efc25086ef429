"""From command-line options to an unfitted recommender."""

from __future__ import annotations

import ast
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from matfac.recommenders.choice import RECOMMENDERS, kind_of_values, recommender_class

if TYPE_CHECKING:
    from matfac.data.interactions import Interactions
    from matfac.recommenders.base import Recommender

Events = Annotated[Path, typer.Argument(help="A file, folder or glob of events.")]
ModelName = Annotated[
    str | None,
    typer.Option("--model", help=f"{', '.join(RECOMMENDERS)}. [default: MF or ImplicitALS]"),
]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Any setting of the model; may be repeated."),
]
Rank = Annotated[
    int | None, typer.Option("--rank", "--n-components", "-k", help="The number of factors.")
]
Seed = Annotated[int | None, typer.Option("--seed", "--random-state", help="[default: 0]")]
FeatureFile = Annotated[Path | None, typer.Option(help="A table whose first column holds the ids.")]

_WORDS = {"true": True, "false": False, "none": None}


def parse_value(text: str | None) -> Any:
    """Read a number, true, false or none; anything else is text."""
    if text is None or text.lower() in _WORDS:
        return _WORDS.get(str(text).lower())
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text


def parse_settings(assignments: list[str] | None, **options: Any) -> dict[str, Any]:
    """Merge the options that were given with the NAME=VALUE of --set."""
    settings = {name: value for name, value in options.items() if value is not None}
    for assignment in assignments or []:
        name, has_value, text = assignment.partition("=")
        if not has_value:
            raise ValueError(f"--set takes NAME=VALUE, not {assignment!r}")
        settings[name.strip().replace("-", "_")] = parse_value(text.strip())
    return settings


def make_model(name: str, settings: dict[str, Any]) -> Recommender:
    return recommender_class(name)().set_params(**settings)


def choose_model(events: Interactions, header: str | None) -> str:
    """Name the model that suits the events, and say why on standard error."""
    kind = kind_of_values(events.values, header)
    if kind is None:
        column = f"the column {header!r}" if header else "the value column"
        raise ValueError(
            f"{column} could hold ratings or counts; say which, with --model mf for ratings"
            " or --model implicit-als for clicks, plays and purchases"
        )
    name, sort = ("MF", "a rating") if kind == "ratings" else ("ImplicitALS", "an implicit")
    reason = (
        "the events have no values" if events.values is None else f"the values look like {kind}"
    )
    print(f"{reason}: using {sort} model, {name} (--model picks another)", file=sys.stderr)
    return name
