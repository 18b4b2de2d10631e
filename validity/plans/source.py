"""Reading what some analyses need from a file, and the stamp that says which file it was."""

import hashlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from validity.errors import InputError
from validity.inputs.files import read_table
from validity.inputs.files.folder import read_folder


def read_for(
    path: Path, columns: list[Any] | None, reading: Mapping[str, Any]
) -> tuple[Any, dict[str, str]]:
    """A folder's hash is that of its files' names and hashes, in order of name."""
    if (folder := path.expanduser()).is_dir():
        table, files = read_folder(folder, reading)
        listed = "".join(f"{_digest(x)}  {x.relative_to(folder).as_posix()}\n" for x in files)
        digest = hashlib.sha256(listed.encode(errors="surrogateescape")).hexdigest()
    else:
        table, digest = read_table(path, columns=columns, **reading), _digest(path.expanduser())
    return table, {"data": path.name, "data_sha256": digest}


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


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
