"""A progress bar on a terminal, and silence in a pipe."""

import contextlib
import sys
from collections.abc import Callable, Iterator, Mapping

Report = Callable[[Mapping[str, float]], None]


@contextlib.contextmanager
def progress(label: str, total: int, verbose: bool | int | None) -> Iterator[Report]:
    """Yield a function to call with each pass's record.

    None shows a bar if standard error is a terminal. True also prints lines where it is not.
    """
    on_terminal = sys.stderr is not None and sys.stderr.isatty()
    if not (on_terminal if verbose is None else verbose):
        yield lambda record: None
    elif not on_terminal:
        yield lambda record: print(
            f"{label} pass {record['iteration']}/{total}: {_measures(record)}", file=sys.stderr
        )
    else:
        from rich.console import Console
        from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

        columns = (
            label,
            BarColumn(),
            MofNCompleteColumn(),
            TimeElapsedColumn(),
            "{task.description}",
        )
        with Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bar:
            task = bar.add_task("", total=total)
            yield lambda record: bar.update(
                task, completed=record["iteration"], description=_measures(record)
            )
            bar.update(task, total=bar.tasks[0].completed)


def _measures(record: Mapping[str, float]) -> str:
    shown = [name for name in ("loss", "validation") if name in record]
    return ", ".join(f"{name} {record[name]:.5g}" for name in shown)
