"""Checks that ask the question again: by means, on the other scale, by splines, by refitting."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from validity.falsification.checks.check import Check, Question
from validity.inference.method import Evidence
from validity.inference.t import t_statistic, t_test
from validity.losses import LogLoss
from validity.outcomes.outcome import HEAVIEST_TAIL
from validity.results.summary import joined, number, p_phrase

# By how much a unit of tail weight must raise the t statistic: for the impermissible outcome,
# whose skill runs low in the samples that miss its tail, and for a proxy. Set by simulation.
_TAIL_PENALTY, _PROXY_TAIL_PENALTY = 14, 3


def retests(question: Question, evidence: Evidence) -> Iterator[Check]:
    analysis = question.analysis
    passes, chosen = evidence.passes(analysis.alpha), analysis.scale
    if passes and evidence.tests != "means":
        yield from _ranks_against_means(question, evidence)
    scales = [chosen] if chosen == "concordance" else question.held_out.scales
    passing = {scale for scale in scales if question.p_values(scale).max() <= analysis.alpha}
    if passes and evidence.tests == "means":
        passing.add(chosen)  # Where the t-test just misses, another method needs the same checks.
    if len(scales) == 2:
        yield from _base_rate(question, passing)
    # A pass on the loss scale is clean only with one on the skill scale, but not the reverse.
    claimed = [scale for scale in scales if scale == "skill" or (passes and scale == chosen)]
    if claimed := [scale for scale in claimed if scale in passing]:
        yield _calibration(question, claimed)
        if passes and needs_refitting(question):
            yield _jackknife(question, claimed)
        if passes and "skill" in claimed:
            yield from _heavy_tails(question)


def _ranks_against_means(question: Question, evidence: Evidence) -> Iterator[Check]:
    analysis = question.analysis
    differences, p = question.differences(analysis.scale), question.p_values(analysis.scale)
    j, names, estimate = int(p.argmax()), differences.names, differences.estimate
    yield Check(
        "rank_vs_mean",
        lambda: (
            f"The test of {evidence.tests} passes, but the t-test on the same differences does not "
            f"({p_phrase(p[j], analysis.alpha)}). For {names[j]!r}, "
            f"{np.mean(differences.values[:, j] > 0):.1%} of the differences are positive and "
            f"their mean is {number(estimate[j])}. Ranks count a tiny difference as fully as a "
            'large one, so they do not test the expected loss. Rely on method="t".'
        ),
        p_value=float(p[j]),
    )
    if evidence.tests == "mean rank" and len(weak := np.flatnonzero(estimate <= 0)):
        yield Check(
            "weak_proxy",
            lambda: (
                "The mean rank passes, but the contrast is not above 0 for "
                f"{joined(f'{names[k]!r} ({number(estimate[k])})' for k in weak)}. A mean rank "
                "lets well-predicted proxies hide one that is predicted no better than the "
                'impermissible outcome. Rely on method="t".'
            ),
        )


def _base_rate(question: Question, passing: set[str]) -> Iterator[Check]:
    analysis, held_out = question.analysis, question.held_out
    passed, other = ("loss", "skill") if "loss" in passing else ("skill", "loss")
    if not passing or (len(passing) == 2 and analysis.scale == "skill"):
        return
    if other == analysis.scale and analysis.margin:
        at_zero = t_test(question.differences(other).contrast)
        if at_zero.max() <= analysis.alpha:
            return  # Only the margin is missed, which is no matter of base rates.
    p = question.p_values(other)
    j = int(p.argmax())

    def explain() -> str:
        impermissible, proxy = held_out.losses[0], held_out.losses[j + 1]
        gap, base = impermissible.mean - proxy.mean, impermissible.base_mean - proxy.base_mean
        margin = analysis.margin_on(other)
        against = f" against the margin {margin:g}" if margin else ""
        why = (
            f"For {proxy.outcome.name!r} the gap in loss is {number(gap)}: the base rates give "
            f"{number(base)} of it, and the score gives {number(gap - base)}. A rarer outcome has "
            "a lower loss under any score, and the skill scale takes that out."
        )
        if question.against is not None:
            why = "A rare outcome has little loss to move, so the loss scale hardly counts it."
        return (
            f"The {passed} scale passes and the {other} scale does not "
            f"(t-test{against}: {p_phrase(p[j], analysis.alpha)}). {why} Rely on the skill scale."
        )

    yield Check("base_rate", explain, serious=passed == "loss", p_value=float(p[j]))


def _calibration(question: Question, scales: list[str]) -> Check:
    """One curve can suit the proxy and not the impermissible outcome, and so hide a leak."""
    analysis, curved = question.analysis, question.with_splines()
    scale = max(scales, key=lambda scale: curved.p_values(scale).max())
    p = curved.p_values(scale)
    j = int(p.argmax())

    def explain() -> str:
        before, after = (asked.differences(scale) for asked in (question, curved))
        test = (
            f"With a spline in the score's ranks, the t-test on the {scale} scale does not pass "
            f"({p_phrase(p[j], analysis.alpha)}): the estimate for {before.names[j]!r} goes from "
            f"{number(before.estimate[j])} to {number(after.estimate[j])}."
        )
        if before.estimate[j] - after.estimate[j] < before.std_error[j] / 2:
            return f"{test} The curves nearly agree, so the pass is a narrow one. Get more rows."
        if question.against is not None:
            return (
                f"{test} The gain may only show that {analysis.calibration.phrase} suits one "
                'score\'s shape better. Try calibration="isotonic" or "spline".'
            )
        if analysis.given:
            return (
                f"{test} That test also allows for steps and interactions in the covariates. The "
                "score may only make up for those, or tell of "
                f"{question.held_out.outcomes[0].name!r} in a way that its curve cannot follow."
            )
        curve = "concordance" if scale == "concordance" else analysis.calibration.phrase
        retry = 'Look at the calibration plot, and try calibration="spline" on the skill scale.'
        if analysis.calibration.name == "spline" and scale != "concordance":
            retry = "Look at the calibration plot."
        return (
            f"{test} The score may tell of {question.held_out.outcomes[0].name!r} in a way that "
            f"{curve} cannot follow, as with a U shape or a skewed score. {retry}"
        )

    return Check("calibration", explain, p_value=float(p[j]))


def needs_refitting(question: Question) -> bool:
    """Whether the sandwich, or a method that does not read the covariance, may be too sure."""
    held_out, analysis = question.held_out, question.analysis
    if analysis.variance == "jackknife" and analysis.method.name == "t" and not analysis.design:
        return False
    corrected = any(o.observation is not None or o.source for o in held_out.outcomes)
    if held_out.design.features or corrected:
        return True
    no_formula = held_out.fold_fits.basis is None and analysis.calibration.name != "none"
    return no_formula and not isinstance(held_out.loss, LogLoss) and analysis.scale != "concordance"


def _jackknife(question: Question, scales: list[str]) -> Check:
    analysis, contrasts = question.analysis, {}
    for scale in scales:
        contrast = question.differences(scale, "jackknife").contrast
        if analysis.design is not None:  # PSUs less strata is too many where PSUs are unequal.
            contrast = replace(contrast, df=min(contrast.df, question.held_out.design.cr2_df))
        contrasts[scale] = contrast
    p_values = {s: float(t_test(contrasts[s], analysis.margin_on(s)).max()) for s in scales}
    scale = max(scales, key=p_values.__getitem__)
    remedy = 'Rely on method="t" with variance="jackknife".'
    if analysis.variance == "jackknife" and analysis.method.name == "t":
        remedy = "The pass is too narrow for this design."
    return Check(
        "jackknife",
        lambda: (
            f"The t-test on the {scale} scale does not pass under the jackknife "
            f"({p_phrase(p_values[scale], analysis.alpha)}, on {contrasts[scale].df:,.1f} degrees "
            "of freedom). It allows for the error in the fits, and for few or unequal clusters and "
            f"weights, where other standard errors run small. {remedy}"
        ),
        p_value=p_values[scale],
    )


def _heavy_tails(question: Question) -> Iterator[Check]:
    """The t-test, with the room that a skewed estimate needs."""
    from scipy.special import stdtr

    held_out, analysis = question.held_out, question.analysis
    tails = np.array([o.tail_weight(held_out.sample.weights_of(o)) for o in held_out.outcomes])
    if not tails.any() or tails.max() > HEAVIEST_TAIL:  # The outcome's own check then speaks.
        return
    penalties = tails * np.append(_TAIL_PENALTY, np.full(len(tails) - 1, _PROXY_TAIL_PENALTY))
    contrasts = [q.differences("skill").contrast for q in (question, question.with_splines())]
    t = np.nan_to_num([t_statistic(c, analysis.margin_on("skill")) for c in contrasts]).min(axis=0)
    p = stdtr(contrasts[0].df, penalties[0] + penalties[1:] - t)
    j = int(p.argmax())
    outcome = held_out.outcomes[0 if penalties[0] >= penalties[j + 1] else j + 1]
    if stdtr(contrasts[0].df, -t.min()) <= analysis.alpha:  # Otherwise the tails are not the cause.
        yield Check(
            "heavy_tails",
            lambda: (
                f"{outcome.name!r} has a heavy tail, which makes a narrow pass unreliable. With "
                f"room for that, the t-test does not pass ({p_phrase(p[j], analysis.alpha)}). "
                + outcome.tail_remedy()
            ),
            p_value=float(p[j]),
        )
