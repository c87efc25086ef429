"""The options that send a command's work to a Dask cluster."""

from __future__ import annotations

import contextlib
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from matfac.cli.options import Reading

Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on the cluster of this Dask scheduler.")
]
Workers = Annotated[
    int | None, typer.Option(min=1, help="Run on this many new local workers, bound to loopback.")
]
History = Annotated[
    Path | None, typer.Option(help="The training events, which a model from a cluster lacks.")
]


def open_client(
    scheduler: str | None, workers: int | None, threads: int | None
) -> contextlib.AbstractContextManager[Any]:
    """Yield a client, or None if neither option was given."""
    if scheduler is None and workers is None:
        return contextlib.nullcontext()
    from matfac.cluster.machines import connect

    return connect(scheduler, workers, threads)


def name_files(path: Path, reading: Reading, **overrides: Any) -> Any:
    """Find and print the layout of files that the workers will read."""
    from matfac.cluster.parts import event_files

    layout = event_files(path, **reading.event_options() | overrides)
    print(f"the workers read {layout}", file=sys.stderr)
    return layout


def sample_events(client: Any, layout: Any) -> Any:
    from matfac.cluster import machines, parts

    return parts.sample_events(machines.Cluster(client, None), layout)


def with_history(model: Any, history: Path | None, reading: Reading, **overrides: Any) -> Any:
    if history is None:
        return model
    from matfac.cluster.attach import attach_history

    return attach_history(model, reading.interactions(history, **overrides)[0])
