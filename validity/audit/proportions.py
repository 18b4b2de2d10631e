"""One rate in each group, with its interval, its posterior, and its gap to a reference group."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from validity.audit.cells import Cells, critical, ratio
from validity.audit.groups import simultaneous

_NODES, _NODE_WEIGHTS = np.polynomial.legendre.leggauss(96)

Correlation = Callable[[int], np.ndarray | float]


@dataclass(frozen=True, eq=False)
class Proportions:
    """`size` is the number of simple random rows that would be as precise as each rate.

    `correlation` gives every rate's with the one at a position.
    """

    events: np.ndarray
    total: np.ndarray
    estimate: np.ndarray
    size: np.ndarray
    correlation: Correlation
    alpha: float
    exact_under: float = 0

    @cached_property
    def interval(self) -> tuple[np.ndarray, np.ndarray]:
        """Wilson's, or with under `exact_under` events or others, Clopper and Pearson's."""
        from statsmodels.stats.proportion import proportion_confint

        p = self.estimate
        lower, upper = proportion_confint(p * self.size, self.size, self.alpha, method="wilson")
        if (few := np.minimum(p, 1 - p) * self.size < self.exact_under).any():
            exact = proportion_confint(p * self.size, self.size, self.alpha, method="beta")
            lower, upper = np.where(few, exact, (lower, upper))
        return np.where(p == 0, 0.0, lower), np.where(p == 1, 1.0, upper)

    def columns(self) -> dict[str, np.ndarray]:
        lower, upper = self.interval
        counts = {"events": self.events, "total": self.total}
        return counts | {"estimate": self.estimate, "lower": lower, "upper": upper}

    def posterior(self) -> dict[str, np.ndarray]:
        """The Beta posterior under Jeffreys' prior, with its equal-tailed interval."""
        from scipy.special import betaincinv

        a, b = _jeffreys(self.estimate, self.size)
        return {
            "posterior_mean": a / (a + b),
            "posterior_lower": betaincinv(a, b, self.alpha / 2),
            "posterior_upper": betaincinv(a, b, 1 - self.alpha / 2),
        }

    def differences(self, reference: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each rate less the reference's, with Newcombe's limits."""
        p, r, (lower, upper) = self.estimate, self.correlation(reference), self.interval
        down, up, gap = p - lower, upper - p, p - p[reference]
        q_down, q_up = down[reference], up[reference]
        return (
            gap,
            gap - _root(down**2 + q_up**2 - 2 * r * down * q_up),
            gap + _root(up**2 + q_down**2 - 2 * r * up * q_down),
        )

    def ratio_interval(self, reference: int) -> tuple[np.ndarray, np.ndarray]:
        """A ratio's limit is the θ at which the limit for p − θ·q is 0: a root of a quadratic."""
        p, q, r = self.estimate, self.estimate[reference], self.correlation(reference)
        down, up = p - self.interval[0], self.interval[1] - p
        q_down, q_up = down[reference], up[reference]
        low, high = p * q - r * down * q_up, p * q - r * up * q_down
        low = low + _root(low**2 - (p**2 - down**2) * (q**2 - q_up**2))
        high = high + _root(high**2 - (p**2 - up**2) * (q**2 - q_down**2))
        defined = np.where(q > 0, 1.0, np.nan)
        lower = defined * np.where(p == 0, 0.0, ratio(p**2 - down**2, low))
        return lower, ratio(high, q**2 - q_down**2)

    def gaps(self, reference: int) -> dict[str, np.ndarray]:
        """Differences and ratios, whose limits are recovered from the two Wilson intervals.

        This is the method of variance estimates recovery.
        """
        p = self.estimate
        at_once = replace(self, alpha=simultaneous(self.alpha, len(p) - 1))
        names = [f"{x}{end}" for x in ("difference", "ratio") for end in ("", "_lower", "_upper")]
        values = (
            *self.differences(reference),
            ratio(p, p[reference]),
            *self.ratio_interval(reference),
        )
        gaps = dict(zip(names, values, strict=True))
        gaps["probability_above"] = self._probability_above(reference)
        _, gaps["simultaneous_lower"], gaps["simultaneous_upper"] = at_once.differences(reference)
        itself = np.arange(len(p)) == reference
        return {name: np.where(itself, np.nan, values) for name, values in gaps.items()}

    def _probability_above(self, reference: int) -> np.ndarray:
        """P(rate > the reference's), by quadrature over the quantiles of the narrower posterior."""
        from scipy.special import betainc, betaincinv

        mean = self.posterior()["posterior_mean"]
        variance = mean * (1 - mean) / self.size
        apart = variance + variance[reference]
        shared = 2 * self.correlation(reference) * np.sqrt(variance * variance[reference])
        # Clusters that span both groups correlate the rates. This gives the gap its own variance.
        gain = apart / np.maximum(apart - shared, apart / 100)
        rate = np.array(_jeffreys(self.estimate, self.size * gain))
        other = np.array(_jeffreys(self.estimate[reference], self.size[reference] * gain))
        rate_narrower = variance < variance[reference]
        narrow, wide = np.where(rate_narrower, [rate, other], [other, rate])[..., None]
        narrow_above = betainc(*wide, betaincinv(*narrow, (_NODES + 1) / 2)) @ _NODE_WEIGHTS / 2
        return np.clip(np.where(rate_narrower, narrow_above, 1 - narrow_above), 0, 1)


def _root(square: np.ndarray) -> np.ndarray:
    return np.sqrt(np.maximum(square, 0))


def _jeffreys(estimate: np.ndarray, size: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return estimate * size + 0.5, (1 - estimate) * size + 0.5


def proportions(cells: Cells, event: np.ndarray, among: np.ndarray, alpha: float) -> Proportions:
    """Along the first axis, the share of `event` in `among`, which are masks of the other axes."""
    event, among = np.broadcast_arrays(event & among, among)
    others = tuple(range(1, cells.rows.ndim))
    events, total = ((cells.rows * mask).sum(others) for mask in (event, among))
    mass = (cells.mass * among).sum(others)
    estimate = ratio((cells.mass * event).sum(others), mass)
    if cells.parts is None:
        size = np.where(total > 0, total, np.nan)
        return Proportions(events, total, estimate, size, _independent, alpha)
    size, correlation = _design(cells, event, among, estimate, mass, alpha)
    return Proportions(events, total, estimate, size, correlation, alpha)


def _independent(position: int) -> float:
    return 0.0


def _design(
    cells: Cells,
    event: np.ndarray,
    among: np.ndarray,
    estimate: np.ndarray,
    mass: np.ndarray,
    alpha: float,
) -> tuple[np.ndarray, Correlation]:
    """Korn and Graubard's effective size, p(1 − p) / variance, and the rates' correlations."""

    def by_group(values: np.ndarray) -> np.ndarray:
        return np.expand_dims(np.nan_to_num(values), tuple(range(1, cells.rows.ndim)))

    group, share = by_group(np.arange(len(mass))), by_group(ratio(1, mass))
    totals = cells.totals((event - by_group(estimate) * among) * share, group)
    variance, sums = (
        cells.variance(totals, cells.totals(among * share, group)),
        cells.weight_sums(among),
    )
    # Kish's count of the units in each denominator: the size if a cluster's rows were all alike.
    units = cells.effective_units(among * share, group)
    most = np.where(sums.lopsided, sums.effective, sums.rows)
    size = np.minimum(ratio(estimate * (1 - estimate), variance), most)
    size = np.where(variance > 1e-20, size, units)
    if cells.design.independent:
        return size, _independent
    size *= (critical(alpha) / critical(alpha, np.clip(units - 1, 1, cells.design.df))) ** 2
    linear = cells.variance(totals)
    std = np.sqrt(np.where((linear > 1e-20) & ~sums.lopsided, linear, np.inf))
    return size, lambda j: cells.covariance(totals, totals[:, [j]])[:, 0] / (std * std[j])
