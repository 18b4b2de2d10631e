"""Outcomes: binary by default, or named as continuous or categorical."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from validity import limits
from validity.errors import InputError, listing, one_of
from validity.inputs import rules
from validity.inputs.columns import MISSING, labels, numbers
from validity.inputs.table import Table, positions
from validity.results.caution import Caution

Kind = Literal["binary", "continuous", "categorical"]

FEWEST_IN_CLASS = 5


@dataclass(frozen=True)
class Continuous:
    """A numeric outcome, calibrated by regression under squared error.

    It needs `scale="skill"` and `loss="brier"`, which make every skill an R².

    Attributes:
        column: The name of the column.
        transform: For heavy tails: `"log"`, `"log1p"` (log(1 + y), for counts) or `"rank"`.
    """

    column: str
    transform: str | None = None

    def __post_init__(self) -> None:
        if self.transform is not None:
            one_of("transform", self.transform, ("log", "log1p", "rank"))

    def __str__(self) -> str:
        return f"{self.transform or 'continuous'}({self.column})"


@dataclass(frozen=True)
class Categorical:
    """An outcome with several unordered classes, calibrated by multinomial logit.

    Attributes:
        column: The name of the column.
    """

    column: str

    def __str__(self) -> str:
        return f"categorical({self.column})"


OutcomeSpec = str | Continuous | Categorical


def parse_spec(spec: Any, names: list[str]) -> OutcomeSpec:
    """Read the text form of a `Continuous` or `Categorical`, such as `log(cost)`."""
    if isinstance(spec, int | np.integer):
        return str(spec)
    if not isinstance(spec, OutcomeSpec):
        raise InputError(
            f'An outcome must be a column\'s name or a rule such as "age < 25", not '
            f"{type(spec).__name__}. Put the values in the data, and name that column."
        )
    if not isinstance(spec, str) or positions(spec, names) or not spec.endswith(")"):
        return spec
    word, _, column = spec[:-1].partition("(")
    if word == "categorical":
        return Categorical(column)
    if word in ("continuous", "log", "log1p", "rank"):
        return Continuous(column, None if word == "continuous" else word)
    return spec


def source_columns(spec: Any, names: list[str]) -> tuple[str, ...]:
    """The columns that a name, a rule or an outcome reads."""
    parsed = parse_spec(spec, names)
    return (rules.parse(parsed, names).column if isinstance(parsed, str) else parsed.column,)


@dataclass(frozen=True, eq=False)
class Outcome:
    """An outcome's values: class codes with −1 for missing, or numbers with NaN for missing.

    `observation` is seen / probability for an outcome that only some rows have.
    """

    name: str
    kind: Kind
    values: np.ndarray
    column: str = ""
    cut: float | None = None
    classes: tuple[Any, ...] = (0, 1)
    transform: str | None = None
    observation: np.ndarray | None = None
    cautions: tuple[Caution, ...] = ()

    @cached_property
    def seen(self) -> np.ndarray:
        return ~np.isnan(self.values) if self.kind == "continuous" else self.values != MISSING

    @cached_property
    def counts(self) -> np.ndarray:
        """The rows in each class of a discrete outcome."""
        return np.array([np.count_nonzero(self.values == c) for c in range(len(self.classes))])

    def target(self, rows: np.ndarray | slice) -> np.ndarray:
        """What a calibrator predicts: 0/1, numbers, or a 0/1 column for each class.

        A row that was not seen has weight 0 wherever it is used, and a filler here.
        """
        values = self.values[rows]
        if self.kind == "continuous":
            return np.nan_to_num(values)
        if self.kind == "binary":
            return (values == 1).astype(np.float64)
        return np.eye(len(self.classes))[values]

    def of_rows(self, rows: np.ndarray) -> "Outcome":
        observation = None if self.observation is None else self.observation[rows]
        return replace(self, values=self.values[rows], observation=observation)

    def prepared(self) -> "Outcome":
        """The outcome checked on its final rows: standardised, or without its empty classes."""
        if not self.seen.any():
            raise InputError(f"The outcome {self.name!r} is missing in every row.")
        if self.kind == "continuous":
            return replace(self, values=self._standardised(), transform=None)
        present = self.counts > 0
        classes = tuple(c for c, used in zip(self.classes, present, strict=True) if used)
        if len(classes) == 1:
            raise InputError(
                f"The outcome {self.name!r} has one class: it is {classes[0]!r} in every row. "
                "Choose a rule, a cut or rows that give both classes."
            )
        if self.kind == "binary":
            return self
        if thin := [
            c for c, n in zip(self.classes, self.counts, strict=True) if 0 < n < FEWEST_IN_CLASS
        ]:
            raise InputError(
                f"The outcome {self.name!r} has fewer than {FEWEST_IN_CLASS} rows in the class "
                f"{listing(thin)}. Merge it with another class."
            )
        recode = np.append(np.cumsum(present) - 1, MISSING).astype(np.int8)
        return replace(self, values=recode[self.values], classes=classes)

    def _standardised(self) -> np.ndarray:
        values = self.values
        if self.transform == "rank":
            from scipy.stats import rankdata

            values = rankdata(values, nan_policy="omit")
        elif self.transform is not None:
            floor = 0 if self.transform == "log" else -1
            if (least := np.nanmin(values)) <= floor:
                raise InputError(
                    f"The transform {self.transform!r} needs values above {floor}, but "
                    f'{self.column!r} goes down to {least:g}. Use "rank", or "log1p" for zeros.'
                )
            values = np.log(values) if self.transform == "log" else np.log1p(values)
        if np.nanmin(values) == np.nanmax(values):
            raise InputError(
                f"The continuous outcome {self.name!r} is constant, so there is nothing to "
                "predict. Choose an outcome that varies."
            )
        centred = values - np.nanmean(values)
        centred /= np.nanmax(np.abs(centred))
        return centred / np.nanstd(centred)


def read_outcome(table: Table, spec: Any) -> Outcome:
    parsed = parse_spec(spec, table.names)
    if isinstance(parsed, str):
        rule = rules.parse(parsed, table.names)
        values, cut, doubts = rules.apply(rule, table)
        return Outcome(parsed, "binary", values, str(table[rule.column].name), cut, cautions=doubts)
    column = table[parsed.column]
    name, source = str(parsed), str(column.name)
    if isinstance(parsed, Continuous):
        return Outcome(name, "continuous", numbers(column), source, transform=parsed.transform)
    found = labels(column)
    remedy = "Merge classes, or use Continuous for a numeric outcome."
    limits.at_most(limits.CLASSES, len(found.values), f"classes in {source!r}", remedy)
    codes = found.distinct().codes.astype(np.int8)
    return Outcome(
        name,
        "categorical",
        codes,
        source,
        classes=tuple(found.values),
        cautions=found.missing_label_cautions(),
    )


def read_binary(table: Table, spec: Any) -> Outcome:
    outcome = read_outcome(table, spec)
    if outcome.kind != "binary":
        raise InputError(
            f"{outcome.name!r} must be binary here. Give a 0/1 column, or a rule such as "
            f'"{outcome.column} > median".'
        )
    return outcome
