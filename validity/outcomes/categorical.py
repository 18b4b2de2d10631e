"""An outcome with several unordered classes, calibrated by multinomial logit."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from validity import limits
from validity.arrays import EVERY_ROW, Array, Rows
from validity.errors import InputError, listing
from validity.fits.logit import class_probabilities
from validity.inputs.columns import MISSING, labels
from validity.inputs.outcomes import Kind
from validity.inputs.table import Table
from validity.losses import AnyLoss, OwnLoss
from validity.outcomes.binary import BinaryOutcome
from validity.outcomes.discrete import DiscreteOutcome
from validity.outcomes.outcome import Outcome

FEWEST_IN_CLASS = 5


@dataclass(frozen=True)
class Categorical(Kind):
    """An outcome with several unordered classes, calibrated by multinomial logit.

    Attributes:
        column: The name of the column.
    """

    _words = ("categorical",)
    column: str

    def __str__(self) -> str:
        return f"categorical({self.column})"

    def _read(self, table: Table) -> "CategoricalOutcome":
        classes = labels(table[self.column])
        remedy = "Merge classes, or use Continuous for a numeric outcome."
        limits.at_most(limits.CLASSES, len(classes.values), f"classes in {classes.name!r}", remedy)
        return CategoricalOutcome(
            str(self),
            classes.distinct().codes.astype(np.int8),
            classes.name,
            cautions=classes.cautions(),
            classes=tuple(classes.values),
        )


@dataclass(frozen=True, eq=False)
class CategoricalOutcome(DiscreteOutcome):
    kind: ClassVar[str] = "categorical"
    scales: ClassVar[tuple[str, ...]] = ("loss", "skill")

    mean = staticmethod(class_probabilities)

    @property
    def takes_counts(self) -> bool:
        return type(self) is CategoricalOutcome

    def prepared(self) -> Self:
        """Without the classes that no row has."""
        super().prepared()
        sizes = dict(zip(self.classes, self.counts, strict=True))
        if thin := [label for label, size in sizes.items() if 0 < size < FEWEST_IN_CLASS]:
            raise InputError(
                f"The outcome {self.name!r} has fewer than {FEWEST_IN_CLASS} rows in the class "
                f"{listing(thin)}. Merge it with another class."
            )
        recode = np.append(np.cumsum(self.counts > 0) - 1, MISSING).astype(np.int8)
        present = tuple(label for label, size in sizes.items() if size)
        return replace(self, values=recode[self.values], classes=present)

    def target(self, rows: Rows = EVERY_ROW) -> Array:
        return np.eye(len(self.classes))[self.values[rows]]

    def estimator_target(self, y: Array) -> Array:
        return y.argmax(axis=1)

    def suited_loss(self, loss: AnyLoss, scale: str) -> AnyLoss:
        if scale not in self.scales:
            raise InputError(
                f"The classes of {self.name!r} are taken to have no order, so they have no "
                f"concordance. If they have one, give Ordinal({self.column!r}, order=[...]), or "
                f"ordinal({self.column}, order=[...]) on the command line. Otherwise use "
                f'scale="skill", or test one class by a rule such as "{self.column} == '
                f'{self.classes[0]}".'
            )
        if isinstance(loss, OwnLoss):
            raise InputError(
                f'The categorical outcome {self.name!r} needs loss="log" or loss="brier".'
            )
        return loss

    @cached_property
    def levels(self) -> Array | None:
        return None

    def against_rest(self) -> list[Outcome]:
        return [
            BinaryOutcome(
                f"{self.column} == {label}",
                np.where(self.seen, self.values == c, np.int8(MISSING)),
                self.column,
                self.observation,
                frequencies=self.frequencies,
            )
            for c, label in enumerate(self.classes)
        ]

    def curves(self) -> dict[str, Array]:
        return {f"{self.column}: {label}": self.values == c for c, label in enumerate(self.classes)}
