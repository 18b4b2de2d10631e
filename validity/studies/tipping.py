"""How far a pass can be pushed by a margin."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import ClassVar, Unpack

import numpy as np
import pandas as pd

from validity.falsification import prose
from validity.falsification.analysis import Analysis, analysis_of, refuse_unknown_options
from validity.falsification.judgement import Judgement, judge, run_method
from validity.falsification.options import (
    OptionsButMargin,
    Settings,
)
from validity.falsification.scorer import score_rows
from validity.falsification.signatures import lists_options
from validity.falsification.tallying import tallies_dask
from validity.inference.method import Evidence, shortcut, versions_with
from validity.inference.registry import checked_evidence, refuse_unsupported
from validity.inputs.outcomes import OutcomeSpec
from validity.inputs.table_like import TableLike
from validity.results.base import Result
from validity.results.caution import Caution, in_order
from validity.results.study import study
from validity.results.summary import Section, Summary, drop_empty_columns, number
from validity.sample import Outcomes, ordered_outcomes
from validity.scoring.differences import Differences
from validity.scoring.scales import differences_on
from validity.seeds import stream

_CURVE = ["estimate", "lower", "upper", "p_value", "probability", "verdict"]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class TippingPoint(Result):
    """What `tipping_point` returns.

    Its `table` gives the `p_value` or `probability`, and the `verdict`, at a range of `margin`s.

    Attributes:
        margin: The largest margin at which the score passes, or `None` if it does not pass at 0.
        estimate: The smallest contrast.
    """

    kind: ClassVar[str] = "tipping_point"
    settings: Settings
    margin: float | None
    estimate: float

    def summary(self) -> Summary:
        headline = "There is no tipping point: the test is inconclusive even at a margin of 0."
        if self.margin is not None:
            headline = f"The pass holds up to a margin of {number(self.margin)}."
        return Summary(
            "Tipping point",
            f"{headline} The smallest contrast is {number(self.estimate)}.",
            (prose.question(self.settings), prose.setup(self.settings)),
            (Section("Evidence by margin", drop_empty_columns(self.table)),),
            prose.methods_paragraph(self.settings, self.versions)
            + " We then raised the margin until the verdict changed.",
        )


@study
@tallies_dask
@lists_options
def tipping_point(
    data: TableLike,
    *,
    score: str,
    permissible: Outcomes,
    impermissible: OutcomeSpec,
    **options: Unpack[OptionsButMargin],
) -> TippingPoint:
    """Find the largest margin at which the score still passes.

    Args:
        data: As in `falsify`.
        score: As in `falsify`.
        permissible: As in `falsify`.
        impermissible: As in `falsify`.
        **options: The other arguments of `falsify`, but for `margin`.

    Examples:
        >>> data = v.datasets.rand()
        >>> result = v.tipping_point(
        ...     data, score="disea", permissible="poor_health", impermissible="free_care",
        ...     scale="skill",
        ... )
        >>> round(result.margin, 2)
        0.04

    References:
        Berger (1982).
    """
    refuse_unknown_options(options, "margin")
    analysis, outcomes = analysis_of(options), ordered_outcomes(permissible, impermissible)
    refuse_unsupported(analysis.method, ["margin"])
    held_out = score_rows(data, score, outcomes, analysis)
    differences = differences_on(held_out, analysis.scale, analysis.variance)
    evidence_at = _by_margin(differences, analysis)
    judgement = judge(held_out, analysis, evidence_at(0.0))

    def at(margin: float) -> Judgement:
        return replace(judgement, evidence=evidence_at(margin))

    estimate, spread = float(differences.estimate.min()), float(differences.std_error.max())
    reach = max(estimate, 0) + 2 * spread
    margins = np.linspace(0, reach, 11)
    tipping = last_pass(at, 0.0, float(np.abs(differences.estimate).max()) + 10 * spread)
    cautions = judgement.cautions
    if tipping is not None:
        # A leak too small to overturn the pass at 0 still inflates the margin. The pass is at its
        # edge there, where any second test fails half the time, so the checks get some slack.
        slack = replace(analysis, margin=max(0, tipping - differences.std_error.min() / 2))
        at_tipping = judge(held_out, slack, evidence_at(tipping)).cautions
        cautions = with_tipping_cautions(cautions, (c for c in at_tipping if c.serious))
    return TippingPoint(
        table=evidence_curve("margin", margins, at).drop(columns=["estimate", "lower", "upper"]),
        margin=tipping,
        estimate=estimate,
        cautions=cautions,
        settings=analysis.described(score, outcomes),
        versions=versions_with(analysis.method),
    )


def _by_margin(differences: Differences, analysis: Analysis) -> Callable[[float], Evidence]:
    """The evidence that a lone call would have at any margin, from one fit if the method can."""
    method = analysis.method
    at_margins = shortcut(method, "at_margins")
    if at_margins is None or differences.constant.any():
        return lambda margin: run_method(differences, replace(analysis, margin=margin))
    evidence_at = at_margins(differences, alpha=analysis.alpha, rng=stream(analysis.seed, "method"))
    return lambda margin: checked_evidence(method, evidence_at(margin))


def with_tipping_cautions(
    cautions: tuple[Caution, ...], at_tipping: Iterable[Caution]
) -> tuple[Caution, ...]:
    raised = {caution.code for caution in cautions}
    further = [
        replace(caution, message=f"At the tipping point: {caution.message}")
        for caution in at_tipping
        if caution.code not in raised
    ]
    return in_order([*further, *cautions])


def last_pass(at: Callable[[float], Judgement], low: float, high: float) -> float | None:
    """The largest value from `low` to `high` that passes, by bisection to 1 part in 16 million."""
    if not at(low).passes:
        return None
    if at(high).passes:
        return high
    for _ in range(24):
        middle = (low + high) / 2
        low, high = (middle, high) if at(middle).passes else (low, middle)
    return low


def evidence_curve(name: str, values: np.ndarray, at: Callable[[float], Judgement]) -> pd.DataFrame:
    return pd.DataFrame({name: x} | at(x).row() for x in values.tolist())[[name, *_CURVE]]
