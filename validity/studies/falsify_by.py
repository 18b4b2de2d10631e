"""A falsification test within each stratum."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar, Unpack

import numpy as np
import pandas as pd

from validity.data.kinds import OutcomeSpec
from validity.data.table import TableLike, as_table
from validity.errors import InputError
from validity.methods.bayes.likelihood import distinct_columns, proper_contrast
from validity.methods.bayes.method import Bayes
from validity.methods.method import Evidence, shortcut, versions_with
from validity.methods.registry import is_published
from validity.results import marks
from validity.results.base import Result, Verdict
from validity.results.marks import Axes, zero_and_margin
from validity.results.plot import Plot
from validity.results.references import cite
from validity.results.study import study
from validity.results.summary import Section, Summary
from validity.runtime import limits
from validity.runtime.caution import Caution, gathered, reason_to_withhold
from validity.runtime.seeds import stream
from validity.runtime.text import counted, number
from validity.scoring.sample import Outcomes, Sample, ordered_outcomes
from validity.scoring.skills import hardest
from validity.studies.corrected import Member, corrected_rows
from validity.studies.falsification import findings, prose
from validity.studies.falsification.analysis import Analysis, analysis_of
from validity.studies.falsification.grounds import of_the_data
from validity.studies.falsification.judgement import Judgement, judge
from validity.studies.falsification.options import Options
from validity.studies.falsification.plots import BAYESIAN, forest_plot, proxy_intervals
from validity.studies.falsification.result import detail_sections, remarks
from validity.studies.falsification.scorer import Scorer
from validity.studies.falsification.tallying import tallies_dask
from validity.studies.heterogeneity import pooled_contrasts, pooled_sections

_COLUMNS = [
    *("stratum", "n", "estimate", "lower", "upper", "p_value", "default_p_value", "p_adjusted"),
    *("probability", "prior_probability", "own_estimate", "unpooled_probability", "verdict"),
    *("clean_pass", "withheld", "cautions", "reason", "against_p_value"),
]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class StrataResult(Result):
    """What `falsify_by` returns.

    Its `table` has a row for each `stratum`: `n`, the smallest contrast's `estimate`, `lower` and
    `upper`, `p_value` or `probability` and `prior_probability`, the `default_p_value`, Holm's
    `p_adjusted`, `verdict`, `clean_pass`, why a verdict is `withheld` (also as `reason`),
    `cautions`, and the mirrored test's corrected `against_p_value`. A Bayesian verdict needs
    `p_adjusted`, of the t-tests, as well as its probability. Under `"bayes"` the estimate is
    partially pooled, and `own_estimate` and `unpooled_probability` use the stratum alone.

    Attributes:
        clean_pass: Whether every stratum was tested and is a clean pass.
        probability_all: For a Bayesian method, the probability that all the tested strata are
            discriminant at once.
        probability_new: For `"bayes"`, the probability that a new stratum would be.
        evidence: For `"bayes"`, the pooled model's diagnostics and draws.
        pooled: For a frequentist method, indexed by proxy: the strata's mean `estimate` with its
            `std_error`, `lower` and `upper`; their true spread `tau`; the statistic `q`, with its
            `heterogeneity_p_value` and `i_squared`; and for a new stratum, `prediction_lower` and
            `prediction_upper`. Strata that share clusters are not combined, here or above.
        model: For a Bayesian method, the likelihood and the priors in words.
    """

    kind: ClassVar[str] = "falsify_by"
    clean_pass: bool
    probability_all: float | None
    probability_new: float | None
    evidence: Evidence | None
    pooled: pd.DataFrame | None = None
    model: str = ""

    def summary(self) -> Summary:
        details = {} if self.evidence is None else self.evidence.details
        bayesian = self.table["probability"].notna().any() or self.evidence is not None
        if self.evidence is not None:
            across = f"The strata were combined by {self.evidence.description}."
        elif not bayesian:
            across = (
                "The p-values were corrected across the strata by Holm's method "
                f"({cite('holm1979')})."
            )
        else:
            across = "The strata were not pooled."
        if bayesian and "direction" in self.settings:
            holm = f"Holm's correction ({cite('holm1979')})"
            across += f" A pass also needed the stratum's t-test, under {holm}."
        prior = details.get("prior_probability")
        priors = self.table.filter(["prior_probability"]).dropna()
        if self.evidence is None and priors.size:
            prior = float(priors["prior_probability"].prod())
        chances = {
            "every tested stratum": (self.probability_all, prior),
            "a new one": (self.probability_new, details.get("prior_probability_new")),
        }
        lead = [
            f"The probability of discriminance in {where} is "
            f"{prose.beside_prior(p, before, self._alpha)}."
            for where, (p, before) in chances.items()
            if p is not None
        ]
        results = " ".join([*self._findings(), *lead])
        if self.model and prior is None and self.evidence is None:  # It says why there is none.
            lead.append(self.model)
        shown = prose.shown(
            self.table.assign(withheld=self.table["reason"]), "reason", "own_estimate"
        )
        note = f"{prose.SMALLEST} Its interval is not corrected for the number of strata."
        tested = self.table[self.table["reason"] == ""]
        headline = prose.tally(tested, "stratum", "strata")
        if untested := len(self.table) - len(tested):
            headline = prose.tally(tested, "tested stratum", "tested strata")
            rest = f"{counted(untested, 'stratum', 'strata')} could not be tested."
            headline = f"{headline} {rest}" if len(tested) else "No stratum could be tested."
        pooling = "with equal weights, which gave t intervals for their mean and for a new stratum"
        if "direction" not in self.settings:  # As in the second saved format.
            pooling = (
                f"with random effects ({cite('paule1982')}), with a prediction interval for a "
                f"new stratum ({cite('higgins2009')})"
            )
        labels = (f"stratum {name}" for name in tested["stratum"])
        return Summary(
            f"Falsification test by {self.settings['by']}",
            headline + prose.conflict(self),
            (
                *prose.evidence_against(tested, labels, self._alpha),
                prose.question(self.settings),
                prose.setup(self.settings),
                across,
                *lead,
                *remarks(details, self._alpha),
            ),
            (
                Section("Strata", shown, note),
                *pooled_sections(self.pooled, self._alpha),
                *detail_sections(details),
            ),
            prose.methods_paragraph(self.settings, self.versions, model=self.model)
            + f" Each stratum of {self.settings['by']!r} was calibrated on its own. {across}"
            + (f" Of the {len(self.table)}, {untested} could not be tested." if untested else "")
            + ("" if self.pooled is None else f" The tested ones were pooled {pooling}."),
            prose.closing((tested["verdict"] == "DISCRIMINANT").all()),
            results=results,
        )

    def _findings(self) -> Iterator[str]:
        table, alpha, by = self.table, self._alpha, self.settings["by"]
        claim = findings.claim(self.settings)
        yield findings.tally(table, claim, f"stratum of {by!r}", f"strata of {by!r}")
        yield from findings.by_verdict(table, (f"stratum {x}" for x in table["stratum"]), alpha)
        if self.evidence is not None and not findings.untested(table).all():
            yield f"The strata's contrasts are partially pooled.{prose.conflict(self)}"
        if self.pooled is not None:
            means = (
                f"{number(x['estimate'])} for {x['permissible']!r}"
                + findings.bracketed(
                    findings.interval(x, alpha),
                    findings.interval(x, alpha, "prediction_", "prediction interval"),
                )
                for x in self.pooled.reset_index().to_dict("records")
            )
            yield f"The strata's mean contrast was {findings.listed(means)}."


def _pooled(result: StrataResult, ax: Axes) -> None:
    assert result.pooled is not None
    table, y = result.pooled, np.arange(len(result.pooled))
    ax.hlines(y, table["prediction_lower"], table["prediction_upper"], marks.GREY, "dotted")
    proxy_intervals(result, ax, table.reset_index())
    marks.legend(ax, {"a new stratum": {"color": marks.GREY, "linestyle": "dotted"}})
    zero_and_margin(result, ax.axvline)
    ax.set_xlabel(marks.interval_label("Pooled contrast", result))


_POOLED = "The mean over the strata. Dotted lines predict a new stratum."


@study(
    plots={
        "forest": forest_plot("{stratum}", "Each stratum's smallest contrast."),
        **BAYESIAN,
        "pooled": Plot(_pooled, _POOLED, lambda result: result.pooled is not None),
    }
)
@tallies_dask
def falsify_by(
    data: TableLike,
    *,
    by: str,
    score: str,
    permissible: Outcomes,
    impermissible: OutcomeSpec,
    **options: Unpack[Options],
) -> StrataResult:
    """Give a verdict for each site, school or year, calibrating within each.

    Every verdict takes Holm's correction across the strata, and `"bayes"` also partially pools
    them. A rule's `median` is that of all the rows, so an outcome means the same everywhere.

    Args:
        data: As in `falsify`.
        by: The column of strata.
        score: As in `falsify`.
        permissible: As in `falsify`.
        impermissible: As in `falsify`.
        **options: The other arguments of `falsify`.

    Examples:
        >>> data = v.datasets.rand()
        >>> result = v.falsify_by(
        ...     data, score="disea", permissible="poor_health", impermissible="free_care",
        ...     by="mdvis > 1",
        ... )
        >>> result.table["verdict"].tolist()
        ['DISCRIMINANT', 'DISCRIMINANT']

    References:
        Holm (1979).
    """
    analysis, source = analysis_of(options), as_table(data)
    outcomes = ordered_outcomes(permissible, impermissible)
    sample = analysis.read(source, [score], outcomes, groups={"by": by})
    if analysis.cluster is not None and sample.groups["by"].name == source[analysis.cluster].name:
        raise InputError(
            f"`by` and `cluster` are both {by!r}, which leaves one cluster in each stratum. "
            "Leave `cluster` out, or name a finer one."
        )
    sample.checked()  # A fault of the whole sample is an error, not each stratum's reason.
    strata = sample.groups["by"].distinct()
    limits.at_most(limits.STRATA, len(strata.values), f"strata in {by!r}", "Merge or bin them.")
    if len(strata.values) < 2:
        raise InputError(
            f"The column {by!r} has a single stratum, {strata.values[0]!r}. Use falsify."
        )

    members = dict(zip(map(str, strata.values), strata.members(), strict=True))
    shared = list(_shared_clusters(sample, members))
    pools = isinstance(analysis.method, Bayes) and not shared
    scored, reasons = _score_each(sample, members, analysis, pools)
    evidence, judgements = _judged(scored, analysis, pools)
    tests = [Member.of(scored[name], one) for name, one in judgements.items()]
    tests += [Member({"p_value": 1.0}, (), False, 1.0, np.ones(1))] * len(reasons)
    rows = dict(zip(judgements, corrected_rows(tests, analysis, "holm"), strict=False))
    for row, one in zip(rows.values(), judgements.values(), strict=True):
        if "estimate" in one.evidence.per_proxy:
            row["own_estimate"] = one.differences.estimate.min()
            row["unpooled_probability"] = one.evidence.details.get("unpooled_probability")
    untested = {"verdict": Verdict.INDISCRIMINANT.value, "clean_pass": False, "cautions": ""}
    for name, why in reasons.items():
        rows[name] = untested | {"n": sample.design.take(members[name]).people, "withheld": why}
    table = pd.DataFrame(
        [
            rows[name] | {"stratum": value, "reason": rows[name]["withheld"]}
            for name, value in zip(members, strata.values, strict=True)
        ]
    ).reindex(columns=_COLUMNS)
    # To pool without a stratum that was withheld for its result would bias the rest.
    whole = not shared and not any(one.withheld for one in judgements.values())
    known = whole and analysis.method.bayesian
    overall = float(table["probability"].prod()) if evidence is None else evidence.probability
    pooled = None
    if whole and not known:
        each = [(x.differences.contrast, _highest(scored[k], x)) for k, x in judgements.items()]
        pooled = pooled_contrasts(each, [x.name for x in sample.outcomes[1:]], analysis.alpha)
    return StrataResult(
        table=table,
        clean_pass=bool(table["clean_pass"].all()),
        probability_all=overall if known else None,
        probability_new=evidence.details.get("probability_new") if evidence and known else None,
        evidence=evidence,
        pooled=pooled,
        model=prose.model_of(evidence) or _model_of_each(judgements),
        cautions=(
            *gathered((f"stratum {name}", one.cautions) for name, one in judgements.items()),
            *(
                Caution("not_run", f"Stratum {name} was not tested. {why}", serious=False)
                for name, why in reasons.items()
            ),
            *shared,
            *sample.cautions,
        ),
        settings=analysis.described(score, outcomes, by=by),
        versions=versions_with(analysis.method),
    )


def _score_each(
    sample: Sample, members: dict[str, np.ndarray], analysis: Analysis, pooled: bool
) -> tuple[dict[str, Scorer], dict[str, str]]:
    """The strata that can be tested, and why each other one cannot."""
    scored, reasons = {}, {}
    for name, rows in members.items():
        try:
            scorer = Scorer(replace(sample.of_rows(rows), cautions=()))
            differences, thin = (
                scorer.differences(analysis),
                reason_to_withhold(of_the_data(scorer, analysis)),
            )
            if thin and not is_published(analysis.method):
                raise InputError(thin)
            scorer.default_tests(analysis)
            if pooled:
                proper_contrast(differences, distinct_columns([differences])[0])
            scored[name] = scorer
        except InputError as error:
            reasons[name] = str(error)
    if len(scored) < (2 if pooled else 1):
        name, why = next(iter(reasons.items()))
        raise InputError(
            f"Only {len(scored)} of {len(members)} strata can be tested. In stratum {name}: {why}"
        )
    return scored, reasons


def _judged(
    scored: dict[str, Scorer], analysis: Analysis, pools: bool
) -> tuple[Evidence | None, dict[str, Judgement]]:
    """With the evidence for all the strata at once, if the method pools them."""
    pooled = None
    if pools and (pool := shortcut(analysis.method, "pool")):
        strata = {name: scorer.differences(analysis) for name, scorer in scored.items()}
        rng = stream(analysis.seed, "method")
        pooled = pool(strata, alpha=analysis.alpha, margin=analysis.margin, rng=rng)
    overall, each = pooled or (None, [None] * len(scored))
    pairs = zip(scored.items(), each, strict=True)
    return overall, {name: judge(scorer, analysis, evidence) for (name, scorer), evidence in pairs}


def _model_of_each(judgements: dict[str, Judgement]) -> str:
    """A prior's scale may follow the stratum's base rates."""
    models = {name: x for name, one in judgements.items() if (x := prose.model_of(one.evidence))}
    name, first = next(iter(models.items()), ("", ""))
    if len(set(models.values())) < 2:
        return first
    return f"{first} Those figures are stratum {name}'s, and each stratum had its own."


def _highest(scorer: Scorer, judgement: Judgement) -> np.ndarray:
    if (analysis := judgement.analysis).is_fitted:
        return judgement.differences.estimate
    skills = scorer.skills(analysis)
    return skills.highest(hardest(skills.tests, analysis.margin))


def _shared_clusters(sample: Sample, members: dict[str, np.ndarray]) -> Iterator[Caution]:
    if sample.design.independent:
        return
    design = sample.design.prepared()
    shared = sum(design.take(rows).units for rows in members.values()) > design.units
    if shared or "replicates" in design.counts:
        yield Caution(
            "shared_clusters",
            "Some clusters span several strata, so the strata are not independent, and nothing is "
            "pooled across them. Each verdict holds, under Holm's correction.",
        )
