"""The differences on each scale of fitted curves, and the definition of their standard error.

    variance = max(sandwich or jackknife, floors)

The *sandwich* is the design's variance of the mean of the held-out rows, each with its influence
through the fits. It has two additions:

- `_of_calibration_rows`, where some rows only calibrate;
- `_of_rare_outcome`, on the skill scale.

The *jackknife* is Σ scaleᵣ·(θᵣ − θ)², where θᵣ is the in-sample contrast when refitted in replicate
r. The estimate is then the smaller of the held-out and the in-sample contrast, since each alone
passes some nulls too often.

The *floors* are:

- `for_either_direction`, on the concordance scale;
- `_by_discordance` there, and `_by_roots` on the skill scale, under the jackknife of one score;
- the sandwich, under the jackknife of losses whose calibrator has no basis. Such a calibrator may
  learn its rows by heart, so that in sample nothing varies.

The default test fits no curve, and its variance is in `scoring/balanced.py`.
"""

from dataclasses import replace
from typing import Literal, get_args

import numpy as np

from validity.scoring.curves.contrast_rows import (
    ContrastRows,
    concordance_rows,
    left_out_concordances,
    loss_rows,
)
from validity.scoring.curves.families import family_of
from validity.scoring.curves.held_out import HeldOut
from validity.scoring.differences import Differences
from validity.stats.arrays import Array, take
from validity.stats.basis import line_basis
from validity.stats.estimate import ZERO, Estimate, for_either_direction

Scale = Literal["balanced", "loss", "skill", "concordance", "correlation"]
SCALES: tuple[str, ...] = get_args(Scale)
Variance = Literal["jackknife", "sandwich"]


def differences_on(
    held_out: HeldOut, scale: str, variance: str, against: HeldOut | None = None
) -> Differences:
    """The score's differences, or their gain over those of the score `against`, computed once."""

    def make() -> Differences:
        if scale == "concordance":
            return _of_concordances(held_out, variance, against)
        rows = loss_rows(held_out, scale)
        if against is not None:
            return _floored(held_out, scale, variance, rows - loss_rows(against, scale))
        by_roots = scale == "skill" and variance == "jackknife"
        return _floored(held_out, scale, variance, rows, _by_roots(held_out) if by_roots else 0)

    return held_out.once((scale, variance, against), make)


def _of_concordances(held_out: HeldOut, variance: str, against: HeldOut | None) -> Differences:
    """The contrast is taken against the larger of C(imp) and 1 − C(imp), which is the nearer."""
    terms = concordance_rows(held_out)
    doubt: Array | float = 1.0
    if against is not None:
        old, mirrored = concordance_rows(against)
        terms = terms[0] - old, terms[1] - old
        # Where the old score could point either way, two terms have a chance to give the pass.
        lean = held_out.design.mean_of(mirrored.values - old.values)
        doubt = np.where(lean.values < 2.58 * lean.std_error, 1.2, 1.0)
    nearer, farther = (_floored(held_out, "concordance", variance, term) for term in terms)
    error = doubt * for_either_direction(nearer.contrast, farther.contrast)
    if variance == "jackknife" and against is None:
        # Without the cap, a C near 1 would fail however far ahead it is.
        error = np.maximum(error, np.minimum(_by_discordance(held_out), 2 * nearer.std_error))
    if (error == nearer.std_error).all():
        return nearer
    return _floored(held_out, "concordance", variance, terms[0], error**2)


def _floored(
    held_out: HeldOut, scale: str, variance: str, rows: ContrastRows, floor: Array | float = 0
) -> Differences:
    """With the sandwich's or the jackknife's variance, and at least the `floor`."""
    sandwich = _sandwich(held_out, scale, rows)
    if variance == "jackknife":
        if held_out.fold_fits.basis is None and scale != "concordance":
            floor = np.maximum(floor, sandwich.contrast.variance)
        contrast = _jackknife(held_out, rows.replicates(), sandwich.estimate, floor)
        return sandwich._with_contrast(contrast.without_rounding(sandwich.values))
    if not (shortfall := np.maximum(floor - sandwich.contrast.variance, 0)).any():
        return sandwich
    return replace(sandwich, extra_covariance=sandwich.extra_covariance + np.diag(shortfall))


def _sandwich(held_out: HeldOut, scale: str, rows: ContrastRows) -> Differences:
    extra = _of_calibration_rows(held_out, rows)
    if scale == "skill":
        extra += np.diag(_of_rare_outcome(held_out, held_out.design.mean(rows.values)))
    largest_base_loss = max(abs(losses.base_mean) for losses in held_out.losses)
    return Differences._on(
        held_out.design,
        rows.values,
        names=tuple(outcome.name for outcome in held_out.outcomes[1:]),
        scale=scale,
        adjustment=take(rows.influence, held_out.fold_fits.evaluated),
        extra_covariance=extra,
        prior_scale=0.4 * largest_base_loss if scale == "loss" else 0.25,
    )


def _jackknife(
    held_out: HeldOut, replicates: Array, held_out_contrasts: Array, floor: Array | float
) -> Estimate:
    """The floor stretches the deviations, which keeps their correlations. Any that are all 0 cannot
    be stretched, and take it as independent error.
    """
    scheme = held_out.groups().replicates
    deviations = scheme.deviations(replicates)
    shown = (deviations**2).sum(axis=0)
    variances, varies = np.maximum(floor, shown), shown > ZERO**2
    deviations *= np.sqrt(variances / np.where(varies, shown, np.inf))
    df = held_out.sample.design.jackknife_df(scheme, held_out.fold_fits.evaluated)
    contrasts = np.minimum(held_out_contrasts, replicates[0])
    return Estimate(contrasts, deviations, df, np.where(varies, 0, variances))


def _of_calibration_rows(held_out: HeldOut, rows: ContrastRows) -> Array:
    """The covariance that they pass on through the fits. They are independent of the rest."""
    sample, design = held_out.sample, held_out.design
    if rows.influence is None or design.n == sample.n:
        return np.zeros((rows.values.shape[1],) * 2)
    apart = np.flatnonzero(held_out.fold_fits.times_evaluated == 0)
    part = sample.design.take(apart)
    totals = part.centred(part.totals(rows.influence[apart]))
    return totals.T @ totals / design.total_weight**2


def _of_rare_outcome(held_out: HeldOut, contrasts: Array) -> Array:
    """2·max(contrast, 0)·max(0, 1/H_imp − 1/H_j) / n, where H is an outcome's entropy.

    A rare outcome's estimated skill and its standard error shrink together, so that a chance
    low skill looks too certain. With weights or clusters, n is the effective number of rows.
    The form follows from a weak skill s having a variance near 2s / (nH), and rests on simulation.
    """
    weights_of = held_out.sample.weights_of
    inverse = np.array([family_of(o).inverse_entropy(weights_of(o)) for o in held_out.outcomes])
    term = 2 * np.maximum(contrasts, 0) * np.maximum(0, inverse[0] - inverse[1:])
    return term / held_out.design.people * (_design_effect(held_out) if term.any() else 1)


def _design_effect(held_out: HeldOut) -> float:
    """How far weights and clusters inflate the variance of the impermissible outcome's slope."""
    sample, outcome = held_out.sample, held_out.outcomes[0]
    design = sample.design.reweighted(outcome.observation)
    if not design.features:
        return 1.0
    x, y = line_basis(sample.score).standardise(sample.score), family_of(outcome).rarest()
    products = (x - design.mean(x)) * (y - design.mean(y))
    slope = design.mean_of(products)
    simple = float(design.mean((products - slope.values) ** 2)) / (sample.n - 1)
    return max(1.0, slope.variance[0] / simple) if simple > ZERO**2 else 1.0


def _by_discordance(held_out: HeldOut) -> Array:
    """The standard error that gives the t of (1 − C(proxy))^−½ − (1 − C(imp))^−½.

    A sample that misses the few units which the score misorders has a high C and a small error.
    """
    impermissible, proxy = left_out_concordances(held_out)
    impermissible = np.where(impermissible[0] < 0.5, 1 - impermissible, impermissible)
    i, p = (np.sqrt(np.maximum(1 - c, 1e-6)) for c in (impermissible, proxy))
    return p[0] * i[0] * (p[0] + i[0]) * np.sqrt(_jackknife_variances(held_out, 1 / p - 1 / i))


def _by_roots(held_out: HeldOut) -> Array:
    """(√p + √i)²·V(√p − √i), for the skills p and i: near 0 a root has the steadier variance."""
    skills = np.column_stack([losses.refitted().skill for losses in held_out.losses])
    roots = np.sqrt(np.maximum(skills, 0))
    variances = _jackknife_variances(held_out, roots[:, 1:] - roots[:, :1])
    return (roots[0, 1:] + roots[0, 0]) ** 2 * variances


def _jackknife_variances(held_out: HeldOut, replicates: Array) -> Array:
    return (held_out.groups().replicates.deviations(replicates) ** 2).sum(axis=0)
