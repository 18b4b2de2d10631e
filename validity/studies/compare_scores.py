"""Whether one score is more discriminant than another, paired on the same rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Unpack

import numpy as np
import pandas as pd

from validity.data.kinds import OutcomeSpec
from validity.data.table import TableLike, distinct_list
from validity.errors import InputError
from validity.methods.method import Evidence, versions_with
from validity.methods.registry import refuse_unsupported
from validity.results import marks
from validity.results.base import Result, Verdict
from validity.results.marks import Axes, zero_and_margin
from validity.results.plot import Plot
from validity.results.study import study
from validity.results.summary import Section, Summary, drop_empty_columns
from validity.runtime.caution import Caution
from validity.runtime.text import number, p_phrase
from validity.scoring import balanced
from validity.scoring.sample import Outcomes, ordered_outcomes
from validity.stats.estimate import Estimate
from validity.studies.falsification import findings, prose
from validity.studies.falsification.analysis import Analysis, analysis_of
from validity.studies.falsification.judgement import Judgement, judge
from validity.studies.falsification.options import Options
from validity.studies.falsification.plots import BAYESIAN, proxy_intervals
from validity.studies.falsification.result import remarks
from validity.studies.falsification.scorer import Scorer
from validity.studies.falsification.tallying import tallies_dask


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ScoreComparison(Result):
    """What `compare_scores` returns.

    Its `table` has a row for each `permissible` proxy: the `first` and `second` scores' contrasts,
    and the gain's `estimate`, `std_error`, `lower`, `upper`, `p_value` and `probability`.

    Attributes:
        verdict: `"DISCRIMINANT"` if every contrast of the second score exceeds the first's.
        clean_pass: Whether it is `"DISCRIMINANT"`.
        withheld: `None`, or the reason why there is no verdict.
        p_value: The one-sided p-value, or `None` for a Bayesian method.
        probability: The posterior probability, or `None` for a frequentist method.
        estimate: The smallest gain. Positive favours the second score.
        evidence: What the method found.
        default_test: As in `falsify`, for the gains. Its mirrored test is of the first score's.
        second_passes: Whether `falsify` passes the second score, at a margin of 0. The command's
            `--require-discriminant` needs this as well as the gain.
    """

    verdict: Verdict
    clean_pass: bool
    p_value: float | None
    probability: float | None
    estimate: float
    evidence: Evidence
    withheld: str | None = None
    default_test: pd.DataFrame | None = None
    second_passes: bool | None = None

    def summary(self) -> Summary:
        first, second = self.settings["score"]
        claim = f"Inconclusive: {second!r} is not shown to be more discriminant than {first!r}"
        worse = prose.outdone(self.default_test, self._alpha)
        if len(worse) == len(self.table):
            how = "significantly " if self.probability is None else "by the default test "
            claim = f"{second!r} is {how}less discriminant than {first!r}. For a gain"
        if self.verdict == Verdict.DISCRIMINANT:
            doubt = "" if self.clean_pass else ", but a serious caution stands"
            claim = f"{second!r} is more discriminant than {first!r}{doubt}"
        headline = f"{second!r} against {first!r}: {prose.NOT_TESTED}. {self.withheld}"
        note = "The estimate is the second score's contrast less the first's"
        if self.settings["scale"] == "balanced":
            note += ", but with the bins that favour the first. Its upper limit favours the second"
        note += (
            "."
            if self.withheld
            else f". {prose.interval_note(self.evidence.interval, self._alpha)}"
        )
        said = {True: "passes", False: "has no pass"}
        alone = [f"On its own, {second!r} {x}." for k, x in said.items() if k is self.second_passes]
        return Summary(
            "Comparison of scores",
            headline if self.withheld else prose.with_findings(claim, self),
            (
                *self._evidence_against(worse),
                *alone,
                prose.question(self.settings),
                prose.setup(self.settings),
                *remarks({} if self.withheld else self.evidence.details, self._alpha),
            ),
            (
                Section(
                    "Gain in each contrast",
                    drop_empty_columns(self.table.drop(columns="df", errors="ignore")),
                    note,
                ),
            ),
            prose.methods_paragraph(self.settings, self.versions, self.evidence)
            + f" The test was of the contrasts of {second!r} less those of {first!r}, paired on "
            "the same rows.",
            prose.closing(self.verdict == Verdict.DISCRIMINANT),
            results=" ".join(self._findings()),
        )

    def _findings(self) -> Iterator[str]:
        (first, second), alpha = self.settings["score"], self._alpha
        claim = f"the score {second!r} is more discriminant than {first!r}"
        if self.withheld:
            yield findings.no_verdict(self, claim)
            return
        worse = prose.outdone(self.default_test, alpha)
        yield findings.conclusion(self, claim, bool(worse))
        yield from findings.grounds(self, "gain")
        yield (
            f"On the {self.settings['scale']} scale, where a positive gain favours {second!r}, the "
            f"gain in the contrast against {self.settings['impermissible']!r} was "
            f"{findings.by_proxy(self, self.table)}."
        )
        yield from self._evidence_against(worse)
        if self.second_passes is not None:
            yield f"On its own, {second!r} {'passed' if self.second_passes else 'did not pass'}."

    def _evidence_against(self, worse: list[str]) -> list[str]:
        if not worse:
            return []
        first, second = self.settings["score"]
        return [
            f"There is evidence against {second!r}: by the default test it is "
            f"worse than {first!r} in the contrast for {prose.quoted(worse)}."
        ]


def _gains(result: ScoreComparison, ax: Axes) -> None:
    proxy_intervals(result, ax, result.table)
    zero_and_margin(result, ax.axvline)
    ax.set_xlabel(marks.interval_label("Gain in the contrast", result, result.table["lower"]))


_GAINS = "The second score's contrasts less the first's."


@study(plots={"contrasts": Plot(_gains, _GAINS), **BAYESIAN})
@tallies_dask
def compare_scores(
    data: TableLike,
    *,
    scores: Sequence[str],
    permissible: Outcomes,
    impermissible: OutcomeSpec,
    **options: Unpack[Options],
) -> ScoreComparison:
    """Test whether every contrast of the second score exceeds that of the first by `margin`.

    Args:
        data: As in `falsify`.
        scores: The two scores: the one to beat, then the candidate.
        permissible: As in `falsify`.
        impermissible: As in `falsify`.
        **options: The other arguments of `falsify`. The method must work on means.

    Examples:
        >>> data = v.datasets.rand()
        >>> result = v.compare_scores(
        ...     data, scores=["lpi", "disea"], permissible="poor_health", impermissible="free_care",
        ... )
        >>> result.clean_pass
        True

    References:
        Coston (2026); Berger (1982).
    """
    analysis, names = analysis_of(options), distinct_list(scores, "scores")
    if len(names) != 2:
        raise InputError(
            f"`scores` must name two columns, not {len(names)}. For more, use rank_scores."
        )
    refuse_unsupported(analysis.method, ["rival"])
    if "margin" not in analysis.method.supports:
        raise InputError(
            f"The method {analysis.method.name!r} does not work on means, so it cannot compare "
            'scores. Use method="t".'
        )
    outcomes = ordered_outcomes(permissible, impermissible)
    sample = analysis.read(data, names, outcomes)
    first, second = (Scorer(sample.with_score(name), by_row=True) for name in sample.scores)
    judgement = gain_of(second, first, analysis)
    table = pd.DataFrame(judgement.contrasts())
    table.insert(1, "first", first.differences(analysis).estimate)
    table.insert(2, "second", second.differences(analysis).estimate)
    if not analysis.is_fitted:  # The upper limit is that of the reading that favours the second.
        highest = -first.differences(analysis, second).estimate
        table["upper"] += np.maximum(highest - judgement.differences.estimate, 0)
    mirrored = np.max(
        [x.contrast.p_values() for x in first.default_tests(analysis, second)], axis=0
    )
    default_test = pd.DataFrame(judgement.default_contrasts()).set_index("permissible")
    default_test["mirrored_p_value"] = np.where(default_test["p_value"].isna(), np.nan, mirrored)
    return ScoreComparison(
        table=table,
        default_test=default_test,
        second_passes=judge(second, replace(analysis, margin=0.0)).passes,
        **judgement.headline(),
        settings=analysis.described(names, outcomes),
        versions=versions_with(analysis.method),
    )


def gain_of(second: Scorer, first: Scorer, analysis: Analysis) -> Judgement:
    judgement = judge(second, analysis, rival=first)
    if judgement.has_grounds and judgement.default_p <= analysis.alpha:
        return judgement.with_cautions(*_weaker(first, second, analysis))
    return judgement


def _weaker(first: Scorer, second: Scorer, analysis: Analysis) -> Iterator[Caution]:
    """A score that predicts the impermissible outcome best gains by predicting everything worse."""
    falls, old, new = (
        _falls(first, second, analysis),
        first.sample.score_name,
        second.sample.score_name,
    )
    for proxy, fall, p in zip(
        second.sample.outcomes[1:], falls.values, falls.p_values(), strict=True
    ):
        if p <= analysis.alpha:
            yield Caution(
                "weaker",
                f"{new!r} predicts {proxy.name!r} worse than {old!r} does: its skill is lower by "
                f"{number(fall)} ({p_phrase(p, analysis.alpha)}). Adding noise to a leaking score "
                "would win in the same way. Test each score on its own with falsify.",
            )


def _falls(first: Scorer, second: Scorer, analysis: Analysis) -> Estimate:
    """The first score's skill on each proxy less the second's, as the default test reads them."""
    before, after = ([own for own, _ in x.tested(analysis).pairs(0)] for x in (first, second))
    return balanced.contrasts([*zip(before, after, strict=True)], first.sample.design.most_df)
