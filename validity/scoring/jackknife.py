"""The refit jackknife: each outcome's mean loss with one group of rows left out at a time.

The calibrator is refitted without group g on all the other rows that calibrate, and scored on all
the other rows that are evaluated. Under cross-fitting those are the same rows: it is in-sample.

For a regression with one linear predictor, one Newton step from the whole sample's fit stands in
for the refit, δ = −(I − I_g)⁻¹·U_g, and the loss is expanded to second order in δ. A group that
moves the fit far is refitted in full.
"""

from dataclasses import dataclass, replace

import numpy as np

from validity.arrays import Array
from validity.calibration.fold_fits import FoldFits, fit_each
from validity.design import Design
from validity.fits.fit import Fit
from validity.losses import AnyLoss, OwnLoss
from validity.outcomes.outcome import Outcome
from validity.seeds import stream

_MOST_REFITS = 50
_REFITTED_GROUPS_OF_ROWS = 20
_UPDATED_GROUPS_OF_ROWS = 1_000
# The root mean square change in the linear predictor past which a step is not trusted.
_LONGEST_STEP = 0.1
_MASKED_ROWS_AT_ONCE = 1 << 22
_SHIFT = np.array([1e-3])


@dataclass(frozen=True, eq=False)
class Groups:
    """What is left out at a time: the clusters of `design`. `updates` says that steps may serve."""

    design: Design
    updates: bool

    def sums(self, rows: Array) -> Array:
        assert self.design.clusters is not None
        return np.bincount(self.design.clusters, rows, self.design.units)

    def without_each(self, rows: Array) -> Array:
        """The sum of all the rows, and then the sum without each group."""
        sums = self.sums(rows)
        return sums.sum() - np.append(0, sums)


@dataclass(frozen=True, eq=False)
class Refitted:
    """Mean losses with and without the score: of all the rows, and then without each group."""

    mean: Array
    base_mean: Array

    @property
    def skill(self) -> Array:
        return 1 - self.mean / self.base_mean


def jackknife_groups(fold_fits: FoldFits, loss: AnyLoss, seed: int) -> Groups:
    """Each cluster if steps serve. Otherwise units are merged at random, to bound the refits."""
    design, outcomes = fold_fits.sample.design, fold_fits.sample.outcomes
    smooth = fold_fits.basis is not None and not isinstance(loss, OwnLoss)
    updates = smooth and all(outcome.is_scalar for outcome in outcomes)
    if design.clustered:
        most = design.units if updates else _MOST_REFITS
    else:
        most = _UPDATED_GROUPS_OF_ROWS if updates else _REFITTED_GROUPS_OF_ROWS
    group = np.arange(design.units)
    if design.units > most:
        group = stream(seed, "jackknife").permutation(design.units) % most
    return Groups(replace(design, clusters=design.per_row(group)), updates)


def refit(fold_fits: FoldFits, outcome: Outcome, loss: AnyLoss, groups: Groups) -> Refitted:
    sample, calibrates, y = fold_fits.sample, fold_fits.ever_calibrates, outcome.target()
    given = sample.weights_of(outcome)
    weights = np.ones(sample.n) if given is None else given
    evaluating = weights * (fold_fits.times_evaluated > 0)

    def fitted(masks: Array) -> list[Fit]:
        return fit_each(sample, [outcome], masks, fold_fits.calibration, fold_fits.basis)[0]

    def losses(fit: Fit) -> Array:
        return outcome.losses(loss, y, fit.predict(sample.score))

    base = outcome.baseline(calibrates, given)
    assert base is not None
    whole = [*fitted(calibrates[None]), base]
    totals = np.array([groups.without_each(evaluating * losses(fit)) for fit in whole])
    far = np.arange(groups.design.units)
    if groups.updates and fold_fits.basis is not None:
        bases = fold_fits.basis.terms(sample.score), np.ones((sample.n, 1))
        lengths = []
        for total, fit, terms in zip(totals, whole, bases, strict=True):
            p = fit.predict(sample.score)
            change, length = _step(
                outcome, loss, p, terms, weights * calibrates, evaluating, groups
            )
            total[1:] += change
            lengths.append(length)
        longest = np.argsort(-lengths[0])[:_MOST_REFITS]
        far = longest[lengths[0][longest] > _LONGEST_STEP]

    at_once = max(1, _MASKED_ROWS_AT_ONCE // sample.n)
    for start in range(0, len(far), at_once):
        kept = {g: groups.design.clusters != g for g in far[start : start + at_once]}
        bases_without = {g: outcome.baseline(calibrates & rows, given) for g, rows in kept.items()}
        # A group that holds all of a class cannot be done without, and keeps the whole fit.
        fits_base = {g: fit for g, fit in bases_without.items() if fit is not None}
        masks = np.array([calibrates & kept[g] for g in fits_base])
        for g, fit in zip(fits_base, fitted(masks) if fits_base else [], strict=True):
            totals[:, g + 1] = [(evaluating * kept[g]) @ losses(x) for x in (fit, fits_base[g])]
    mass = groups.without_each(evaluating)
    # Nor can a group that holds all the rows in which the outcome was seen.
    alone = mass <= 1e-12 * mass[0]
    totals[:, alone], mass[alone] = totals[:, :1], mass[0]
    return Refitted(*totals / mass)


def _step(
    outcome: Outcome,
    loss: AnyLoss,
    p: Array,
    terms: Array,
    calibrating: Array,
    evaluating: Array,
    groups: Groups,
) -> tuple[Array, Array]:
    """For each group left out, the change in the others' total loss, and the step's length."""
    y, h, width = outcome.target(), _SHIFT[0], terms.shape[1]
    columns = np.ascontiguousarray(terms.T)

    def vectors(rows: Array) -> Array:
        return np.column_stack([groups.sums(rows * column) for column in columns])

    def others_matrices(rows: Array) -> Array:
        """Σ rows·xxᵀ over all groups but each."""
        sums = np.empty((groups.design.units, width, width))
        for a, b in zip(*np.tril_indices(width), strict=True):
            sums[:, a, b] = sums[:, b, a] = groups.sums(rows * columns[a] * columns[b])
        return sums.sum(axis=0) - sums

    up, down = outcome.shifted(p, _SHIFT), outcome.shifted(p, -_SHIFT)
    # Under a canonical link, a row's information is the slope of its mean.
    row_information = calibrating * (up - down) / (2 * h)
    information = others_matrices(row_information)
    ridge = 1e-12 * row_information.sum() * np.eye(width)
    score = vectors(calibrating * outcome.residuals(y, p)[:, 0])
    step = -np.linalg.solve(information + ridge, score[..., None])[..., 0]

    above, at, below = (outcome.losses(loss, y, q) for q in (up, p, down))
    gradient = vectors(evaluating * (above - below) / (2 * h))
    curvature = others_matrices(evaluating * (above - 2 * at + below) / h**2)
    change = ((gradient.sum(axis=0) - gradient) * step).sum(axis=1)
    change += np.einsum("ga,gab,gb->g", step, curvature, step) / 2
    length = np.sqrt(np.abs((step * score).sum(axis=1)) / row_information.sum())
    return change, length
