"""The command line. Each command parses, calls one function and prints."""

import gc
import io
import sys
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from typer import Typer

# Importing a module registers its commands, and this is their order in the help.
_MODULES = ("demo", "falsifying", "auditing", "simulating", "plans")


def application(only: str | None = None) -> "Typer":
    """With every command, or with that one alone if there is one of that name."""
    from copy import copy

    from validity.cli.runner import app

    for module in _MODULES:
        import_module(f"{__name__}.{module}")
        if named := [command for command in app.registered_commands if command.name == only]:
            alone = copy(app)
            alone.registered_commands = named
            return alone
    return app


def __getattr__(name: str) -> "Typer":
    if name != "app":
        raise AttributeError(name)
    return application()


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    gc.disable()  # Imports make many objects and no garbage.
    from validity.cli.status import reserving_status_one

    with reserving_status_one():
        app = application(next(iter(sys.argv[1:]), None))
        gc.freeze()
        gc.enable()
        app(prog_name="validity")
