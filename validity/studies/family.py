"""A family of falsification tests, with one error rate for all of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, ClassVar, Unpack

import pandas as pd

from validity import limits
from validity.errors import InputError, one_of
from validity.falsification import prose
from validity.falsification.analysis import Analysis, analysis_of, observed_among
from validity.falsification.judgement import Verdict, judge, verdict_cells
from validity.falsification.options import (
    Options,
    Settings,
)
from validity.falsification.result import FalsificationResult
from validity.falsification.run import falsify
from validity.falsification.scorer import Scorer, score_rows
from validity.falsification.signatures import lists_options
from validity.falsification.tallying import tallies_dask
from validity.inputs.outcomes import OutcomeSpec
from validity.inputs.table import Table, as_list, as_table, distinct_list, is_dask, not_a_column
from validity.inputs.table_like import TableLike
from validity.results.base import Result
from validity.results.caution import Caution
from validity.results.study import study
from validity.results.summary import Section, Summary, drop_empty_columns, p_phrase
from validity.sample import Outcomes, ordered_outcomes
from validity.scoring.held_out import HeldOut
from validity.seeds import stream
from validity.studies.corrected_checks import Member, corrected_cautions, said_once
from validity.studies.corrections import CORRECTIONS, SOURCES, Correction, adjusted, romano_wolf


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class FamilyResult(Result):
    """What `falsify_family` returns.

    Its `table` has a row for each hypothesis, in the order given: `score`, `impermissible`, `n`,
    the smallest contrast's `estimate`, `lower` and `upper`, `p_value`, `p_adjusted`, `verdict`,
    `clean_pass`, and the codes of its serious `cautions`.

    Attributes:
        clean_pass: Whether every hypothesis is a clean pass after the correction.
    """

    kind: ClassVar[str] = "falsify_family"
    settings: Settings
    clean_pass: bool

    def summary(self) -> Summary:
        correction = CORRECTIONS[self.settings["correction"]]
        shown = self.table.drop(columns=["n", "lower", "upper", "clean_pass"])
        labels = (f"{s!r} against {i!r}" for s, i in shown[["score", "impermissible"]].to_numpy())
        source = SOURCES.get(self.settings["correction"], "")
        return Summary(
            "Family of falsification tests",
            prose.tally(self.table, "hypothesis", "hypotheses"),
            (
                *prose.evidence_against(self.table, labels, self.settings["scale"]),
                prose.question(self.settings),
                prose.setup(self.settings),
                f"Corrected by {correction}.",
            ),
            (Section("Hypotheses", drop_empty_columns(shown), prose.SMALLEST),),
            prose.methods_paragraph(self.settings, self.versions)
            + f" The family of {len(shown)} was corrected by {correction}{source}.",
            prose.closing((shown["verdict"] == Verdict.DISCRIMINANT).all()),
        )


@study
@tallies_dask
@lists_options
def falsify_family(
    data: TableLike,
    *,
    score: str | Sequence[str],
    permissible: Outcomes,
    impermissible: Outcomes,
    correction: Correction = "holm",
    **options: Unpack[Options],
) -> FamilyResult:
    """Test each score against each impermissible outcome, and correct for their number.

    Args:
        data: As in `falsify`.
        score: One score or several. The first score's hypotheses come first.
        permissible: As in `falsify`.
        impermissible: The impermissible outcomes, in the order in which to test them.
        correction: `"holm"`, `"bonferroni"`, `"fixed-sequence"`, `"romano-wolf"` (for the method
            `"t"`), or the published `"sequential"` and `"sequential-holm"`, which do not hold the
            family-wise error rate.
        **options: The other arguments of `falsify`. The method must give p-values.

    Examples:
        >>> data = v.datasets.rand()
        >>> result = v.falsify_family(
        ...     data, score="disea", permissible="poor_health", impermissible=["free_care", "idp"],
        ... )
        >>> result.table["clean_pass"].tolist()
        [True, True]

    References:
        Holm (1979); Romano and Wolf (2005).
    """
    analysis = analysis_of(options)
    one_of("correction", correction, CORRECTIONS)
    scores = distinct_list(not_a_column(score), "score")
    tested = distinct_list(not_a_column(impermissible), "impermissible")
    proxies = ordered_outcomes(permissible, tested[0])[1:]
    limits.at_most(limits.HYPOTHESES, len(scores) * len(tested), "hypotheses", "Test fewer.")
    joint, name = correction == "romano-wolf", analysis.method.name
    if analysis.method.bayesian:
        raise InputError(f'The method {name!r} gives no p-values to correct. Use method="t".')
    if joint and name != "t":
        raise InputError(
            f'Romano-Wolf resamples t statistics, so it needs method="t", not {name!r}.'
        )
    if joint:
        contrasts = len(scores) * len(tested) * len(proxies)
        limits.at_most(limits.JOINT_CONTRASTS, contrasts, "contrasts", 'Use correction="holm".')

    scored = (_on_shared_folds if joint else _each_alone)(
        as_table(data), analysis, scores, tested, proxies
    )
    rows, labels, members, family = [], [], [], []
    for (score_name, outcome), held_out in zip(product(scores, tested), scored, strict=True):
        judgement = judge(held_out, analysis)
        rows.append({"score": str(score_name), "impermissible": str(outcome)} | judgement.row())
        labels.append(f"{score_name} against {outcome}" if len(scores) > 1 else str(outcome))
        members.append(Member.of(judgement))
        if joint:
            family.append(judgement.differences)
    table = pd.DataFrame(rows).drop(columns=["probability", "verdict", "clean_pass", "cautions"])
    table["p_adjusted"] = (
        romano_wolf(family, analysis.margin, stream(analysis.seed, "method"))
        if joint
        else adjusted(table["p_value"].to_numpy(), correction, analysis.alpha)
    )
    passes = table["p_adjusted"] <= analysis.alpha
    cautions = corrected_cautions(members, list(passes), correction, analysis.alpha)
    verdicts = [verdict_cells(p, raised) for p, raised in zip(passes, cautions, strict=True)]
    table = table.join(pd.DataFrame(verdicts))
    return FamilyResult(
        table=table,
        clean_pass=bool(table["clean_pass"].all()),
        cautions=(
            *said_once(labels, cautions, table["p_value"] <= analysis.alpha, passes),
            *_family_wise(correction, analysis.alpha),
        ),
        settings=analysis.described(
            scores, ["", *proxies], impermissible=list(map(str, tested)), correction=correction
        ),
    )


def as_member(
    family: FamilyResult, position: int, data: Any, arguments: dict[str, Any]
) -> FalsificationResult:
    """One hypothesis in full, with a caution that gives its verdict in the family."""
    row = family.table.iloc[position]
    names = [*map(str, data.columns)] if is_dask(data) else as_table(data).names
    outcomes = ordered_outcomes(arguments["permissible"], arguments["impermissible"])
    others = as_list(family.settings["impermissible"])
    observed = observed_among(arguments.get("observed"), outcomes, others, names)
    arguments = arguments | {"observed": observed, "variance": family.settings["variance"]}
    alone = falsify(data, **arguments)
    lost = alone.verdict == Verdict.DISCRIMINANT and not row["clean_pass"]
    folds = ", on folds of its own" if family.settings["correction"] == "romano-wolf" else ""
    caution = Caution(
        "uncorrected",
        f"This is hypothesis {position + 1} of {len(family.table)}, tested alone{folds}. "
        f"Corrected for the family it has {p_phrase(row['p_adjusted'], family._alpha)}, so the "
        "verdict to quote is "
        f"{prose.verdict_phrase(row['verdict'] == Verdict.DISCRIMINANT, row['clean_pass'])}.",
        serious=lost,
    )
    cautions = (caution, *alone.cautions)
    return replace(alone, cautions=cautions, clean_pass=alone.clean_pass and not lost)


def _each_alone(
    table: Table,
    analysis: Analysis,
    scores: list[str],
    tested: list[OutcomeSpec],
    proxies: list[OutcomeSpec],
) -> Iterator[HeldOut]:
    for score, outcome in product(scores, tested):
        yield score_rows(table, score, [outcome, *proxies], analysis, others=tested)


def _on_shared_folds(
    table: Table,
    analysis: Analysis,
    scores: list[str],
    tested: list[OutcomeSpec],
    proxies: list[OutcomeSpec],
) -> Iterator[HeldOut]:
    sample = analysis.read(table, scores, [*proxies, *tested])
    sample = replace(sample, impermissible=range(len(proxies), len(sample.outcomes)))
    for score in sample.scores:
        held_out = Scorer(sample.with_score(score)).held_out(analysis)
        for k in range(len(tested)):
            yield held_out.select([len(proxies) + k, *range(len(proxies))])


def _family_wise(correction: str, alpha: float) -> Iterator[Caution]:
    if correction.startswith("sequential"):
        yield Caution(
            "family_wise",
            f"The rule {correction!r} does not hold the family-wise error rate: with two "
            f"independent true nulls it errs {alpha + (1 - alpha) * alpha / 2:.1%} of the time, "
            f'not {alpha:.1%}. "holm" and "fixed-sequence" hold it.',
            serious=False,
        )
