"""The error that fitting a calibrator passes on to the mean loss.

A logit fit minimises the log loss, so under that loss its error cancels at first order. Under
another loss and a wrong link it does not. Row i then moves the mean loss by gᵀI⁻¹xᵢ(yᵢ − pᵢ),
where g is the mean gradient of the loss in the coefficients and I is the mean information.
"""

import numpy as np

from validity.inputs.outcomes import Outcome
from validity.scoring.calibrated import Calibrated
from validity.scoring.fit import Fit
from validity.scoring.losses import Loss
from validity.scoring.regression import by_class, information


def fit_influence(
    calibrated: Calibrated, outcome: Outcome, fits: list[Fit], design: np.ndarray, loss: Loss
) -> np.ndarray:
    """That term for every row of the sample, on the scale of the evaluated rows' losses."""
    sample, rows = calibrated.sample, calibrated.evaluated
    y = outcome.target(slice(None))
    p = np.array(fits[0].predict(sample.score))
    for fold, fit in zip(calibrated.folds[1:], fits[1:], strict=True):
        p[fold.test] = fit.predict(sample.score[fold.test])
    p = by_class(p)

    weights = sample.weights_of(outcome)
    weights = np.ones(sample.n) if weights is None else weights
    slopes = _slopes(loss, y[rows], p[rows])
    gradient = (slopes * weights[rows]) @ design[rows] / weights[rows].sum()
    calibrates = calibrated.ever_calibrates
    direction = np.linalg.lstsq(information(design, p, weights * calibrates), gradient.ravel())[0]
    influence = (design @ direction.reshape(gradient.shape).T * (by_class(y) - p)[:, 1:]).sum(
        axis=1
    )

    evaluated_weight = len(p[rows]) if sample.weights is None else sample.weights[rows].sum()
    observation = 1.0 if outcome.observation is None else outcome.observation
    return evaluated_weight * influence * observation * calibrates


def _slopes(loss: Loss, y: np.ndarray, p: np.ndarray) -> np.ndarray:
    """Each row's derivative of the loss in the logit of each class but the first.

    The step is the size of the fit's own error, so that a loss with jumps is smoothed over.
    """
    step = len(y) ** -0.5

    def shifted(c: int, by: float) -> np.ndarray:
        moved = p.copy()
        moved[:, c] *= np.exp(by)
        moved /= (1 + p[:, c] * np.expm1(by))[:, None]
        return loss(y, moved[:, 1] if y.ndim == 1 else moved)

    classes = range(1, p.shape[1])
    return np.stack([(shifted(c, step) - shifted(c, -step)) / (2 * step) for c in classes])
