"""The negative control: each permissible proxy treated as if it were impermissible."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import Unpack

import numpy as np
import pandas as pd

from validity.data.kinds import OutcomeSpec
from validity.data.table import TableLike, as_table
from validity.errors import InputError
from validity.methods.method import versions_with
from validity.results.base import Result, Verdict
from validity.results.references import cite
from validity.results.study import study
from validity.results.summary import PASS_IS_NOT_PROOF, Section, Summary
from validity.runtime.caution import gathered
from validity.scoring.sample import ordered_outcomes
from validity.studies.corrected import Member, corrected_rows
from validity.studies.falsification import findings, prose
from validity.studies.falsification.analysis import analysis_of
from validity.studies.falsification.judgement import judge
from validity.studies.falsification.options import Options
from validity.studies.falsification.plots import forest_plot
from validity.studies.falsification.scorer import scorer_of
from validity.studies.falsification.tallying import tallies_dask


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class NegativeControl(Result):
    """What `negative_control` returns.

    Its `table` has a row for each ordered pair: the proxy treated as `impermissible`, the
    `permissible` one, `n`, `estimate`, `lower`, `upper`, `p_value`, `probability`,
    `default_p_value`, `withheld` and `cautions`. `p_adjusted`, `verdict` and `clean_pass` take
    Holm's correction for the number of pairs.
    """

    def summary(self) -> Summary:
        passes = int((self.table["verdict"] == Verdict.DISCRIMINANT).sum())
        shown = prose.shown(self.table, "n", "lower", "upper")
        corrected = "take Holm's correction" if "p_adjusted" in shown else "are not corrected"
        return Summary(
            "Negative control",
            f"The test tells one permissible proxy from another in {passes} of {len(shown)} "
            "ordered pairs.",
            (prose.question(self.settings), prose.setup(self.settings)),
            (Section("Pairs", shown, f"The verdicts {corrected} for the number of pairs."),),
            prose.methods_paragraph(self.settings, self.versions)
            + f" As a negative control ({cite('lipsitch2010')}), each permissible proxy took the "
            f"impermissible role against each other one. The verdicts {corrected}.",
            "A pass here shows how large a contrast can be between outcomes that are both "
            f"permissible. {PASS_IS_NOT_PROOF}",
            results=" ".join(self._findings()),
        )

    def _findings(self) -> Iterator[str]:
        table, score = self.table, prose.quoted(self.settings["score"])
        claim = f"the score {score} predicts one permissible proxy better than another"
        yield findings.tally(table, claim, "ordered pair", "ordered pairs")
        labels = (f"{p!r} over {i!r}" for p, i in table[["permissible", "impermissible"]].values)
        yield from findings.by_verdict(table, labels, self._alpha, "the first of a pair")


_PAIRS = "Each pair of proxies, with the second treated as impermissible."


@study(plots={"forest": forest_plot("{permissible} over {impermissible}", _PAIRS)})
@tallies_dask
def negative_control(
    data: TableLike, *, score: str, permissible: Sequence[OutcomeSpec], **options: Unpack[Options]
) -> NegativeControl:
    """Test each ordered pair of permissible proxies, with the first treated as impermissible.

    Args:
        data: As in `falsify`.
        score: As in `falsify`.
        permissible: Two or more permissible proxies.
        **options: The other arguments of `falsify`.

    Examples:
        >>> data = v.datasets.rand()
        >>> result = v.negative_control(
        ...     data, score="disea", permissible=["poor_health", "physlm > 0.5"],
        ... )
        >>> result.table["verdict"].tolist()
        ['DISCRIMINANT', 'INDISCRIMINANT']

    References:
        Coston (2026); Lipsitch et al. (2010).
    """
    analysis, table = analysis_of(options), as_table(data)
    proxies = ordered_outcomes(permissible, "")[1:]
    if len(proxies) < 2:
        raise InputError("A negative control needs at least two permissible proxies.")
    members, pairs = [], list(permutations(proxies, 2))
    for pair in pairs:
        one = judge(scorer_of(table, score, pair, analysis, proxies), analysis)
        # Each pair's mirror is another pair, so none needs a test of its own.
        members.append(Member(one.row(), one.cautions, one.own_passes, one.largest_p, np.ones(1)))
    rows = pd.DataFrame(corrected_rows(members, analysis, "holm")).drop(columns="against_p_value")
    rows.insert(list(rows).index("verdict"), "p_adjusted", rows.pop("p_adjusted"))
    names = pd.DataFrame([[*map(str, x)] for x in pairs], columns=["impermissible", "permissible"])
    labels = names["impermissible"] + " against " + names["permissible"]
    return NegativeControl(
        table=names.join(rows),
        cautions=gathered(zip(labels, (member.cautions for member in members), strict=True)),
        settings=analysis.described(score, ["", *proxies], impermissible=None),
        versions=versions_with(analysis.method),
    )
