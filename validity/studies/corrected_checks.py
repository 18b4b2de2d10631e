"""The cross-checks of many tests, held to the same correction as their verdicts.

Among ten passes on the loss scale that owe all to base rates, one would otherwise often pass the
skill scale's check by chance, and look clean.
"""

from collections.abc import Sequence

import numpy as np

from validity.falsification.analysis import Analysis
from validity.falsification.cross_checks import t_p_values
from validity.falsification.judgement import Judgement
from validity.results.caution import Caution
from validity.results.summary import p_phrase
from validity.scoring.held_out import HeldOut
from validity.studies.corrections import adjusted

_SCALES = {"base_rate": "skill", "rank_vs_mean": "loss"}


def check_p_values(held_out: HeldOut, judgement: Judgement, analysis: Analysis) -> dict[str, float]:
    """By a caution's code, the p-value of the t-test that must pass for it to stay silent."""
    applies = {
        "base_rate": analysis.scale == "loss" and "skill" in held_out.scales,
        "rank_vs_mean": judgement.evidence.tests != "means",
    }
    return {
        code: float(t_p_values(held_out, scale, analysis).max())
        for code, scale in _SCALES.items()
        if applies[code]
    }


def corrected_cautions(
    checks: Sequence[dict[str, float]], passes: Sequence[bool], correction: str, alpha: float
) -> list[tuple[Caution, ...]]:
    """For each pass, the checks that hold alone and fail once corrected."""
    cautions: list[tuple[Caution, ...]] = [() for _ in checks]
    for code, scale in _SCALES.items():
        raw = np.array([p_values.get(code, 0.0) for p_values in checks])
        corrected = adjusted(raw, "holm" if correction == "romano-wolf" else correction, alpha)
        for h in np.flatnonzero(np.array(passes) & (raw <= alpha) & (corrected > alpha)):
            message = (
                f"Alone, the t-test on the {scale} scale backs this pass "
                f"({p_phrase(raw[h], alpha)}). Corrected for the number of tests, it does not "
                f"({p_phrase(corrected[h], alpha)})."
            )
            cautions[h] += (Caution(code, message),)
    return cautions
