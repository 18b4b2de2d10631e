"""Each row's held-out loss for each outcome, with and without the score."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from validity.errors import InputError
from validity.inputs.outcomes import Outcome
from validity.inputs.sample import Sample, take
from validity.scoring.calibrated import Calibrated
from validity.scoring.differences import Differences, mean
from validity.scoring.influence import fit_influence
from validity.scoring.losses import AnyLoss, BrierLoss, LogLoss, OwnLoss
from validity.scoring.steps import deciles

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Losses:
    """One outcome's losses in the evaluated rows, and their weighted means.

    `base` is the loss of predicting the calibration rows' base rate. The influences, on all the
    sample's rows, are `None` where the fit's error cancels.
    """

    outcome: Outcome
    rows: np.ndarray
    base_rows: np.ndarray
    mean: float
    base_mean: float
    influence: np.ndarray | None
    base_influence: np.ndarray | None

    @property
    def skill(self) -> float:
        return 1 - self.mean / self.base_mean if self.base_mean > 0 else np.nan


@dataclass(frozen=True, eq=False)
class HeldOut:
    """The losses of every outcome, the impermissible one first."""

    calibrated: Calibrated
    loss: AnyLoss
    losses: tuple[Losses, ...]
    # What has been derived from these losses, for the methods and sweeps that share them.
    _derived: dict[object, Any] = field(default_factory=dict, init=False)

    def once(self, key: object, derive: Callable[[], T]) -> T:
        if key not in self._derived:
            self._derived[key] = derive()
        return self._derived[key]

    @cached_property
    def deciles(self) -> np.ndarray:
        return deciles(self.sample.score)

    @property
    def sample(self) -> Sample:
        return self.calibrated.sample

    @cached_property
    def weights(self) -> np.ndarray | None:
        return take(self.sample.weights, self.calibrated.evaluated)

    @cached_property
    def clusters(self) -> np.ndarray | None:
        return take(self.sample.clusters, self.calibrated.evaluated)

    @property
    def scales(self) -> tuple[str, ...]:
        """The scales on which these outcomes can be compared."""
        loss = all(losses.outcome.kind != "continuous" for losses in self.losses)
        skill = all(losses.base_mean > 0 for losses in self.losses)
        return ("loss",) * loss + ("skill",) * skill

    def select(self, kept: list[int]) -> "HeldOut":
        """Some of the outcomes, in another order, on the same folds."""
        whole = self.calibrated
        calibrated = replace(
            whole,
            sample=replace(whole.sample, outcomes=tuple(whole.sample.outcomes[k] for k in kept)),
            fits=[whole.fits[k] for k in kept],
            base=[whole.base[k] for k in kept],
        )
        return HeldOut(calibrated, self.loss, tuple(self.losses[k] for k in kept))

    def of_rows(self, values: np.ndarray) -> Differences:
        """Any quantity in the evaluated rows, with their weights and clusters."""
        return Differences(values, weights=self.weights, clusters=self.clusters)


def refuse_unsuited_loss(sample: Sample, loss: AnyLoss, scale: str) -> None:
    for outcome in sample.outcomes:
        if outcome.kind == "continuous" and (scale != "skill" or not isinstance(loss, BrierLoss)):
            raise InputError(
                f"The outcome {outcome.name!r} is continuous, and losses in different units cannot "
                'be compared. Pass scale="skill" and loss="brier" (--scale skill --loss brier), '
                'which make every skill an R², with a method that works on means, such as "t".'
            )
        if outcome.kind == "categorical" and isinstance(loss, OwnLoss):
            raise InputError(
                f'The categorical outcome {outcome.name!r} needs loss="log" or loss="brier".'
            )


def hold_out(calibrated: Calibrated, loss: AnyLoss) -> HeldOut:
    scores = [calibrated.sample.score[fold.test] for fold in calibrated.folds]
    losses = (_losses(calibrated, k, scores, loss) for k in range(len(calibrated.fits)))
    return HeldOut(calibrated, loss, tuple(losses))


def _losses(calibrated: Calibrated, k: int, scores: list[np.ndarray], loss: AnyLoss) -> Losses:
    sample, evaluated = calibrated.sample, calibrated.evaluated
    outcome, fits, base = sample.outcomes[k], calibrated.fits[k], calibrated.base[k]
    with_score, without = np.zeros(sample.n), np.zeros(sample.n)
    times = calibrated.times_evaluated[evaluated]
    repeated = times.max() > 1
    for fold, score, fit, base_fit in zip(calibrated.folds, scores, fits, base, strict=True):
        y = outcome.target(fold.test)
        for total, predict in ((with_score, fit.predict), (without, base_fit.predict)):
            losses = loss(y, predict(score))
            total[fold.test] = total[fold.test] + losses if repeated else losses

    weights = take(sample.weights, evaluated)
    observation = take(outcome.observation, evaluated)

    def finished(total: np.ndarray) -> np.ndarray:
        rows = total[evaluated] / times if repeated else total[evaluated]
        if observation is None:
            return rows
        # The rows of a ratio estimator: their mean is m, and their variance is that of m.
        share = observation / mean(observation, weights)
        m = mean(share * rows, weights)
        return m + share * (rows - m)

    influence = base_influence = None
    basis = calibrated.calibration.basis
    minimised = outcome.kind == "continuous" or (isinstance(loss, LogLoss) and loss.clip <= 1e-9)
    if basis is not None and not minimised:
        design = basis(sample.score)(sample.score)
        influence = fit_influence(calibrated, outcome, fits, design, loss)
    if isinstance(loss, OwnLoss):  # The base rate minimises any proper loss, but this may be none.
        base_influence = fit_influence(calibrated, outcome, base, np.ones((sample.n, 1)), loss)
    rows, base_rows = finished(with_score), finished(without)
    means = float(mean(rows, weights)), float(mean(base_rows, weights))
    return Losses(outcome, rows, base_rows, *means, influence, base_influence)
