"""A column as labels: finding the one that a user names, and doubts about those that it has."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from validity.errors import InputError, listing
from validity.inputs import value_labels
from validity.inputs.arrow import EXACT_FLOATS
from validity.inputs.numerals import as_number
from validity.inputs.spelling import (
    NO_VALUE,
    PLACEHOLDERS,
    folded,
    is_marker,
    likeness,
    plain,
    truth,
)
from validity.results.caution import Caution
from validity.results.summary import counted

MISSING = -1


@dataclass(frozen=True)
class Labels:
    """A column of labels: `codes[i]` is row i's position in `values`, or −1 where it is missing.

    `aliases` has the code or the value label that a value also answers to. `rounded` says that the
    values were floats too large to keep neighbouring whole numbers apart.
    """

    name: str
    codes: np.ndarray
    values: list[Any]
    aliases: Mapping[Any, Any] = field(default_factory=dict)
    rounded: bool = False

    def of_rows(self, rows: np.ndarray) -> "Labels":
        """The labels of some complete rows, without the values that none of them has."""
        codes = self.codes[rows]
        used = np.bincount(codes, minlength=len(self.values)) > 0
        values = [value for value, is_used in zip(self.values, used, strict=True) if is_used]
        return replace(self, codes=(np.cumsum(used) - 1)[codes], values=values)

    def members(self) -> list[np.ndarray]:
        """The positions of each value's rows."""
        counts = np.bincount(self.codes, minlength=len(self.values))
        return np.split(np.argsort(self.codes, kind="stable"), np.cumsum(counts)[:-1])

    def find(self, wanted: Any) -> int:
        """The code of one value, which may have been typed as text."""
        first, *others = self.find_all(wanted)
        if others:
            values = listing(self.values[code] for code in [first, *others])
            raise InputError(
                f"In the column {self.name!r}, {wanted!r} is each of {values}. Name one."
            )
        return first

    def takes(self, wanted: Any) -> bool:
        both = [*self.values, *self.aliases.values()]
        return bool(self._matching(plain(str(wanted)), both))

    def find_all(self, wanted: Any) -> list[int]:
        """The codes of a value. There are several only where codes share a value label."""
        text = plain(str(wanted))
        shown = self._matching(text, self.values)[:1]
        hidden = self._matching(text, [self.aliases.get(value) for value in self.values])
        if shown and hidden and shown != hidden:
            code, label = self.values[hidden[0]], self.aliases[self.values[hidden[0]]]
            if isinstance(code, str) and not isinstance(label, str):
                code, label = label, code
            raise value_labels.two_readings(self.name, code, label)
        codes = shown or hidden or self._matching(str(truth(text)), self.values, numbers_only=True)
        if not codes:
            raise InputError(
                f"The column {self.name!r} never takes the value {wanted!r}. "
                + (f"It takes: {self.listed(20)}." if self.values else "It is empty.")
            )
        self._refuse_spellings(codes[0])
        return codes

    def _matching(self, text: str, values: list[Any], numbers_only: bool = False) -> list[int]:
        number, loose = as_number(text), folded(text)

        def is_the_number(value: Any) -> bool:
            # As text, 1.1 and 1.10 are two identifiers. As value labels they are numbers.
            numeric = bool(self.aliases) or not isinstance(value, str)
            return number is not None and numeric and as_number(value) == number

        tests: list[Callable[[Any], bool]] = [is_the_number]
        if not numbers_only:
            tests = [lambda x: str(x) == text, is_the_number, lambda x: folded(str(x)) == loose]
        for test in tests:
            if codes := [i for i, value in enumerate(values) if value is not None and test(value)]:
                return codes
        return []

    def listed(self, most: int = 12) -> str:
        """The values for a message, each with its alias."""
        if not self.aliases:
            return listing(self.values, most)
        both = (f"{x} ({_label(self.aliases[x])})" if x in self.aliases else x for x in self.values)
        return listing(both, most)

    def _refuse_spellings(self, code: int) -> None:
        lower = str(self.values[code]).casefold()
        spellings = [value for value in self.values if str(value).casefold() == lower]
        if len(spellings) > 1:
            raise InputError(
                f"The column {self.name!r} has values that differ only in letter case: "
                f"{listing(spellings)}. Spell them alike, or rename one if they are distinct."
            )

    def distinct(self) -> "Labels":
        """These labels, after checking that no value is spelt in two ways."""
        repeated = pd.Index([str(value).casefold() for value in self.values]).duplicated()
        if repeated.any():
            self._refuse_spellings(int(repeated.argmax()))
        return self

    def cautions(self, named: Collection[int] = (), serious: bool = True) -> tuple[Caution, ...]:
        """Doubts about these labels. `named` has the codes that a rule puts on one of its sides."""
        cautions = [*self._no_values(named), *self._look_alikes(named), *self._rounding()]
        return (*(replace(c, serious=serious) for c in cautions), *self._strays(named))

    def _rows(self, codes: list[int]) -> str:
        return counted(int(np.isin(self.codes, codes).sum()), "row")

    def _may_be_no_value(self, value: Any) -> bool:
        return value in NO_VALUE or (value in PLACEHOLDERS and "+" not in self.values)

    def _no_values(self, named: Collection[int]) -> Iterator[Caution]:
        for code, value in enumerate(self.values):
            if self._may_be_no_value(value) and code not in named:
                yield Caution(
                    "na_label",
                    f"The column {self.name!r} has {value!r} in {self._rows([code])}, which was "
                    "taken as a label like any other. If it means a missing value, leave those "
                    f"cells empty, or read the file with --na-value {value!r}. If it is a real "
                    "category, spell it another way.",
                )

    def _look_alikes(self, named: Collection[int]) -> Iterator[Caution]:
        if not any(isinstance(value, str) for value in self.values):
            return
        alike: dict[Any, list[int]] = {}
        for code, value in enumerate(self.values):
            key = likeness(str(value))
            alike.setdefault(_meaning(key) if named else key, []).append(code)
        for codes in alike.values():
            divided = 0 < sum(code in named for code in codes) < len(codes)
            if divided or (not named and len(codes) > 1):
                yield Caution(
                    "similar_labels",
                    f"The column {self.name!r} has labels that look alike, and they were kept "
                    f"apart: {listing(self.values[code] for code in codes)}. If they are one, "
                    "spell them alike, or name them all in a rule with `in`.",
                )
                return

    def _rounding(self) -> Iterator[Caution]:
        if self.rounded:
            yield Caution(
                "rounded_labels",
                f"The column {self.name!r} holds numbers too long for its floating-point type, so "
                "different identifiers may have become one. Store them as text or as integers.",
            )

    def _strays(self, named: Collection[int]) -> Iterator[Caution]:
        """Words among numbers, or among yes and no, that a rule on those leaves on one side."""
        if not named or self.aliases:
            return
        words = [i for i, value in enumerate(self.values) if not _is_number_or_truth(value)]
        strays = [i for i in words if not self._may_be_no_value(self.values[i])]
        if strays and len(self.values) - len(words) > 1 and not set(named) & set(words):
            yield Caution(
                "other_label",
                f"Beside its numbers or its yes and no, the column {self.name!r} has "
                f"{listing(self.values[code] for code in strays)} in {self._rows(strays)}, which "
                "the rule counts with the values that it does not name. If those are missing "
                "values, leave the cells empty, or read the file with --na-value.",
                serious=False,
            )


def _meaning(text: str) -> Any:
    """One value for "1", "1.0" and "yes"."""
    return next((x for x in (truth(text), as_number(text)) if x is not None), text)


def _is_number_or_truth(value: Any) -> bool:
    return value not in NO_VALUE and (as_number(value) is not None or truth(value) is not None)


def labels(column: pd.Series, keep_no_value: bool = False) -> Labels:
    """The column's sorted values, as they look. Empty text and markers of errors are missing.

    So is text such as "NA" beside only numbers or yes and no, unless `keep_no_value` is set.
    """
    try:
        codes, distinct = pd.factorize(column, sort=True)
    except (TypeError, NotImplementedError) as error:
        raise InputError(
            f"The column {column.name!r} must hold one kind of plain value: {error}."
        ) from error
    stored = np.asarray(distinct)
    single = stored.dtype == np.float32
    largest = np.abs(stored[np.isfinite(stored)]).max(initial=0) if stored.dtype.kind == "f" else 0
    # As float32, a typed 0.1 is 0.10000000149.
    values = (
        [_label(float(str(x))) for x in stored] if single else [*map(_label, distinct.tolist())]
    )
    if column.dtype == object:  # The number 1 and the text "1" are one value.
        numbers = {str(value): value for value in values if isinstance(value, int | float)}
        values = [numbers.get(value, value) for value in values]
    if not keep_no_value and not NO_VALUE.isdisjoint(values):
        others = set(values) - NO_VALUE - {None}
        if others and all(map(_is_number_or_truth, others)):
            values = [None if value in NO_VALUE else value for value in values]
    recode, tidy = pd.factorize(np.array(values, dtype=object))
    return Labels(
        str(column.name),
        np.append(recode, MISSING)[codes],
        list(tidy),
        value_labels.aliases(column),
        rounded=bool(largest > (2**24 if single else EXACT_FLOATS)),
    )


def _label(value: Any) -> Any:
    if isinstance(value, np.number | np.bool_):
        value = value.item()
    if isinstance(value, int):
        return value
    if isinstance(value, bytes):  # A database's BIT, or text that was never decoded.
        if value in (b"\0", b"\1"):
            return value[0]
        value = value.decode(errors="backslashreplace")
    if not isinstance(value, str) and isinstance(value, float | Decimal | Real):
        number = float(value)
        if number != number:
            return None
        return int(value) if number.is_integer() else number  # type: ignore[arg-type]
    text = plain(str(value))
    return None if not text or is_marker(text) else text
