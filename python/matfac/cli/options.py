"""The options that say how to read a file, written once for every command."""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from matfac.data.interactions import Interactions
    from matfac.files.layout import Layout
    from matfac.files.matrices import LabelledMatrix

Command = Callable[..., None]
Options = dict[str, tuple[type, str, str]]  # name: type, flags, help

_TEXT: Options = {
    "sep": (str, "--sep", "The separator, such as ';', '::', tab or space."),
    "header": (bool, "--header/--no-header", "Whether the first row names the columns."),
    "encoding": (str, "--encoding", "The text encoding, such as cp1251."),
    "decimal": (str, "--decimal", "The decimal mark: '.' or ','."),
    "skip_rows": (int, "--skip-rows", "The number of lines above the table."),
    "quotes": (bool, "--quotes/--no-quotes", "Whether double quotes enclose fields."),
}
_EVENTS: Options = {
    "user": (str, "--user", "The user column: its name, or its position from 0."),
    "item": (str, "--item", "The item column."),
    "value": (str, "--value", "The column of ratings or counts, or 'none'."),
    "time": (str, "--time", "The time column, or 'none'."),
    "date_format": (str, "--date-format", "The form of written dates, such as %d/%m/%Y."),
    "skip_missing": (bool, "--skip-missing", "Skip and count rows with an empty field."),
}
_MATRIX: Options = {
    "row_labels": (bool, "--row-labels/--no-row-labels", "Whether the first column holds labels."),
}


@dataclass(frozen=True)
class Reading:
    """The reading options that were given. Its readers print the layout to standard error."""

    given: dict[str, Any]

    def interactions(self, path: Any, **overrides: Any) -> tuple[Interactions, Layout]:
        from matfac.files.interactions import read_with_layout

        data, layout = read_with_layout(path, **self.event_options() | overrides)
        print(f"read {len(data):,} events from {layout}", file=sys.stderr)
        return data, layout

    def matrix(self, path: Any) -> LabelledMatrix:
        from matfac.files.matrices import read_matrix_with_layout

        matrix, layout = read_matrix_with_layout(path, **self._among(_TEXT | _MATRIX))
        print(f"read {layout}", file=sys.stderr)
        return matrix

    def table(self, path: Any, **arguments: Any) -> Any:
        from matfac.files.tables import read_table

        return read_table(path, **self.text_options(), **arguments)

    def text_options(self) -> dict[str, Any]:
        return self._among(_TEXT)

    def event_options(self) -> dict[str, Any]:
        """Return keyword arguments for `read_interactions` or `find_layout`."""
        options = self._among(_TEXT | _EVENTS)
        left_out = [role for role in ("value", "time") if options.get(role) in ("none", "")]
        return options | dict.fromkeys(left_out, False)

    def _among(self, options: Options) -> dict[str, Any]:
        return {name: value for name, value in self.given.items() if name in options}


def with_reading(command: Command) -> Command:
    """Replace a command's parameter `reading` with the options for files of events."""
    return _add_options(command, _EVENTS | _TEXT)


def with_text_reading(command: Command) -> Command:
    """Replace a command's parameter `reading` with the options for matrices and tables."""
    return _add_options(command, _TEXT | _MATRIX)


def _add_options(command: Command, options: Options) -> Command:
    own = dict(inspect.signature(command, eval_str=True).parameters)
    del own["reading"]
    added = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[kind | None, typer.Option(flags, help=text, show_default=False)],
        )
        for name, (kind, flags, text) in options.items()
        if name not in own
    ]

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        given = {option.name: arguments.pop(option.name) for option in added}
        command(reading=Reading({k: v for k, v in given.items() if v is not None}), **arguments)

    parameters = [*own.values(), *added]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
