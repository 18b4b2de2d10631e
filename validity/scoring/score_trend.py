"""What the covariates tell of the score, in any shape and with any interaction.

A score that is only a step in age, or age × sex, mends what additive splines miss, and so seems to
add to them. Beside its own trend in the covariates, it no longer does. And a leak can be a curve in
what is left of the score, which no curve in the whole score follows.
"""

import numpy as np

from validity.arrays import Array
from validity.covariates import Covariate
from validity.fits.basis import line_basis
from validity.scoring.held_out import HeldOut
from validity.seeds import stream

_MOST_ROWS = 100_000
_TREES = 16


class _Trend(Covariate):
    def terms(self) -> Array:
        """A spline in the ranks would smooth over a gap between the values, so these enter too."""
        return np.column_stack([super().terms(), self.values])


def split_by_trend(held_out: HeldOut) -> tuple[tuple[Covariate, ...], Array]:
    """The covariates, with the score's trend if their own terms miss some of it, and the rest.

    The score is taken as it is, or as normal scores, whichever the covariates' terms fit better.
    """
    sample, bins, terms = held_out.sample, held_out.bins, held_out.fold_fits.base_terms()
    raw = line_basis(sample.score).standardise(sample.score)
    scores = np.column_stack([raw, bins.normal_scores[bins.codes]])
    left = scores - terms @ np.linalg.lstsq(terms.T @ terms, terms.T @ scores)[0]
    chosen = np.argmin(left.var(axis=0) / np.maximum(scores.var(axis=0), 1e-300))
    more = _boosted(held_out, left[:, chosen])
    rest = np.round(left[:, chosen] - more, 9)
    if not more.any():
        return sample.given, rest
    return (*sample.given, _Trend("the score's trend", scores[:, chosen] - rest)), rest


def _boosted(held_out: HeldOut, y: Array) -> Array:
    """Boosted trees' cross-fitted predictions, from as many trees as predict best, or from none."""
    from sklearn.ensemble import HistGradientBoostingRegressor

    sample, staged = held_out.sample, np.zeros((_TREES + 1, len(y)), np.float32)
    if len(sample.given) == 1 and sample.given[0].has_classes:
        return staged[0]
    x, rng = np.column_stack([c.values for c in sample.given]), stream(held_out.seed, "trend")
    half = sample.design.per_row(rng.permutation(sample.design.units) % 2 == 0)
    for side in (half, ~half):
        rows = rng.permutation(np.flatnonzero(~side))[:_MOST_ROWS]
        trees = HistGradientBoostingRegressor(
            learning_rate=0.5, max_iter=_TREES, max_leaf_nodes=8, early_stopping=False
        )
        for stage, p in enumerate(trees.fit(x[rows], y[rows]).staged_predict(x[side]), 1):
            staged[stage, side] = p
    return staged[np.argmin([np.mean((y - p) ** 2) for p in staged])]
