"""Many data sets of one size through Platt's fits and the log loss together."""

from collections.abc import Sequence

import numpy as np

from validity.arrays import Array
from validity.calibration.choices import PLATT
from validity.calibration.fold_fits import FoldFits
from validity.calibration.splits import Fold, fold_of_rows
from validity.fits.basis import Line, line_basis
from validity.fits.fit import Constant, Fit, Regression
from validity.fits.logit import event_probability, logistic
from validity.fits.platt import fit_together
from validity.losses import AnyLoss
from validity.sample import Sample
from validity.scoring.held_out import HeldOut, hold_out


def hold_out_together(
    samples: Sequence[Sample], folds: Sequence[list[Fold]], loss: AnyLoss, seeds: Sequence[int]
) -> list[HeldOut | None]:
    """For simple random rows and binary outcomes, where each row is evaluated in one fold.

    `None` is for a data set whose fits are too steep, or fail, and so need the plain path.
    """
    lines = [line_basis(sample.score) for sample in samples]
    x = np.array([line.standardise(s.score) for line, s in zip(lines, samples, strict=True)])
    events = np.array([[o.values for o in s.outcomes] for s in samples]).swapaxes(0, 1) == 1
    fold_of, count = np.array([fold_of_rows(own, x.shape[1]) for own in folds]), len(folds[0])
    theta, rates, settled = fit_together(x, events, fold_of != np.arange(count)[:, None, None])

    # Each row's place among the fits, which are data sets × folds for each outcome.
    place = fold_of + count * np.arange(len(x))[:, None]
    rows = np.empty((len(x), len(events), 2, x.shape[1]))
    for k, y in enumerate(events.astype(np.float64)):
        a, b, base = (v[:, :, k].ravel()[place] for v in (theta[..., 0], theta[..., 1], rates))
        for j, p in enumerate((logistic(a + b * x), base)):
            rows[:, k, j] = loss(y.ravel(), p.ravel()).reshape(x.shape)
    return [
        hold_out(
            _fits(samples[r], lines[r], folds[r], theta[r], rates[r]), loss, seed, rows=rows[r]
        )
        if settled[r]
        else None
        for r, seed in enumerate(seeds)
    ]


def _fits(sample: Sample, line: Line, folds: list[Fold], theta: Array, rates: Array) -> FoldFits:
    fits: list[list[Fit]] = [
        [Regression(line, own[None], event_probability) for own in by_fold]
        for by_fold in theta.swapaxes(0, 1)
    ]
    return FoldFits(sample, PLATT, line, folds, fits, [[*map(Constant, x)] for x in rates.T])
