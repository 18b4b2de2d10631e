"""The paired t-test of each contrast, combined by the intersection-union principle.

H₀: some contrast is at most the margin. The p-value is the largest of the one-sided p-values, and
needs no correction for the number of proxies, since a pass must reject every one of them.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from validity.arrays import Array
from validity.inference.method import ON_ANY_DESIGN, Evidence, Method
from validity.scoring.contrast import ContrastEstimate
from validity.scoring.differences import Differences


@dataclass(frozen=True)
class TTest(Method):
    """The default method, `"t"`."""

    name: ClassVar[str] = "t"
    supports: ClassVar[Collection[str]] = ON_ANY_DESIGN

    def test(
        self, differences: Differences, *, alpha: float, margin: float, rng: np.random.Generator
    ) -> Evidence:
        return t_evidence(differences.contrast, alpha, margin)


def t_evidence(contrast: ContrastEstimate, alpha: float, margin: float) -> Evidence:
    p_values = t_test(contrast, margin)
    lower, upper = t_interval(contrast, alpha)
    return Evidence(
        p_value=float(p_values.max()),
        description="a one-sided paired t-test of each contrast",
        per_proxy={"lower": lower, "upper": upper, "p_value": p_values},
        details={"t": t_statistic(contrast, margin), "df": contrast.df},
    )


def t_statistic(contrast: ContrastEstimate, margin: float = 0.0) -> Array:
    """(d̄ − margin) / √V, which is NaN for a constant column."""
    return (contrast.estimate - margin) / np.where(contrast.constant, np.nan, contrast.std_error)


def t_test(contrast: ContrastEstimate, margin: float = 0.0) -> Array:
    """Each contrast's one-sided p-value, which is 1 for a constant column."""
    from scipy.special import stdtr

    return np.where(contrast.constant, 1.0, stdtr(contrast.df, -t_statistic(contrast, margin)))


def t_interval(contrast: ContrastEstimate, alpha: float) -> tuple[Array, Array]:
    from scipy.special import stdtrit

    reach = -stdtrit(contrast.df, alpha / 2) * contrast.std_error
    return contrast.estimate - reach, contrast.estimate + reach
