"""The cross-checks of many tests, held to the same correction as their verdicts.

Among ten passes on the loss scale that owe all to base rates, one would otherwise often pass the
skill scale's check by chance, and look clean.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from validity.falsification.judgement import Judgement
from validity.results.caution import Caution, condensed, in_order
from validity.results.summary import p_phrase
from validity.studies.corrections import adjusted

_TESTS = {
    "base_rate": "the t-test on the skill scale",
    "rank_vs_mean": "the t-test",
    "calibration": "the t-test with a spline",
    "jackknife": "the t-test under the jackknife",
    "heavy_tails": "the t-test with room for heavy tails",
    "class_leak": "the test of each class",
}


@dataclass(frozen=True)
class Member:
    """One of many tests, without its rows: its cautions, and its weakest check."""

    cautions: tuple[Caution, ...]
    p_value: float
    code: str

    @classmethod
    def of(cls, judgement: Judgement) -> "Member":
        """A test that does not pass alone has no check that could hold."""
        tests = [
            (c.p_value, c.code) for c in judgement.checks if c.serious and c.p_value is not None
        ]
        return cls(judgement.cautions, *max(tests if judgement.passes else [], default=(1.0, "")))


def corrected_cautions(
    members: Sequence[Member], passes: Sequence[bool], correction: str, alpha: float
) -> list[tuple[Caution, ...]]:
    """Each test's cautions, and one more if its checks hold alone and fail once corrected."""
    raw, cautions = np.array([m.p_value for m in members]), [m.cautions for m in members]
    corrected = adjusted(raw, "holm" if correction == "romano-wolf" else correction, alpha)
    for h in np.flatnonzero(np.array(passes) & (raw <= alpha) & (corrected > alpha)).tolist():
        message = (
            f"Alone, {_TESTS[members[h].code]} backs this pass ({p_phrase(raw[h], alpha)}). "
            f"Corrected for the number of tests, it does not ({p_phrase(corrected[h], alpha)}). "
            "Get more rows, or fix fewer tests in advance."
        )
        cautions[h] = in_order([Caution(members[h].code, message), *cautions[h]])
    return cautions


def said_once(
    labels: Iterable[str],
    cautions: Iterable[Iterable[Caution]],
    passes_alone: Iterable[bool],
    passes: Iterable[bool],
) -> tuple[Caution, ...]:
    """The cautions of all the tests. They speak of each test alone, which a label may point out."""
    labelled, passing = [], set()
    for name, raised, alone, corrected in zip(labels, cautions, passes_alone, passes, strict=True):
        lost = alone and not corrected
        labelled.append((f"{name} (which passes only before correction)" if lost else name, raised))
        passing |= {name} if corrected else set()
    return condensed(labelled, passing)
