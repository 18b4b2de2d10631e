"""Replacing what a plan wrote before, so that new results never stand beside old ones."""

import re
from collections.abc import Mapping
from pathlib import Path

from validity.atomic import write_whole
from validity.errors import InputError
from validity.output import reports
from validity.output.storage import encoded, read_document
from validity.plans.plan import SHORT_NAMES
from validity.results.base import Result


def write_run(files: Mapping[Path, Result], folder: Path, report: Path, plan: str) -> None:
    """Remove the whole of the last run, then write. A report that exists marks a whole run."""
    contents = {file: encoded(result) for file, result in files.items()}
    earlier = [file for file in folder.glob("*.json") if _written_by(plan, file)]
    for file in [*reports.files_of(report), *files, *earlier]:
        try:
            file.unlink(missing_ok=True)
        except OSError as error:
            raise InputError(f"Cannot write {str(file)!r}: {error.strerror}.") from error
    for file, content in contents.items():
        write_whole(file, content)
    reports.report(list(files.values()), report)


def _written_by(plan: str, file: Path) -> bool:
    """Whether the plan saved this file, and not a user, who would choose another name."""
    if not (name := re.fullmatch(r"hypotheses|(\w+)-\d+", file.stem)):
        return False
    try:
        result, _ = read_document(file)
    except InputError:
        return False
    source, tables = result.get("source"), (None, "hypothesis", *SHORT_NAMES, result.get("$"))
    return name[1] in tables and isinstance(source, dict) and source.get("plan") == plan
