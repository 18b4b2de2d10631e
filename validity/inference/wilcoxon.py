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
from validity.scoring.differences import Differences


@dataclass(frozen=True)
class Wilcoxon(Method):
    """The method `"wilcoxon"`."""

    name: ClassVar[str] = "wilcoxon"
    default_split: ClassVar[CrossFit | Holdout] = Holdout()
    supports: ClassVar[Collection[str]] = frozenset()

    def test(
        self, differences: Differences, *, alpha: float, margin: float, rng: np.random.Generator
    ) -> Evidence:
        statistic, p_values = np.transpose([_signed_rank(d) for d in differences.values.T])
        return Evidence(
            p_value=float(p_values.max()),
            description="a one-sided Wilcoxon signed-rank test of each proxy's differences",
            tests="signed ranks",
            per_proxy={"p_value": p_values},
            details={"signed_rank_sum": statistic, "zeros": (differences.values == 0).sum(axis=0)},
        )


def _signed_rank(column: np.ndarray) -> tuple[float, float]:
    """W = Σ sign(Δ)·rank(|Δ|) over the non-zero differences, and its one-sided p-value."""
    # Rounding makes ties of differences that are equal but for floating-point error.
    nonzero = np.round(column[column != 0], 12)
    n = len(nonzero)
    if n == 0:
        return 0.0, 1.0
    with unrounded_pingouin() as pingouin:
        row = pingouin.wilcoxon(nonzero, alternative="greater", correction=False).iloc[0]
    return 2 * float(row["W_val"]) - n * (n + 1) / 2, float(row["p_val"])
