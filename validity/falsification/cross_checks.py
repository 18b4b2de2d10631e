"""Cautions that ask the question another way: on the other scale, by means, or by deciles."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from validity.calibration.choices import DECILES
from validity.calibration.fold_fits import calibrate
from validity.errors import listing
from validity.falsification.analysis import Analysis
from validity.inference.method import Evidence
from validity.inference.t import t_test
from validity.results.caution import Caution
from validity.results.summary import joined, number, p_phrase
from validity.scoring.differences import mean_of
from validity.scoring.held_out import HeldOut, hold_out
from validity.scoring.scales import differences_on


def t_p_values(held_out: HeldOut, scale: str, analysis: Analysis) -> np.ndarray:
    margin = analysis.margin_on(scale)
    return held_out.once(
        (scale, margin), lambda: t_test(differences_on(held_out, scale).contrast, margin)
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
    differences, worst = differences_on(held_out, analysis.scale), int(p.argmax())
    if p[worst] > analysis.alpha:
        yield Caution(
            "rank_vs_mean",
            f"The test of {evidence.tests} passes, but the t-test on the same differences does not "
            f"({p_phrase(p[worst], analysis.alpha)}). For {differences.names[worst]!r}, "
            f"{np.mean(differences.values[:, worst] > 0):.1%} of the differences are positive and "
            f"their mean is {number(differences.estimate[worst])}. Ranks count a tiny difference "
            'as fully as a large one, so they do not test the expected loss. Rely on method="t".',
        )
    weak = differences.estimate <= 0
    if evidence.tests == "mean rank" and weak.any():
        named = (
            f"{differences.names[j]!r} ({number(differences.estimate[j])})"
            for j in np.flatnonzero(weak)
        )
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
    impermissible, proxy = held_out.losses[0], held_out.losses[j + 1]
    gap, base = impermissible.mean - proxy.mean, impermissible.base_mean - proxy.base_mean
    margin = analysis.margin_on(failed)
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
        "deciles better", lambda: t_test(mean_of(chosen.rows - deciles.rows, held_out.design))[0]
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
    first = hold_out(calibrate(binned, held_out.fold_fits.folds, DECILES), held_out.loss).losses
    return replace(held_out, losses=first + held_out.losses[outcomes:])
