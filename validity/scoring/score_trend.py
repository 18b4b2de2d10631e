"""What the covariates tell of the score, in any shape and with any interaction.

A score that is only a step in age, or age × sex, mends what additive splines miss, and so seems to
add to them. Beside its own prediction from the covariates, it no longer does.
"""

import numpy as np

from validity.arrays import Array
from validity.covariates import Covariate
from validity.scoring.held_out import HeldOut
from validity.seeds import stream

_MOST_ROWS = 100_000


class _Trend(Covariate):
    def terms(self) -> Array:
        """A spline in the ranks would smooth over a gap between the values, so these enter too."""
        return np.column_stack([super().terms(), self.values])


def with_score_trend(held_out: HeldOut) -> tuple[Covariate, ...]:
    """The covariates, and boosted trees' cross-fitted prediction of the score's normal scores."""
    from sklearn.ensemble import HistGradientBoostingRegressor

    sample, bins = held_out.sample, held_out.bins
    if len(sample.given) == 1 and sample.given[0].has_classes:
        return sample.given
    x, y = np.column_stack([c.values for c in sample.given]), bins.normal_scores[bins.codes]
    rng, trend = stream(held_out.seed, "score trend"), np.empty(sample.n)
    half = sample.design.per_row(rng.permutation(sample.design.units) % 2 == 0)
    for side in (half, ~half):
        rows = rng.permutation(np.flatnonzero(~side))[:_MOST_ROWS]
        trees = HistGradientBoostingRegressor(
            learning_rate=0.3, max_iter=15, min_samples_leaf=20, early_stopping=False
        )
        trend[side] = trees.fit(x[rows], y[rows]).predict(x[side])
    return (*sample.given, _Trend("the score's trend", trend))
