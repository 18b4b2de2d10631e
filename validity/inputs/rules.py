"""Binary outcomes written as a column's name or as a rule. A rule is parsed, never evaluated."""

import csv
import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd

from validity.arrays import mean, take
from validity.errors import InputError, listing, unknown
from validity.inputs import numerals
from validity.inputs.columns import (
    MISSING,
    Labels,
    binary,
    is_read_by_position,
    labels,
    levels,
    numbers,
    positions_in_order,
)
from validity.inputs.dates import ISO_DATE, against_date
from validity.inputs.non_response import non_response
from validity.inputs.numerals import as_number
from validity.inputs.spelling import NO_VALUE, folded, plain, truth
from validity.inputs.table import Table, positions
from validity.inputs.value_labels import label_of_code, refuse_number_labels
from validity.ordered import Ordered
from validity.results.caution import Caution

_ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_OPERATOR = re.compile(r"<=|>=|==|!=|<|>|=|(?<=\s)(?:not\s+)?in(?=[\s(\[])")
_PERCENTILE = re.compile(r"[pP](\d+(?:\.\d+)?)")
_CENTRES = ("median", "mean")
_QUOTES = ("''", '""', "``", "“”", "‘’")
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
    for sign in reversed(splits):
        column = _unquoted(text[: sign.start()])
        if positions(column, names):
            operand = text[sign.end() :].strip()
            if not operand:
                raise InputError(f"The rule {text!r} needs a value after {sign.group()!r}.")
            return Rule(column, " ".join(sign.group().split()), operand)
    raise unknown("column", _unquoted(text[: splits[0].start()]) if splits else text, names)


def apply(rule: Rule, table: Table) -> tuple[np.ndarray, float | None, tuple[Caution, ...]]:
    """The rule as 0, 1 and −1 for missing, the cut that an ordering rule used, and any doubts."""
    column = table[rule.column]
    if not rule.operator:
        return binary(column), None, ()
    wanted = _items(rule.operand) if rule.operator.endswith("in") else [_unquoted(rule.operand)]
    if column.dtype.kind == "M" or (rule.operator in _ORDER and _is_date(column, wanted[0])):
        return _on_dates(column, rule.operator, wanted), None, ()
    if rule.operator in _ORDER:
        values, cut = _ordered(column, wanted[0], table.frequencies)
        holds, missing = _ORDER[rule.operator](values, cut), np.isnan(values)
        return np.where(missing, np.int8(MISSING), holds), cut, non_response(column)
    by_code = bool(label_of_code(column)) and any(as_number(x) is not None for x in wanted)
    classes = labels(column, keep_no_value=by_code)
    doubts: tuple[Caution, ...] = ()
    if not by_code and _are_truths(classes, wanted):
        codes = binary(column)
        holds = np.isin(codes, np.array([truth(value) for value in wanted]))
    else:
        codes = classes.codes
        named = [code for value in wanted for code in classes.find_all(value)]
        holds, doubts = np.isin(codes, named), classes.cautions(named)
        # A label such as "NA" has a caution of its own.
        doubts += non_response(column, {*NO_VALUE, *(classes.values[code] for code in named)})
    holds ^= rule.operator in ("!=", "not in")
    return np.where(codes == MISSING, np.int8(MISSING), holds), None, doubts


def _on_dates(column: pd.Series, sign: str, dates: list[str]) -> np.ndarray:
    sides = np.array([against_date(column, date) for date in dates])
    if sign in _ORDER:
        holds = _ORDER[sign](sides[0], 0)
    else:
        holds = (sides == 0).any(axis=0) ^ (sign in ("!=", "not in"))
    return np.where(np.isnan(sides[0]), np.int8(MISSING), holds)


def _are_truths(classes: Labels, wanted: list[str]) -> bool:
    """Yes, TRUE and 1 are one value, whichever of them the rule and the file each use."""
    present = (value for value in classes.values if value not in NO_VALUE)
    hides_labels = any(isinstance(alias, str) for alias in classes.aliases.values())
    return not hides_labels and all(truth(x) is not None for x in chain(wanted, present))


def _is_date(column: pd.Series, operand: str) -> bool:
    """A label that looks like a date stays a label."""
    named = [*map(str, levels(column)), *label_of_code(column).values()]
    return bool(ISO_DATE.fullmatch(operand)) and operand not in named


def _ordered(
    column: pd.Series, operand: str, frequencies: np.ndarray | None
) -> tuple[np.ndarray, float]:
    order = [
        level if isinstance(level, int | float) else plain(str(level)) for level in levels(column)
    ]
    if plain(operand) in order:
        _refuse_a_code(column, operand)
        return positions_in_order(column), float(order.index(plain(operand)))
    values = numbers(column)
    is_label = folded(operand) in map(folded, label_of_code(column).values())
    percentile = None if is_label else _PERCENTILE.fullmatch(operand)
    if percentile and not 0 <= float(percentile[1]) <= 100:
        raise InputError(f"A percentile runs from p0 to p100, so {operand!r} is none.")
    if percentile or operand.casefold() in _CENTRES:
        if not (seen := ~np.isnan(values)).any():
            raise InputError(f"The column {column.name!r} is empty, so it has no {operand}.")
        which = float(percentile[1]) if percentile else operand.casefold()
        return values, _statistic(values[seen], take(frequencies, seen), which)
    if is_read_by_position(column):
        raise InputError(
            f"The rule on {column.name!r} compares it with {operand!r}. Give one of its labels: "
            f"{listing(order)}."
        )
    written = numerals.numeral(operand)
    cut = None if written is None else numerals.value_of(*written)
    if cut is not None and np.isfinite(cut):
        if "%" in operand and column.dtype.kind in "iuf" and np.mean(np.abs(values) > 1) > 0.5:
            raise InputError(
                f"In the rule on {column.name!r}, {operand!r} would be {cut:g}, but most of the "
                "column is above 1. Give a plain number, or a percentile such as p90."
            )
        return values, as_stored(cut, column)
    codes = [c for c, label in label_of_code(column).items() if folded(label) == folded(operand)]
    if len(codes) != 1 or isinstance(codes[0], str):
        raise InputError(
            f"The rule on {column.name!r} compares it with {operand!r}. Give one number with a "
            'decimal point, "median", "mean", a percentile such as p90, or a date such as '
            "2020-01-31. For a compound condition, make a column of it, or give `where` a list."
        )
    return values, float(codes[0])


def names_a_statistic(operand: str) -> bool:
    return operand.casefold() in _CENTRES or bool(_PERCENTILE.fullmatch(operand))


def _statistic(values: np.ndarray, frequencies: np.ndarray | None, which: str | float) -> float:
    """The mean, the median or a percentile."""
    if which == "mean":
        return float(mean(values, frequencies))
    if frequencies is not None:
        return Ordered.of(values, frequencies).quantile(
            0.5 if isinstance(which, str) else which / 100
        )
    return float(np.median(values) if isinstance(which, str) else np.percentile(values, which))


def _refuse_a_code(column: pd.Series, label: str) -> None:
    """Refuse a label as a cut if it could also be a cut among the codes."""
    codes, number = label_of_code(column), as_number(label)
    if codes and number is not None:
        shown = [x for x in map(as_number, codes.values()) if x is not None]
        if min(codes) <= number <= max(codes) or shown != sorted(shown):
            refuse_number_labels(column)


def as_stored(cut: float, column: pd.Series) -> float:
    """A typed number at the column's precision: as float32, 0.1 would otherwise exceed 0.1."""
    refuse_number_labels(column)
    if is_read_by_position(column) and any(as_number(x) is not None for x in levels(column)):
        raise InputError(
            f"For the column {column.name!r}, {cut:g} could be a label or a position among "
            f"{listing(levels(column))}. Give the column numbers alone."
        )
    dtype = column.cat.categories.dtype if column.dtype == "category" else column.dtype
    single = str(dtype).casefold() in ("float32", "float[pyarrow]")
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
    return text[1:-1] if len(text) > 1 and text[0] + text[-1] in _QUOTES else text
