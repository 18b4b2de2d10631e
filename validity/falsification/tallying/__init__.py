"""Letting a study take a Dask DataFrame, by tallying it into a table of counts."""

import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import wraps
from typing import Any, TypeVar, cast

from validity.errors import InputError
from validity.falsification.result import FalsificationResult
from validity.falsification.tallying.tally import tally
from validity.falsification.tallying.uses import uses_of
from validity.inputs.table import is_dask
from validity.results.base import Result
from validity.results.caution import Caution
from validity.results.summary import joined

Function = TypeVar("Function", bound=Callable[..., Result])

_NEED_ROWS = ("weights", "cluster", "design", "observed", "given")


def tallies_dask(function: Function) -> Function:
    @wraps(function)
    def study(data: Any, *others: Any, **arguments: Any) -> Result:
        if not is_dask(data):
            return function(data, *others, **arguments)
        inspect.signature(function).bind(data, *others, **arguments)  # Before the long work.
        _refuse_what_needs_rows(arguments)
        counts, uses = arguments.get("counts"), uses_of(arguments, [*map(str, data.columns)])
        table, binned = tally(data, uses, counts)
        try:
            result = function(table, **arguments | {"counts": table.columns[-1]})
        except InputError as error:
            if not re.search("data row|of its rows", str(error)):
                raise
            raise InputError(f"{error} These are the tally's rows.") from error
        cautions = (*result.cautions, *(_binned(name, bins) for name, bins in binned.items()))
        result = replace(result, cautions=cautions, settings={**result.settings, "counts": counts})
        return (
            replace(result, differences=None) if isinstance(result, FalsificationResult) else result
        )

    return cast(Function, study)


def _refuse_what_needs_rows(arguments: Mapping[str, Any]) -> None:
    vary = arguments.get("vary")
    varied = list(vary) if isinstance(vary, Mapping) else []
    named = [f"`{x}`" for x in _NEED_ROWS if arguments.get(x) is not None or x in varied]
    named += ["varied `counts`"] * ("counts" in varied)
    named += ["a predefined split"] * hasattr(arguments.get("split"), "test_fold")
    if named:
        raise InputError(
            f"A Dask DataFrame is tallied into counts, which cannot hold {joined(named)}. Give the "
            "data in memory, or a random sample of them."
        )


def _binned(score: str, bins: int) -> Caution:
    return Caution(
        "tallied",
        f"The score {score!r} was binned: each row has the mean score of its bin, one of {bins:,}. "
        "Thresholds and the numbers in rules are exact, and shares and percentiles are to a bin.",
        serious=False,
    )
