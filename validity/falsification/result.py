"""The result of one falsification test, and how it reads."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

import pandas as pd

from validity.falsification import prose
from validity.falsification.judgement import Verdict
from validity.falsification.options import Settings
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
        estimate: The smallest contrast. Positive favours discriminance.
        contrasts: By proxy: `estimate`, `std_error`, `lower`, `upper`, `p_value`, `probability`.
        outcomes: By outcome: `role`, `base_rate`, `loss`, `base_loss`, `skill`, the `cut` of a
            rule, and `effective_n`, which allows for weights and unseen rows.
        rows: The counts of rows `used`, `evaluated` and `dropped`, and of any `clusters`.
        evidence: What the method found: its diagnostics, null distribution or posterior.
        binned: The histograms, quantiles and calibration curves that the plots draw.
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
    differences: pd.DataFrame | None = field(default=None, metadata=PER_ROW)

    def summary(self) -> Summary:
        passes = self.verdict == Verdict.DISCRIMINANT
        evidence = prose.evidence_phrase(self.p_value, self.probability, self._alpha)
        rows = f"Evaluated on {counted(self.rows['evaluated'], 'row')}"
        if "clusters" in self.rows:
            rows += f" in {counted(self.rows['clusters'], 'cluster')}"
        lead = (
            prose.question(self.settings),
            prose.setup(self.settings),
            f"{rows}, by {self.evidence.description or self.settings['method']['name']}.",
            *remarks(self.evidence.details, self._alpha),
        )
        return Summary(
            "Falsification test",
            f"{prose.verdict_phrase(passes, self.clean_pass)}: {evidence}.",
            lead,
            (self._contrasts(), self._outcomes(), *detail_sections(self.evidence.details)),
            prose.methods_paragraph(self.settings, self.versions, self.evidence.description)
            + " The rows are taken to have played no part in training the score.",
        )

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
    if "normality_test" in details:
        normality = "not rejected" if details["normal"] else "rejected"
        remarks.append(
            f"Normality is {normality} ({details['normality_test']} "
            f"p = {details['normality_p']:.2g}), and Grubbs' rule finds "
            f"{'an' if details['outlier'] else 'no'} outlier (G = {details['grubbs']:.2f}, "
            f"critical value {details['grubbs_critical']:.2f})."
        )
    if "null_mean_rank" in details:
        remarks.append(
            f"The impermissible loss has mean rank {number(details['mean_rank'])}, against "
            f"{details['null_mean_rank']:g} under the null. Rank 1 is the best predicted."
        )
    if "unpooled_probability" in details:
        unpooled = probability_text(details["unpooled_probability"], alpha)
        remarks.append(f"Without pooling the proxies, the probability is {unpooled}.")
    if "monte_carlo_error" in details:
        remarks.append(
            f"The probability's Monte Carlo error is {details['monte_carlo_error']:.4f}."
        )
    if "r_hat" in details:
        remarks.append(
            f"Largest R-hat {details['r_hat']:.3f}, smallest ESS {details['ess']:,.0f}, "
            f"{counted(details['divergences'], 'divergence')}."
        )
    if details.get("within_margin"):
        below, within = (
            probability_text(details[f"{side}_margin"], alpha) for side in ("below", "within")
        )
        remarks.append(
            f"The worst contrast is within ± margin with probability "
            f"{within}, and below that with {below}."
        )
    return remarks
