"""Steiger's (1980) test of two dependent correlations that share the score, and Zou's interval.

H₀: for some proxy, r(score, proxy) ≤ |r(score, impermissible outcome)|. A pass must beat that
correlation with either sign, so the largest p-value needs no correction. With z = artanh(r),

    Z = (z₁ − z₂) √((n − 3) / (2 − 2c))

where c is the correlation of the two estimates if both are at their mean, and the rows are normal.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from validity.errors import InputError
from validity.methods.method import Evidence, Method
from validity.scoring.correlations import CorrelationDifferences
from validity.scoring.differences import Differences
from validity.stats.arrays import Array
from validity.stats.estimate import ZERO, critical


@dataclass(frozen=True)
class Steiger(Method):
    """The method `"steiger"`."""

    name: ClassVar[str] = "steiger"
    supports: ClassVar[Collection[str]] = frozenset({"correlation"})
    assumes: ClassVar[str] = "a score and outcomes that are jointly normal"

    def test(
        self, differences: Differences, *, alpha: float, margin: float, rng: np.random.Generator
    ) -> Evidence:
        from scipy.special import ndtr

        if margin or not isinstance(differences, CorrelationDifferences):
            raise InputError("Steiger's test needs the correlation scale, and takes no margin.")
        r, n = differences.correlations.clip(ZERO - 1, 1 - ZERO), differences.n
        signs = np.array([[1], [-1]])
        first, second, between = r[0, 2:], signs * r[0, 1], signs * r[1, 2:]
        z = steiger_z(first, second, between, n).min(axis=0)
        lower, upper = np.min(zou_interval(first, second, between, n, alpha), axis=1)
        errors = (1 - first**2) / np.sqrt(n), (1 - second[0] ** 2) / np.sqrt(n)
        std_error = _combined(*errors, _dependence(first, second[0], between[0]))
        return Evidence(
            p_value=float(ndtr(-z.min())),
            description="Steiger's one-sided, normal-theory test of dependent correlations",
            per_proxy={"std_error": std_error, "lower": lower, "upper": upper, "p_value": ndtr(-z)},
            interval="Zou",
            details={"z": z},
        )


def steiger_z(first: Array, second: Array, between: Array, n: int) -> Array:
    """`first` and `second` are the score's correlations with two outcomes, `between` theirs."""
    mean = (first + second) / 2
    variance = 2 * (1 - _dependence(mean, mean, between)) / (n - 3)
    return (np.arctanh(first) - np.arctanh(second)) / np.sqrt(variance)


def zou_interval(
    first: Array, second: Array, between: Array, n: int, alpha: float
) -> tuple[Array, Array]:
    """For `first` − `second`, from each one's own interval by Fisher's z."""
    reach, c = critical(alpha) / np.sqrt(n - 3), _dependence(first, second, between)
    below = [r - np.tanh(np.arctanh(r) - reach) for r in (first, second)]
    above = [np.tanh(np.arctanh(r) + reach) - r for r in (first, second)]
    gap = first - second
    return gap - _combined(below[0], above[1], c), gap + _combined(above[0], below[1], c)


def _dependence(first: Array, second: Array, between: Array) -> Array:
    """The correlation of the two estimates, by Pearson and Filon's formula."""
    rest = 1 - first**2 - second**2
    covariance = between * rest - first * second * (rest - between**2) / 2
    return np.clip(covariance / ((1 - first**2) * (1 - second**2)), -1, 1 - ZERO)


def _combined(a: Array, b: Array, correlation: Array) -> Array:
    """The error of a difference."""
    return np.sqrt(a**2 + b**2 - 2 * correlation * a * b)
