"""Estimates without their rows: all that a test, an interval or pooling needs.

With D the deviations of the units, or of a survey's replicates,

    V = DᵀD + extra        t = (value − null) / √V        limits = value ± t(df)·√V

A sample that lacks its rare, far rows is both off the mark and too sure of itself. So an estimate
may say how its variance grows away from it. As in Wilson's interval, each null or limit is then
tested with the variance that it implies.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from validity.stats.arrays import Array

# The effective rows, and units, that each class of an outcome needs for a test.
FEWEST_ROWS, FEWEST_UNITS = 20, 2
# Anything smaller comes of rounding.
ZERO = 1e-12


@dataclass(frozen=True, eq=False)
class Estimate:
    """M values. Any leading axes are separate data sets.

    Attributes:
        values: The estimates.
        deviations: D, as units × M, or `None` if only the variances are known.
        df: The degrees of freedom: one number, or one for each value.
        extra: What no unit shows: the variances of independent errors, or an M × M covariance.
        down: What the variance gains for each unit that the truth lies below a value.
        up: And for each that it lies above.
    """

    values: Array
    deviations: Array | None
    df: Array | float
    extra: Array | float = 0.0
    down: Array | float = 0.0
    up: Array | float = 0.0

    @cached_property
    def variance(self) -> Array:
        """It needs no covariance, which for hundreds of groups can be too big to hold."""
        extra = np.diagonal(self.extra, axis1=-2, axis2=-1) if self._is_dense else self.extra
        if self.deviations is None:
            return np.broadcast_to(extra, np.shape(self.values))
        return np.einsum("...um,...um->...m", self.deviations, self.deviations) + extra

    @cached_property
    def covariance(self) -> Array:
        shown = 0 if self.deviations is None else self.deviations.mT @ self.deviations
        return shown + self._dense_extra

    @property
    def _is_dense(self) -> bool:
        return np.ndim(self.extra) > np.ndim(self.values)

    @property
    def _dense_extra(self) -> Array:
        extra = np.asarray(self.extra)
        return extra if self._is_dense else extra[..., None] * np.eye(self.values.shape[-1])

    @cached_property
    def std_error(self) -> Array:
        return np.sqrt(self.variance)

    @property
    def constant(self) -> Array:
        """Which values do not vary, and so can support no test."""
        return ~(self.std_error > 0)

    @property
    def least_df(self) -> float:
        return float(np.min(self.df))

    @property
    def correlation(self) -> Array:
        """A constant value is uncorrelated with the others."""
        error = np.where(self.constant, np.inf, self.std_error)
        correlation = self.covariance / (error[..., None] * error[..., None, :])
        return np.where(np.eye(error.shape[-1]), 1, correlation)

    def t(self, null: float = 0.0) -> Array:
        """NaN for a constant value."""
        return np.where(self.constant, np.nan, self._deviate(null))

    def _deviate(self, null: float) -> Array:
        gap = self.values - null
        variance = self.variance + np.where(gap > 0, self.down, -self.up) * gap
        return gap / np.sqrt(np.maximum(variance, 1e-300))

    def p_values(self, margin: float = 0.0) -> Array:
        """One-sided, against the null that a value is at most the margin. 1 for a constant one."""
        return np.where(self.constant, 1.0, upper_tail(self.t(margin), self.df))

    def two_sided_p_values(self) -> Array:
        """Against the null that a value is 0."""
        return 2 * upper_tail(np.abs(self._deviate(0)), self.df)

    def interval(self, alpha: float) -> tuple[Array, Array]:
        """Each limit is at the distance r for which r² = t²·(variance + growth·r)."""
        t = critical(alpha, self.df)
        shifts = (t**2 * growth / 2 for growth in (self.down, self.up))
        below, above = (shift + np.hypot(shift, t * self.std_error) for shift in shifts)
        return self.values - below, self.values + above

    def __sub__(self, other: "Estimate") -> "Estimate":
        """Paired by unit, with independent `extra` errors. A difference has no known growth."""
        if self.deviations is None or other.deviations is None:
            raise ValueError("A paired difference needs the deviations of both estimates.")
        deviations, df = self.deviations - other.deviations, np.minimum(self.df, other.df)
        extra = self._dense_extra + other._dense_extra
        return Estimate(self.values - other.values, deviations, df, extra)

    def scaled(self, factor: float) -> "Estimate":
        """By a positive factor."""
        deviations = None if self.deviations is None else factor * self.deviations
        extra, down, up = factor**2 * self.extra, factor * self.down, factor * self.up
        return Estimate(factor * self.values, deviations, self.df, extra, down, up)

    def select(self, kept: Array) -> "Estimate":
        def some(part: Array | float) -> Array:
            return np.broadcast_to(part, self.values.shape)[..., kept]

        deviations = None if self.deviations is None else self.deviations[..., kept]
        extra = self._dense_extra[..., kept, :][..., kept] if self._is_dense else some(self.extra)
        down, up = some(self.down), some(self.up)
        return Estimate(some(self.values), deviations, some(self.df), extra, down, up)

    def without_rounding(self, rows: Array) -> "Estimate":
        """Constant wherever the columns of these rows, or their units, vary only by rounding."""
        varies = (np.ptp(rows, axis=0) > ZERO) & (self.std_error > ZERO / len(rows))
        if varies.all():
            return self
        deviations = None if self.deviations is None else self.deviations * varies
        extra = self._dense_extra * np.outer(varies, varies)
        return replace(self, deviations=deviations, extra=extra)


def critical(alpha: float, df: Array | float = math.inf) -> Array:
    """The two-sided critical value of Student's t, or of the normal."""
    from scipy.special import ndtri, stdtrit

    return -np.where(np.isinf(df), ndtri(alpha / 2), stdtrit(np.minimum(df, 1e9), alpha / 2))


def upper_tail(t: Array | float, df: Array | float) -> Array:
    """The chance that Student's t is at least this large."""
    from scipy.special import stdtr

    return stdtr(df, -t)


def is_few(effective: Array | float, fewest: int) -> Any:
    """An effective number that is whole may fall short of it by rounding."""
    return effective < fewest - 1e-6


def for_either_direction(nearer: Estimate, farther: Estimate) -> Array:
    """The standard error that gives the nearer contrast the lower of the two t statistics.

    A proxy must beat a leak's concordance or correlation in both directions, and in this way any
    method tests both.
    """
    above = nearer.values > 0
    share = np.divide(nearer.values, farther.values, out=np.zeros(len(above)), where=above)
    return np.maximum(nearer.std_error, share * farther.std_error)
