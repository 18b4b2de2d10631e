"""The Wilcoxon signed-rank test of each proxy's differences, combined as the t-tests are.

H₀: for some proxy, the differences are symmetric about a point at or below 0. This is a claim
about their mean only when they are symmetric, which loss differences seldom are.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from validity.calibration.splits import CrossFit, Holdout
from validity.inference.method import Evidence, Method
from validity.inference.pingouin_calls import unrounded_pingouin
from validity.results.caution import Caution
from validity.scoring.differences import Differences

# The sizes up to which SciPy, under pingouin, counts every assignment of signs.
_MOST_EXACT = 50
_MOST_EXACT_WITH_TIES = 13


@dataclass(frozen=True)
class Wilcoxon(Method):
    """The method `"wilcoxon"`."""

    name: ClassVar[str] = "wilcoxon"
    default_split: ClassVar[CrossFit | Holdout] = Holdout()
    supports: ClassVar[Collection[str]] = frozenset()

    def test(
        self, differences: Differences, *, alpha: float, margin: float, rng: np.random.Generator
    ) -> Evidence:
        # Rounding makes ties of differences that are equal but for floating-point error.
        nonzero = [np.round(column[column != 0], 12) for column in differences.values.T]
        statistic, p_values = np.transpose([_signed_rank(column) for column in nonzero])
        approximated = [len(column) for column in nonzero if not _is_exact(column)]
        description = "a one-sided Wilcoxon signed-rank test of each proxy's differences"
        cautions = []
        if approximated:
            description += ", with a p-value from the normal approximation"
            if (fewest := min(approximated)) <= _MOST_EXACT:
                message = (
                    f"Some of the {fewest} non-zero differences are tied, so the p-value is a "
                    "normal approximation. With so few, it can be well below the exact one."
                )
                cautions.append(Caution("approximate", message, serious=False))
        return Evidence(
            p_value=float(p_values.max()),
            description=description,
            tests="signed ranks",
            per_proxy={"p_value": p_values},
            details={"signed_rank_sum": statistic, "zeros": (differences.values == 0).sum(axis=0)},
            cautions=tuple(cautions),
        )


def _is_exact(nonzero: np.ndarray) -> bool:
    n = len(nonzero)
    return n <= _MOST_EXACT_WITH_TIES or (n <= _MOST_EXACT and len(np.unique(abs(nonzero))) == n)


def _signed_rank(nonzero: np.ndarray) -> tuple[float, float]:
    """W = Σ sign(Δ)·rank(|Δ|) over the non-zero differences, and its one-sided p-value."""
    n = len(nonzero)
    if n == 0:
        return 0.0, 1.0
    with unrounded_pingouin() as pingouin:
        row = pingouin.wilcoxon(nonzero, alternative="greater", correction=False).iloc[0]
    return 2 * float(row["W_val"]) - n * (n + 1) / 2, float(row["p_val"])
