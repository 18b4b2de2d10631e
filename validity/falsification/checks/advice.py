"""Whether another calibration would serve a score better."""

from collections.abc import Iterator
from dataclasses import replace

from validity.calibration.choices import PLATT, SPLINE
from validity.falsification.analysis import Analysis
from validity.falsification.checks.check import Question
from validity.falsification.judgement import Judgement, judge
from validity.falsification.scorer import Scorer
from validity.inference.t import TTest
from validity.results.caution import Caution
from validity.results.summary import p_phrase
from validity.scoring.held_out import HeldOut


def spline_passes(held_out: HeldOut, analysis: Analysis, judgement: Judgement) -> Iterator[Caution]:
    """A valid score can fail only because Platt's curve does not suit its shape."""
    scales = {analysis.scale, "skill"}
    if judgement.clean_pass or analysis.calibration is not PLATT or scales - {*held_out.scales}:
        return

    def p_value(question: Question) -> float:
        return max(float(question.p_values(scale).max()) for scale in scales)

    question, alpha = Question(held_out, analysis), analysis.alpha
    faint = any(caution.code == "no_signal" for caution in judgement.others)
    if (p_value(question) <= alpha and not faint) or p_value(question.with_splines()) > alpha:
        return
    curved = replace(analysis, calibration=SPLINE, method=TTest())
    retried = judge(Scorer(held_out.sample).held_out(curved), curved)
    if retried.clean_pass:
        p = p_phrase(float(retried.evidence.p_value or 0), alpha)
        yield Caution(
            "spline_passes",
            f"With a flexible curve, the t-test gives a clean pass ({p}). Platt's curve may not "
            "suit the shape of this score. If the calibration plot shows that, use calibration="
            '"spline" (--calibration spline), and report both.',
            serious=False,
        )
