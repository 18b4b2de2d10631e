"""Whether one score is more discriminant than another, paired on the same rows and folds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Unpack

import pandas as pd

from validity.arrays import Array
from validity.errors import InputError
from validity.falsification import prose
from validity.falsification.analysis import Analysis, analysis_of
from validity.falsification.checks.check import Question
from validity.falsification.judgement import Verdict, answer
from validity.falsification.options import (
    Options,
    Settings,
)
from validity.falsification.result import remarks
from validity.falsification.scorer import Scorer
from validity.falsification.signatures import lists_options
from validity.falsification.tallying import tallies_dask
from validity.inference.method import Evidence, versions_with
from validity.inference.t import t_test
from validity.inputs.outcomes import OutcomeSpec
from validity.inputs.table import distinct_list
from validity.inputs.table_like import TableLike
from validity.results.base import Result
from validity.results.caution import Caution
from validity.results.study import study
from validity.results.summary import (
    Section,
    Summary,
    drop_empty_columns,
    number,
    p_phrase,
)
from validity.sample import Outcomes, ordered_outcomes
from validity.scoring.contrast_rows import concordance_of, on_scale
from validity.scoring.differences import mean_of
from validity.scoring.held_out import HeldOut
from validity.scoring.scales import differences_on


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ScoreComparison(Result):
    """What `compare_scores` returns.

    Its `table` has a row for each `permissible` proxy: the `first` and `second` scores' contrasts,
    and the gain's `estimate`, `std_error`, `lower`, `upper`, `p_value` and `probability`.

    Attributes:
        verdict: `"DISCRIMINANT"` if every contrast of the second score exceeds the first's. It
            says nothing of whether either score passes on its own.
        clean_pass: Whether that holds with no serious caution.
        p_value: The one-sided p-value, or `None` for a Bayesian method.
        probability: The posterior probability, or `None` for a frequentist method.
        estimate: The smallest gain. Positive favours the second score.
        evidence: What the method found.
    """

    kind: ClassVar[str] = "compare_scores"
    settings: Settings
    verdict: Verdict
    clean_pass: bool
    p_value: float | None
    probability: float | None
    estimate: float
    evidence: Evidence

    def summary(self) -> Summary:
        first, second = self.settings["score"]
        claim = f"Inconclusive: {second!r} is not shown to be more discriminant than {first!r}"
        if (self.table["upper"] < 0).all():
            claim = f"{second!r} is significantly less discriminant than {first!r}. For a gain"
        if self.verdict == Verdict.DISCRIMINANT:
            doubt = "" if self.clean_pass else ", but a serious caution stands"
            claim = f"{second!r} is more discriminant than {first!r}{doubt}"
        note = "The estimate is the second score's contrast less the first's. "
        note += prose.interval_note(self.evidence.interval, self._alpha)
        return Summary(
            "Comparison of scores",
            f"{claim}: {prose.evidence_phrase(self.p_value, self.probability, self._alpha)}.",
            (
                *self._evidence_against(),
                prose.question(self.settings),
                prose.setup(self.settings),
                *remarks(self.evidence.details, self._alpha),
            ),
            (Section("Gain in each contrast", drop_empty_columns(self.table), note),),
            prose.methods_paragraph(self.settings, self.versions, self.evidence)
            + f" The test was of the contrasts of {second!r} less those of {first!r}, paired on "
            "the same rows and folds.",
            "The better of two scores may still not pass on its own. "
            + prose.closing(self.verdict == Verdict.DISCRIMINANT),
        )

    def _evidence_against(self) -> list[str]:
        worse = list(self.table.loc[self.table["upper"] < 0, "permissible"])
        if not worse:
            return []
        first, second = self.settings["score"]
        return [
            f"There is evidence against {second!r}: on the {self.settings['scale']} scale it is "
            f"significantly worse than {first!r} in the contrast for {prose.quoted(worse)}."
        ]


@study
@tallies_dask
@lists_options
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
    if "margin" not in analysis.method.supports:
        raise InputError(
            f"The method {analysis.method.name!r} does not work on means, so it cannot compare "
            'scores. Use method="t".'
        )
    outcomes = ordered_outcomes(permissible, impermissible)
    sample = analysis.read(data, names, outcomes)
    first, second = (Scorer(sample.with_score(name)).held_out(analysis) for name in sample.scores)
    judgement = answer(Question(second, analysis, against=first))
    if judgement.passes:
        judgement = replace(judgement, others=(*weaker(first, second, analysis), *judgement.others))
    table = pd.DataFrame(judgement.contrasts())
    table.insert(1, "first", differences_on(first, analysis.scale, analysis.variance).estimate)
    table.insert(2, "second", differences_on(second, analysis.scale, analysis.variance).estimate)
    return ScoreComparison(
        table=table,
        **judgement.headline(),
        settings=analysis.described(names, outcomes),
        versions=versions_with(analysis.method),
    )


def weaker(first: HeldOut, second: HeldOut, analysis: Analysis) -> Iterator[Caution]:
    """A score that predicts the impermissible outcome best gains by predicting everything worse."""
    measure = "skill" if "skill" in second.scales else "loss"
    measure = "concordance" if analysis.scale == "concordance" else measure

    def rows(held_out: HeldOut, k: int) -> Array:
        if measure == "concordance":
            return concordance_of(held_out, held_out.outcomes[k]).rows
        return -on_scale(held_out.losses[k], measure)[0]

    for k, proxy in enumerate(second.outcomes[1:], 1):
        fall = mean_of(rows(first, k) - rows(second, k), second.design)
        if (p := t_test(fall)[0]) <= analysis.alpha:
            yield Caution(
                "weaker",
                f"{second.sample.score_name!r} predicts {proxy.name!r} worse than "
                f"{first.sample.score_name!r} does: its {measure} is worse by "
                f"{number(fall.estimate[0])} ({p_phrase(p, analysis.alpha)}). Adding noise to a "
                "leaking score would win in the same way. Test each score on its own with falsify.",
            )
