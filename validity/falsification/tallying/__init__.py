"""Letting a study take a Dask DataFrame, by tallying it into a table of counts."""

import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd

from validity.arrays import Array
from validity.errors import InputError, reason
from validity.falsification.result import FalsificationResult
from validity.falsification.tallying.tally import tally
from validity.falsification.tallying.uses import uses_of
from validity.inputs.table import is_dask
from validity.reading import checked_where, read_sample
from validity.results.base import Result
from validity.results.caution import Caution
from validity.results.summary import joined

Function = TypeVar("Function", bound=Callable[..., Result])

_NEED_ROWS = ("weights", "cluster", "design", "observed", "given")
_MOST_IN_A_BIN, _FEWEST_CROWDED = 0.05, 30


def tallies_dask(function: Function) -> Function:
    @wraps(function)
    def study(data: Any, *others: Any, **arguments: Any) -> Result:
        if not is_dask(data):
            return function(data, *others, **arguments)
        from pyarrow import ArrowException

        inspect.signature(function).bind(data, *others, **arguments)  # Before the long work.
        _refuse_what_needs_rows(arguments)
        counts, uses = arguments.get("counts"), uses_of(arguments, [*map(str, data.columns)])
        try:
            table, binned = tally(data, uses, counts)
        except (ArrowException, OSError) as error:
            raise InputError(f"Dask cannot read the data: {reason(error)}") from error
        try:
            result = function(table, **arguments | {"counts": table.columns[-1]})
        except InputError as error:
            if not re.search("data row|of its rows", str(error)):
                raise
            raise InputError(f"{error} These are the tally's rows.") from error
        for name, rounded in binned.items():
            _refuse_coarse_bins(table, name, rounded, arguments)
        cautions = (*result.cautions, *(_binned(name, table[name].nunique()) for name in binned))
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


def _refuse_coarse_bins(
    table: pd.DataFrame, score: str, rounded: Array, arguments: Mapping[str, Any]
) -> None:
    """The bins suit all the rows, and those of a subgroup may crowd into a few of them."""
    by, where = arguments.get("by"), checked_where(arguments.get("where"))
    groups = {} if by is None else {"by": by}
    sample = read_sample(
        table, [score], [], where=where, groups=groups, missing="drop", counts=table.columns[-1]
    )
    strata = sample.groups["by"].codes if groups else np.zeros(sample.n)
    people = pd.Series(sample.design.row_weights).groupby([strata, sample.score]).sum()
    share = people / people.groupby(level=0).transform("sum")
    crowded = share[(people >= _FEWEST_CROWDED) & people.index.isin(rounded, level=1)]
    if (crowded > _MOST_IN_A_BIN).any():
        raise InputError(
            f"One bin of {score!r} holds {crowded.max():.0%} of the rows that are kept, or of "
            "a stratum, so a tally is too coarse for them. Filter the Dask DataFrame to those "
            "rows first, or give them in memory."
        )


def _binned(score: str, bins: int) -> Caution:
    return Caution(
        "tallied",
        f"The score {score!r} was binned: each row has the mean score of its bin, one of {bins:,}. "
        "Thresholds and the numbers in rules are exact, and shares and percentiles are to a bin.",
        serious=False,
    )
