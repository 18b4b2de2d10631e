"""Cautions: reasons to doubt a result, or facts to know before quoting it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

FEWEST_EVENTS = 50
FEWEST_CLUSTERS = 50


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
    return tuple(
        caution
        if len(labels) == len(labelled)
        else replace(caution, message=f"For {'; '.join(labels)}: {caution.message}")
        for caution, labels in raised_by.items()
    )


def few_clusters(clusters: np.ndarray | None) -> Iterator[Caution]:
    if (
        clusters is not None
        and (count := np.count_nonzero(np.bincount(clusters))) < FEWEST_CLUSTERS
    ):
        yield Caution(
            "few_clusters",
            f"There are {count} clusters. With under {FEWEST_CLUSTERS}, cluster-robust standard "
            "errors run small, and resampling does not mend that.",
        )
