"""Binary outcomes written as a column's name or as a rule. A rule is parsed, never evaluated."""

import csv
import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from validity.errors import InputError, unknown
from validity.inputs.columns import (
    MISSING,
    NO_VALUE,
    as_number,
    binary,
    coded,
    labels,
    numbers,
    truth,
)
from validity.inputs.table import Table, positions
from validity.results.caution import Caution

_ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_OPERATOR = re.compile(r"<=|>=|==|!=|<|>|=|(?<=\s)(?:not\s+)?in(?=[\s(\[])")
_LONGEST_RULE = 2_000


@dataclass(frozen=True)
class Rule:
    """`column operator operand`. The operator is empty for a column that is binary already."""

    column: str
    operator: str = ""
    operand: str = ""


def parse(text: str, names: Sequence[str]) -> Rule:
    """Read `text` as a column's name, or else as a rule on the longest name that it starts with."""
    if positions(text, names):
        return Rule(text)
    if len(text) > _LONGEST_RULE:
        raise InputError(f"A rule may have {_LONGEST_RULE:,} characters, not {len(text):,}.")
    splits = list(_OPERATOR.finditer(text))
    for found in reversed(splits):
        column = _unquoted(text[: found.start()])
        if positions(column, names):
            operand = text[found.end() :].strip()
            if not operand:
                raise InputError(f"The rule {text!r} needs a value after {found.group()!r}.")
            return Rule(column, " ".join(found.group().split()), operand)
    raise unknown("column", _unquoted(text[: splits[0].start()]) if splits else text, names)


def apply(rule: Rule, table: Table) -> tuple[np.ndarray, float | None, tuple[Caution, ...]]:
    """The rule as 0, 1 and −1 for missing, the cut that an ordering rule used, and any doubts."""
    column = table[rule.column]
    if not rule.operator:
        return binary(column), None, ()
    if rule.operator in _ORDER:
        values, cut = _ordered(column, _unquoted(rule.operand))
        holds, missing = _ORDER[rule.operator](values, cut), np.isnan(values)
        return np.where(missing, np.int8(MISSING), holds), cut, ()
    found = labels(column)
    wanted = _items(rule.operand) if rule.operator.endswith("in") else [_unquoted(rule.operand)]
    if coded(column) is not column and all(as_number(value) is not None for value in wanted):
        found = labels(column := coded(column))
    present = [value for value in found.values if value not in NO_VALUE]
    missing = found.codes == MISSING
    doubts: tuple[Caution, ...] = ()
    if all(truth(value) is not None for value in [*present, *wanted]):
        # Yes, TRUE and 1 are one value, whichever of them the rule and the file each use.
        codes = binary(column)
        missing = codes == MISSING
        holds = np.isin(codes, np.array([truth(value) for value in wanted]))
    else:
        named = [found.find(value) for value in wanted]
        holds, doubts = np.isin(found.codes, named), found.missing_label_cautions(named)
    holds ^= rule.operator in ("!=", "not in")
    return np.where(missing, np.int8(MISSING), holds), None, doubts


def _ordered(column: pd.Series, operand: str) -> tuple[np.ndarray, float]:
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype) and dtype.ordered and operand in dtype.categories:
        codes = column.cat.codes.to_numpy()
        return np.where(codes == MISSING, np.nan, codes), float(
            list(dtype.categories).index(operand)
        )
    values = numbers(column)
    present = values[~np.isnan(values)]
    if operand.casefold() in ("median", "mean"):
        if not present.size:
            raise InputError(f"The column {column.name!r} is empty, so it has no {operand}.")
        return values, float(
            np.mean(present) if operand.casefold() == "mean" else np.median(present)
        )
    cut = as_number(operand)
    if cut is None or not np.isfinite(cut):
        raise InputError(
            f"The rule on {column.name!r} compares it with {operand!r}. Give one number with a "
            'decimal point, "median" or "mean". For a compound condition, make a column of it.'
        )
    return values, as_stored(cut, column)


def as_stored(cut: float, column: pd.Series) -> float:
    """A typed number at the column's precision: as float32, 0.1 would otherwise exceed 0.1."""
    single = str(column.dtype).casefold() in ("float32", "float[pyarrow]")
    return float(np.float32(cut)) if single and abs(cut) < 1e38 else cut


def _items(operand: str) -> list[str]:
    if operand[0] + operand[-1] in ("()", "[]", "{}"):
        operand = operand[1:-1].strip()
    quote = "'" if operand.startswith("'") else '"'
    items = next(
        csv.reader([" ".join(operand.splitlines())], quotechar=quote, skipinitialspace=True)
    )
    return [_unquoted(item) for item in items]


def _unquoted(text: str) -> str:
    text = text.strip()
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"`" else text
