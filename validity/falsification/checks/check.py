"""A cross-check's finding, and the question that the checks ask again."""

from collections.abc import Callable
from dataclasses import dataclass

from validity.arrays import Array
from validity.falsification.analysis import Analysis
from validity.inference.t import t_test
from validity.results.caution import Caution
from validity.scoring.differences import Differences
from validity.scoring.flexible import flexible
from validity.scoring.held_out import HeldOut
from validity.scoring.scales import differences_on
from validity.scoring.tallied import tallied


@dataclass(frozen=True)
class Check:
    """A caution whose sentence is written only if it is shown.

    With a `p_value` it is a test that must pass too, and is raised only if that exceeds alpha.
    """

    code: str
    explain: Callable[[], str]
    serious: bool = True
    p_value: float | None = None

    def is_raised(self, alpha: float) -> bool:
        return self.p_value is None or self.p_value > alpha

    def caution(self) -> Caution:
        return Caution(self.code, self.explain(), self.serious)


@dataclass(frozen=True, eq=False)
class Question:
    """Is this score discriminant, or more so than the score `against`?"""

    held_out: HeldOut
    analysis: Analysis
    against: HeldOut | None = None

    def differences(self, scale: str, variance: str | None = None) -> Differences:
        variance = variance or self.analysis.variance
        return differences_on(self.held_out, scale, variance, self.against)

    def p_values(self, scale: str, variance: str | None = None) -> Array:
        """Those of the t-test."""
        return t_test(self.differences(scale, variance).contrast, self.analysis.margin_on(scale))

    def with_splines(self, paired: bool = False) -> "Question":
        """Unless its rows must be `paired` with another score's, they may be tallied."""
        held_out, scale = self.held_out, self.analysis.scale
        against = None if self.against is None else flexible(self.against, scale)
        by_rows = paired or against or self.analysis.variance == "jackknife"
        if not by_rows and scale != "concordance":
            held_out = tallied(held_out)
        return Question(flexible(held_out, scale), self.analysis, against)
