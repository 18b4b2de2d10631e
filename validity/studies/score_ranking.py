"""Any number of scores on the same rows and folds, and the set that holds the best."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import ClassVar, Unpack

import numpy as np
import pandas as pd

from validity import limits
from validity.arrays import Array
from validity.errors import InputError, listing
from validity.falsification import prose
from validity.falsification.analysis import Analysis, analysis_of, refuse_unknown_options
from validity.falsification.checks.check import Question
from validity.falsification.checks.retests import needs_refitting
from validity.falsification.judgement import judge
from validity.falsification.options import RankingOptions, Settings
from validity.falsification.scorer import Scorer
from validity.falsification.signatures import lists_options
from validity.falsification.tallying import tallies_dask
from validity.given import is_linear
from validity.inputs.outcomes import OutcomeSpec
from validity.inputs.table import distinct_list, not_a_column
from validity.inputs.table_like import TableLike
from validity.results.base import Result
from validity.results.caution import Caution, condensed, in_order
from validity.results.study import study
from validity.results.summary import Section, Summary, drop_empty_columns, level
from validity.sample import Outcomes, Sample, ordered_outcomes
from validity.scoring.held_out import HeldOut
from validity.scoring.scales import rare_outcome_variance
from validity.seeds import stream
from validity.studies.best_set import Contrasts, p_values
from validity.studies.score_comparison import weaker


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ScoreRanking(Result):
    """What `rank_scores` returns.

    Its `table` has a row for each `score`, from the largest `estimate` of its smallest contrast,
    with `lower` and `upper`. `best` says whether it is in the set, and `p_best` is the p-value for
    its being the best. `skill` is its lowest on a proxy, and `impermissible_skill` that on the
    impermissible outcome. `p_value`, `verdict`, `clean_pass` and `cautions` are those of its own
    test, with no correction for the number of scores.

    Attributes:
        best: The scores that hold the best one with confidence 1 − alpha, in that order. The best
            is the one whose smallest contrast is largest, and it may still not pass.
        skills: Each score's skill on each outcome, indexed by score.
    """

    kind: ClassVar[str] = "rank_scores"
    settings: Settings
    best: list[str]
    skills: pd.DataFrame

    def summary(self) -> Summary:
        confidence, count = level(self._alpha), len(self.table)
        headline = f"With {confidence} confidence, the most discriminant of {count} scores is "
        headline += f"{'one of ' if len(self.best) > 1 else ''}{prose.quoted(self.best)}."
        if len(self.best) == count:
            headline = f"The data do not tell which of the {count} scores is the most discriminant."
        if doubts := [c.code for c in self.cautions if c.serious]:
            headline += f" A serious caution stands ({doubts[0]})."
        how = (
            "the model confidence set of Hansen et al. (2011)"
            if len(self.settings["permissible"]) == 1
            else "paired t-tests of their contrasts, under Bonferroni's correction"
        )
        shown = drop_empty_columns(self.table.drop(columns=["n", "clean_pass", "p_value"]))
        note = f"{prose.SMALLEST} A verdict is of that score alone, and is not corrected."
        return Summary(
            "Ranking of scores",
            headline,
            (prose.question(self.settings), prose.setup(self.settings)),
            (Section("Scores", shown, note), Section("Skills", self.skills.reset_index())),
            prose.methods_paragraph(self.settings, self.versions)
            + f" The scores shared their rows and folds, and a {confidence} confidence set for the "
            f"one whose smallest contrast is largest came from {how}.",
            "The best of these scores may still not pass. Its estimate runs high for having been "
            "picked, so test the one that you choose on fresh rows.",
        )


@study
@tallies_dask
@lists_options
def rank_scores(
    data: TableLike,
    *,
    scores: Sequence[str],
    permissible: Outcomes,
    impermissible: OutcomeSpec,
    **options: Unpack[RankingOptions],
) -> ScoreRanking:
    """Find the set of scores that holds the most discriminant one.

    Args:
        data: As in `falsify`.
        scores: Two or more columns of scores.
        permissible: As in `falsify`.
        impermissible: As in `falsify`.
        **options: The other arguments of `falsify`, but for `method` and `margin`: the set rests on
            t statistics.

    Examples:
        >>> data = v.datasets.rand()
        >>> result = v.rank_scores(
        ...     data, scores=["lpi", "fmde", "disea"],
        ...     permissible="poor_health", impermissible="free_care",
        ... )
        >>> list(result.best)
        ['disea']

    References:
        Hansen et al. (2011).
    """
    if refused := [name for name in ("method", "margin") if name in options]:
        raise InputError(
            f"rank_scores takes no {refused[0]}, since its set rests on t statistics of the gains "
            "between scores. For that option, use compare_scores."
        )
    refuse_unknown_options(options)
    analysis, names = analysis_of(options), distinct_list(not_a_column(scores), "scores")
    outcomes = ordered_outcomes(permissible, impermissible)
    if len(names) < 2:
        raise InputError("`scores` must name two columns or more. For one, use falsify.")
    count = len(names) * (len(outcomes) - 1)
    limits.at_most(limits.JOINT_CONTRASTS, count, "scores × proxies", "Rank fewer at a time.")
    sample = analysis.read(data, names, outcomes)
    _refuse_copies(sample)
    each = {name: Scorer(sample.with_score(name)).held_out(analysis) for name in sample.scores}
    judgements = {name: judge(held_out, analysis) for name, held_out in each.items()}
    questions = [Question(held_out, analysis) for held_out in each.values()]
    p_best = _p_best(questions, analysis.scale)
    skills = pd.DataFrame(
        [{x.outcome.name: x.skill for x in held_out.losses} for held_out in each.values()],
        index=pd.Index(each, name="score"),
    )
    table = pd.DataFrame([{"score": name} | one.row() for name, one in judgements.items()])
    table = table.drop(columns="probability")
    added = {"best": p_best > analysis.alpha, "p_best": p_best}
    added |= {"skill": skills.iloc[:, 1:].min(axis=1).to_numpy()}
    added |= {"impermissible_skill": skills.iloc[:, 0].to_numpy()}
    table = pd.concat(
        [table.loc[:, :"upper"], pd.DataFrame(added), table.loc[:, "p_value":]], axis=1
    )
    dropped = p_best <= analysis.alpha
    table = table.sort_values("estimate", ascending=False, kind="stable", ignore_index=True)
    best = list(table["score"][table["best"]])
    of_best = condensed(((name, judgements[name].cautions) for name in best), best)
    doubts = [*_retests(questions, dropped), *_weaker_than(each, best[0], dropped, analysis)]
    return ScoreRanking(
        table=table,
        best=best,
        skills=skills.loc[table["score"]],
        cautions=(*in_order(doubts), *of_best),
        settings=analysis.described(names, outcomes),
    )


def _refuse_copies(sample: Sample) -> None:
    for (first, x), (second, y) in combinations(sample.scores.items(), 2):
        # The first rows settle nearly every pair.
        if (np.ptp(x[:100]) == 0 or is_linear(x[:100], y[:100])) and is_linear(x, y):
            raise InputError(
                f"The scores {first!r} and {second!r} are identical, apart from any units, so no "
                "data could rank them. Leave one out."
            )


def _p_best(questions: list[Question], scale: str, variance: str | None = None) -> Array:
    held_out, analysis = questions[0].held_out, questions[0].analysis
    each = [question.differences(scale, variance) for question in questions]
    per_gain = np.zeros(len(each[0].names))
    if scale == "skill" and (variance or analysis.variance) == "sandwich":
        per_gain = rare_outcome_variance(held_out, per_gain + 1)
    return p_values(Contrasts.of(each, per_gain), stream(analysis.seed, "method"))


def _retests(questions: list[Question], dropped: Array) -> Iterator[Caution]:
    """The set again, as each cross-check would draw it. No dropped score may return."""
    if not dropped.any():
        return
    analysis, first = questions[0].analysis, questions[0]
    names = np.array([question.held_out.sample.score_name for question in questions], dtype=object)
    scale = (
        "skill" if analysis.scale == "loss" and "skill" in first.held_out.scales else analysis.scale
    )

    def returning(asked: list[Question], variance: str | None = None) -> str:
        return listing(names[dropped & (_p_best(asked, scale, variance) > analysis.alpha)])

    if scale != analysis.scale and (back := returning(questions)):
        yield Caution(
            "base_rate",
            f"On the skill scale the set also holds {back}. A rare outcome has little loss to "
            "move, so the loss scale hardly counts it. Rely on the skill scale.",
        )
    elif back := returning([question.with_splines(paired=True) for question in questions]):
        yield Caution(
            "calibration",
            f"With a spline in each score's ranks, the set also holds {back}. The ranking may only "
            f"show whose shape {analysis.calibration.phrase} suits, or be a narrow one.",
        )
    elif needs_refitting(first) and (back := returning(questions, "jackknife")):
        message = f'Under the jackknife the set also holds {back}. Rely on variance="jackknife".'
        yield Caution("jackknife", message)


def _weaker_than(
    each: dict[str, HeldOut], leader: str, dropped: Array, analysis: Analysis
) -> Iterator[Caution]:
    for held_out, is_dropped in zip(each.values(), dropped, strict=True):
        if is_dropped:
            yield from weaker(held_out, each[leader], analysis)
