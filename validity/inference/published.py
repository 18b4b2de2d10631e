"""The procedure of "Falsifying Predictive Algorithms": Algorithm 1, or Algorithm 2 for M > 1.

Algorithm 1 takes the t-test if the differences look normal and have no outlier, and the
signed-rank test otherwise. The paper leaves the two checks open; ours are each at level 0.05.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from validity.calibration.splits import CrossFit, Holdout
from validity.inference.method import Evidence, Method
from validity.inference.pingouin_calls import unrounded_pingouin
from validity.inference.rank import Rank, rank_shares
from validity.inference.t import TTest
from validity.inference.wilcoxon import Wilcoxon
from validity.scoring.differences import Differences

_LEVEL = 0.05
_MOST_FOR_SHAPIRO = 5_000


@dataclass(frozen=True)
class Published(Method):
    """The method `"published"`.

    Attributes:
        resamples: The number of permutations in Algorithm 2.
    """

    name: ClassVar[str] = "published"
    default_split: ClassVar[CrossFit | Holdout] = Holdout()
    supports: ClassVar[Collection[str]] = frozenset()
    resamples: int = 9_999

    def __post_init__(self) -> None:
        Rank(resamples=self.resamples)

    def test(
        self, differences: Differences, *, alpha: float, margin: float, rng: np.random.Generator
    ) -> Evidence:
        branch: Method = Rank(resamples=self.resamples)
        details: dict[str, Any] = {"algorithm": 2}
        if len(differences.names) == 1:
            details = {"algorithm": 1, "rank_shares": rank_shares(differences)}
            details |= _diagnostics(differences)
            branch = TTest() if details["normal"] and not details["outlier"] else Wilcoxon()
        evidence = branch.test(differences, alpha=alpha, margin=margin, rng=rng)
        return replace(
            evidence,
            description=f"the published Algorithm {details['algorithm']} ({evidence.description})",
            details=details | {"branch": branch.name} | evidence.details,
        )


def _diagnostics(differences: Differences) -> dict[str, Any]:
    from scipy.special import stdtrit

    column, n = differences.values[:, 0], differences.n
    shapiro = n <= _MOST_FOR_SHAPIRO
    normality_p = grubbs = critical = np.nan
    if n > 3 and not differences.constant[0]:
        standard = (column - column.mean()) / column.std(ddof=1)
        with unrounded_pingouin() as pingouin:
            table = pingouin.normality(standard, method="shapiro" if shapiro else "normaltest")
        normality_p = float(table["pval"].iloc[0])
        # Grubbs' two-sided rule for the most extreme value.
        t = stdtrit(n - 2, _LEVEL / (2 * n))
        grubbs = float(np.abs(standard).max())
        critical = float((n - 1) / np.sqrt(n) * np.sqrt(t**2 / (n - 2 + t**2)))
    return {
        "normality_test": "Shapiro-Wilk" if shapiro else "D'Agostino",
        "normality_p": normality_p,
        "normal": normality_p > _LEVEL,
        "grubbs": grubbs,
        "grubbs_critical": critical,
        "outlier": grubbs > critical,
    }
