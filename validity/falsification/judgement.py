"""From held-out losses to a verdict. It builds no tables, so that simulations can call it often."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any

import numpy as np

from validity.errors import listing
from validity.falsification.analysis import Analysis
from validity.falsification.checks.check import Check, Question
from validity.falsification.checks.data import data_cautions
from validity.falsification.checks.leaks import leaks
from validity.falsification.checks.retests import retests
from validity.inference.method import Evidence
from validity.inference.registry import checked_evidence, refuse_unsupported
from validity.inference.t import t_interval
from validity.results.caution import Caution, codes, in_order
from validity.scoring.differences import Differences
from validity.scoring.held_out import HeldOut
from validity.seeds import stream


class Verdict(StrEnum):
    """A pass, or its absence. `INDISCRIMINANT` is inconclusive, not a finding against the score."""

    DISCRIMINANT = "DISCRIMINANT"
    INDISCRIMINANT = "INDISCRIMINANT"


def verdict_of(passes: bool) -> Verdict:
    return Verdict.DISCRIMINANT if passes else Verdict.INDISCRIMINANT


@dataclass(frozen=True, eq=False)
class Judgement:
    """`checks` are all that ran, raised or not, and `others` are the remaining cautions."""

    differences: Differences
    evidence: Evidence
    alpha: float
    checks: tuple[Check, ...] = ()
    others: tuple[Caution, ...] = ()

    @property
    def raised(self) -> list[Check | Caution]:
        return [*(check for check in self.checks if check.is_raised(self.alpha)), *self.others]

    @cached_property
    def cautions(self) -> tuple[Caution, ...]:
        return in_order(x.caution() if isinstance(x, Check) else x for x in self.raised)

    @property
    def passes(self) -> bool:
        return self.evidence.passes(self.alpha)

    @property
    def clean_pass(self) -> bool:
        return is_clean(self.passes, self.raised)

    @property
    def estimate(self) -> np.ndarray:
        """The method's own, if it has one."""
        return np.asarray(self.evidence.per_proxy.get("estimate", self.differences.estimate))

    @property
    def interval(self) -> tuple[np.ndarray, np.ndarray]:
        limits = self.evidence.per_proxy
        if "lower" in limits and "upper" in limits:
            return np.asarray(limits["lower"]), np.asarray(limits["upper"])
        return t_interval(self.differences.contrast, self.alpha)

    def headline(self) -> dict[str, Any]:
        """The fields that every result of a single test has."""
        evidence = self.evidence
        return {
            "verdict": verdict_of(self.passes),
            "clean_pass": self.clean_pass,
            "p_value": None if evidence.p_value is None else float(evidence.p_value),
            "probability": None if evidence.probability is None else float(evidence.probability),
            "estimate": float(self.estimate.min()),
            "evidence": evidence,
            "cautions": self.cautions,
        }

    def contrasts(self) -> dict[str, Any]:
        """The columns of a table with a row for each proxy."""
        lower, upper = self.interval
        return {
            "permissible": self.differences.names,
            "estimate": self.estimate,
            "std_error": self.evidence.per_proxy.get("std_error", self.differences.std_error),
            "lower": lower,
            "upper": upper,
        } | {name: self.evidence.per_proxy.get(name, np.nan) for name in ("p_value", "probability")}

    def row(self) -> dict[str, Any]:
        """This analysis as one row of a study's table, with its smallest contrast's interval."""
        worst, (lower, upper) = self.estimate.argmin(), self.interval
        evidence = self.evidence
        return {
            "n": self.differences.design.people,
            "estimate": float(self.estimate[worst]),
            "lower": float(lower[worst]),
            "upper": float(upper[worst]),
            "p_value": np.nan if evidence.p_value is None else float(evidence.p_value),
            "probability": np.nan if evidence.probability is None else float(evidence.probability),
            **verdict_cells(self.passes, self.cautions),
        }


def is_clean(passes: bool, cautions: Iterable[Check | Caution]) -> bool:
    return bool(passes) and not any(caution.serious for caution in cautions)


def verdict_cells(passes: bool, cautions: tuple[Caution, ...]) -> dict[str, Any]:
    return {
        "verdict": verdict_of(passes).value,
        "clean_pass": is_clean(passes, cautions),
        "cautions": codes(cautions),
    }


def run_method(differences: Differences, analysis: Analysis) -> Evidence:
    """The method's evidence, unless some column leaves nothing to test."""
    method = analysis.method
    design = differences.design
    refuse_unsupported(
        method, sorted(design.features) if design.frequencies is None else ["counts"]
    )
    if differences.constant.any():
        names = listing(
            name for name, c in zip(differences.names, differences.constant, strict=True) if c
        )
        message = f"The differences for {names} do not vary, so they are evidence of nothing."
        return Evidence(
            p_value=None if method.bayesian else 1.0,
            probability=0.0 if method.bayesian else None,
            description="no test, since the differences do not vary",
            cautions=(Caution("no_variation", message, serious=False),),
        )
    rng = stream(analysis.seed, "method")
    evidence = method.test(differences, alpha=analysis.alpha, margin=analysis.margin, rng=rng)
    return checked_evidence(method, evidence)


def judge(held_out: HeldOut, analysis: Analysis, evidence: Evidence | None = None) -> Judgement:
    """Run the method, unless the evidence is given, and then the checks."""
    return answer(Question(held_out, analysis), evidence)


def answer(question: Question, evidence: Evidence | None = None) -> Judgement:
    analysis = question.analysis
    differences = question.differences(analysis.scale)
    evidence = evidence or run_method(differences, analysis)
    checks = list(retests(question, evidence))
    if evidence.passes(analysis.alpha) and question.against is None:
        checks += leaks(question)
    others = (*evidence.cautions, *data_cautions(question.held_out, analysis.alpha, analysis.scale))
    return Judgement(differences, evidence, analysis.alpha, tuple(checks), others)
