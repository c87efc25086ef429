"""Assemble the commands, and turn bad input into a message and exit status 2."""

import gc
import importlib
import os
import pkgutil
import sys
import warnings

import typer

from matfac.cli import commands

INTERRUPTED = 130

app = typer.Typer(
    help="Fast matrix factorization: recommenders, topics and decompositions.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.callback()(lambda: None)
for _module in pkgutil.iter_modules(commands.__path__):
    _command = importlib.import_module(f"{commands.__name__}.{_module.name}")
    app.command()(getattr(_command, _module.name))


def main() -> None:
    # Imports make most of a command's objects, and searching them for cycles only delays it.
    gc.set_threshold(20_000)
    try:
        run()
    except SystemExit as ending:
        if ending.code == INTERRUPTED:  # a normal exit would wait for any abandoned library call
            sys.stdout.flush()
            os._exit(INTERRUPTED)
        gc.freeze()  # likewise on the way out
        raise


def run() -> None:
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"
    try:
        app(prog_name="matfac")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (ValueError, OSError, MemoryError, ImportError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
