"""The result of a disparate impact audit, and how it reads."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import pandas as pd

from validity.data.table import as_list
from validity.results.base import Result
from validity.results.references import cite
from validity.results.summary import Section, Summary
from validity.runtime.text import joined, level, number, p_phrase
from validity.studies.audit.distributions import MOST_BIAS, GroupCalibration
from validity.studies.audit.groups import called, groups_phrase
from validity.studies.audit.privacy import FEWEST
from validity.studies.audit.rates import CONDITIONAL, Tradeoff
from validity.studies.audit.reading import design_sentence
from validity.studies.falsification import findings
from validity.studies.falsification.recording_prose import correction_sentences
from validity.studies.falsification.tables import rule_sections


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class DisparateImpact(Result):
    """What `disparate_impact` returns. A number that is undefined or withheld is missing, never 0.

    Its `table` has a row for each `group` and `rate` (`base_rate`, `high_risk`, `fpr`, `fnr` and
    `ppv`): the unweighted `events` and `total`; the `estimate` with its `lower` and `upper`;
    `posterior_mean`, `posterior_lower` and `posterior_upper`; the `difference` and `ratio` to the
    reference group, each with `_lower` and `_upper`; and the posterior `probability_above` it.
    The differences' intervals from `simultaneous_lower` to `simultaneous_upper` are corrected for
    all that the headline may name, and `pooled` is the rate partially pooled among three groups or
    more.

    Attributes:
        rates: The same, indexed by group: `n`, `tp`, `fp`, `fn`, `tn`, and columns such as `fpr`,
            `fpr_lower` and `fpr_difference`.
        reference: The group that the others are compared with.
        calibration: Test fairness.
        tradeoff: The identity that ties the rates together, and the rates at other thresholds.
        impact: For each `group` and `outcome`: the mean `penalty`, the `reference_penalty`, their
            `gap` with its `lower` and `upper`, and the total-variation `bound` on its size.
        penalty_gaps: For each `group` with an `outcome`, against the reference's rows with a
            `reference_outcome`: the `gap` in mean penalty, with its `lower` and `upper`.
        effect_sizes: For each `group`, `given` all rows or one outcome: `cohens_d`, positive when
            the group scores above the reference, and `total_variation`.
        strata: With `by`, the rows of `table` within each `stratum`, where it has enough people.
        adjusted: With `by`, for each `group` and `rate`: the `crude_odds_ratio`, the
            Mantel-Haenszel `odds_ratio` with its `lower` and `upper`, and whether the gap
            `remains`, which means that the interval lies on the crude ratio's side of 1.
        rules: For each `rule`, of the outcome or a group: the rows that it made `true`, `false` and
            `missing`, before any was left out. It is empty if those were under five, or a group.
    """

    kind: ClassVar[str] = "disparate_impact"

    rates: pd.DataFrame
    reference: str | float
    calibration: GroupCalibration
    tradeoff: Tradeoff
    impact: pd.DataFrame
    effect_sizes: pd.DataFrame
    strata: pd.DataFrame | None = None
    adjusted: pd.DataFrame | None = None
    rules: pd.DataFrame | None = None
    penalty_gaps: pd.DataFrame | None = None

    def summary(self) -> Summary:
        settings, confidence = self.settings, level(self._alpha)
        side = settings.get("high_risk", "above")
        setup = (
            f"High risk is {settings['score']!r} {side} {settings['threshold']:.10g}. Outcome: "
            f"{settings['outcome']!r}. Groups: {settings['group']!r}, against {self.reference!r}."
        )
        design = design_sentence(settings)
        return Summary(
            "Disparate impact audit",
            self._headline(),
            (
                setup,
                design
                + ("Counts are of rows, unweighted. " if self._is_weighted else "")
                + f"Intervals are two-sided {confidence}, and not corrected for their number."
                + (" The headline's findings are." if self._is_current else ""),
            ),
            (*self._rates(), *self._consequences(), *self._strata(), *rule_sections(self.rules)),
            f"We audited {settings['score']!r} as a predictor of {settings['outcome']!r} across "
            f"{groups_phrase(settings['group'], self.reference)}, following "
            f"{cite('chouldechova2017', by_name=True)}. "
            f"High risk was a score {side} {settings['threshold']:.10g}. Rates have {confidence} "
            f"Wilson intervals ({cite('wilson1927')}) and Jeffreys posteriors, and the "
            "intervals of their "
            "differences and ratios were recovered from those of the rates "
            f"({cite('newcombe1998')}). Test "
            f"fairness was assessed by {'' if self._is_current else 'a likelihood ratio and '}a "
            f"common odds ratio ({cite('mantel1959')}); {self.calibration.binning}. "
            + self._further_methods()
            + design
            + f"We used validity {self.versions['validity']}.",
            "Where base rates differ, an imperfect score cannot have equal PPV, FPR and FNR at "
            "once. Which gap matters depends on how the score is used.",
            results=" ".join(self._findings()),
        )

    def _findings(self) -> Iterator[str]:
        yield self._headline()
        column, table = self.settings["group"], self.table.dropna(subset="difference")
        table = table.sort_values("difference", key=abs, ascending=False, kind="stable")
        for rate, name in {"fpr": "false positive", "fnr": "false negative"}.items():
            rows = table[table["rate"] == rate]
            if gaps := findings.listed(
                f"{number(x['difference'])} for {called(column, x['group'])}"
                + findings.bracketed(
                    findings.interval(x, self._alpha, "difference_", "uncorrected CI")
                )
                for x in rows[rows["group"] != self.reference].to_dict("records")
            ):
                base = number(self.rates[rate].loc[self.reference])
                yield (
                    f"The {name} rate ({rate.upper()}) was {base} for "
                    f"{called(column, self.reference)}, and differed from that by {gaps}."
                )

    @property
    def _is_current(self) -> bool:
        """Or else it was saved by a version that tested, and corrected, in another way."""
        return self.calibration.test != "likelihood ratio"

    def _further_methods(self) -> str:
        text = ""
        if self._is_current:
            text = "Intervals were exact with under 10 events, and findings were corrected for "
            text += (
                f"their number ({cite('sidak1967')}). Sets of under {FEWEST} people are not shown. "
            )
        if self.strata is not None:
            text += f"The rates were repeated within strata of {self.settings['by']!r}, with odds "
            text += "ratios adjusted likewise. "
        if self._is_weighted or self.settings["cluster"] is not None:
            old = f", and the likelihood ratio a second-order correction ({cite('rao1984')})"
            text += f"Intervals used effective sizes ({cite('korn1998')})"
            text += ". " if self._is_current else f"{old}. "
        return text

    @property
    def _is_weighted(self) -> bool:
        weighted = self.settings["weights"] is not None or self.settings.get("design")
        return bool(
            weighted or any(correction_sentences({**self.settings, "where": None, "counts": None}))
        )

    def _headline(self) -> str:
        """The findings, with unequal calibration first, corrected for their number."""
        rates, column, gaps = self.rates, self.settings["group"], self._miscalibrated()
        # A result saved in the first format has no simultaneous intervals.
        ends = "simultaneous" if "fpr_simultaneous_lower" in rates else "difference"
        for name in ("fpr", "fnr"):
            sides = {
                "higher": rates[f"{name}_{ends}_lower"] > 0,
                "lower": rates[f"{name}_{ends}_upper"] < 0,
            }
            phrases = [
                f"{side} for {joined(called(column, group) for group in rates.index[at])}"
                for side, at in sides.items()
                if at.any()
            ]
            gaps += [f"the {name.upper()} is {', and '.join(phrases)}"] if phrases else []
        lows = rates.loc[rates.index != self.reference, [f"fpr_{ends}_lower", f"fnr_{ends}_lower"]]
        if not gaps and lows.isna().all(axis=None):
            return "No gap in FPR or FNR could be tested."
        if not gaps:
            tested = "found" in self.calibration.tests
            also = ", nor one in the outcome at equal score" if tested else ""
            return f"No gap in FPR or FNR is shown{also}, which is not evidence that there is none."
        return f"Against {called(column, self.reference)}, {'; '.join(gaps)}."

    def _miscalibrated(self) -> list[str]:
        tests = self.calibration.tests
        unequal = tests[tests["found"]] if "found" in tests else tests[:0]
        phrases = [
            ("higher" if pd.isna(row["odds_ratio"]) else f"{row['odds_ratio']:.2f} times as high")
            + f" for {called(self.settings['group'], row['group'])} ({row['lower']:.2f} to "
            f"{row['upper']:.2f})"
            for row in unequal.to_dict("records")
        ]
        odds = f"the odds of {self.settings['outcome']!r} at equal score are {joined(phrases)}"
        return [odds] if phrases else []

    def _rates(self) -> list[Section]:
        table = self.table
        crossed = ["pooled"] if len(as_list(self.settings["group"])) > 1 else []
        rates = table[["rate", "group", "events", "total", "estimate", "lower", "upper", *crossed]]
        others = table[table["group"] != self.reference]
        last = "simultaneous_upper" if crossed else "probability_above"
        gaps = others[["rate", "group"]].join(others.loc[:, "difference":last])
        short = {f"{m}_{end}": end for m in ("difference", "ratio") for end in ("lower", "upper")}
        return [
            Section("Rates", rates, "The rate of high risk is the selection rate."),
            Section(
                f"Gaps to {self.reference}",
                gaps.rename(columns=short | {"probability_above": "probability"}),
                "The probability is the posterior one that the difference is above 0.",
            ),
        ]

    def _consequences(self) -> list[Section]:
        fit, (low, high) = self.calibration, self.settings["penalty"]
        overall, tests = "", fit.tests.replace({"df": {float("inf"): float("nan")}})
        if not pd.isna(fit.p_value):
            old = f"G² = {fit.statistic:.2f} on {fit.df:.4g} degrees of freedom, "
            overall = f"For all groups, {'' if self._is_current else old}"
            overall += f"{p_phrase(fit.p_value, self._alpha)}. "
        if self._is_current:
            overall += "A gap is found if it holds under the headline's correction. "
        tests = tests if tests["df"].notna().any() else tests.drop(columns="df")
        chance = f"is withheld where chance would add over {MOST_BIAS:g} to it"
        notes = {
            "Test fairness": f"{overall}Here {fit.binning}. Not rejecting is no evidence of "
            "fairness: the odds ratio's interval shows what the data leave open. Nor does test "
            "fairness imply equal PPV.",
            "Trade-off": "needed_fpr is the FPR that the group's base rate forces at the "
            "reference's PPV and FNR. Above 1, it cannot be had.",
            "Thresholds by group": "Of the thresholds that a group has people enough to show, each "
            "brings one error rate nearest to the reference's, in these rows. Thresholds that "
            "differ by group may be unlawful.",
            "Expected penalty": f"Low risk gets {low:g} and high risk {high:g}. No threshold "
            "between these bins of the score can make a gap larger than its bound, which rests "
            "on total variation.",
            "Effect sizes": "A positive d means that the group scores above the reference. Total "
            f"variation {chance if self._is_current else 'runs high in a small group'}.",
        }
        trade = self.tradeoff.table.drop(columns="implied_fpr")
        tables = (tests, trade, self.tradeoff.equalised, self.impact, self.effect_sizes)
        return [
            Section(title, table, note)
            for (title, note), table in zip(notes.items(), tables, strict=True)
            if table is not None and len(table)
        ]

    def _strata(self) -> list[Section]:
        if self.strata is None or self.adjusted is None:
            return []
        rates = {name: self.strata[self.strata["rate"] == name] for name in CONDITIONAL}
        shown = rates["fpr"][["stratum", "group"]].reset_index(drop=True)
        for name, rows in rates.items():
            ends = rows[["estimate", "lower", "upper"]].to_numpy()
            shown[name] = [_with_limits(*three) for three in ends]
        by = self.settings["by"]
        note = "A gap that is not shown to remain may still be there: read the interval."
        left_out = f"No stratum is shown that would give away under {FEWEST} people."
        return [
            Section(f"Rates by {by}", shown, left_out if self._is_current else ""),
            Section(f"Gaps adjusted for {by}", self.adjusted, note),
        ]


def _with_limits(rate: float, lower: float, upper: float) -> str | None:
    if pd.isna(rate):
        return None
    return f"{number(rate)} ({lower:.2f}, {upper:.2f})" if lower >= 0 else number(rate)
