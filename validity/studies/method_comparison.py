"""Every method on the same data, with each disagreement traced to its cause."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Unpack

import pandas as pd

from validity.calibration.splits import split_label
from validity.errors import InputError, reason
from validity.falsification import prose
from validity.falsification.analysis import Analysis, analysis_of, refuse_unknown_options
from validity.falsification.judgement import Judgement, judge
from validity.falsification.options import (
    OptionsButMethod,
    Settings,
)
from validity.falsification.recording_prose import where_sentences
from validity.falsification.scorer import Scorer
from validity.falsification.signatures import lists_options
from validity.falsification.tallying import tallies_dask
from validity.inference.method import versions_with
from validity.inference.registry import METHODS, MethodChoice, labelled_methods
from validity.inference.t import t_test
from validity.inputs.outcomes import OutcomeSpec
from validity.inputs.table_like import TableLike
from validity.results.base import Result, describe
from validity.results.caution import Caution, gathered
from validity.results.study import study
from validity.results.summary import Section, Summary, drop_empty_columns, joined, number, p_phrase
from validity.sample import Outcomes, ordered_outcomes
from validity.scoring.differences import Differences
from validity.scoring.scales import differences_on


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class MethodComparison(Result):
    """What `compare_methods` returns.

    Its `table` has a row for each `method` and `scale`: `split`, `n`, the smallest contrast's
    `estimate`, `lower` and `upper`, `p_value`, `probability`, `verdict`, `clean_pass` and
    `cautions`. Its `cautions` explain each disagreement.

    Attributes:
        skipped: Why each method did not run. One that ran on one scale only is listed as, for
            example, `"published (skill scale)"`.
    """

    kind: ClassVar[str] = "compare_methods"
    settings: Settings
    skipped: dict[str, str]

    def summary(self) -> Summary:
        table = self.table
        by_reason: dict[str, list[str]] = {}
        for label, why in self.skipped.items():
            unnamed = re.sub(r"^The method '[^']*'", "The method", why)
            by_reason.setdefault(unnamed, []).append(label)
        splits = table.groupby(["split", "n"], sort=False)["method"].unique()
        note = " ".join(
            [
                prose.SMALLEST,
                *(f"{split} ({n:,} rows): {joined(ms)}." for (split, n), ms in splits.items()),
                *(f"Skipped {joined(labels)}: {why}" for why, labels in by_reason.items()),
            ]
        )
        shown = table.drop(columns=["split", "n", "lower", "upper", "clean_pass"])
        weights = self.settings["weights"]
        weighted = "" if weights is None else f" Weights: {weights!r}."
        return Summary(
            "Comparison of methods",
            self._headline(),
            (prose.question(self.settings) + weighted, *where_sentences(self.settings)),
            (Section("Methods", drop_empty_columns(shown), note),),
            prose.methods_paragraph(self.settings, self.versions)
            + f" We compared the methods {joined(table['method'].unique())} at alpha = "
            f"{self._alpha:g}, as a check on one another.",
        )

    def _headline(self) -> str:
        """A scale that was asked for has a count of its own."""
        asked = self.settings.get("margin_scale", "loss")
        if asked == "loss":
            return prose.tally(self.table, "test", "tests")
        on, off = (self.table[(self.table["scale"] == asked) == side] for side in (True, False))
        said = [] if len(on) else [f"No method could run on the {asked} scale."]
        for rows in (rows for rows in (on, off) if len(rows)):
            scales = rows["scale"].unique()
            where = f"On the {joined(scales)} scale{'s' if len(scales) > 1 else ''}"
            said.append(f"{where}, {prose.tally(rows, 'test', 'tests')}")
        return " ".join(said)


@study
@tallies_dask
@lists_options
def compare_methods(
    data: TableLike,
    *,
    score: str,
    permissible: Outcomes,
    impermissible: OutcomeSpec,
    methods: Sequence[MethodChoice] | Mapping[str, MethodChoice] | None = None,
    **options: Unpack[OptionsButMethod],
) -> MethodComparison:
    """Run every applicable method on both scales, and explain where they disagree.

    Each row equals the `falsify` call with that method and scale.

    Args:
        data: As in `falsify`.
        score: As in `falsify`.
        permissible: As in `falsify`.
        impermissible: As in `falsify`.
        methods: Methods, or a mapping from labels to methods. `None` takes all, plug-ins included.
        **options: The other arguments of `falsify`. `scale` removes no rows: it says which
            scale `margin` is on and the headline leads with, and `"concordance"` adds that scale.

    Examples:
        >>> data = v.datasets.rand()
        >>> result = v.compare_methods(
        ...     data, score="disea", permissible="poor_health", impermissible="free_care",
        ...     methods=["t", "wilcoxon"],
        ... )
        >>> result.table["method"].tolist()
        ['t', 't', 'wilcoxon']

    References:
        Coston (2026); Wilcoxon (1945); Efron and Tibshirani (1993); Rubin (1981).
    """
    refuse_unknown_options(options, "method")
    reference = analysis_of(options)
    chosen = {m: m for m in METHODS.names()} if methods is None else labelled_methods(methods)
    outcomes = ordered_outcomes(permissible, impermissible)
    scorer = Scorer(reference.read(data, [score], outcomes))
    baseline = scorer.held_out(reference)

    rows, cautions, ran = [], [], {}
    skipped: dict[str, str] = {}
    for label, method in chosen.items():
        raised: list[Caution] = []
        failures = {}
        for scale in dict.fromkeys([*baseline.scales, reference.scale]):
            changed = {"method": method, "scale": scale, "margin": reference.margin_on(scale)}
            try:
                analysis = analysis_of({**options, **changed, "loss": baseline.loss})
                judgement = judge(scorer.held_out(analysis), analysis)
            except Exception as error:  # Another package's method must not stop the rest.
                failures[scale] = reason(error)
                continue
            ran[label] = analysis.method
            named = {"method": label, "scale": scale, "split": split_label(analysis.split)}
            rows.append(named | judgement.row())
            raised += [
                *judgement.cautions,
                *_explained(
                    judgement, analysis, differences_on(baseline, scale, reference.variance)
                ),
            ]
        if label in ran:
            cautions.append((label, list(dict.fromkeys(raised))))
            skipped |= {f"{label} ({scale} scale)": why for scale, why in failures.items()}
        else:
            skipped[label] = next(iter(failures.values()))
    if not rows:
        raise InputError(f"No method could run. {' '.join(dict.fromkeys(skipped.values()))}")

    settings = reference.described(
        score, outcomes, methods={k: describe(m) for k, m in ran.items()}
    )
    del settings["method"]
    settings["margin_scale"] = settings.pop("scale")
    if options.get("split") is None:
        del settings["split"]
    return MethodComparison(
        table=pd.DataFrame(rows),
        skipped=skipped,
        cautions=gathered(cautions),
        settings=settings,
        versions=versions_with(*ran.values()),
    )


def _explained(
    judgement: Judgement, analysis: Analysis, baseline: Differences
) -> Iterator[Caution]:
    """Why a verdict differs from the default t-test's, where no caution of its own says so."""
    differences, evidence, alpha = judgement.differences, judgement.evidence, analysis.alpha
    p_values, baseline_p = (t_test(d.contrast, analysis.margin) for d in (differences, baseline))
    p, on = p_values.max(), f"On the {differences.scale} scale"
    if (p <= alpha) != (baseline_p.max() <= alpha):
        worst = p_values.argmax()
        yield Caution(
            "less_data",
            f"{on} the split changes the t-test's own verdict: {p_phrase(p, alpha)} on the "
            f"{differences.design.people:,} rows of the {split_label(analysis.split)} "
            f"(standard error {number(differences.std_error[worst])}), and "
            f"{p_phrase(baseline_p.max(), alpha)} on all {baseline.design.people:,} "
            f"({number(baseline.std_error[worst])}).",
            serious=False,
        )
    if judgement.passes == (p <= alpha):
        return
    stated = prose.evidence_phrase(evidence.p_value, evidence.probability, alpha)
    gap = f"{on} this gives {stated}, and the t-test on the same differences gives "
    gap += f"{p_phrase(p, alpha)}."
    if evidence.tests != "means":
        if not judgement.passes:
            positive = (differences.values[:, p_values.argmax()] > 0).mean()
            why = (
                f"Only {positive:.1%} of the differences are positive, but they are the larger "
                "ones, which a mean counts and ranks do not."
            )
            yield Caution("rank_vs_mean", f"{gap} {why}", serious=False)
    elif not any(caution.code == "pooling" for caution in judgement.cautions):
        why = "Methods that test the same means can fall on either side of the threshold."
        if analysis.method.bayesian and len(p_values) > 1 and not judgement.passes:
            why = "A probability adds up the doubt about all proxies. A p-value takes the largest."
        yield Caution("borderline", f"{gap} {why}", serious=False)
