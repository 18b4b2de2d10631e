"""The same folds and outcomes under other curves, for the cross-checks."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from validity.arrays import Array, mean
from validity.calibration.choices import PLATT, TWO_STEPS, Calibration
from validity.calibration.fold_fits import FoldFits, calibrate, fit_baselines, fit_each
from validity.fits.basis import Tabulated, rank_spline
from validity.fits.fit import Fit
from validity.outcomes.outcome import Outcome
from validity.scoring.held_out import HeldOut, hold_out
from validity.scoring.interactions import score_trend, slopes_by_covariate
from validity.scoring.lack_of_fit import with_jumps


def flexible(held_out: HeldOut, scale: str) -> HeldOut:
    """With a spline in the score's ranks, which can also jump where the first outcome does.

    It serves every outcome, or under concordance the first.
    """
    if scale == "concordance":
        return held_out.once("reordered", lambda: _reordered(held_out))
    make = _beyond_trend if held_out.sample.given else _curved
    return held_out.once("flexible", lambda: make(held_out))


def _curved(held_out: HeldOut, earlier: HeldOut | None = None, *more: Array) -> HeldOut:
    """`earlier` lends its base fits in place of those of `held_out`. `more` are further terms."""
    (first, *proxies), earlier = held_out.outcomes, earlier or held_out
    free = first.unconstrained()
    curved = _scored(earlier, _splines(held_out, [free, *proxies], earlier, *more))
    return curved if free is first else _without_overfit(curved)


def _without_overfit(curved: HeldOut) -> HeldOut:
    """With the first outcome's mean losses halfway to their in-sample values.

    A model with a curve for every class loses so much on held-out rows that a leak would not show.
    """
    fits, sample, (first, *others) = curved.fold_fits, curved.sample, curved.losses
    outcome, every_row = first.outcome, np.ones((1, sample.n), bool)
    weights = sample.design.row_weights * outcome.seen_weights * (fits.times_evaluated > 0)

    def shift(fit: Fit | None, held: float) -> float:
        assert fit is not None
        rows = outcome.losses(curved.loss, outcome.target(), fit.predict(fits.inputs))
        return float(mean(rows, weights) - held) / 2

    own = shift(
        fit_each(sample, [outcome], every_row, fits.calibration, fits.basis)[0][0], first.mean
    )
    base = shift(fit_baselines(sample, outcome, every_row, fits.base_basis)[0], first.base_mean)
    shifted = replace(first, rows=first.rows + own, mean=first.mean + own)
    shifted = replace(shifted, base_rows=first.base_rows + base, base_mean=first.base_mean + base)
    return replace(curved, losses=(shifted, *others))


def _beyond_trend(held_out: HeldOut) -> HeldOut:
    """Beside the score's trend: the worse for it of a spline in the score, and one in the rest."""
    trend, old, slopes = score_trend(held_out), held_out.fold_fits, slopes_by_covariate(held_out)

    def with_score(score: Array) -> HeldOut:
        sample = replace(old.sample, scores={old.sample.score_name: score}, given=trend.given)
        return replace(held_out, fold_fits=replace(old, sample=sample))

    def contrast(curved: HeldOut) -> float:
        return min(proxy.skill for proxy in curved.losses[1:]) - curved.losses[0].skill

    whole = _curved(with_score(old.sample.score), held_out, *slopes)
    return min(whole, _curved(with_score(trend.rest), whole, *slopes), key=contrast)


def flagged(held_out: HeldOut, flag: Array) -> HeldOut:
    """With a 0/1 flag in place of the score."""
    counted = not held_out.sample.given and all(o.source is None for o in held_out.outcomes)
    sides = Calibration("flag", TWO_STEPS.phrase, lambda *_: Tabulated(np.eye(2)))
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
    held_out: HeldOut, outcomes: Sequence[Outcome], earlier: HeldOut | None = None, *more: Array
) -> FoldFits:
    bins = held_out.bins
    spline = rank_spline(bins.normal_scores, held_out.sample.design.effective_rows)
    table, codes = with_jumps(held_out, outcomes[0], spline), bins.codes
    if more:  # Each row is then a bin of its own.
        table, codes = np.hstack([table[codes], *more]), np.arange(len(codes))
    basis = Tabulated(table)
    calibration = Calibration("flexible", "a spline in the score's ranks", lambda *_: basis)
    return _fitted(held_out, outcomes, calibration, codes, earlier)


def _reordered(held_out: HeldOut) -> HeldOut:
    """The impermissible outcome is ranked by the spline's held-out predictions of it."""
    fold_fits = _splines(held_out, [held_out.outcomes[0].ranked()])
    predicted = np.zeros(held_out.sample.n)
    for fold, fit, base in zip(fold_fits.folds, *fold_fits.fits, *fold_fits.base, strict=True):
        codes = fold_fits.sample.score[fold.test]
        predicted[fold.test] += fit.predict(codes) - base.predict(codes)
    times = np.maximum(fold_fits.times_evaluated, 1)
    return replace(held_out, impermissible_score=predicted / times)
