"""The paired t-test of each contrast, combined by the intersection-union principle.

H₀: some contrast is at most the margin. The p-value is the largest of the one-sided p-values, and
needs no correction for the number of proxies, since a pass must reject every one of them.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from validity.inference.method import Evidence, Method
from validity.scoring.differences import Differences


@dataclass(frozen=True)
class TTest(Method):
    """The default method, `"t"`."""

    name: ClassVar[str] = "t"

    def test(
        self, differences: Differences, *, alpha: float, margin: float, rng: np.random.Generator
    ) -> Evidence:
        return t_evidence(differences, alpha, margin)


def t_evidence(differences: Differences, alpha: float, margin: float) -> Evidence:
    statistic, p_values = t_test(differences, margin)
    lower, upper = t_interval(differences, alpha)
    return Evidence(
        p_value=float(p_values.max()),
        description="a one-sided paired t-test of each contrast",
        per_proxy={"lower": lower, "upper": upper, "p_value": p_values},
        details={"t": statistic, "df": differences.df},
    )


def t_test(differences: Differences, margin: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
    """Each contrast's t statistic and one-sided p-value. A constant column has p = 1."""
    # statsmodels documents this and `_tconfint_generic` as its tests from summary statistics.
    from statsmodels.stats.weightstats import _tstat_generic

    std_error = np.where(differences.constant, np.nan, differences.std_error)
    statistic, p = _tstat_generic(differences.estimate, margin, std_error, differences.df, "larger")
    return statistic, np.where(differences.constant, 1.0, p)


def quick_p_values(differences: Differences, margin: float = 0.0) -> np.ndarray:
    """The same p-values without SciPy's argument checks, for the cautions of every replicate."""
    from scipy.special import stdtr

    std_error = np.where(differences.constant, 1.0, differences.std_error)
    p_values = stdtr(differences.df, (margin - differences.estimate) / std_error)
    return np.where(differences.constant, 1.0, p_values)


def t_interval(differences: Differences, alpha: float) -> tuple[np.ndarray, np.ndarray]:
    from statsmodels.stats.weightstats import _tconfint_generic

    return _tconfint_generic(
        differences.estimate, differences.std_error, differences.df, alpha, "two-sided"
    )
