"""Running a pre-specified plan. docs/plans.md gives the format."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd

from validity.audit.baseline import baseline_metrics
from validity.audit.disparity import disparate_impact
from validity.errors import InputError
from validity.falsification.run import falsify
from validity.inputs.table import distinct_list
from validity.output import reports
from validity.output.storage import load, save
from validity.plans.plan import Arguments, Plan, read_plan
from validity.plans.source import read_for, refuse_overwriting
from validity.results.base import Result
from validity.studies.family import as_member, falsify_family
from validity.studies.multiverse import multiverse

_SAVED = re.compile(r"hypotheses|(hypothesis|audit|baseline|sweep)-\d+")


def run_plan(
    path: str | os.PathLike[str],
    *,
    folder: str | os.PathLike[str] | None = None,
    report: str | os.PathLike[str] | None = None,
) -> dict[str, Result]:
    """Run a TOML plan, and write its results and report, stamped with the plan's and data's hashes.

    Args:
        path: The plan.
        folder: Where to write, in place of the folder that the plan names.
        report: The report's path, in place of the one in that folder.

    Returns:
        Each result by the name of its file: `"hypotheses"`, which has the plan's verdicts, and
            any of `"hypothesis-1"`, `"audit-1"`, `"baseline-1"`, `"sweep-1"` and so on.
    """
    return execute_plan(Path(path), folder, report)[0]


def execute_plan(path: Path, folder: Any, report: Any) -> tuple[dict[str, Result], Path, Path]:
    """The results, the folder that they were saved in, and the report."""
    plan = read_plan(path := path.expanduser())
    folder = plan.folder if folder is None else Path(folder)
    report = folder / plan.report if report is None else Path(report)
    reports.writer_for(report)
    refuse_overwriting([report], [path, plan.data])
    data, stamp = read_for(plan.data, plan.analyses, plan.reading)
    if plan.data_sha256 not in (None, stamp["data_sha256"]):
        raise InputError(
            f"{plan.data.name!r} is not the file that the plan names: its SHA-256 is "
            f"{stamp['data_sha256']}. Use the original file, or change the plan's sha256."
        )
    source = stamp | plan.stamp
    results = {name: replace(result, source=source) for name, result in _results(plan, data)}
    files = {folder / f"{name}.json": result for name, result in results.items()}
    refuse_overwriting(files, [path, plan.data])
    for file, result in files.items():
        save(result, file)
    _remove_outdated(folder, set(files), path.name)
    return results, folder, reports.report(list(results.values()), report)


def _remove_outdated(folder: Path, written: set[Path], plan: str) -> None:
    """Remove this plan's earlier results that it no longer has, or they would pass for current."""
    for file in set(folder.glob("*.json")) - written:
        with suppress(InputError):
            if _SAVED.fullmatch(file.stem) and load(file).source.get("plan") == plan:
                file.unlink()


def _results(plan: Plan, data: pd.DataFrame) -> Iterator[tuple[str, Result]]:
    if plan.hypotheses is not None:
        yield from _hypotheses(plan.hypotheses, data)
    others: list[tuple[str, Any, list[Arguments]]] = [
        ("audit", disparate_impact, plan.audits),
        ("baseline", baseline_metrics, plan.baselines),
        ("sweep", multiverse, plan.sweeps),
    ]
    for name, function, calls in others:
        for number, arguments in enumerate(calls, 1):
            yield f"{name}-{number}", function(data, **arguments)


def _hypotheses(arguments: Arguments, data: pd.DataFrame) -> Iterator[tuple[str, Result]]:
    shared = {key: value for key, value in arguments.items() if key != "correction"}
    scores, tested = (distinct_list(shared.pop(key), key) for key in ("score", "impermissible"))
    if len(scores) == len(tested) == 1:
        yield "hypotheses", falsify(data, score=scores[0], impermissible=tested[0], **shared)
        return
    yield "hypotheses", (family := falsify_family(data, **arguments))
    for position, (score, outcome) in enumerate(product(scores, tested)):
        own = {"score": score, "impermissible": outcome} | shared
        yield f"hypothesis-{position + 1}", as_member(family, position, data, own)
