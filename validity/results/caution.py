"""Cautions: reasons to doubt a result, or facts to know before quoting it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from validity.design import Design

FEWEST_EVENTS = 50
FEWEST_CLUSTERS = 50
_FEWEST_EFFECTIVE = 40  # Kish's count, which leaves room for sizes that differ a little.
_ORDER = (
    # The input is probably not what was meant.
    *(
        "large_alpha",
        "na_label",
        "similar_labels",
        "other_label",
        "rounded_labels",
        "observed_mismatch",
        "too_good",
        "convergence",
    ),
    # The pass does not mean that the score knows more of the proxies.
    *("no_signal", "weaker", "rank_vs_mean", "weak_proxy", "base_rate", "top_leak", "class_leak"),
    # The data are too thin for any test, and so for the checks below.
    *("extreme_weights", "few_clusters", "few_events", "heavy_tails"),
    # Another sound analysis would not pass.
    *("multiplicity", "pooling", "jackknife", "calibration", "ranking", "prior"),
)


@dataclass(frozen=True)
class Caution:
    """Something to know before quoting a result.

    Attributes:
        code: A stable name for programs to test, such as `"base_rate"`.
        message: What was found, with the numbers, and what to do about it.
        serious: Whether it undermines a pass.
    """

    code: str
    message: str
    serious: bool = True


def in_order(cautions: Iterable[Caution]) -> tuple[Caution, ...]:
    """The serious ones first, and among them the one to act on first."""

    def place(caution: Caution) -> tuple[bool, int]:
        known = caution.code in _ORDER
        return not caution.serious, _ORDER.index(caution.code) if known else len(_ORDER)

    return tuple(sorted(cautions, key=place))


def codes(cautions: Iterable[Caution]) -> str:
    """The distinct codes of the serious cautions, for a table's cell."""
    return ", ".join(dict.fromkeys(c.code for c in cautions if c.serious))


def gathered(labelled: Iterable[tuple[str, Iterable[Caution]]]) -> tuple[Caution, ...]:
    """The cautions of several analyses, each said once and led by the analyses that raised it."""
    labelled = list(labelled)
    raised_by: dict[Caution, list[str]] = {}
    for label, cautions in labelled:
        for caution in cautions:
            raised_by.setdefault(caution, []).append(label)
    return in_order(
        caution
        if len(labels) == len(labelled)
        else replace(caution, message=f"For {'; '.join(labels)}: {caution.message}")
        for caution, labels in raised_by.items()
    )


def large_alpha(alpha: float) -> Iterator[Caution]:
    if alpha >= 0.5:
        yield Caution(
            "large_alpha",
            f"At alpha = {alpha:g}, a test can pass with no evidence for it. Alpha is an error "
            f"rate: for a confidence level of {alpha:g}, give {1 - alpha:.10g}.",
        )


def few_clusters(design: Design, where: str = "") -> Iterator[Caution]:
    if not design.clustered:
        return
    count, effective = design.units, design.effective_units
    if count < FEWEST_CLUSTERS or effective < _FEWEST_EFFECTIVE:
        unequal = (
            f", so unequal that they count as {effective:.0f}" if effective < 0.8 * count else ""
        )
        yield Caution(
            "few_clusters",
            f"There are {count} clusters{where}{unequal}. With under {FEWEST_CLUSTERS}, "
            "cluster-robust standard errors run small, and resampling does not mend that.",
        )
