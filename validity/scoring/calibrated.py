"""Fitting a calibrator for each fold and outcome."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from validity import limits
from validity.errors import InputError
from validity.inputs.outcomes import Outcome
from validity.inputs.sample import Sample
from validity.scoring.calibrators import Calibration
from validity.scoring.fit import Fit, constant
from validity.scoring.platt import fit_platt
from validity.scoring.splits import Fold

_FOLDS_AT_ONCE = 10


@dataclass(frozen=True, eq=False)
class Calibrated:
    """`fits[k][f]` predicts outcome k in fold f, and `base[k][f]` does so without the score."""

    sample: Sample
    calibration: Calibration
    folds: list[Fold]
    fits: list[list[Fit]]
    base: list[list[Fit]]

    @cached_property
    def times_evaluated(self) -> np.ndarray:
        times = np.zeros(self.sample.n, dtype=np.int16)
        for fold in self.folds:
            times[fold.test] += 1
        return times

    @cached_property
    def evaluated(self) -> np.ndarray | slice:
        times = self.times_evaluated
        return slice(None) if times.all() else np.flatnonzero(times)

    @cached_property
    def ever_calibrates(self) -> np.ndarray:
        ever = np.zeros(self.sample.n, dtype=bool)
        for fold in self.folds:
            ever |= fold.calibrates(self.sample.n)
        return ever


def calibrate(sample: Sample, folds: list[Fold], calibration: Calibration) -> Calibrated:
    _refuse_unsuited(sample, calibration)
    outcomes = sample.outcomes
    batched = [
        o
        for o in outcomes
        if calibration.name == "platt" and o.kind == "binary" and not calibration.own
    ]
    together = [o for o in batched if o.observation is None]
    groups = [group for group in [together, *([o] for o in batched if o not in together)] if group]
    fitters = {o: calibration.fitter(o.kind, sample.score) for o in outcomes if o not in batched}
    fits: dict[Outcome, list[Fit]] = {o: [] for o in outcomes}
    base: dict[Outcome, list[Fit]] = {o: [] for o in outcomes}

    for start in range(0, len(folds), _FOLDS_AT_ONCE):
        masks = np.stack([f.calibrates(sample.n) for f in folds[start : start + _FOLDS_AT_ONCE]])
        for outcome in outcomes:
            weights = sample.weights_of(outcome)
            base[outcome] += [Fit(constant(_base_rate(outcome, m, weights))) for m in masks]
        for group in groups:
            events = np.stack([outcome.values == 1 for outcome in group])
            for row in fit_platt(sample.score, events, masks, sample.weights_of(group[0])):
                for outcome, fit in zip(group, row, strict=True):
                    fits[outcome].append(fit)
        for outcome, fitter in fitters.items():
            weights = sample.weights_of(outcome)
            for mask in masks:
                rows = np.flatnonzero(mask & outcome.seen)
                w = np.ones(len(rows)) if weights is None else weights[rows]
                fits[outcome].append(fitter(sample.score[rows], outcome.target(rows), w))

    calibrated = Calibrated(sample, calibration, folds, [*fits.values()], [*base.values()])
    _refuse_thin_evaluation(calibrated)
    return calibrated


def _base_rate(outcome: Outcome, mask: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """The outcome's mean in the calibration rows, which must show all of its classes."""
    if outcome.kind == "continuous":
        rows = mask & outcome.seen
        values = outcome.values[rows]
        if not len(values) or np.ptp(values) == 0:
            raise _one_class(outcome, "one fold's calibration rows")
        return np.average(values, weights=None if weights is None else weights[rows])
    members = (mask & (outcome.values == c) for c in range(len(outcome.classes)))
    mass = np.array([np.count_nonzero(m) if weights is None else weights @ m for m in members])
    if not mass.all():
        raise _one_class(outcome, "one fold's calibration rows")
    return (mass / mass.sum())[1 if outcome.kind == "binary" else slice(None)]


def _one_class(outcome: Outcome, where: str) -> InputError:
    if outcome.kind == "continuous":
        return InputError(f"The outcome {outcome.name!r} is constant in {where}. Use more rows.")
    lack = "has one class" if outcome.kind == "binary" else "lacks a class"
    return InputError(
        f"The outcome {outcome.name!r} {lack} in {where}; its rarest class has "
        f"{outcome.counts.min():,} of all {outcome.counts.sum():,} rows. Use more rows, a less "
        "rare outcome, or a split that puts every class on both sides."
    )


def _refuse_unsuited(sample: Sample, calibration: Calibration) -> None:
    for outcome in sample.outcomes:
        if outcome.kind not in calibration.kinds:
            raise InputError(
                f"The calibration {calibration.name!r} does not serve the {outcome.kind} outcome "
                f'{outcome.name!r}. Use the default calibration, or "spline".'
            )
    if calibration.name == "none" and not 0 <= sample.score.min() <= sample.score.max() <= 1:
        raise InputError(
            f'With calibration="none" the score {sample.score_name!r} is taken as a probability, '
            f"but it runs from {sample.score.min():g} to {sample.score.max():g}, outside [0, 1]. "
            'Rescale it, or use calibration="platt".'
        )


def _refuse_thin_evaluation(calibrated: Calibrated) -> None:
    sample, rows = calibrated.sample, calibrated.evaluated
    if isinstance(rows, slice):
        return
    if len(rows) < limits.FEWEST_ROWS // 2:
        raise InputError(
            f"The split leaves too few rows to evaluate: {len(rows)}, and a test needs at least "
            f"{limits.FEWEST_ROWS // 2}. Calibrate on a smaller share, or use CrossFit()."
        )
    if sample.clusters is not None and np.ptp(sample.clusters[rows]) == 0:
        raise InputError("The split leaves one cluster to evaluate. Use CrossFit().")
    for outcome in sample.outcomes:
        values = outcome.values[rows][outcome.seen[rows]]
        if not len(values) or np.ptp(values) == 0:
            raise _one_class(outcome, "the rows to evaluate")
