"""A plan's TOML file, read and checked before anything runs."""

import hashlib
import inspect
import tomllib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from validity.audit.baseline import baseline_metrics
from validity.audit.disparity import disparate_impact
from validity.errors import InputError, listing, one_of, whole_number
from validity.falsification.analysis import DEFAULTS, analysis_of
from validity.inputs.files import read_table
from validity.inputs.table import as_list
from validity.plans.arguments import arguments_from
from validity.studies.corrections import CORRECTIONS
from validity.studies.multiverse import checked_grid
from validity.version import FORMAT_VERSION, __version__

Arguments = dict[str, Any]

_SHARED = ("alpha", "seed")
_QUESTION = ("score", "permissible", "impermissible")
_OPTIONS = [key for key in DEFAULTS if key not in _SHARED]
_TABLES = ("data", "hypotheses", "audit", "baseline", "sweep", "output")
_LONGEST = 1_000_000


@dataclass(frozen=True)
class Plan:
    """Each analysis is its function's arguments. Paths are resolved from the plan's own folder."""

    stamp: dict[str, str]
    data: Path
    data_sha256: str | None
    reading: Arguments
    hypotheses: Arguments | None
    audits: list[Arguments]
    baselines: list[Arguments]
    sweeps: list[Arguments]
    folder: Path
    report: str

    @property
    def analyses(self) -> list[Arguments]:
        return [*filter(None, [self.hypotheses]), *self.audits, *self.baselines, *self.sweeps]


def read_plan(path: Path) -> Plan:
    content, words = _parsed(path)
    _keys(words, "the plan", ["format_version", *_SHARED, *_TABLES], required=["data"])
    if whole_number("format_version", words.get("format_version", 1), 1, 10**9) > FORMAT_VERSION:
        raise InputError(
            f"The plan has a newer format than validity {__version__} reads. Upgrade it."
        )
    shared = {key: words[key] for key in _SHARED if key in words}
    alpha = {"alpha": analysis_of(shared).alpha}
    reading = [key for key in _keywords(read_table) if key != "columns"]
    data = _keys(words["data"], "[data]", ["path", "sha256", *reading], required=["path"])
    output = _keys(words.get("output", {}), "[output]", ["folder", "report"])
    hypotheses = _hypotheses(words["hypotheses"], shared) if "hypotheses" in words else None
    plan = Plan(
        stamp={"plan": path.name, "plan_sha256": hashlib.sha256(content).hexdigest()},
        data=path.parent / Path(_text(data, "path", "")).expanduser(),
        data_sha256=_text(data, "sha256", "").lower() or None,
        reading={key: data[key] for key in reading if key in data},
        hypotheses=hypotheses,
        audits=[alpha | own for own in _calls(words, "audit", disparate_impact)],
        baselines=[alpha | own for own in _calls(words, "baseline", baseline_metrics)],
        sweeps=[_sweep(own, hypotheses, shared) for own in as_list(words.get("sweep", []))],
        folder=path.parent / Path(_text(output, "folder", f"{path.stem}-results")).expanduser(),
        report=_text(output, "report", "report.html"),
    )
    if not plan.analyses:
        raise InputError("The plan has no analysis. Add [hypotheses], [[audit]] or [[baseline]].")
    return plan


def _parsed(path: Path) -> tuple[bytes, dict[str, Any]]:
    try:
        with path.open("rb") as file:
            content = file.read(_LONGEST + 1)
        if len(content) > _LONGEST:
            raise InputError(f"A plan may have {_LONGEST:,} bytes. Is {path.name!r} a data file?")
        return content, tomllib.loads(content.decode("utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read the plan {str(path)!r}: {error.strerror}.") from error
    except UnicodeError as error:
        raise InputError(f"Cannot decode {path.name!r}: {error}. Save it as UTF-8.") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f"{path.name!r} is not valid TOML: {error}. Text needs straight quotes, a number needs "
            "a digit on each side of its decimal point, and a path with backslashes needs single "
            "quotes."
        ) from error


def _keywords(function: Callable[..., Any]) -> dict[str, bool]:
    """The function's keyword arguments, and whether each is required."""
    parameters = inspect.signature(function).parameters.values()
    return {p.name: p.default is p.empty for p in parameters if p.kind is p.KEYWORD_ONLY}


def _keys(table: Any, where: str, known: list[str], required: Iterable[str] = ()) -> Arguments:
    if not isinstance(table, dict):
        raise InputError(f"{where} must be one table of keys and values.")
    for key in table:
        if key in _SHARED and key not in known:
            raise InputError(
                f"{key!r} is in {where}. It belongs at the top, above the first table."
            )
        one_of(f"key in {where}:", key, known)
    if lacking := [key for key in required if key not in table]:
        raise InputError(f"In {where}, {listing(lacking)} must be given.")
    return table


def _text(table: Arguments, key: str, default: str) -> str:
    if not isinstance(value := table.get(key, default), str) or "\0" in value:
        raise InputError(f"The plan's {key!r} must be text in quotes, not {value!r}.")
    return value


def _calls(words: Arguments, name: str, function: Callable[..., Any]) -> list[Arguments]:
    keywords = _keywords(function)
    known = [key for key in keywords if key not in _SHARED]
    required = [key for key in known if keywords[key]]
    return [_keys(own, f"[[{name}]]", known, required) for own in as_list(words.get(name, []))]


def _checked_options(arguments: Arguments) -> Arguments:
    analysis_of({key: value for key, value in arguments.items() if key in DEFAULTS})
    return arguments


def _hypotheses(words: Any, shared: Arguments) -> Arguments:
    _keys(words, "[hypotheses]", [*_QUESTION, "correction", *_OPTIONS], required=_QUESTION)
    one_of("correction", words.get("correction", "holm"), CORRECTIONS)
    return _checked_options(shared | arguments_from(words))


def _sweep(words: Any, hypotheses: Arguments | None, shared: Arguments) -> Arguments:
    """A sweep starts from the first hypothesis, and overrides what it names."""
    known = [*_QUESTION, "vary", *_OPTIONS]
    own = arguments_from(_keys(words, "[[sweep]]", known, () if hypotheses else _QUESTION))
    first = {key: value for key, value in (hypotheses or {}).items() if key != "correction"}
    for key in {"score", "impermissible"} & set(first):
        first[key] = next(iter(as_list(first[key])), None)
    if "vary" in own:
        checked_grid(own["vary"])
    return _checked_options(shared | first | own)
