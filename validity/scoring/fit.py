"""A fitted calibrator, and the standardised score that the built-in ones work on."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

Predict = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Fit:
    """`predict` maps raw scores to predictions. `separated` says that targets were smoothed."""

    predict: Predict
    separated: bool = False


def standardiser(score: np.ndarray) -> Predict:
    """A map that takes out the score's location and scale, so that neither changes a result."""
    # The median keeps the bulk of the scores near 0 even beside a huge outlier.
    centre = np.median(score[:: max(1, len(score) // 4096)])
    reach = max(score.max() - centre, centre - score.min())
    spread = reach * np.std((score - centre) / reach) if reach > 0 else 1.0
    return lambda raw: (raw - centre) / spread


def logistic(logit: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-np.maximum(logit, -700)))


def constant(value: float | np.ndarray) -> Predict:
    return lambda score: np.broadcast_to(value, (len(score), *np.shape(value)))
