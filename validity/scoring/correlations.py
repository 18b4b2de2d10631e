"""The correlation scale: r(score, proxy) − |r(score, impermissible outcome)|, by Pearson's r."""

from dataclasses import dataclass, field

import numpy as np

from validity.errors import InputError
from validity.runtime.text import joined
from validity.scoring.differences import Differences
from validity.scoring.sample import Sample
from validity.stats.arrays import Array
from validity.stats.estimate import for_either_direction


@dataclass(frozen=True, eq=False)
class CorrelationDifferences(Differences):
    """Each row is the contrast plus its influence on it.

    `correlations` is the matrix of the score, the impermissible outcome and the proxies. The first
    outcome is turned to rise with the score, and each proxy as `direction` says.
    """

    correlations: Array = field(kw_only=True, repr=False)


def correlation_differences(sample: Sample, direction: str) -> CorrelationDifferences:
    _refuse_other_than_plain(sample)
    columns = standardised(sample)
    signs = np.where(columns[:, 0] @ columns < 0, -1, 1)
    if direction != "any":
        signs[2:] = 1 if direction == "higher" else -1
    columns *= signs
    correlations = columns.T @ columns / sample.n
    score, outcomes, r = columns[:, :1], columns[:, 1:], correlations[0, 1:]
    rows = r + score * outcomes - r * (score**2 + outcomes**2) / 2
    names = tuple(x.name for x in sample.outcomes[1:])
    own, other = rows[:, 1:] - rows[:, :1], rows[:, 1:] + rows[:, :1]
    nearer, farther = (Differences(x).contrast for x in (own, other))
    extra = for_either_direction(nearer, farther) ** 2 - nearer.std_error**2
    return CorrelationDifferences(
        own, names, "correlation", extra_covariance=np.diag(extra), correlations=correlations
    )


def standardised(sample: Sample) -> Array:
    """The score and then each outcome, as columns. A constant one is 0."""
    columns = np.array([sample.score, *(x.target() for x in sample.outcomes)], np.float64).T
    columns /= np.abs(columns).max(axis=0).clip(1e-300)
    columns -= columns.mean(axis=0)
    return columns / columns.std(axis=0).clip(1e-300)


def _refuse_other_than_plain(sample: Sample) -> None:
    design = sample.design
    if features := sorted(design.features) + ["so many counts"] * design.is_counted:
        raise InputError(
            f"The correlation scale is for independent rows, and cannot allow for "
            f'{joined(features)}. Use method="t", and leave `scale` out.'
        )
    for outcome in sample.outcomes:
        if not outcome.is_numeric or outcome.features:
            cause = "is not a plain binary or continuous one"
        elif outcome.observation is not None or outcome.seen_by is not None:
            cause = "is not always seen"
        else:
            continue
        raise InputError(
            f"The outcome {outcome.name!r} {cause}, so it has no Pearson correlation with the "
            'score. Use method="t", and leave `scale` out.'
        )
