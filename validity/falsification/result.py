"""The result of one falsification test, and how it reads."""

from dataclasses import dataclass, field
from numbers import Real
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from validity.falsification import prose
from validity.falsification.judgement import Verdict
from validity.falsification.options import Settings
from validity.falsification.rule_counts import rule_sections
from validity.inference.method import Evidence
from validity.results.base import PER_ROW, Result
from validity.results.summary import (
    Section,
    Summary,
    counted,
    drop_empty_columns,
    number,
    probability_text,
)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class FalsificationResult(Result):
    """What `falsify` returns.

    Its `table` has a row for each method, scale and proxy: the chosen method's contrasts, and the
    t-test's on each scale.

    Attributes:
        verdict: `"DISCRIMINANT"`, or `"INDISCRIMINANT"`, which is inconclusive.
        clean_pass: Whether it is `"DISCRIMINANT"` with no serious caution.
        p_value: The one-sided p-value, or `None` for a Bayesian method.
        probability: The posterior probability of discriminance, or `None` for a frequentist method.
        estimate: The smallest contrast, or under a Bayesian model its posterior mean. Positive
            favours discriminance.
        contrasts: By proxy: `estimate`, `std_error`, `lower`, `upper`, `p_value`, `probability`.
        outcomes: By outcome: `role`, `base_rate`, `loss`, `base_loss`, `skill`, the `cut` of a
            rule, and `effective_n`, which allows for weights, unseen rows and wrong labels. On the
            concordance scale, also `concordance`, and for a `Survival` the share `censored`.
        rows: The counts of rows `used`, `evaluated` and `dropped`, and of any `clusters`,
            `strata` or `replicates`.
        evidence: What the method found: its diagnostics, null distribution or posterior.
        binned: The histograms, quantiles and calibration curves that the plots draw.
        classes: For a categorical impermissible outcome, each `class` with its `rows`, and the
            score's `skill` on it against the rest.
        rules: For each binary outcome, as `rule`: the rows that it made `true`, `false` and
            `missing`, before any row was left out.
        differences: Each evaluated row's differences, on the data's own index. It is `None` in a
            result that was saved without them.
    """

    kind: ClassVar[str] = "falsify"
    settings: Settings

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
    classes: pd.DataFrame | None = None
    rules: pd.DataFrame | None = None
    differences: pd.DataFrame | None = field(default=None, metadata=PER_ROW)

    def summary(self) -> Summary:
        passes = self.verdict == Verdict.DISCRIMINANT
        evidence = prose.evidence_phrase(self.p_value, self.probability, self._alpha)
        rows = f"Evaluated on {counted(self.rows['evaluated'], 'row')}"
        if "clusters" in self.rows:
            unit = "PSU" if self.settings.get("design") else "cluster"
            rows += f" in {counted(self.rows['clusters'], unit)}"
        if self.rows.get("strata", 1) > 1:
            rows += f" in {self.rows['strata']:,} strata"
        if "replicates" in self.rows:
            rows += f" with {self.rows['replicates']:,} replicate weights"
        lead = (
            *self._evidence_against(),
            prose.question(self.settings),
            prose.setup(self.settings),
            f"{rows}, by {self.evidence.description or self.settings['method']['name']}.",
            *remarks(self.evidence.details, self._alpha),
        )
        return Summary(
            "Falsification test",
            f"{prose.verdict_phrase(passes, self.clean_pass)}: {evidence}.",
            lead,
            (
                self._contrasts(),
                self._outcomes(),
                *self._classes(),
                *rule_sections(self.rules),
                *detail_sections(self.evidence.details),
            ),
            prose.methods_paragraph(self.settings, self.versions, self.evidence)
            + f" {rows.replace('Evaluated on', 'We evaluated')}, which are taken to have played no "
            "part in training the score.",
            prose.closing(passes),
        )

    def _evidence_against(self) -> list[str]:
        worse = list(self.contrasts.index[self.contrasts["upper"] < 0])
        if not worse:
            return []
        scale = self.settings["scale"]
        line = (
            f"There is evidence against the score: on the {scale} scale it predicts "
            f"{self.settings['impermissible']!r} significantly better than {prose.quoted(worse)}."
        )
        skill = self.table[(self.table["scale"] == "skill") & (self.table["method"] == "t")]
        skill = skill.set_index("permissible")
        if scale == "loss" and len(skill) and not (skill["upper"][worse] < 0).all():
            line += " The skill scale does not show all of that, so base rates may be the cause."
        return [line]

    def _classes(self) -> list[Section]:
        if self.classes is None:
            return []
        return [Section("Classes", self.classes, "Each skill is on that class against the rest.")]

    def _contrasts(self) -> Section:
        table, kind = drop_empty_columns(self.table), self.evidence.interval
        note = prose.interval_note(kind, self._alpha)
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
        note = "Skill is 1 - loss / base_loss, where base_loss is the loss without the score."
        if "continuous" in set(table["kind"]):
            note += " A continuous outcome is standardised, so its losses are in units of variance."
        if {"continuous", "binary"} <= set(table["kind"]):
            note += " Skill is an R² here, and a rare binary outcome's runs low beside it."
        return Section("Outcomes", table.drop(columns="kind"), note)


def detail_sections(details: dict[str, Any]) -> list[Section]:
    """A section for each of a method's own tables."""
    return [
        Section(name.replace("_", " ").capitalize(), table)
        for name, table in details.items()
        if isinstance(table, pd.DataFrame)
    ]


def remarks(details: dict[str, Any], alpha: float) -> list[str]:
    remarks = []

    def has(*keys: str) -> bool:
        """A plug-in's details may share a name with ours, and be something else."""
        return all(isinstance(details.get(key), Real | np.bool_) for key in keys)

    if "normality_test" in details and has(
        "normal", "normality_p", "outlier", "grubbs", "grubbs_critical"
    ):
        normality = "not rejected" if details["normal"] else "rejected"
        remarks.append(
            f"Normality is {normality} ({details['normality_test']} "
            f"p = {details['normality_p']:.2g}), and Grubbs' rule finds "
            f"{'an' if details['outlier'] else 'no'} outlier (G = {details['grubbs']:.2f}, "
            f"critical value {details['grubbs_critical']:.2f})."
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
