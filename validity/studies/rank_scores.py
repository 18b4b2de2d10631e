"""Any number of scores on the same rows, and the set that holds the best."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Unpack

import numpy as np
import pandas as pd

from validity.data.kinds import OutcomeSpec
from validity.data.table import TableLike, distinct_list, not_a_column
from validity.errors import InputError
from validity.results import marks
from validity.results.base import Result
from validity.results.marks import Axes
from validity.results.plot import Plot
from validity.results.references import cite
from validity.results.study import study
from validity.results.summary import Section, Summary
from validity.runtime import limits
from validity.runtime.caution import gathered
from validity.runtime.text import level
from validity.scoring.sample import Outcomes, ordered_outcomes
from validity.studies.compare_scores import gain_of
from validity.studies.corrected import Member, corrected_rows
from validity.studies.falsification import findings, prose
from validity.studies.falsification.analysis import analysis_of
from validity.studies.falsification.judgement import judge
from validity.studies.falsification.options import RankingOptions
from validity.studies.falsification.scorer import Scorer
from validity.studies.falsification.tables import outcomes_table
from validity.studies.falsification.tallying import tallies_dask

_OWN_TEST = [
    *("p_value", "default_p_value", "p_adjusted", "verdict", "clean_pass", "withheld"),
    *("cautions", "against_p_value"),
]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ScoreRanking(Result):
    """What `rank_scores` returns.

    Its `table` has a row for each `score`, from the largest `estimate` of its smallest contrast,
    with `lower` and `upper`. `best` says whether it is in the set, and `beaten_p_value` is that of
    the leader's gain over it, corrected for the number of rivals. `skill` is its lowest on a proxy,
    and `impermissible_skill` that on the impermissible outcome. `p_value`, `default_p_value`,
    `withheld` and `cautions` are those of its own test. `p_adjusted`, `verdict`, `clean_pass` and
    `against_p_value` are corrected for the number of scores, as in `falsify_family`.

    Attributes:
        best: The scores that hold the best one with confidence 1 − alpha, in that order. The best
            is the one whose smallest contrast is largest, and it may still not pass. A score
            leaves the set only if the leader beats it as in `compare_scores`.
        skills: Each score's skill on each outcome, indexed by score.
    """

    best: list[str]
    skills: pd.DataFrame

    def summary(self) -> Summary:
        confidence, count = level(self._alpha), len(self.table)
        headline = f"With {confidence} confidence, the most discriminant of {count} scores is "
        headline += f"{'one of ' if len(self.best) > 1 else ''}{prose.quoted(self.best)}."
        if len(self.best) == count:
            headline = f"The data do not tell which of the {count} scores is the most discriminant."
        how = (
            "paired t-tests of the leader's gain over each other score, under Bonferroni's "
            f"correction. Each score's own verdict took Holm's ({cite('holm1979')})"
        )
        corrected = "takes Holm's correction for the number of scores"
        if "p_adjusted" not in self.table:  # As in the second saved format.
            corrected, how = "is not corrected", "paired t-tests, under Bonferroni's correction"
            if len(self.settings["permissible"]) == 1:
                how = f"the model confidence set of {cite('hansen2011', by_name=True)}"
        shown = prose.shown(self.table, "n", "p_value", "default_p_value")
        note = f"{prose.SMALLEST} A verdict is of that score alone, and {corrected}."
        if "beaten_p_value" in shown:
            note += " beaten_p_value tests the leader's gain, unless a caution says why not."
        return Summary(
            "Ranking of scores",
            headline,
            (prose.question(self.settings), prose.setup(self.settings)),
            (
                Section("Scores", shown, note),
                Section("Skills", self.skills.reset_index(), names=(*map(str, self.skills),)),
            ),
            prose.methods_paragraph(self.settings, self.versions)
            + f" The scores shared their rows, and a {confidence} confidence set for the "
            f"one whose smallest contrast is largest came from {how}.",
            "The best of these scores may still not pass. Its estimate runs high for having been "
            "picked, so test the one that you choose on fresh rows.",
            results=" ".join([headline, *self._findings()]),
        )

    def _findings(self) -> Iterator[str]:
        yield findings.tally(self.table, findings.claim(self.settings, "a score"), "case", "cases")
        yield from findings.by_verdict(self.table, map(repr, self.table["score"]), self._alpha)


def _ranking(result: ScoreRanking, ax: Axes) -> None:
    table = result.table
    looks = {"in the best set": marks.style(0), "dropped": marks.VERDICTS["no pass"]}
    for is_best, look in zip((True, False), looks.values(), strict=True):
        marks.intervals(
            ax, np.flatnonzero(table["best"] == is_best), table[table["best"] == is_best], look
        )
    marks.label_rows(ax, table["score"])
    marks.legend(ax, looks)
    marks.reference(ax.axvline, 0)
    ax.set_xlabel(marks.interval_label("Smallest contrast", result, table["lower"]))


_RANKING = "Each score's smallest contrast. The set rests on paired gains, not these intervals."


@study(plots={"ranking": Plot(_ranking, _RANKING)})
@tallies_dask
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
        Berger (1982); Holm (1979).
    """
    analysis, names = analysis_of(options), distinct_list(not_a_column(scores), "scores")
    outcomes = ordered_outcomes(permissible, impermissible)
    if len(names) < 2:
        raise InputError("`scores` must name two columns or more. For one, use falsify.")
    count = len(names) * (len(outcomes) - 1)
    limits.at_most(limits.JOINT_CONTRASTS, count, "scores × proxies", "Rank fewer at a time.")
    sample = analysis.read(data, names, outcomes)
    each = {name: Scorer(sample.with_score(name), by_row=True) for name in sample.scores}
    judgements = {name: judge(scorer, analysis) for name, scorer in each.items()}
    members = [Member.of(each[name], judgement) for name, judgement in judgements.items()]
    table = pd.DataFrame(corrected_rows(members, analysis, "holm"), pd.Index(each, name="score"))
    table = table.sort_values("estimate", ascending=False, kind="stable")
    leader, *others = table.index
    gains = {name: gain_of(each[leader], each[name], analysis) for name in others}
    beaten = [1.0, *(np.nan if x.withheld else len(others) * x.largest_p for x in gains.values())]
    p_values = np.minimum(beaten, 1)
    skills = pd.DataFrame(
        [outcomes_table(scorer, analysis)["skill"].to_dict() for scorer in each.values()],
        index=pd.Index(each, name="score"),
    ).loc[table.index]
    added = table[[]].assign(
        best=~(p_values <= analysis.alpha),
        beaten_p_value=p_values,
        skill=skills.iloc[:, 1:].min(axis=1),
        impermissible_skill=skills.iloc[:, 0],
    )
    best = list(added.index[added["best"]])
    own = judgements[leader].cautions
    kept = dict.fromkeys(x for gain in gains.values() for x in gain.cautions if x not in own)
    return ScoreRanking(
        table=pd.concat([table.loc[:, :"upper"], added, table[_OWN_TEST]], axis=1).reset_index(),
        best=best,
        skills=skills,
        cautions=(*kept, *gathered((name, judgements[name].cautions) for name in best)),
        settings=analysis.described(names, outcomes),
    )
