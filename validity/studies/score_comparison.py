"""Whether one score is more discriminant than another, paired on the same rows and folds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, Unpack

import pandas as pd

from validity.errors import InputError
from validity.falsification import prose
from validity.falsification.analysis import Analysis, analysis_of
from validity.falsification.cross_checks import by_deciles
from validity.falsification.data_cautions import data_cautions
from validity.falsification.judgement import Judgement, Verdict, run_method
from validity.falsification.options import (
    Options,
    Settings,
)
from validity.falsification.result import remarks
from validity.falsification.scorer import Scorer
from validity.falsification.signatures import lists_options
from validity.inference.method import Evidence, versions_with
from validity.inference.t import t_test
from validity.inputs.outcomes import OutcomeSpec
from validity.inputs.table import distinct_list
from validity.inputs.table_like import TableLike
from validity.results.base import Result
from validity.results.caution import Caution
from validity.results.study import study
from validity.results.summary import PASS_IS_NOT_PROOF, Section, Summary, drop_empty_columns, number
from validity.sample import Outcomes, ordered_outcomes
from validity.scoring.differences import Differences, mean_of
from validity.scoring.held_out import HeldOut
from validity.scoring.scales import differences_on, gain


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
        if self.verdict == Verdict.DISCRIMINANT:
            doubt = "" if self.clean_pass else ", but a serious caution stands"
            claim = f"{second!r} is more discriminant than {first!r}{doubt}"
        note = "The estimate is the second score's contrast less the first's. "
        note += prose.interval_note(self.evidence.interval, self._alpha)
        return Summary(
            "Comparison of scores",
            f"{claim}: {prose.evidence_phrase(self.p_value, self.probability, self._alpha)}.",
            (
                prose.question(self.settings),
                prose.setup(self.settings),
                *remarks(self.evidence.details, self._alpha),
            ),
            (Section("Gain in each contrast", drop_empty_columns(self.table), note),),
            prose.methods_paragraph(self.settings, self.versions, self.evidence.description)
            + f" The test was of the contrasts of {second!r} less those of {first!r}, paired on "
            "the same rows and folds.",
            f"The better of two scores may still not pass on its own. {PASS_IS_NOT_PROOF}",
        )


@study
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
    """
    analysis, names = analysis_of(options), distinct_list(scores, "scores")
    if len(names) != 2:
        raise InputError(f"`scores` must name two columns, not {len(names)}.")
    if "margin" not in analysis.method.supports:
        raise InputError(
            f"The method {analysis.method.name!r} does not work on means, so it cannot compare "
            'scores. Use method="t".'
        )
    outcomes = ordered_outcomes(permissible, impermissible)
    sample = analysis.read(data, names, outcomes)
    first, second = (Scorer(sample.with_score(name)).held_out(analysis) for name in sample.scores)
    gains = gain(first, second, analysis.scale)
    evidence = run_method(gains, analysis)

    cautions = (
        *(
            _from_calibration(first, second, gains, analysis)
            if evidence.passes(analysis.alpha)
            else ()
        ),
        *evidence.cautions,
        *data_cautions(second, analysis.alpha),
    )
    judgement = Judgement(gains, evidence, analysis.alpha, cautions)
    table = pd.DataFrame(judgement.contrasts())
    table.insert(1, "first", differences_on(first, analysis.scale).estimate)
    table.insert(2, "second", differences_on(second, analysis.scale).estimate)
    return ScoreComparison(
        table=table,
        **judgement.headline(),
        settings=analysis.described(names, outcomes),
        versions=versions_with(analysis.method),
    )


def _from_calibration(
    first: HeldOut, second: HeldOut, gains: Differences, analysis: Analysis
) -> Iterator[Caution]:
    """Whether the gain is only that the calibration suits one score's shape better.

    Deciles see only the order of the scores, so a monotone transform of a score gains nothing.
    """
    old, new = (by_deciles(one, len(one.losses)) for one in (first, second))
    ranked = gain(old, new, analysis.scale)
    lost = t_test(ranked.contrast, analysis.margin) > analysis.alpha
    smaller = t_test(mean_of(gains.values - ranked.values, second.design)) <= analysis.alpha
    if (lost & smaller).any():
        j = int((lost & smaller).argmax())
        yield Caution(
            "calibration",
            f"When both scores are calibrated by their deciles, the gain for {gains.names[j]!r} "
            f"falls from {number(gains.estimate[j])} to {number(ranked.estimate[j])}, and the pass "
            f"is lost. It may only show that {analysis.calibration.phrase} suits one score's shape "
            'better. Try calibration="isotonic" or "spline".',
        )
