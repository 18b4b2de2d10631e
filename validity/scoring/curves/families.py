"""The family of each kind of outcome. A kind that has none runs on the balanced scale alone."""

from dataclasses import replace
from functools import singledispatch
from typing import Any, ClassVar, TypeVar

import numpy as np

from validity.errors import InputError
from validity.scoring.curves.family import Family
from validity.scoring.losses import AnyLoss, BrierLoss, LogLoss, OwnLoss
from validity.scoring.outcomes.binary import BinaryOutcome
from validity.scoring.outcomes.categorical import CategoricalOutcome
from validity.scoring.outcomes.continuous import ContinuousOutcome
from validity.scoring.outcomes.discrete import DiscreteOutcome
from validity.scoring.outcomes.ordinal import OrdinalOutcome
from validity.scoring.outcomes.outcome import Outcome
from validity.scoring.outcomes.surrogate import SurrogateOutcome, cannot_correct
from validity.stats import cumulative_logit, logit
from validity.stats.arrays import Array, mean
from validity.stats.basis import Basis, Line
from validity.stats.fits import Fit, Regression

Classes = TypeVar("Classes", bound=DiscreteOutcome)


@singledispatch
def family_of(outcome: Outcome) -> Family[Any]:
    raise InputError(
        f"No curve can be fitted to the {outcome.kind} outcome {outcome.name!r}, so it runs on the "
        "balanced scale alone. Leave out `given`, `scale`, `loss`, `calibration`, `split` and "
        '`variance`, and use a method that works on means, such as "t".'
    )


@family_of.register(ContinuousOutcome)
class Gaussian(Family[ContinuousOutcome]):
    """Least squares, on the standardised outcome."""

    @staticmethod
    def mean(predictors: Array) -> Array:
        return predictors[0]

    def shifted(self, p: Array, by: Array) -> Array:
        return p + by[0]

    def coefficients(self, terms: Array, y: Array, weights: Array) -> tuple[Array, bool]:
        root = np.sqrt(weights)
        return np.linalg.lstsq(terms * root[:, None], y * root)[0][None], False

    def newton_step(self, terms: Array, p: Array, weights: Array, gradient: Array) -> Array:
        return np.linalg.lstsq((terms.T * weights) @ terms, gradient)[0]

    def suited_loss(self, loss: AnyLoss, scale: str) -> AnyLoss:
        if scale == "concordance" and loss == LogLoss():
            return BrierLoss()  # The verdict uses no loss, and the skill shown beside it is an R².
        if scale not in self.scales or not isinstance(loss, BrierLoss):
            raise InputError(
                f"The outcome {self.outcome.name!r} is continuous, and losses in different units "
                'cannot be compared. Pass scale="skill" and loss="brier" (--scale skill --loss '
                "brier), which make every skill an R², with a method that works on means, such as "
                '"t". Or name no scale, loss, curve or `given`, for the default test.'
            )
        return loss

    def minimises(self, loss: AnyLoss) -> bool:
        return isinstance(loss, BrierLoss)

    def scaled(self) -> ContinuousOutcome:
        centred = self.outcome.values - np.nanmean(self.outcome.values)
        centred /= np.nanmax(np.abs(centred))  # So that no square overflows.
        return replace(self.outcome, values=centred / np.nanstd(centred))


class OfClasses(Family[Classes]):
    """What the families of outcomes with classes share."""

    scales: ClassVar[tuple[str, ...]] = ("loss", "skill", "concordance")
    prediction = "a probability in [0, 1]"

    def suited_loss(self, loss: AnyLoss, scale: str) -> AnyLoss:
        if isinstance(loss, OwnLoss) and not self.is_scalar:
            kind, name = self.outcome.kind, self.outcome.name
            raise InputError(f'The {kind} outcome {name!r} needs loss="log" or loss="brier".')
        return loss

    def minimises(self, loss: AnyLoss) -> bool:
        return isinstance(loss, LogLoss) and loss.clip <= 1e-9

    def inverse_entropy(self, weights: Array | None) -> float:
        mass = np.bincount(self.outcome.values + 1, weights)[1:]
        shares = mass / mass.sum()
        return float(-1 / (shares @ np.log(shares)))

    def rarest(self) -> Array:
        return (self.outcome.values == self.outcome.counts.argmin()).astype(np.float64)

    def fold_codes(self) -> tuple[Array, int]:
        return self.outcome.values + 1, int(self.outcome.counts.argmin()) + 1

    def too_uniform(self, where: str) -> InputError:
        return self.outcome.lacks_a_class(where)

    def can_be(self, p: Array) -> bool:
        return bool(((p >= 0) & (p <= 1)).all())

    def estimator_prediction(self, estimator: Any, features: Array) -> Array:
        if not hasattr(estimator, "predict_proba"):  # A regressor of a 0/1 outcome.
            return estimator.predict(features)
        by_class = estimator.predict_proba(features)
        return by_class[:, 1] if self.is_scalar else by_class

    @property
    def counted(self) -> bool:
        return self.outcome.frequencies is not None


@family_of.register(BinaryOutcome)
class Binomial(OfClasses[BinaryOutcome]):
    """Logistic regression, which on a straight line is Platt scaling."""

    takes_counts = True

    @staticmethod
    def mean(predictors: Array) -> Array:
        return logit.logistic(predictors[0])

    def shifted(self, p: Array, by: Array) -> Array:
        return p * np.exp(by[0]) / (1 + p * np.expm1(by[0]))

    def coefficients(self, terms: Array, y: Array, weights: Array) -> tuple[Array, bool]:
        return logit.fit_logit(terms, np.stack([1 - y, y]).T, weights, self.counted)

    def newton_step(self, terms: Array, p: Array, weights: Array, gradient: Array) -> Array:
        return np.linalg.lstsq((terms.T * (weights * p * (1 - p))) @ terms, gradient)[0]

    def regress(self, basis: Basis, score: Array, y: Array, weights: Array) -> Fit:
        if not isinstance(basis, Line) or np.ptp(basis.standardise(score)) == 0:
            return super().regress(basis, score, y, weights)
        terms, classes = basis.terms(score), np.stack([1 - y, y]).T
        coefficients, separated = logit.fit_platt(terms, classes, weights, self.counted)
        return Regression(basis, coefficients, self.mean, separated)


@family_of.register(SurrogateOutcome)
class QuasiBinomial(OfClasses[SurrogateOutcome]):
    """A logistic curve for a surrogate, which is unbiased for the label but may leave [0, 1]."""

    mean = staticmethod(Binomial.mean)

    def shifted(self, p: Array, by: Array) -> Array:
        return Binomial(self.outcome).shifted(p, by)

    def coefficients(self, terms: Array, y: Array, weights: Array) -> tuple[Array, bool]:
        return self.outcome.model.fit(terms, y, weights)[None], False

    def newton_step(self, terms: Array, p: Array, weights: Array, gradient: Array) -> Array:
        weights = weights * self.outcome.model.gain(p)
        return Binomial(self.outcome).newton_step(terms, p, weights, gradient)

    def residuals(self, y: Array, p: Array) -> Array:
        return (self.outcome.model.gain(p) * (y - p))[:, None]

    def minimises(self, loss: AnyLoss) -> bool:
        return False

    def losses(self, loss: AnyLoss, y: Array, p: Array) -> Array:
        """Unbiased for the true label's, under any loss."""
        return y * loss(np.ones(len(y)), p) + (1 - y) * loss(np.zeros(len(y)), p)

    def inverse_entropy(self, weights: Array | None) -> float:
        """A skill's variance grows with the inflation, as it does with 1 / H."""
        rate = self.outcome.model.rate
        entropy = -rate * np.log(rate) - (1 - rate) * np.log1p(-rate)
        return float(self.outcome.inflation / entropy)

    def rarest(self) -> Array:
        return self.outcome.surrogate

    def can_fit(self, y: Array, weights: Array) -> bool:
        return bool(len(y) and 0 < mean(y, weights) < 1)

    def too_uniform(self, where: str) -> InputError:
        return cannot_correct(self.outcome, f"In {where}, a rate outside (0, 1) results")


@family_of.register(CategoricalOutcome)
class Multinomial(OfClasses[CategoricalOutcome]):
    """The multinomial logit."""

    scales = ("loss", "skill")
    is_scalar = False
    takes_counts = True

    mean = staticmethod(logit.class_probabilities)

    def shifted(self, p: Array, by: Array) -> Array:
        by = np.append(0, by)
        return p * np.exp(by) / (1 + p @ np.expm1(by))[:, None]

    def coefficients(self, terms: Array, y: Array, weights: Array) -> tuple[Array, bool]:
        return logit.fit_logit(terms, y, weights, self.counted)

    def newton_step(self, terms: Array, p: Array, weights: Array, gradient: Array) -> Array:
        return np.linalg.lstsq(logit.information(terms, p, weights), gradient)[0]

    def residuals(self, y: Array, p: Array) -> Array:
        return (y - p)[:, 1:]

    def suited_loss(self, loss: AnyLoss, scale: str) -> AnyLoss:
        if scale not in self.scales:
            name, column, first = self.outcome.name, self.outcome.column, self.outcome.classes[0]
            raise InputError(
                f"The classes of {name!r} are taken to have no order, so they have no "
                f"concordance. If they have one, give Ordinal({column!r}, order=[...]), or "
                f"ordinal({column}, order=[...]) on the command line. Otherwise leave "
                f'`scale` out, or test one class by a rule such as "{column} == {first}".'
            )
        return super().suited_loss(loss, scale)


@family_of.register(OrdinalOutcome)
class ProportionalOdds(OfClasses[OrdinalOutcome]):
    """The cumulative logit. Its linear predictors share their slopes."""

    is_scalar = False

    mean = staticmethod(cumulative_logit.ordered_probabilities)

    def shifted(self, p: Array, by: Array) -> Array:
        """To first order, so that a thin class between two cuts need not stay above 0."""
        below, above = cumulative_logit.either_side(p)
        return p + np.diff(-by * below * above, axis=1, prepend=0.0, append=0.0)

    def coefficients(self, terms: Array, y: Array, weights: Array) -> tuple[Array, bool]:
        return cumulative_logit.CumulativeLogit(terms, y, weights).fit()

    def residuals(self, y: Array, p: Array) -> Array:
        return cumulative_logit.cumulative_slopes(y, p)

    def newton_step(self, terms: Array, p: Array, weights: Array, gradient: Array) -> Array:
        model = cumulative_logit.CumulativeLogit(terms, self.outcome.target(), weights)
        return model.newton_step(p, gradient)

    def losses(self, loss: AnyLoss, y: Array, p: Array) -> Array:
        """The Brier loss is the ranked probability score."""
        if isinstance(loss, BrierLoss):
            return (np.cumsum(y - p, axis=1)[:, :-1] ** 2).mean(axis=1)
        return loss(y, p)
