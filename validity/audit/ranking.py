"""AUC, average precision and squared error, each with every row's influence on it.

A statistic's variance is the sum of its squared influences, totalled within clusters. For the AUC
of simple random rows that is exactly DeLong's, and the difference of two influences gives the
variance of a paired difference.
"""

from dataclasses import astuple, dataclass, replace

import numpy as np

from validity.audit.cells import critical
from validity.audit.weights import WeightSums, weight_sums
from validity.design import Design
from validity.outcomes.outcome import Outcome
from validity.sample import Sample


@dataclass(frozen=True, eq=False)
class Estimate:
    """`influence` is each unit's total."""

    value: float
    influence: np.ndarray
    design: Design

    @property
    def std_error(self) -> float:
        """Undefined where the rows show no variation, as under perfect separation,
        or where extreme weights hide it.
        """
        error = float(np.sqrt(self.design.covariance(self.influence, hc1=False)))
        return error if error > 1e-14 else np.nan

    def __sub__(self, other: "Estimate") -> "Estimate":
        return Estimate(self.value - other.value, self.influence - other.influence, self.design)

    def interval(self, alpha: float) -> tuple[float, float]:
        reach = float(critical(alpha, self.design.df)) * self.std_error
        return self.value - reach, self.value + reach

    def logit_interval(self, alpha: float) -> tuple[float, float]:
        """An interval for a share that stays inside (0, 1)."""
        from scipy.special import expit

        lower, upper = expit(self.on_logit().interval(alpha))
        return float(lower), float(upper)

    def on_logit(self) -> "Estimate":
        p = self.value if 0 < self.value < 1 else np.nan
        return Estimate(float(np.log(p / (1 - p))), self.influence / (p * (1 - p)), self.design)


class Ranking:
    """One score's order, shared by every outcome."""

    def __init__(self, sample: Sample) -> None:
        self._sample = sample
        self._weights = sample.design.row_weights
        self._values, self._position = np.unique(sample.score, return_inverse=True)

    def top(self, share: float) -> tuple[float, float]:
        """The highest cut with at least this share at or above it, and the share that it takes."""
        above = np.bincount(self._position, self._weights)[::-1].cumsum()
        at = np.searchsorted(above / above[-1], share * (1 - 1e-12))
        return float(self._values[::-1][at]), float(above[at] / above[-1])

    def auc(self, outcome: Outcome) -> Estimate:
        y, masses = self._classes(outcome)
        zeros, ones = (mass / mass.sum() for mass in masses)
        beats, beaten_by = zeros.cumsum() - zeros / 2, ones[::-1].cumsum()[::-1] - ones / 2
        # As a share of the pairs won and lost, perfect separation gives exactly 0 or 1.
        won, lost = ones @ beats, zeros @ (ones.cumsum() - ones / 2)
        auc, rows = float(won / (won + lost)), self._sample.design.count(outcome.values + 1)[1:]
        scale = np.sqrt(rows / np.where(rows > 1, rows - 1, np.nan)) / np.sum(masses, axis=1)
        placements = np.stack([beaten_by, beats])
        return self._estimate(
            outcome, auc, ((placements - auc) * scale[:, None])[y, self._position]
        )

    def average_precision(self, outcome: Outcome) -> Estimate:
        y, (zeros, ones) = self._classes(outcome)
        # No row has the outcome above the highest score at which it was seen.
        flagged = np.maximum((zeros + ones)[::-1].cumsum()[::-1], np.finfo(float).tiny)
        precision, recall = ones[::-1].cumsum()[::-1] / flagged, ones / ones.sum()
        value = float(np.average(precision, weights=ones))
        # A row enters the precision at every cut up to its score, and an event adds a cut too.
        of_zero = -(recall * precision / flagged).cumsum()
        of_one = of_zero + (recall / flagged).cumsum() + (precision - value) / ones.sum()
        return self._estimate(outcome, value, np.stack([of_zero, of_one])[y, self._position])

    def pr_area(self, outcome: Outcome) -> float:
        """Davis and Goadrich's: between two cuts, false positives grow in step with true ones."""
        zeros, ones = (mass[::-1] for mass in self._classes(outcome)[1])
        true, flagged = ones.cumsum() - ones, (zeros + ones).cumsum() - zeros - ones
        true, flagged, gained, added = (x[ones > 0] for x in (true, flagged, ones, zeros + ones))
        # The mean of (true + t·gained) / (flagged + t·added), for t from 0 to 1.
        growth = np.log1p(added / np.where(flagged > 1e-12 * added, flagged, np.inf))
        precision = (gained + (true - flagged * gained / added) * growth) / added
        return float(np.average(precision, weights=gained))

    def squared_error(self, outcome: Outcome) -> Estimate:
        """Undefined unless the score is a probability."""
        y, weights = outcome.target(), self._weights * outcome.seen_weights
        is_probability = 0 <= self._values[0] <= self._values[-1] <= 1
        errors = (y - self._sample.score) ** 2 if is_probability else np.full(len(y), np.nan)
        value, size = (
            float(np.average(errors, weights=weights)),
            np.sqrt(1 - 1 / self._sample.design.people),
        )
        return self._estimate(outcome, value, (errors - value) / (weights.sum() * size))

    def _classes(self, outcome: Outcome) -> tuple[np.ndarray, list[np.ndarray]]:
        """Each row's class, and each class's weight at each score. An unseen row has none."""
        y, weights = np.maximum(outcome.values, 0), self._weights * outcome.seen_weights
        return y, [np.bincount(self._position, weights * (y == k)) for k in (0, 1)]

    def _estimate(self, outcome: Outcome, value: float, per_weight: np.ndarray) -> Estimate:
        design, per_weight = self._sample.design, per_weight * outcome.seen_weights
        if value in (0, 1):  # No row moves a share that is at its bound, but for rounding.
            per_weight = per_weight * 0
        if class_weights(self._sample, outcome).extreme.any():
            per_weight = per_weight * np.nan
        return Estimate(value, design.totals(per_weight[:, None])[:, 0], design)


def class_weights(sample: Sample, outcome: Outcome) -> WeightSums:
    """The unseen rows are counted apart, and dropped."""
    design = replace(sample.design, weights=sample.weights_of(outcome))
    return WeightSums(*(sums[1:] for sums in astuple(weight_sums(outcome.values + 1, design, 3))))
