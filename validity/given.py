"""The option `given`: refusing covariates that leave the score nothing to add."""

from collections.abc import Mapping, Sequence

import numpy as np

from validity.arrays import Array
from validity.covariates import Covariate
from validity.errors import InputError
from validity.outcomes.outcome import Outcome


def refuse_circular(
    given: Sequence[Covariate], scores: Mapping[str, Array], outcomes: Sequence[Outcome]
) -> None:
    """On complete rows: a covariate must not be the score, nor settle an outcome."""
    for covariate in given:
        for name, score in scores.items():
            if is_linear(covariate.values, score):
                raise InputError(
                    f"The covariate {covariate.name!r} is the score {name!r}, which can add "
                    "nothing to itself. Take it out of `given`."
                )
        for outcome in outcomes:
            rows = outcome.seen
            if covariate.column in outcome.columns or _settles(
                covariate, rows, outcome.values[rows]
            ):
                raise InputError(
                    f"The covariate {covariate.name!r} determines the outcome {outcome.name!r}. "
                    "Nothing of it is then left for the score to predict, and any score would look "
                    "free of it. Take that covariate out of `given`, or choose another outcome."
                )


def is_linear(x: Array, y: Array) -> bool:
    return bool(np.ptp(x) > 0 and np.ptp(y) > 0 and abs(np.corrcoef(x, y)[0, 1]) > 1 - 1e-12)


def _settles(covariate: Covariate, rows: Array, y: Array) -> bool:
    """Whether y is a function of the covariate's classes, or a trend or a band in its numbers."""
    order = np.argsort(x := covariate.values[rows])
    tied, steps = np.diff(x[order]) == 0, np.diff(y[order].astype(np.float64))
    if not steps.any() or steps[tied].any():
        return False
    monotone = (steps >= 0).all() or (steps <= 0).all()
    return bool(
        covariate.has_classes
        or monotone
        or (np.count_nonzero(steps) == 2 and np.count_nonzero(y != y[order[0]]) > 5)
    )
