"""The binned data behind a result's plots. Its size does not depend on the number of rows."""

import numpy as np
import pandas as pd

from validity.arrays import mean
from validity.ordered import Ordered
from validity.scoring.differences import Differences
from validity.scoring.held_out import HeldOut
from validity.scoring.tallied import tallied

_BINS = 40


def binned(held_out: HeldOut, differences: Differences) -> dict[str, pd.DataFrame]:
    return _distributions(differences) | _calibration(held_out)


def _distributions(differences: Differences) -> dict[str, pd.DataFrame]:
    from scipy.special import ndtr

    design, normal = differences.design, np.linspace(-3, 3, 61)
    normal = normal[ndtr(-np.abs(normal)) >= min(0.25, 1 / design.people)]
    histograms, quantiles = [], []
    for name, column in zip(differences.names, differences.values.T, strict=True):
        ordered = Ordered.of(column, design.frequencies)
        low, high = ordered.values[[0, -1]]
        edges = np.linspace(low - (low == high) / 2, high + (low == high) / 2, _BINS + 1)
        counts = np.diff(ordered.below(edges[:-1]), append=ordered.n)
        bars = {"left": edges[:-1], "right": edges[1:], "rows": counts}
        histograms.append(pd.DataFrame({"permissible": name} | bars))
        centre = mean(column, design.frequencies)
        variance = mean((column - centre) ** 2, design.frequencies) * ordered.n / (ordered.n - 1)
        points = {
            "normal": centre + variance**0.5 * normal,
            "difference": ordered.nearest(ndtr(normal)),
        }
        quantiles.append(pd.DataFrame({"permissible": name} | points))
    return {
        "histograms": pd.concat(histograms, ignore_index=True),
        "quantiles": pd.concat(quantiles, ignore_index=True),
    }


def _calibration(held_out: HeldOut) -> dict[str, pd.DataFrame]:
    """Each outcome's mean in the score's deciles, and its fitted curve averaged over the folds."""
    sample, bins = tallied(held_out).sample, tallied(held_out).bins.deciles
    people = sample.design.frequencies
    scores = sample.score if people is None else sample.score * people
    centres = np.bincount(bins, scores) / sample.design.count(bins)
    grid = np.linspace(centres[0], centres[-1], _BINS)
    observed, curves = [], []
    for outcome, fits in zip(sample.outcomes, held_out.fold_fits.fits, strict=True):
        weights = sample.weights_of(outcome)
        mass = np.bincount(bins, weights).astype(np.float64)
        mass[mass == 0] = np.nan
        if sample.given:  # The covariates vary, so the curve joins the deciles' mean predictions.
            p = sum(fit.predict(held_out.fold_fits.inputs) for fit in fits) / len(fits)
            w = np.ones(sample.n) if weights is None else weights
            means = (np.bincount(bins, w * x) / mass for x in np.atleast_2d(np.transpose(p)))
            fitted = np.column_stack([np.interp(grid, centres, x) for x in means])
        else:
            fitted = np.mean([fit.predict(grid) for fit in fits], axis=0).reshape(_BINS, -1)
        for c, (name, y) in enumerate(outcome.curves().items()):
            rate = np.bincount(bins, y if weights is None else y * weights) / mass
            observed.append(pd.DataFrame({"outcome": name, "score": centres, "mean": rate}))
            curves.append(pd.DataFrame({"outcome": name, "score": grid, "mean": fitted[:, c]}))
    return {
        "deciles": pd.concat(observed, ignore_index=True),
        "curves": pd.concat(curves, ignore_index=True),
    }
