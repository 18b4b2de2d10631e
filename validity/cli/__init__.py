"""The command line. Each command parses, calls one function and prints."""

import io
import sys
from importlib import import_module
from typing import Annotated

import typer

from validity.cli.runner import app
from validity.cli.status import reserving_status_one
from validity.version import __version__

# Importing a module registers its commands, and this is their order in the help.
for _module in ("demo", "falsifying", "auditing", "simulating", "plans"):
    import_module(f"{__name__}.{_module}")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"validity {__version__}", flush=True)
        raise typer.Exit


@app.callback()
def _validity(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Does a score predict what it should, or something it must not?"""


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    with reserving_status_one():
        app(prog_name="validity")
