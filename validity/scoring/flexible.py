"""The same folds and outcomes under other curves, for the cross-checks."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from validity.arrays import Array
from validity.calibration.choices import PLATT, TWO_STEPS, Calibration
from validity.calibration.fold_fits import FoldFits, calibrate
from validity.fits.basis import Tabulated, rank_spline
from validity.outcomes.outcome import Outcome
from validity.scoring.held_out import HeldOut, hold_out
from validity.scoring.lack_of_fit import with_jumps
from validity.scoring.score_trend import split_by_trend


def flexible(held_out: HeldOut, scale: str) -> HeldOut:
    """With a spline in the score's ranks, which can also jump where the first outcome does.

    It serves every outcome, or under concordance the first.
    """
    if scale == "concordance":
        return held_out.once("reordered", lambda: _reordered(held_out))
    make = _beyond_trend if held_out.sample.given else _curved
    return held_out.once("flexible", lambda: make(held_out))


def _curved(held_out: HeldOut, earlier: HeldOut | None = None) -> HeldOut:
    """`earlier` lends its base fits in place of those of `held_out`."""
    (first, *proxies), earlier = held_out.outcomes, earlier or held_out
    return _scored(earlier, _splines(held_out, [first.unconstrained(), *proxies], earlier))


def _beyond_trend(held_out: HeldOut) -> HeldOut:
    """Beside the score's trend: the worse for it of a spline in the score, and one in the rest."""
    (given, rest), old = split_by_trend(held_out), held_out.fold_fits

    def with_score(score: Array) -> HeldOut:
        sample = replace(old.sample, scores={old.sample.score_name: score}, given=given)
        return replace(held_out, fold_fits=replace(old, sample=sample))

    def contrast(curved: HeldOut) -> float:
        return min(proxy.skill for proxy in curved.losses[1:]) - curved.losses[0].skill

    whole = _curved(with_score(old.sample.score), held_out)
    return min(whole, _curved(with_score(rest), whole), key=contrast)


def flagged(held_out: HeldOut, flag: Array) -> HeldOut:
    """With a 0/1 flag in place of the score."""
    counted = not held_out.sample.given and all(o.source is None for o in held_out.outcomes)
    sides = Calibration("flag", TWO_STEPS.phrase, lambda flag: Tabulated(np.eye(2)))
    calibration = TWO_STEPS if counted else sides
    codes = flag if counted else flag.astype(np.intp)
    return _scored(held_out, _fitted(held_out, held_out.outcomes, calibration, codes))


def by_class(held_out: HeldOut) -> list[HeldOut]:
    """With each class of the impermissible outcome, against the rest, in that outcome's place."""

    def make() -> list[HeldOut]:
        classes, calibration = held_out.outcomes[0].against_rest(), held_out.fold_fits.calibration
        if not classes:
            return []
        calibration = calibration if calibration.serves(classes[0]) else PLATT
        outcomes = [*classes, *held_out.outcomes[1:]]
        together = _scored(
            held_out, _fitted(held_out, outcomes, calibration, held_out.sample.score)
        )
        proxies = range(len(classes), len(outcomes))
        return [together.select([c, *proxies]) for c in range(len(classes))]

    return held_out.once("classes", make)


def _fitted(
    held_out: HeldOut,
    outcomes: Sequence[Outcome],
    calibration: Calibration,
    score: Array,
    earlier: HeldOut | None = None,
) -> FoldFits:
    sample, old = held_out.sample, (earlier or held_out).fold_fits
    sample = replace(sample, scores={sample.score_name: score}, outcomes=tuple(outcomes))
    return calibrate(sample, old.folds, calibration, old)


def _scored(held_out: HeldOut, fold_fits: FoldFits) -> HeldOut:
    return hold_out(fold_fits, held_out.loss, held_out.seed, held_out)


def _splines(
    held_out: HeldOut, outcomes: Sequence[Outcome], earlier: HeldOut | None = None
) -> FoldFits:
    bins = held_out.bins
    spline = rank_spline(bins.normal_scores, held_out.sample.design.effective_rows)
    basis = Tabulated(with_jumps(held_out, outcomes[0], spline))
    calibration = Calibration("flexible", "a spline in the score's ranks", lambda codes: basis)
    return _fitted(held_out, outcomes, calibration, bins.codes, earlier)


def _reordered(held_out: HeldOut) -> HeldOut:
    """The impermissible outcome is ranked by the spline's held-out predictions of it."""
    fold_fits = _splines(held_out, [held_out.outcomes[0].ranked()])
    predicted = np.zeros(held_out.sample.n)
    for fold, fit, base in zip(fold_fits.folds, *fold_fits.fits, *fold_fits.base, strict=True):
        codes = fold_fits.sample.score[fold.test]
        predicted[fold.test] += fit.predict(codes) - base.predict(codes)
    times = np.maximum(fold_fits.times_evaluated, 1)
    return replace(held_out, impermissible_score=predicted / times)
