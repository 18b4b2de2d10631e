"""A column as numbers, as a binary outcome or as labels. A missing value becomes NaN or −1."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from validity.errors import InputError, listing
from validity.inputs.table import composed
from validity.results.caution import Caution
from validity.results.summary import counted

MISSING = -1
# The key in a DataFrame's `attrs` of each labelled column's {label: number}.
CODES = "value_codes"

TRUTH = dict.fromkeys(("1", "1.0", "true", "t", "yes", "y"), 1) | dict.fromkeys(
    ("0", "0.0", "false", "f", "no", "n"), 0
)
# Beside numbers or yes and no, these can only mean "no value". Beside other text they are labels.
NO_VALUE = ("", "NA", "N/A", "n/a", "na", "NaN", "nan", "NULL", "null", "#N/A", "<NA>", ".")
_NO_VALUE = frozenset(NO_VALUE)


@dataclass(frozen=True)
class Labels:
    """A column of labels: `codes[i]` is row i's position in `values`, or −1 where it is missing."""

    name: str
    codes: np.ndarray
    values: list[Any]

    def of_rows(self, rows: np.ndarray) -> "Labels":
        """The labels of some complete rows, without the values that none of them has."""
        codes = self.codes[rows]
        used = np.bincount(codes, minlength=len(self.values)) > 0
        values = [value for value, is_used in zip(self.values, used, strict=True) if is_used]
        return Labels(self.name, (np.cumsum(used) - 1)[codes], values)

    def members(self) -> list[np.ndarray]:
        """The positions of each value's rows."""
        counts = np.bincount(self.codes, minlength=len(self.values))
        return np.split(np.argsort(self.codes, kind="stable"), np.cumsum(counts)[:-1])

    def find(self, wanted: Any) -> int:
        """The code of a value, which may have been typed as text."""
        text = composed(str(wanted).strip())
        tests = (
            lambda value: str(value) == text,
            lambda value: not isinstance(value, str) and value in (as_number(text), truth(text)),
            lambda value: str(value).casefold() == text.casefold(),
        )
        for test in tests:
            if found := [code for code, value in enumerate(self.values) if test(value)]:
                self._refuse_spellings(found[0])
                return found[0]
        raise InputError(
            f"The column {self.name!r} never takes the value {wanted!r}. "
            + (f"It takes: {listing(self.values, 20)}." if self.values else "It is empty.")
        )

    def _refuse_spellings(self, code: int) -> None:
        folded = str(self.values[code]).casefold()
        spellings = [value for value in self.values if str(value).casefold() == folded]
        if len(spellings) > 1:
            raise InputError(
                f"The column {self.name!r} has values that differ only in letter case: "
                f"{listing(spellings)}. Spell them alike, or rename one if they are distinct."
            )

    def missing_label_cautions(
        self, named: Collection[int] = (), serious: bool = True
    ) -> tuple[Caution, ...]:
        """A caution for each label, other than those `named`, that may stand for no value."""
        return tuple(
            Caution(
                "na_label",
                f"The column {self.name!r} has {value!r} in "
                f"{counted(int(np.count_nonzero(self.codes == code)), 'row')}, which was taken as "
                "a label like any other. If it means a missing value, leave those cells empty. If "
                "it is a real category, spell it another way.",
                serious,
            )
            for code, value in enumerate(self.values)
            if value in _NO_VALUE and code not in named
        )

    def distinct(self) -> "Labels":
        """These labels, after checking that no value is spelt in two ways."""
        repeated = pd.Index([str(value).casefold() for value in self.values]).duplicated()
        if repeated.any():
            self._refuse_spellings(int(repeated.argmax()))
        return self


def truth(value: Any) -> int | None:
    return TRUTH.get(str(value).strip().casefold())


def as_number(value: Any) -> float | None:
    try:
        return float(value)
    except (TypeError, ValueError):
        return None


def labels(column: pd.Series) -> Labels:
    """The column's sorted values. Spaces around text are ignored, and empty text is missing."""
    try:
        codes, found = pd.factorize(column, sort=True)
    except TypeError as error:
        raise InputError(
            f"The column {column.name!r} must hold one kind of plain value: {error}."
        ) from error
    values = [_plain_label(value) for value in found.tolist()]
    if not _NO_VALUE.isdisjoint(values) and _are_numbers_or_truths(set(values) - _NO_VALUE):
        values = [None if value in _NO_VALUE else value for value in values]
    recode, tidy = pd.factorize(np.array(values, dtype=object))
    return Labels(str(column.name), np.append(recode, MISSING)[codes], list(tidy))


def _are_numbers_or_truths(values: set[Any]) -> bool:
    values.discard(None)
    return bool(values) and all(as_number(x) is not None or truth(x) is not None for x in values)


def _plain_label(value: Any) -> Any:
    if isinstance(value, float):
        return int(value) if value.is_integer() else value
    return value if isinstance(value, int) else composed(str(value).strip()) or None


def coded(column: pd.Series) -> pd.Series:
    """The numbers behind a Stata or SPSS file's value labels, or else the column itself."""
    codes = column.attrs.get(CODES, {}).get(column.name)
    if codes is None or column.dtype != "category" or set(column.cat.categories) - set(codes):
        return column
    return column.map(codes).astype(np.float64)


def numbers(column: pd.Series) -> np.ndarray:
    """The column as float64, with NaN where it is missing. The array may be the user's own."""
    column = coded(column)
    if column.dtype.kind in "biuf":
        values = column.to_numpy(dtype=np.float64, na_value=np.nan)
    else:
        found = labels(column)
        parsed = [np.nan if value in NO_VALUE else as_number(value) for value in found.values]
        if bad := [value for value, x in zip(found.values, parsed, strict=True) if x is None]:
            row = int(np.argmax(found.codes == found.values.index(bad[0]))) + 1
            raise InputError(
                f"The column {column.name!r} must hold numbers, but data row {row:,} has "
                f"{bad[0]!r}. {_remedy(str(bad[0]))}"
            )
        values = np.array([*parsed, np.nan], dtype=np.float64)[found.codes]
    if infinite := int(np.isinf(values).sum()):
        raise InputError(
            f"The column {column.name!r} is infinite in {infinite:,} of its rows. "
            "Replace those values with finite ones, or remove the rows."
        )
    return values


def _remedy(text: str) -> str:
    if as_number(text.replace(",", "")) is not None:
        return (
            "If the comma is a decimal mark, read the file with --decimal ','. If it separates "
            "thousands, use --thousands ','."
        )
    if as_number("".join(text.replace(",", ".").split())) is not None:
        return "If the space separates thousands, read the file with --thousands ' '."
    return "Correct such values, or leave them empty if they are missing."


def binary(column: pd.Series) -> np.ndarray:
    """The column as 0 and 1, from booleans, 0/1, or text such as yes/no and TRUE/FALSE."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        values = column.to_numpy()
        ones = values == 1
        if (ones | (values == 0)).all():
            return ones.view(np.int8)
    found = labels(column)
    truths = [MISSING if value in NO_VALUE else truth(value) for value in found.values]
    if None in truths:
        if (codes := coded(column)) is not column and codes.dropna().isin([0, 1]).all():
            return binary(codes)
        many_numbers = len(truths) > 2 and not any(isinstance(v, str) for v in found.values)
        test = "> median" if many_numbers else f"== {found.values[-1]}"
        raise InputError(
            f"The column {column.name!r} is not binary: it takes {listing(found.values)}. "
            f'Code it as 0 and 1, or give a rule such as "{column.name} {test}".'
        )
    return np.array([*truths, MISSING], dtype=np.int8)[found.codes]
