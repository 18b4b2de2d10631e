"""Differences on the loss scale and on the skill scale."""

import numpy as np

from validity.errors import InputError
from validity.inputs.sample import take
from validity.scoring.differences import ZERO, Differences, mean, totals
from validity.scoring.fit import standardiser
from validity.scoring.held_out import HeldOut, Losses

SCALES = ("loss", "skill")


def differences(held_out: HeldOut, scale: str) -> Differences:
    """The impermissible outcome's rows less each proxy's, computed once for each scale."""
    return held_out.once(
        scale, lambda: _assemble(held_out, scale, *_contrast_rows(held_out, scale))
    )


def gain(first: HeldOut, second: HeldOut, scale: str) -> Differences:
    """A second score's differences less a first one's, on the same rows and folds."""
    (old, old_influence), (new, new_influence) = (_contrast_rows(h, scale) for h in (first, second))
    both = old_influence is not None and new_influence is not None
    influence = np.subtract(new_influence, old_influence) if both else None  # type: ignore[arg-type]
    return _assemble(second, scale, new - old, influence)


def _contrast_rows(held_out: HeldOut, scale: str) -> tuple[np.ndarray, np.ndarray | None]:
    if scale not in held_out.scales:
        raise InputError(
            f"The loss {held_out.loss.name!r} is not positive when the base rate is predicted, so "
            'skill is undefined. Use scale="loss", or a loss that is 0 for a perfect prediction.'
        )
    first, *proxies = held_out.losses
    own, own_influence = _on_scale(first, scale)
    values = np.empty((len(own), len(proxies)), order="F")
    influences = []
    for column, proxy in zip(values.T, proxies, strict=True):
        rows, influence = _on_scale(proxy, scale)
        np.subtract(own, rows, out=column)
        influences.append(own_influence - influence)
    if not any(np.ndim(influence) for influence in influences):
        return values, None
    return values, np.column_stack(np.broadcast_arrays(*influences))


def _on_scale(losses: Losses, scale: str) -> tuple[np.ndarray, np.ndarray | float]:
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


def _assemble(
    held_out: HeldOut, scale: str, values: np.ndarray, influence: np.ndarray | None
) -> Differences:
    calibrated, sample, weights = held_out.calibrated, held_out.sample, held_out.weights
    extra = np.zeros((values.shape[1],) * 2)
    if influence is not None and not isinstance(calibrated.evaluated, slice):
        # Rows that only calibrate are independent of the evaluated ones, so their part adds on.
        apart = np.flatnonzero(calibrated.times_evaluated == 0)
        sums = totals(influence[apart], take(sample.weights, apart), take(sample.clusters, apart))
        extra += sums.T @ sums / (len(values) if weights is None else weights.sum()) ** 2
    if scale == "skill":
        extra += np.diag(_rare_outcome_variance(held_out, mean(values, weights), len(values)))
    largest_base_loss = max(abs(losses.base_mean) for losses in held_out.losses)
    return Differences(
        values,
        names=tuple(outcome.name for outcome in sample.outcomes[1:]),
        scale=scale,
        weights=weights,
        clusters=held_out.clusters,
        adjustment=take(influence, calibrated.evaluated),
        extra_covariance=extra,
        prior_scale=0.25 if scale == "skill" else 0.4 * largest_base_loss,
    )


def _rare_outcome_variance(held_out: HeldOut, contrasts: np.ndarray, n: int) -> np.ndarray:
    """2·max(contrast, 0)·max(0, 1/H_imp − 1/H_j) / n, where H is an outcome's entropy.

    A rare outcome's estimated skill and its standard error shrink together, so that a chance
    low skill looks too certain. With weights or clusters, n is the effective number of rows.
    """
    inverse = np.array([_inverse_entropy(held_out, k) for k in range(len(held_out.losses))])
    term = 2 * np.maximum(contrasts, 0) * np.maximum(0, inverse[0] - inverse[1:]) / n
    return term * _design_effect(held_out) if term.any() else term


def _inverse_entropy(held_out: HeldOut, k: int) -> float:
    outcome = held_out.sample.outcomes[k]
    if outcome.kind == "continuous":
        return 0.0
    weights = held_out.sample.weights_of(outcome)
    mass = outcome.counts if weights is None else np.bincount(outcome.values + 1, weights)[1:]
    shares = mass / mass.sum()
    return float(-1 / (shares @ np.log(shares)))


def _design_effect(held_out: HeldOut) -> float:
    """How far weights and clusters inflate the variance of the impermissible outcome's slope."""
    sample = held_out.sample
    outcome = sample.outcomes[0]
    weights = sample.weights_of(outcome)
    if weights is None and sample.clusters is None:
        return 1.0
    x = standardiser(sample.score)(sample.score)
    y = (outcome.values == outcome.counts.argmin()).astype(np.float64)
    products = (x - mean(x, weights)) * (y - mean(y, weights))
    designed = Differences(products, weights=weights, clusters=sample.clusters)
    simple = float(mean((products - designed.estimate) ** 2, weights)) / (sample.n - 1)
    return max(1.0, designed.covariance[0, 0] / simple) if simple > ZERO**2 else 1.0
