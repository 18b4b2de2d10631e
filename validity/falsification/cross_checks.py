"""Cautions that ask the question another way: on the other scale, by means, or by deciles."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from validity.errors import listing
from validity.falsification.analysis import Analysis
from validity.inference.method import Evidence
from validity.inference.t import quick_p_values
from validity.results.caution import Caution
from validity.results.summary import joined, number, p_phrase
from validity.scoring.calibrated import calibrate
from validity.scoring.calibrators import DECILES
from validity.scoring.held_out import HeldOut, hold_out
from validity.scoring.scales import differences


def margin_on(scale: str, analysis: Analysis) -> float:
    """A margin belongs to the chosen scale, and the other one takes 0."""
    return analysis.margin if scale == analysis.scale else 0.0


def t_p_values(held_out: HeldOut, scale: str, analysis: Analysis) -> np.ndarray:
    margin = margin_on(scale, analysis)
    return held_out.once(
        (scale, margin), lambda: quick_p_values(differences(held_out, scale), margin)
    )


def cross_checks(held_out: HeldOut, analysis: Analysis, evidence: Evidence) -> Iterator[Caution]:
    alpha, chosen = analysis.alpha, analysis.scale
    p = {scale: t_p_values(held_out, scale, analysis) for scale in held_out.scales}
    passing = {scale for scale in p if p[scale].max() <= alpha}
    if evidence.passes(alpha):
        if evidence.tests == "means":
            # Where the t-test just misses, another method's pass needs the same checks.
            passing.add(chosen)
        else:
            yield from _ranks_against_means(held_out, analysis, evidence, p[chosen])
    if (
        len(p) == 2
        and len(passing) == 1
        and not _only_the_margin_fails(held_out, analysis, passing)
    ):
        yield _base_rate(held_out, analysis, p, only_loss="loss" in passing)
    yield from calibration_caution(held_out, analysis, sorted(passing))


def _only_the_margin_fails(held_out: HeldOut, analysis: Analysis, passing: set[str]) -> bool:
    if analysis.scale in passing or not analysis.margin:
        return False
    return t_p_values(held_out, analysis.scale, replace(analysis, margin=0)).max() <= analysis.alpha


def _ranks_against_means(
    held_out: HeldOut, analysis: Analysis, evidence: Evidence, p: np.ndarray
) -> Iterator[Caution]:
    found, worst = differences(held_out, analysis.scale), int(p.argmax())
    if p[worst] > analysis.alpha:
        yield Caution(
            "rank_vs_mean",
            f"The test of {evidence.tests} passes, but the t-test on the same differences does not "
            f"({p_phrase(p[worst], analysis.alpha)}). For {found.names[worst]!r}, "
            f"{np.mean(found.values[:, worst] > 0):.1%} of the differences are positive and their "
            f"mean is {number(found.estimate[worst])}. Ranks count a tiny difference as fully as "
            'a large one, so they do not test the expected loss. Rely on method="t".',
        )
    weak = found.estimate <= 0
    if evidence.tests == "mean rank" and weak.any():
        named = (f"{found.names[j]!r} ({number(found.estimate[j])})" for j in np.flatnonzero(weak))
        yield Caution(
            "weak_proxy",
            f"The mean rank passes, but the contrast is not above 0 for {joined(named)}. A mean "
            "rank lets well-predicted proxies hide one that is predicted no better than the "
            "impermissible outcome.",
        )


def _base_rate(
    held_out: HeldOut, analysis: Analysis, p: dict[str, np.ndarray], only_loss: bool
) -> Caution:
    passed, failed = ("loss", "skill") if only_loss else ("skill", "loss")
    j = int(p[failed].argmax())
    own, proxy = held_out.losses[0], held_out.losses[j + 1]
    gap, base = own.mean - proxy.mean, own.base_mean - proxy.base_mean
    margin = margin_on(failed, analysis)
    against = f" against the margin {margin:g}" if margin else ""
    return Caution(
        "base_rate",
        f"The {passed} scale passes and the {failed} scale does not "
        f"(t-test{against}: {p_phrase(p[failed][j], analysis.alpha)}). For "
        f"{proxy.outcome.name!r} the gap in loss is {number(gap)}: the base rates give "
        f"{number(base)} of it, and the score gives {number(gap - base)}. "
        "A rarer outcome has a lower loss under any score, and the skill scale takes that out.",
        serious=only_loss,
    )


def calibration_caution(
    held_out: HeldOut, analysis: Analysis, passing: list[str]
) -> Iterator[Caution]:
    """Whether the passing scales still pass when deciles calibrate the impermissible outcome."""
    if not passing:
        return
    binned = held_out.once("deciles", lambda: by_deciles(held_out, outcomes=1))
    chosen, deciles = held_out.losses[0], binned.losses[0]
    better = held_out.once(
        "deciles better", lambda: quick_p_values(held_out.of_rows(chosen.rows - deciles.rows))[0]
    )
    if better > analysis.alpha:
        return
    if overturned := [s for s in passing if t_p_values(binned, s, analysis).max() > analysis.alpha]:
        yield Caution(
            "calibration",
            f"Deciles of the score predict {listing([chosen.outcome.name])} better than "
            f"{analysis.calibration.phrase} does (loss {number(deciles.mean)} against "
            f"{number(chosen.mean)}, {p_phrase(better, analysis.alpha)}), and with them the pass "
            f"on the {' and the '.join(overturned)} scale is lost. The score may leak in a way "
            "that this calibration cannot follow, such as a U shape. "
            + ("" if analysis.calibration.name == "spline" else 'Try calibration="spline".'),
        )


def by_deciles(held_out: HeldOut, outcomes: int) -> HeldOut:
    """The same losses, but with this many first outcomes calibrated by deciles of the score."""
    sample = held_out.sample
    binned = replace(
        sample, scores={sample.score_name: held_out.deciles}, outcomes=sample.outcomes[:outcomes]
    )
    own = hold_out(calibrate(binned, held_out.calibrated.folds, DECILES), held_out.loss).losses
    return replace(held_out, losses=own + held_out.losses[outcomes:])
