"""A column as numbers, as a binary outcome or as labels. A missing value becomes NaN or −1."""

import re
from typing import Any

import numpy as np
import pandas as pd

from validity.data import missing, numerals, value_labels
from validity.data.labelling import MISSING, Labels, float_type, labels
from validity.data.numerals import MARKS, Marks, as_number
from validity.data.spelling import are_truths, plain, truth
from validity.data.table import Table, data_row
from validity.data.value_labels import coded, label_of_code, refuse_number_labels, shows_labels
from validity.errors import InputError, listing


def levels(column: pd.Series) -> list[Any]:
    """An ordered categorical's answers, lowest first. Any other column has none."""
    unanswered = missing.no_answers(column, order := _categories(column))
    return [level for level in order if level not in unanswered]


def _categories(column: pd.Series) -> list[Any]:
    dtype = column.dtype
    if isinstance(dtype, pd.ArrowDtype) and getattr(dtype.pyarrow_dtype, "ordered", False):
        return column.array.__arrow_array__().combine_chunks().dictionary.to_pylist()
    if isinstance(dtype, pd.CategoricalDtype) and dtype.ordered:
        return dtype.categories.tolist()
    return []


def positions_in_order(column: pd.Series) -> np.ndarray:
    """Each row's position among an ordered categorical's labels, from 0."""
    order, place = _categories(column), {level: i for i, level in enumerate(levels(column))}
    places, codes = [place.get(x, np.nan) for x in order], pd.Categorical(column, order).codes
    return np.array([*places, np.nan], dtype=np.float64)[codes]


def is_read_by_position(column: pd.Series) -> bool:
    words = (x for x in levels(column) if not numerals.numeral(plain(str(x))))
    return not shows_labels(column) and any(True for _ in words)


def numbers(column: pd.Series) -> np.ndarray:
    """The column as float64, with NaN where it is missing. The array may be the user's own."""
    alias = value_labels.aliases(column)
    if unanswered := missing.no_answers(column, alias):
        column = column.mask(column.isin(unanswered))
    shown = [x if shows_labels(column) else alias[x] for x in alias if x not in unanswered]
    if sum(as_number(label) is not None for label in shown) > len(shown) / 2:
        refuse_number_labels(column)
    column = coded(column)
    if column.dtype.kind in "biuf":
        values = column.to_numpy(dtype=np.float64, na_value=np.nan)
    elif is_read_by_position(column):
        values = positions_in_order(column)
    else:
        values = _written_numbers(column)
    if infinite := int(np.isinf(values).sum()):
        raise InputError(
            f"The column {column.name!r} is infinite in {infinite:,} of its rows. "
            "Replace those values with finite ones, or remove the rows."
        )
    return values


def amounts(table: Table, column: pd.Series, any_number: bool = True) -> np.ndarray:
    """The numbers of one of the table's columns, checked for an analysis of their size or order."""
    refuse_alphabetical(column)
    missing.refuse_codes(column, values := numbers(column), table.frequencies, any_number)
    return values


def refuse_alphabetical(column: pd.Series) -> None:
    order = levels(column)
    if len(order) > 2 and is_alphabetical(order) and len(missing.kept(column, order)) < len(order):
        raise InputError(
            f"The labels of {column.name!r} are in alphabetical order, which may not be their "
            f"own: {listing(order)}. Give them their order, or name some after `in`. If it is "
            f"right, pass {missing.to_keep({column.name: order})}."
        )


def is_alphabetical(order: list[Any]) -> bool:
    """As Stata's `encode` and R's `factor` leave words. Rising numbers in them show an order."""
    texts = [plain(str(level)) for level in order]
    if are_truths(texts) or all(map(numerals.numeral, texts)):
        return False
    found = [float(number[0]) for text in texts if (number := re.search(r"\d+", text))]
    if len(found) == len(texts) and found == sorted(set(found)):
        return False
    return texts in (sorted(texts), sorted(texts, key=str.casefold))


def categories(table: Table, column: pd.Series) -> Labels:
    """The labels of one of the table's columns, checked for an analysis that tells them apart."""
    classes, precision = labels(column), np.finfo(float_type(column))
    if None in (values := [*map(as_number, classes.values)]) or not values:
        return classes
    stored = np.array([*values, np.nan])
    is_whole = column.dtype.kind == "f" and all(isinstance(x, int) for x in classes.values)
    if is_whole and np.nanmax(np.abs(stored)) > 2.0 ** (precision.nmant + 1):
        raise InputError(
            f"The column {column.name!r} holds numbers too long for {precision.dtype}, so "
            "different identifiers may have become one. Read them from their source as text "
            "or as integers."
        )
    missing.refuse_codes(column, stored[classes.codes], table.frequencies, any_number=False)
    return classes


def numbers_of_labels(column: pd.Series) -> dict[Any, float]:
    """The number that each of the column's labels stands for."""
    classes = labels(column)
    values = np.empty(len(classes.values) + 1)
    values[classes.codes] = numbers(column)
    return dict(zip(classes.values, values, strict=False))


def _written_numbers(column: pd.Series) -> np.ndarray:
    classes, marks = labels(column), Marks(*column.attrs.get(MARKS, ()))
    if dashes := [x for x in classes.unanswered if x in ("-", "--", "–", "—")]:
        raise InputError(
            f"Among the numbers of {column.name!r}, {dashes[0]!r} could be 0, as a spreadsheet "
            "shows it, or missing. Write 0 there, leave those cells empty, or use --na-value."
        )
    values = [*map(as_number, classes.values)]
    if None in values or (not marks.are_plain and str in map(type, classes.values)):
        parts = [numerals.numeral(str(x)) for x in classes.values]
        if (rows := np.isin(classes.codes, [i for i, x in enumerate(parts) if x is None])).any():
            remedy = "Correct such values. If they are missing, leave them empty or use --na-value."
            if not any(parts):
                remedy = (
                    "If its labels have an order, make it an ordered categorical. For a yes-or-no "
                    f'score, give a rule such as "{column.name} == LABEL".'
                )
            raise InputError(
                f"The column {column.name!r} must hold numbers, but {data_row(column, rows)} has "
                f"{classes.values[classes.codes[rows.argmax()]]!r}. {remedy}"
            )
        values = numerals.values_of(classes.name, [*filter(None, parts)], marks)
    return np.array([*values, np.nan], np.float64)[classes.codes]


def binary(column: pd.Series) -> np.ndarray:
    """The column as 0 and 1, from booleans, 0/1, or text such as yes/no and TRUE/FALSE."""
    by_code = label_of_code(column)
    if all(code in (0, 1) and truth(label) is not None for code, label in by_code.items()):
        refuse_number_labels(column)
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        values = column.to_numpy()
        ones = values == 1
        if (ones | (values == 0)).all():
            return ones.view(np.int8)
    classes = labels(column)
    if not are_truths(classes.values):
        if shows_labels(column) and {classes.aliases[x] for x in classes.values} <= {0, 1}:
            return binary(coded(column).where(classes.codes != MISSING))
        raise InputError(
            f"The column {column.name!r} is not binary: it takes {classes.listed()}. "
            f"Code it as 0 and 1, or {_remedy(classes, bool(levels(column)))}."
        )
    return np.array([*map(truth, classes.values), MISSING], dtype=np.int8)[classes.codes]


def _remedy(classes: Labels, has_order: bool) -> str:
    """Never one label, since nothing says which of them is the event."""
    name, values = classes.name, classes.values
    if len(values) == 2:
        return f'name the event with a rule: "{name} == {values[0]}" or "{name} == {values[1]}"'
    if not has_order and any(isinstance(value, str) for value in values):
        return (
            f'name the event with a rule: "{name} == LABEL" or "{name} in LABEL, LABEL". `falsify` '
            f"also takes every class, as Categorical({name!r}), or categorical({name})"
        )
    return (
        f'give a rule such as "{name} > median". `falsify` also takes it whole, as '
        f"Continuous({name!r}), or continuous({name}) on the command line"
    )
