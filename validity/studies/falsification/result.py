"""The result of one falsification test, and how it reads."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from validity.methods.method import Evidence
from validity.results.base import Result, Verdict
from validity.results.summary import Section, Summary, drop_empty_columns
from validity.runtime.caution import codes
from validity.runtime.describing import PER_ROW
from validity.runtime.text import counted, level, number, probability_text
from validity.studies.falsification import findings, prose
from validity.studies.falsification.tables import rule_sections

_CHECKS = {
    "predictive_checks": "A share is of the replicated contrasts. Near 0 or 1 it shows a poor fit.",
    "likelihood_checks": "The middle 95% of the replicates lie from lower to upper.",
    "curve_fits": "A share is of the replicates that fit worse than the data. Near 0 is poor.",
}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class FalsificationResult(Result):
    """What `falsify` returns.

    Its `table` has a row for each proxy's contrast by the chosen method, and then by the t-test.

    Attributes:
        verdict: `"DISCRIMINANT"` if the analysis passes, and so does the default test. Otherwise
            `"INDISCRIMINANT"`, which is inconclusive. The paper's three methods keep their own.
        clean_pass: Whether it is `"DISCRIMINANT"`. For the paper's three methods, whether the
            default test passes too.
        withheld: `None`, or the reason why there is no verdict. The p-value or probability and the
            contrasts' errors are then NaN.
        p_value: The method's own one-sided p-value, or `None` for a Bayesian method.
        probability: The posterior probability of discriminance, or `None` for a frequentist method.
        estimate: The smallest contrast, or under a Bayesian model its posterior mean. Positive
            favours discriminance.
        contrasts: By proxy: `estimate`, `std_error`, `lower`, `upper`, `p_value`, `probability`
            and `df`.
        default_test: By proxy, the default test at a margin of 0: `estimate`, `std_error`, `df`,
            `p_value`, and `mirrored_p_value` with the two roles swapped.
        bins: How many bins the default test read the impermissible outcome in.
        outcomes: By outcome: `role`, `base_rate`, `skill`, `auc`, `loss`, `base_loss`, the `cut` of
            a rule, and `effective_n`, which allows for weights, unseen rows and wrong labels. The
            balanced scale adds the skill's `lower`, `upper` and occupied `bins`, the concordance
            scale `concordance`, the correlation scale `correlation`, and a `Survival` the share
            `censored`.
        rows: The counts of rows `used`, `evaluated` and `dropped`, and of any `clusters`,
            `strata` or `replicates`.
        evidence: What the method found: its diagnostics, null distribution or posterior.
        binned: The shares, histograms, quantiles and calibration curves that the plots draw.
        classes: For a categorical impermissible outcome, each `class` with its `rows`, and the
            default test's `skill` on it against the rest.
        rules: For each binary outcome, as `rule`: the rows that it made `true`, `false` and
            `missing`, before any row was left out.
        differences: Each evaluated row's differences, on the data's own index. It is `None` in a
            result that was saved without them.
    """

    kind: ClassVar[str] = "falsify"
    _main_table: ClassVar[str | None] = "Contrasts"

    verdict: Verdict
    clean_pass: bool
    p_value: float | None
    probability: float | None
    estimate: float
    contrasts: pd.DataFrame
    outcomes: pd.DataFrame
    rows: dict[str, int]
    evidence: Evidence
    binned: dict[str, pd.DataFrame]
    withheld: str | None = None
    default_test: pd.DataFrame | None = None
    bins: int | None = None
    classes: pd.DataFrame | None = None
    rules: pd.DataFrame | None = None
    differences: pd.DataFrame | None = field(default=None, metadata=PER_ROW)

    def summary(self) -> Summary:
        passes, raised = self.verdict == Verdict.DISCRIMINANT, codes(self.cautions)
        rows = f"Evaluated on {counted(self.rows['evaluated'], 'row')}"
        if "clusters" in self.rows:
            unit = "PSU" if self.settings.get("design") else "cluster"
            rows += f" in {counted(self.rows['clusters'], unit)}"
        if self.rows.get("strata", 1) > 1:
            rows += f" in {self.rows['strata']:,} strata"
        if "replicates" in self.rows:
            rows += f" with {self.rows['replicates']:,} replicate weights"
        test = self.evidence.description or self.settings["method"]["name"]
        lead = (
            *prose.proxies_against(self.default_test, self.settings),
            prose.question(self.settings),
            prose.setup(self.settings),
            f"{rows}." if self.withheld else f"{rows}, by {test}.",
            *remarks({} if self.withheld else self.evidence.details, self._alpha),
        )
        return Summary(
            "Falsification test",
            prose.headline(self),
            lead,
            (
                self._outcomes(),
                *([] if self.withheld else [self._contrasts()]),
                *self._classes(),
                *rule_sections(self.rules),
                *detail_sections(self.evidence.details, bool(self.withheld)),
            ),
            prose.methods_paragraph(self.settings, self.versions, self.evidence)
            + f" {rows.replace('Evaluated on', 'We evaluated')}, which are taken to have played no "
            "part in training the score."
            + "".join(f" {x}" for x in self._reading())
            + "".join(f" {x.message}" for x in self.cautions if x.code == "prior_conflict")
            + (f" There was no verdict{findings.because(raised)}." if self.withheld else ""),
            prose.closing(passes),
            results=" ".join(self._findings()),
        )

    def _findings(self) -> Iterator[str]:
        yield from findings.of_one_test(self)
        if not self.withheld:
            yield from findings.of_outcomes(self.outcomes, self._alpha)
            if self.classes is not None and self.settings["scale"] == "balanced":
                apart = (self.classes["skill"] - self.outcomes["skill"].iloc[0]).abs()
                yield (
                    f"For {self.outcomes.index[0]!r}, the skill is that of the class that was "
                    f"hardest to pass, {self.classes['class'][apart.idxmin()]!r}."
                )

    def _reading(self) -> Iterator[str]:
        """How the default test read the score and the outcomes. Older formats have no such test."""
        if not self.bins:
            return
        yield f"The default test had up to {self.bins:,} bins, or fewer where scores were tied."
        kinds = self.outcomes["kind"]
        if ordered := list(kinds.index[kinds.isin(["continuous", "ordinal"])]):
            yield (
                f"It split {prose.quoted(ordered)} in two at each of the cuts nearest to the "
                "quartiles, and averaged the skills and the AUCs."
            )
        if unordered := list(kinds.index[kinds == "categorical"]):
            yield f"It took each class of {prose.quoted(unordered)} against the rest."

    def _classes(self) -> list[Section]:
        if self.classes is None:
            return []
        whose = "" if self.default_test is None else " the default test's,"
        note = f"Each skill is{whose} on that class against the rest."
        return [Section("Classes", self.classes, note)]

    def _contrasts(self) -> Section:
        table = drop_empty_columns(self.table).drop(columns="df", errors="ignore")
        note = prose.interval_note(kind := self.evidence.interval, self._alpha)
        if table["scale"].nunique() == 1:  # The first two saved formats have every scale.
            table = table.drop(columns="scale")
        if table["method"].nunique() == 1:
            table = table.drop(columns="method")
        elif kind != "t":
            note += " The t rows have t intervals."
        return Section("Contrasts", table, note)

    def _outcomes(self) -> Section:
        table = drop_empty_columns(self.outcomes.reset_index())
        if (table["effective_n"] == self.rows["evaluated"]).all():
            table = table.drop(columns="effective_n")
        else:
            table["effective_n"] = table["effective_n"].round().astype(int)
        if self.settings["scale"] in ("balanced", "correlation"):
            note = (
                "Skill is the R² that the score would have if the classes were equally common, "
                f"with its {level(self._alpha)} interval. The bins are those that hold rows, and a "
                "proxy's may be wider."
            )
            if self.classes is not None:
                note += " The impermissible outcome's is that of the class that is hardest to pass."
            return Section(
                "Outcomes", table.drop(columns=["kind", "loss", "base_loss"], errors="ignore"), note
            )
        note = "Skill is 1 - loss / base_loss, where base_loss is the loss without the score."
        if "continuous" in set(table["kind"]):
            note += " A continuous outcome is standardised, so its losses are in units of variance."
        if {"continuous", "binary"} <= set(table["kind"]):
            note += " Skill is an R² here, and a rare binary outcome's runs low beside it."
        return Section("Outcomes", table.drop(columns="kind"), note)


def detail_sections(details: dict[str, Any], is_withheld: bool = False) -> list[Section]:
    """A section for each of a method's own tables. Without a verdict, only its checks show."""
    return [
        Section(name.replace("_", " ").capitalize(), table, _CHECKS.get(name, ""))
        for name, table in details.items()
        if isinstance(table, pd.DataFrame)
        and (name in _CHECKS or not is_withheld)
        and name != "curves"  # It has a row for every bin of every outcome, and its own plots.
    ]


def remarks(details: dict[str, Any], alpha: float) -> list[str]:
    remarks = []

    def has(*keys: str) -> bool:
        """A plug-in's details may share a name with ours, and be something else."""
        return all(isinstance(details.get(key), Real | np.bool_) for key in keys)

    if "normality_test" in details and has("normal", "normality_p", "outlier"):
        normality = "not rejected" if details["normal"] else "rejected"
        rule = "Grubbs' rule" if "grubbs" in details else "the rule of 1.5 interquartile ranges"
        remarks.append(
            f"Normality is {normality} ({details['normality_test']} p = "
            f"{details['normality_p']:.2g}), and {rule} finds "
            f"{'an' if details['outlier'] else 'no'} outlier."
        )
    if has("jarque_bera_p"):
        remarks.append(
            "That test is pingouin's. Jarque-Bera, from statsmodels, gives p = "
            f"{details['jarque_bera_p']:.2g} and decides nothing."
        )
    if has("mean_rank", "null_mean_rank"):
        remarks.append(
            f"The impermissible loss has mean rank {number(details['mean_rank'])}, against "
            f"{details['null_mean_rank']:g} under the null. Rank 1 is the best predicted."
        )
    if has("unpooled_probability"):
        unpooled = probability_text(details["unpooled_probability"], alpha)
        remarks.append(f"Unpooled and under a flat prior, the probability is {unpooled}.")
    if details.get("monte_carlo_error"):  # It is unknown, and stored as 0, if all draws agree.
        remarks.append(
            f"The probability's Monte Carlo error is {details['monte_carlo_error']:.4f}."
        )
    if has("r_hat", "ess", "divergences"):
        remarks.append(
            f"Largest R-hat {details['r_hat']:.3f}, smallest ESS {details['ess']:,.0f}, "
            f"{counted(details['divergences'], 'divergence')}."
        )
    if has("below_margin", "within_margin") and details["within_margin"]:
        below, within = (
            probability_text(details[f"{side}_margin"], alpha) for side in ("below", "within")
        )
        remarks.append(
            f"The worst contrast is within ± margin with probability "
            f"{within}, and below that with {below}."
        )
    return remarks
