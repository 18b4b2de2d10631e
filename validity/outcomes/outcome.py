"""What the shared code asks of an outcome, whatever its kind."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from validity.arrays import EVERY_ROW, Array, Rows, take
from validity.design import Design
from validity.errors import InputError
from validity.fits.basis import Basis, Tabulated
from validity.fits.binning import tally
from validity.fits.fit import Constant, Fit, Regression
from validity.losses import AnyLoss
from validity.results.caution import Caution

# The `tail_weight` past which no standard error of a skill can be trusted.
HEAVIEST_TAIL = 0.3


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
        weighted = [weights, *(x if weights is None else x * weights for x in np.atleast_2d(y.T))]
        tallies = tally(codes, bins, masks, weighted)
        # One more row at the base rate, spread over the bins, keeps every logit finite.
        rows = np.count_nonzero(masks, axis=1)[:, None, None]
        tallies += tallies.sum(axis=2, keepdims=True) / rows / bins
        mass = tallies[:, 0]
        means = (tallies[:, 1:] / mass[:, None]).transpose(0, 2, 1).reshape(-1, bins, *y.shape[1:])
        return [Regression(basis, c, self.mean) for c in self.each_fit(basis.table, means, mass)]

    def each_fit(self, terms: Array, means: Array, mass: Array) -> Iterable[Array]:
        """The coefficients for each of several tables of the bins' means and weights."""
        return (self.coefficients(terms, *table)[0] for table in zip(means, mass, strict=True))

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

    def tail_weight(self, weights: Array | None) -> float:
        """How far heavy tails skew the estimate of this outcome's skill. It is 0 without them."""
        return 0.0

    def tail_remedy(self) -> str:
        return 'Use scale="concordance".'

    def checks(
        self, design: Design, sides: Mapping[str, Rows], by_losses: bool
    ) -> Iterator[Caution]:
        """`sides` has the rows that `calibrate` and `evaluate`. Concordance is not `by_losses`."""
        return iter(())

    def curves(self) -> dict[str, Array]:
        """By its label, the target of each column of the predictions."""
        return {self.name: self.target()}

    def facts(self, rows: Rows, weights: Array | None) -> dict[str, float]:
        """The kind's own cells in a result's table of outcomes."""
        return {}
