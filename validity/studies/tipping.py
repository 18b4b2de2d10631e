"""How far a pass can be pushed: by a margin, or by rows whose outcome was never seen."""

from collections.abc import Callable, Iterable, Sequence, Sized
from dataclasses import dataclass, replace
from typing import ClassVar, Unpack

import numpy as np
import pandas as pd

from validity import limits
from validity.errors import InputError, finite_number, unknown
from validity.falsification import prose
from validity.falsification.analysis import Analysis, analysis_of, refuse_unknown_options
from validity.falsification.judgement import Judgement, judge, run_method
from validity.falsification.options import (
    Options,
    OptionsButMargin,
    Settings,
)
from validity.falsification.scorer import Scorer, score_rows
from validity.falsification.signatures import lists_options
from validity.inference.method import Evidence, shortcut, versions_with
from validity.inference.registry import checked_evidence, refuse_unsupported
from validity.inputs.outcomes import OutcomeSpec, source_columns
from validity.inputs.table import as_table, distinct_list
from validity.inputs.table_like import TableLike
from validity.results.base import Result
from validity.results.caution import Caution, in_order
from validity.results.study import study
from validity.results.summary import Section, Summary, drop_empty_columns, number
from validity.sample import Outcomes, ordered_outcomes
from validity.scoring.differences import Differences
from validity.scoring.held_out import HeldOut
from validity.scoring.jackknife import Refitted
from validity.scoring.scales import differences_on
from validity.seeds import stream

_LARGEST_RATIO = 100.0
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


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class SelectionSensitivity(Result):
    """What `selection_sensitivity` returns.

    Its `table` gives the smallest contrast's `estimate`, `lower` and `upper`, the `p_value` or
    `probability`, and the `verdict`, at each `ratio`.

    Attributes:
        ratio: The largest ratio at which the score passes, up to 100, or `None` if it does not pass
            at 1.
        seen_share: The share of the evaluated rows in which the outcome was seen.
    """

    kind: ClassVar[str] = "selection_sensitivity"
    settings: Settings
    ratio: float | None
    seen_share: float

    def summary(self) -> Summary:
        outcome = self.settings["outcome"]
        way = "lower" if outcome == self.settings["impermissible"] else "higher"
        headline = "The test is inconclusive even if the unseen rows are like the seen ones."
        if self.ratio is not None:
            when = "even if" if self.ratio == _LARGEST_RATIO else "until"
            headline = (
                f"The pass holds {when} the unseen rows' mean loss is {self.ratio:.4g} times "
                f"{way} than the seen rows'."
            )
        seen = f"{outcome!r} was seen in {self.seen_share:.1%} of the rows."
        return Summary(
            "Sensitivity to unseen outcomes",
            headline,
            (prose.question(self.settings), prose.setup(self.settings), seen),
            (Section("Evidence by ratio", drop_empty_columns(self.table), prose.SMALLEST),),
            prose.methods_paragraph(self.settings, self.versions)
            + f" {seen} We took the other rows' mean loss to be {way} by a fixed ratio, and raised "
            "the ratio until the verdict changed.",
        )


@study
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
    tipping = _last_pass(at, 0.0, float(np.abs(differences.estimate).max()) + 10 * spread)
    cautions = judgement.cautions
    if tipping is not None:
        # A leak too small to overturn the pass at 0 still inflates the margin. The pass is at its
        # edge there, where any second test fails half the time, so the checks get some slack.
        slack = replace(analysis, margin=max(0, tipping - differences.std_error.min() / 2))
        at_tipping = judge(held_out, slack, evidence_at(tipping)).cautions
        cautions = _with_tipping_cautions(cautions, (c for c in at_tipping if c.serious))
    return TippingPoint(
        table=_curve("margin", margins, at).drop(columns=["estimate", "lower", "upper"]),
        margin=tipping,
        estimate=estimate,
        cautions=cautions,
        settings=analysis.described(score, outcomes),
        versions=versions_with(analysis.method),
    )


@study
@lists_options
def selection_sensitivity(
    data: TableLike,
    *,
    score: str,
    permissible: Outcomes,
    impermissible: OutcomeSpec,
    outcome: OutcomeSpec,
    ratios: Sequence[float] | None = None,
    **options: Unpack[Options],
) -> SelectionSensitivity:
    """Find how much worse the unseen rows' loss must be to overturn a pass.

    This is for an outcome that only some rows have, with unknown probabilities. The unseen rows'
    mean loss is taken as `ratio` times the seen rows' for a permissible proxy, and as 1 / `ratio`
    times for the impermissible outcome. A ratio of 1 says that the rows are missing completely at
    random. Selection on the score alone can put the true ratio well above 1.

    Args:
        data: As in `falsify`.
        score: As in `falsify`.
        permissible: As in `falsify`.
        impermissible: As in `falsify`.
        outcome: The outcome that is missing where it was not seen.
        ratios: Up to 1,000 ratios to tabulate. `None` takes a range from 1 past the tipping point.
        **options: The other arguments of `falsify`. The method must work on means.
    """
    analysis, table = analysis_of(options), as_table(data)
    refuse_unsupported(analysis.method, ["observed"])
    if analysis.scale == "concordance":
        raise InputError(
            "selection_sensitivity varies the unseen rows' loss, and the concordance scale has no "
            'loss. Use scale="skill".'
        )
    outcomes = ordered_outcomes(permissible, impermissible)
    names = [str(spec) for spec in outcomes]
    columns = [source_columns(spec, table.names)[0] for spec in outcomes]
    if str(outcome) not in names + columns:
        raise unknown("outcome", str(outcome), names)
    k = (names + columns).index(str(outcome)) % len(names)
    if isinstance(ratios, Sized):
        limits.at_most(limits.RATIOS, len(ratios), "ratios", "Tabulate fewer.")
    shown = (
        None
        if ratios is None
        else [finite_number("A ratio", r) for r in distinct_list(ratios, "ratios")]
    )
    if shown is not None and min(shown) <= 0:
        raise InputError(f"Every ratio must be above 0, not {min(shown):g}.")
    sample = analysis.read(table, [score], outcomes, may_be_missing=names[k]).prepared()
    partial = sample.outcomes[k]
    if partial.seen.all() or partial.observation is not None:
        raise InputError(
            f"The outcome {names[k]!r} is never missing, or its probabilities are given in "
            "`observed`, so there is nothing unknown to vary. Use falsify."
        )
    at_random = replace(partial, observation=partial.seen / sample.design.mean(partial.seen))
    sample = replace(sample, outcomes=(*sample.outcomes[:k], at_random, *sample.outcomes[k + 1 :]))
    held_out = Scorer(sample).held_out(analysis)
    seen = partial.seen[held_out.fold_fits.evaluated].astype(np.float64)
    judgement = judge(held_out, analysis)

    without_checks = shortcut(analysis.method, "without_checks")
    searching = replace(analysis, method=without_checks()) if without_checks else analysis

    def at(ratio: float, chosen: Analysis = searching) -> Judgement:
        if ratio == 1:
            return judgement
        worsened = _worsened(held_out, k, seen, ratio if k else 1 / ratio)
        differences = differences_on(worsened, analysis.scale, analysis.variance)
        return replace(judgement, differences=differences, evidence=run_method(differences, chosen))

    tipping, cautions = _last_pass(at, 1.0, _LARGEST_RATIO), judgement.cautions
    if tipping is not None:
        cautions = _with_tipping_cautions(cautions, at(tipping, analysis).evidence.cautions)
    reach = min(_LARGEST_RATIO, 2 * (tipping or 1.1) - 1)
    return SelectionSensitivity(
        table=_curve("ratio", np.linspace(1, reach, 10) if shown is None else np.sort(shown), at),
        ratio=tipping,
        seen_share=float(held_out.design.mean(seen)),
        cautions=cautions,
        settings=analysis.described(score, outcomes, outcome=names[k]),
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


def _with_tipping_cautions(
    cautions: tuple[Caution, ...], at_tipping: Iterable[Caution]
) -> tuple[Caution, ...]:
    raised = {caution.code for caution in cautions}
    further = [
        replace(caution, message=f"At the tipping point: {caution.message}")
        for caution in at_tipping
        if caution.code not in raised
    ]
    return in_order([*further, *cautions])


def _worsened(held_out: HeldOut, k: int, seen: np.ndarray, ratio: float) -> HeldOut:
    """With a share π seen, outcome k's mean loss m becomes m·(π + (1 − π)·ratio)."""
    losses, share = held_out.losses[k], float(held_out.design.mean(seen))
    factor = share + (1 - share) * ratio

    def refitted() -> Refitted:
        groups, unchanged = held_out.groups(), losses.refitted()
        weights = held_out.sample.design.row_weights * (held_out.fold_fits.times_evaluated > 0)
        shares = groups.without_each(weights * losses.outcome.seen) / groups.without_each(weights)
        return replace(unchanged, mean=unchanged.mean * (shares + (1 - shares) * ratio))

    changed = replace(
        losses,
        rows=factor * losses.rows + losses.mean * (1 - ratio) * (seen - share),
        mean=factor * losses.mean,
        influence=None if losses.influence is None else factor * losses.influence,
        refitted=refitted,
    )
    return replace(held_out, losses=(*held_out.losses[:k], changed, *held_out.losses[k + 1 :]))


def _last_pass(at: Callable[[float], Judgement], low: float, high: float) -> float | None:
    """The largest value from `low` to `high` that passes, by bisection to 1 part in 16 million."""
    if not at(low).passes:
        return None
    if at(high).passes:
        return high
    for _ in range(24):
        middle = (low + high) / 2
        low, high = (middle, high) if at(middle).passes else (low, middle)
    return low


def _curve(name: str, values: np.ndarray, at: Callable[[float], Judgement]) -> pd.DataFrame:
    return pd.DataFrame({name: x} | at(x).row() for x in values.tolist())[[name, *_CURVE]]
