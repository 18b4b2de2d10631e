"""Cox's proportional hazards model, with weights and with Efron's treatment of tied times."""

from dataclasses import dataclass

import numpy as np

from validity.arrays import Array

_MOST_STEPS = 40


@dataclass(frozen=True, eq=False)
class Cox:
    """Each row's relative `risk`, and the cumulative baseline `hazard` at each of `times`."""

    coefficients: Array
    risk: Array
    times: Array
    hazard: Array

    def survival_before(self, time: Array | float) -> Array:
        """Each row's chance of no event before its `time`."""
        return np.exp(-self.risk * np.append(0, self.hazard)[np.searchsorted(self.times, time)])


class _RiskSets:
    """Who is at risk at each event. A row that ends without one has left before any tied event."""

    def __init__(self, time: Array, event: Array, weights: Array) -> None:
        self.times, tied = np.unique(time[event], return_counts=True)
        self.event, self.weights = event, weights
        # How many of the event times each row is at risk for.
        self.exposed = np.searchsorted(self.times, time) + event
        # The k-th of d tied events sees those d with a share k/d of their risk gone.
        self.at = np.repeat(np.arange(len(tied)), tied)
        self.gone = (np.arange(tied.sum()) - (np.cumsum(tied) - tied)[self.at]) / tied[self.at]
        self.event_weight = (self._by_time(weights * event) / tied)[self.at]

    def _by_time(self, rows: Array) -> Array:
        return np.bincount(self.exposed, rows, len(self.times) + 1)[1:]

    def sums(self, rows: Array) -> Array:
        """The sum of the rows at risk, for each event."""
        at_risk = self._by_time(rows)[::-1].cumsum()[::-1]
        return at_risk[self.at] - self.gone * self._by_time(rows * self.event)[self.at]

    def log_likelihood(self, predictor: Array) -> float:
        at_risk = self.sums(self.weights * np.exp(predictor))
        return float((self.weights * self.event) @ predictor - self.event_weight @ np.log(at_risk))

    def hazards(self, at_risk: Array) -> tuple[Array, Array]:
        """The baseline's cumulative hazard through each time, and that which each row bears."""
        jumps = self.event_weight / at_risk
        through = np.bincount(self.at, jumps).cumsum()
        spared = np.append(0, np.bincount(self.at, jumps * self.gone))[self.exposed] * self.event
        return through, np.append(0, through)[self.exposed] - spared


def fit_cox(terms: Array, time: Array, event: Array, weights: Array) -> Cox:
    """By Newton's method. `terms` has no constant, and a row of weight 0 is only predicted."""
    event, coefficients = event & (weights > 0), np.zeros(terms.shape[1])
    if not event.any():
        return Cox(coefficients, np.ones(len(time)), np.empty(0), np.empty(0))
    sets, terms = _RiskSets(time, event, weights), terms - terms.mean(axis=0)
    best = sets.log_likelihood(terms @ coefficients)
    for _ in range(_MOST_STEPS if terms.shape[1] else 0):
        risk = weights * np.exp(terms @ coefficients)
        at_risk = sets.sums(risk)
        expected = risk * sets.hazards(at_risk)[1]
        means = np.array([sets.sums(risk * column) for column in terms.T]) / at_risk
        information = (terms.T * expected) @ terms - (means * sets.event_weight) @ means.T
        gradient = (weights * event - expected) @ terms
        step = np.linalg.lstsq(information, gradient, rcond=1e-10)[0]
        gain = gradient @ step
        step /= max(1, np.abs(terms @ step).max() / 5)
        while (likelihood := sets.log_likelihood(terms @ (coefficients + step))) < best - 1e-7:
            step /= 2
        coefficients, best = coefficients + step, likelihood
        # Where a class has no event, its coefficient falls for ever, and the gain dies away.
        if gain < 1e-7 * weights.mean() or np.ptp(terms @ coefficients) > 100:
            break
    risk = np.exp(terms @ coefficients)
    return Cox(coefficients, risk, sets.times, sets.hazards(sets.sums(weights * risk))[0])
