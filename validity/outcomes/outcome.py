"""What the shared code asks of an outcome, whatever its kind."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from validity.arrays import EVERY_ROW, Array, Rows, take
from validity.design import Design
from validity.errors import InputError
from validity.fits.basis import Basis, Tabulated
from validity.fits.fit import Constant, Fit, Regression
from validity.losses import AnyLoss
from validity.results.caution import Caution


@dataclass(frozen=True, eq=False)
class Outcome(ABC):
    """An outcome's value in each row. `observation` is seen / probability, if only some have it.

    `y` below is the `target`, and `p` a prediction of it.
    """

    kind: ClassVar[str]
    scales: ClassVar[tuple[str, ...]] = ("loss", "skill", "concordance")
    prediction: ClassVar[str]

    name: str
    values: Array
    column: str = ""
    observation: Array | None = None
    cautions: tuple[Caution, ...] = ()

    # Reading

    @property
    @abstractmethod
    def seen(self) -> Array:
        """Which rows have a value."""

    @abstractmethod
    def prepared(self) -> Self:
        """The outcome checked on its final rows, of which some were seen."""

    def of_rows(self, rows: Array) -> Self:
        return replace(self, values=self.values[rows], observation=take(self.observation, rows))

    def repeats(self, other: Self) -> bool:
        """Whether another outcome of this kind, from the same column, is this one again."""
        return True

    # Fitting

    @abstractmethod
    def target(self, rows: Rows = EVERY_ROW) -> Array:
        """What a calibrator predicts. A row that was not seen has a filler, and weight 0."""

    @abstractmethod
    def fold_codes(self) -> tuple[Array, int, int]:
        """The codes for the folds to balance, their number, and the one to spread over clusters."""

    @abstractmethod
    def baseline(self, calibrates: Array, weights: Array | None) -> Constant | None:
        """The prediction without the score, or `None` if these rows vary too little to fit."""

    @abstractmethod
    def too_uniform(self, where: str) -> InputError:
        """The error for rows that vary too little."""

    @property
    def is_scalar(self) -> bool:
        """Whether the target is one number, so that a regression has one linear predictor."""
        return self.target(slice(1)).ndim == 1

    @staticmethod
    @abstractmethod
    def mean(predictors: Array, /) -> Array:
        """The inverse link, from a row for each linear predictor to predictions."""

    @abstractmethod
    def coefficients(self, terms: Array, y: Array, weights: Array) -> tuple[Array, bool]:
        """A regression's coefficients, and whether its targets had to be smoothed."""

    def regress(self, basis: Basis, score: Array, y: Array, weights: Array) -> Fit:
        if np.ptp(score) == 0:
            return Constant(weights @ y / weights.sum())
        coefficients, separated = self.coefficients(basis.terms(score), y, weights)
        return Regression(basis, coefficients, self.mean, separated)

    def regress_on_bins(
        self, basis: Tabulated, codes: Array, masks: Array, weights: Array | None
    ) -> list[Fit]:
        """The regression on each mask of the rows, from each bin's weight and mean."""
        y, bins = self.target(), len(basis.table)
        columns = y.reshape(len(y), -1).T
        fits: list[Fit] = []
        for mask in masks:
            row_weights = mask if weights is None else mask * weights
            mass = np.bincount(codes, row_weights, bins)
            sums = np.column_stack([np.bincount(codes, row_weights * x, bins) for x in columns])
            # One more row at the base rate, spread over the bins, keeps every logit finite.
            extra = mass.sum() / np.count_nonzero(mask) / bins
            means = (sums + extra * sums.sum(axis=0) / mass.sum()) / (mass + extra)[:, None]
            target = means.reshape(bins, *y.shape[1:])
            coefficients, _ = self.coefficients(basis.table, target, mass + extra)
            fits.append(Regression(basis, coefficients, self.mean))
        return fits

    @classmethod
    def regress_together(
        cls,
        outcomes: Sequence[Self],
        basis: Basis,
        score: Array,
        masks: Array,
        weights: Array | None,
    ) -> list[list[Fit]] | None:
        """Each outcome's fit in each fold, if this kind has a quicker way than one at a time."""
        return None

    def can_be(self, p: Array) -> bool:
        """Whether these are all the kind's `prediction`."""
        return bool(np.isfinite(p).all())

    def estimator_target(self, y: Array) -> Array:
        """`y` as a scikit-learn estimator takes it."""
        return y

    def estimator_prediction(self, estimator: Any, features: Array) -> Array:
        return estimator.predict(features)

    # Scoring

    def suited_loss(self, loss: AnyLoss, scale: str) -> AnyLoss:
        """The loss to score with. Raise if this kind cannot take the loss or the scale."""
        return loss

    def losses(self, loss: AnyLoss, y: Array, p: Array) -> Array:
        return loss(y, p)

    @abstractmethod
    def minimises(self, loss: AnyLoss) -> bool:
        """Whether a regression minimises this loss, so that its error cancels at first order."""

    @abstractmethod
    def residuals(self, y: Array, p: Array) -> Array:
        """The log-likelihood's slope in each linear predictor, as rows × predictors."""

    @abstractmethod
    def information(self, terms: Array, p: Array, weights: Array) -> Array:
        """The Fisher information of a regression's coefficients."""

    @abstractmethod
    def shifted(self, p: Array, by: Array) -> Array:
        """The predictions when `by` is added to the linear predictors."""

    def inverse_entropy(self, weights: Array | None) -> float:
        """1 / H in nats, which grows as a class gets rare. It is 0 without classes."""
        return 0.0

    def rarest(self) -> Array:
        """The rarest class as 0 and 1, for a kind that has classes."""
        return self.target()

    # Checking and showing

    @cached_property
    def levels(self) -> Array | None:
        """The ranks of the values from 0, ties alike, or `None` for a kind with no order."""
        return np.unique(self.target(), return_inverse=True)[1]

    def ranked(self) -> "Outcome":
        """An outcome with this order, which no monotone change of the values would alter."""
        return self

    def against_rest(self) -> list["Outcome"]:
        """Each of several classes, as a binary outcome."""
        return []

    def checks(
        self, design: Design, sides: Mapping[str, Rows], losses: Array | None
    ) -> Iterator[Caution]:
        """`losses` are those of the rows in `sides["evaluate"]`, if the verdict rests on them."""
        return iter(())

    def curves(self) -> dict[str, Array]:
        """By its label, the target of each column of the predictions."""
        return {self.name: self.target()}

    def facts(self, rows: Rows, weights: Array | None) -> dict[str, float]:
        """The kind's own cells in a result's table of outcomes."""
        return {}
