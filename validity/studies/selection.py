"""How unlike the seen rows the unseen ones must be to overturn a pass."""

from collections.abc import Sequence, Sized
from dataclasses import dataclass, replace
from typing import ClassVar, Unpack

import numpy as np

from validity import limits
from validity.calibration.fold_fits import calibrate
from validity.errors import InputError, finite_number
from validity.falsification import prose
from validity.falsification.analysis import Analysis, analysis_of
from validity.falsification.judgement import Judgement, judge, run_method
from validity.falsification.options import (
    Options,
    Settings,
)
from validity.falsification.scorer import Scorer
from validity.falsification.signatures import lists_options
from validity.inference.method import shortcut, versions_with
from validity.inference.registry import refuse_unsupported
from validity.inference.t import t_statistic
from validity.inputs.outcomes import OutcomeSpec
from validity.inputs.table import as_table, distinct_list
from validity.inputs.table_like import TableLike
from validity.outcomes.estimated import ImputedOutcome
from validity.outcomes.outcome import Outcome
from validity.results.base import Result
from validity.results.study import study
from validity.results.summary import Section, Summary, drop_empty_columns
from validity.sample import Outcomes, Sample, ordered_outcomes, position_of
from validity.scoring.held_out import HeldOut, hold_out
from validity.scoring.jackknife import Refitted
from validity.scoring.scales import differences_on
from validity.studies.tipping import evidence_curve, last_pass, with_tipping_cautions

_LARGEST_RATIO = 100.0
_ODDS_TO_TRY = (1.5, 2.0, 3.0, 5.0, 8.0, 13.0, 20.0, 35.0, 60.0)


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
        what, than = "mean loss is", "the seen rows'"
        if self.settings.get("varied") == "odds":
            way, what = "higher or lower", f"odds of {outcome!r} are"
            than = "those of seen rows with the same covariates"
        headline = "The test is inconclusive even if the unseen rows are like the seen ones."
        if self.ratio is not None:
            when = "even if" if self.ratio == _LARGEST_RATIO else "until"
            headline = (
                f"The pass holds {when} the unseen rows' {what} {self.ratio:.4g} times {way} than "
                f"{than}."
            )
        seen = f"{outcome!r} was seen in {self.seen_share:.1%} of the rows."
        return Summary(
            "Sensitivity to unseen outcomes",
            headline,
            (prose.question(self.settings), prose.setup(self.settings), seen),
            (Section("Evidence by ratio", drop_empty_columns(self.table), prose.SMALLEST),),
            prose.methods_paragraph(self.settings, self.versions)
            + f" {seen} We supposed that the other rows' {what} {way} by a fixed ratio, and "
            "raised the ratio until the verdict changed (Little and Rubin, 2019).",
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

    If `observed` has that outcome `Estimated`, the ratio is instead that of the unseen rows' odds
    of the outcome to those of seen rows with the same covariates, in the worse direction.

    Args:
        data: As in `falsify`.
        score: As in `falsify`.
        permissible: As in `falsify`.
        impermissible: As in `falsify`.
        outcome: The outcome that is missing where it was not seen.
        ratios: Up to 1,000 ratios to tabulate. `None` takes a range from 1 past the tipping point.
        **options: The other arguments of `falsify`. The method must work on means.

    Examples:
        >>> data = v.datasets.rand()
        >>> data["poor_health"] = data["poor_health"].astype(float).where(data.index % 4 > 0)
        >>> result = v.selection_sensitivity(
        ...     data, score="disea", permissible="poor_health", impermissible="free_care",
        ...     outcome="poor_health",
        ... )
        >>> round(result.ratio)
        6

    References:
        Little and Rubin (2019); Robins et al. (1994).
    """
    analysis, table = analysis_of(options), as_table(data)
    refuse_unsupported(analysis.method, ["observed"])
    if analysis.scale == "concordance":
        raise InputError(
            "selection_sensitivity varies the unseen rows' loss, and the concordance scale has no "
            'loss. Use scale="skill".'
        )
    outcomes = ordered_outcomes(permissible, impermissible)
    k = position_of(outcome, outcomes, table.names)
    name = str(outcomes[k])
    if isinstance(ratios, Sized):
        limits.at_most(limits.RATIOS, len(ratios), "ratios", "Tabulate fewer.")
    shown = (
        None
        if ratios is None
        else [finite_number("A ratio", r) for r in distinct_list(ratios, "ratios")]
    )
    if shown is not None and min(shown) <= 0:
        raise InputError(f"Every ratio must be above 0, not {min(shown):g}.")
    sample = analysis.read(table, [score], outcomes, may_be_missing=name).prepared()
    partial = sample.outcomes[k]
    if partial.seen.all() or partial.observation is not None:
        raise InputError(
            f"The outcome {name!r} is never missing, or its probabilities are given in "
            "`observed`, so there is nothing unknown to vary. Use falsify."
        )
    by_odds = partial.seen_by is not None
    if by_odds and partial.rule is None:
        raise InputError(
            f"With Estimated, selection_sensitivity varies the odds of a binary outcome, which "
            f"{name!r} is not. Leave it out of `observed`, to vary the unseen rows' loss."
        )
    if not by_odds:
        at_random = replace(partial, observation=partial.seen / sample.design.mean(partial.seen))
        sample = _with_outcome(sample, k, at_random)
    held_out = Scorer(sample).held_out(analysis)
    judgement = judge(held_out, analysis)

    without_checks = shortcut(analysis.method, "without_checks")
    searching = replace(analysis, method=without_checks()) if without_checks else analysis

    def at(ratio: float, chosen: Analysis = searching) -> Judgement:
        if ratio == 1:
            return judgement
        changed = (
            [_at_odds(held_out, k, odds) for odds in (ratio, 1 / ratio)]
            if by_odds
            else [_worsened(held_out, k, partial.seen, ratio if k else 1 / ratio)]
        )
        each = (differences_on(one, analysis.scale, analysis.variance) for one in changed)
        differences = min(each, key=lambda d: t_statistic(d.contrast, analysis.margin).min())
        return replace(judgement, differences=differences, evidence=run_method(differences, chosen))

    # A pass that is lost at some odds can return at greater ones, so the search starts near 1.
    lost = (x for x in (_ODDS_TO_TRY if by_odds else ()) if not at(x).passes)
    tipping, cautions = last_pass(at, 1.0, next(lost, _LARGEST_RATIO)), judgement.cautions
    if tipping is not None:
        cautions = with_tipping_cautions(cautions, at(tipping, analysis).evidence.cautions)
    reach = min(_LARGEST_RATIO, 2 * (tipping or 1.1) - 1)
    return SelectionSensitivity(
        table=evidence_curve(
            "ratio", np.linspace(1, reach, 10) if shown is None else np.sort(shown), at
        ),
        ratio=tipping,
        seen_share=float(held_out.design.mean(partial.seen[held_out.fold_fits.evaluated])),
        cautions=cautions,
        settings=analysis.described(
            score, outcomes, outcome=name, varied="odds" if by_odds else "loss"
        ),
        versions=versions_with(analysis.method),
    )


def _with_outcome(sample: Sample, k: int, outcome: Outcome) -> Sample:
    return replace(sample, outcomes=(*sample.outcomes[:k], outcome, *sample.outcomes[k + 1 :]))


def _at_odds(held_out: HeldOut, k: int, odds: float) -> HeldOut:
    """With the unseen rows' odds of outcome k multiplied, and that outcome calibrated again."""
    outcome, old = held_out.outcomes[k], held_out.fold_fits
    assert isinstance(outcome, ImputedOutcome)
    sample = _with_outcome(held_out.sample, k, outcome.selection.imputed(odds))
    fold_fits = calibrate(sample, old.folds, old.calibration, old)
    return hold_out(fold_fits, held_out.loss, held_out.seed, held_out)


def _worsened(held_out: HeldOut, k: int, was_seen: np.ndarray, ratio: float) -> HeldOut:
    """With a share π seen, outcome k's mean loss m becomes m·(π + (1 − π)·ratio)."""
    seen = was_seen[held_out.fold_fits.evaluated].astype(np.float64)
    losses, share = held_out.losses[k], float(held_out.design.mean(seen))
    factor = share + (1 - share) * ratio

    def refitted() -> Refitted:
        replicates, unchanged = held_out.groups().replicates, losses.refitted()
        weights = held_out.sample.design.row_weights * (held_out.fold_fits.times_evaluated > 0)
        shares = replicates.totals(weights * was_seen) / replicates.totals(weights)
        return replace(unchanged, mean=unchanged.mean * (shares + (1 - shares) * ratio))

    changed = replace(
        losses,
        rows=factor * losses.rows + losses.mean * (1 - ratio) * (seen - share),
        mean=factor * losses.mean,
        influence=None if losses.influence is None else factor * losses.influence,
        refitted=refitted,
    )
    return replace(held_out, losses=(*held_out.losses[:k], changed, *held_out.losses[k + 1 :]))
