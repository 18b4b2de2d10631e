"""Reading what some analyses need from a file, and the stamp that says which file it was."""

import hashlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from validity.errors import InputError
from validity.falsification.analysis import specs_named
from validity.inputs.files import read_table
from validity.inputs.table import as_list


def columns_named(arguments: Mapping[str, Any]) -> list[Any]:
    """The columns, rules and outcomes that the arguments of one of the library's studies name."""
    specs = specs_named(arguments)
    for key, values in (arguments.get("vary") or {}).items():
        specs += [spec for value in as_list(values) for spec in specs_named({key: value})]
    return specs


def read_for(
    path: Path, columns: list[Any] | None, reading: Mapping[str, Any]
) -> tuple[pd.DataFrame, dict[str, str]]:
    table = read_table(path, columns=columns, **reading)
    with path.expanduser().open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return table, {"data": path.name, "data_sha256": digest}


def refuse_overwriting(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    def same(first: Path, second: Path) -> bool:
        both = first.exists() and second.exists()
        return first.samefile(second) if both else first.resolve() == second.resolve()

    taken = {path.expanduser(): "an input" for path in inputs}
    for output in (path.expanduser() for path in outputs):
        if role := next((role for path, role in taken.items() if same(output, path)), None):
            raise InputError(
                f"Writing {str(output)!r} would overwrite {role}. Choose another name."
            )
        if output.is_dir():
            raise InputError(f"{str(output)!r} is a folder. Name a file to write.")
        taken[output] = "another output"
