"""What the commands that query a recommender share."""

from pathlib import Path
from typing import Annotated, Any

import typer

ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A file that train wrote.")]
ListLength = Annotated[int, typer.Option("-n", min=1, help="The length of each list.")]
Output = Annotated[
    Path | None,
    typer.Option("--output", "-o", help="A CSV, TSV or Parquet file. [default: standard output]"),
]
ExcludeSeen = Annotated[
    bool, typer.Option("--exclude-seen/--include-seen", help="Leave out what the user has seen.")
]
MinCount = Annotated[
    int | None, typer.Option(min=0, help="Leave out items with fewer users. [default: auto]")
]
Allow = Annotated[Path | None, typer.Option(help="List only the ids in this file, one a line.")]
Block = Annotated[Path | None, typer.Option(help="List none of the ids in this file.")]
Threads = Annotated[int | None, typer.Option(min=1, help="[default: the usable cores]")]


def load_recommender(path: Path, threads: int | None) -> Any:
    from matfac.recommenders.base import Recommender
    from matfac.storage.models import load

    model = load(path, mmap=True)
    if not isinstance(model, Recommender):
        raise ValueError(f"{path} holds a {type(model).__name__}, which is not a recommender")
    return model.set_params(n_threads=threads)


def read_filters(min_count: int | None, allow: Path | None, block: Path | None) -> dict[str, Any]:
    """Return the filters that were given."""
    filters: dict[str, Any] = {} if min_count is None else {"min_count": min_count}
    for name, path in [("allow", allow), ("block", block)]:
        if path:
            from matfac.files.tables import read_id_list

            filters[name] = read_id_list(path)
    return filters
