"""Differences on the loss scale and on the skill scale."""

from dataclasses import replace
from typing import Literal, get_args

import numpy as np

from validity.arrays import Array, take
from validity.errors import InputError
from validity.fits.basis import line_basis
from validity.sample import Sample
from validity.scoring.differences import ZERO, Differences, mean_of
from validity.scoring.held_out import HeldOut, Losses

Scale = Literal["loss", "skill"]
SCALES: tuple[str, ...] = get_args(Scale)


def differences_on(held_out: HeldOut, scale: str) -> Differences:
    """The impermissible outcome's rows less each proxy's, computed once for each scale."""
    return held_out.once(
        scale, lambda: _assemble(held_out, scale, *_contrast_rows(held_out, scale))
    )


def gain(first: HeldOut, second: HeldOut, scale: str) -> Differences:
    """A second score's differences less a first one's, on the same rows and folds."""
    (old, old_influence), (new, new_influence) = (_contrast_rows(h, scale) for h in (first, second))
    if old_influence is None or new_influence is None:
        return _assemble(second, scale, new - old, None)
    return _assemble(second, scale, new - old, new_influence - old_influence)


def _contrast_rows(held_out: HeldOut, scale: str) -> tuple[Array, Array | None]:
    if scale not in held_out.scales:
        raise InputError(
            f"The loss {held_out.loss.name!r} is not positive when the base rate is predicted, so "
            'skill is undefined. Use scale="loss", or a loss that is 0 for a perfect prediction.'
        )
    first, *proxies = held_out.losses
    impermissible, impermissible_influence = _on_scale(first, scale)
    values = np.empty((len(impermissible), len(proxies)), order="F")
    influences = []
    for column, proxy in zip(values.T, proxies, strict=True):
        rows, influence = _on_scale(proxy, scale)
        np.subtract(impermissible, rows, out=column)
        influences.append(impermissible_influence - influence)
    if not any(np.ndim(influence) for influence in influences):
        return values, None
    return values, np.column_stack(np.broadcast_arrays(*influences))


def _on_scale(losses: Losses, scale: str) -> tuple[Array, Array | float]:
    """One outcome's rows, and their influence through the fits."""
    influence = 0.0 if losses.influence is None else losses.influence
    if scale == "loss":
        return losses.rows, influence
    # The delta method for r = mean(L) / mean(B): each row is r + (L − r·B) / mean(B).
    ratio = losses.mean / losses.base_mean
    base_influence = 0.0 if losses.base_influence is None else losses.base_influence
    return (
        ratio + (losses.rows - ratio * losses.base_rows) / losses.base_mean,
        (influence - ratio * base_influence) / losses.base_mean,
    )


def _assemble(held_out: HeldOut, scale: str, values: Array, influence: Array | None) -> Differences:
    fold_fits, sample, design = held_out.fold_fits, held_out.sample, held_out.design
    extra = np.zeros((values.shape[1],) * 2)
    if influence is not None and design.n < sample.n:
        # Rows that only calibrate are independent of the evaluated ones, so their part adds on.
        apart = np.flatnonzero(fold_fits.times_evaluated == 0)
        totals = sample.design.take(apart).totals(influence[apart])
        extra += totals.T @ totals / design.total_weight**2
    if scale == "skill":
        extra += np.diag(_rare_outcome_variance(sample, design.mean(values), design.n))
    largest_base_loss = max(abs(losses.base_mean) for losses in held_out.losses)
    return Differences._on(
        design,
        values,
        names=tuple(outcome.name for outcome in sample.outcomes[1:]),
        scale=scale,
        adjustment=take(influence, fold_fits.evaluated),
        extra_covariance=extra,
        prior_scale=0.25 if scale == "skill" else 0.4 * largest_base_loss,
    )


def _rare_outcome_variance(sample: Sample, contrasts: Array, n: int) -> Array:
    """2·max(contrast, 0)·max(0, 1/H_imp − 1/H_j) / n, where H is an outcome's entropy.

    A rare outcome's estimated skill and its standard error shrink together, so that a chance
    low skill looks too certain. With weights or clusters, n is the effective number of rows.
    """
    inverse = np.array([o.inverse_entropy(sample.weights_of(o)) for o in sample.outcomes])
    term = 2 * np.maximum(contrasts, 0) * np.maximum(0, inverse[0] - inverse[1:]) / n
    return term * _design_effect(sample) if term.any() else term


def _design_effect(sample: Sample) -> float:
    """How far weights and clusters inflate the variance of the impermissible outcome's slope."""
    outcome = sample.outcomes[0]
    design = replace(sample.design, weights=sample.weights_of(outcome))
    if not design.features:
        return 1.0
    x, y = line_basis(sample.score).standardise(sample.score), outcome.rarest()
    products = (x - design.mean(x)) * (y - design.mean(y))
    slope = mean_of(products, design)
    simple = float(design.mean((products - slope.estimate) ** 2)) / (sample.n - 1)
    return max(1.0, slope.covariance[0, 0] / simple) if simple > ZERO**2 else 1.0
