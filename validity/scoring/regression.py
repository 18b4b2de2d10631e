"""Calibration by regression on a basis of the score: a straight line, or a natural cubic spline."""

import numpy as np

from validity.inputs.outcomes import Kind
from validity.scoring.fit import Fit, Predict, constant, standardiser

# Harrell's placement of five knots for a restricted cubic spline.
_KNOT_QUANTILES = (0.05, 0.275, 0.5, 0.725, 0.95)


def line_basis(score: np.ndarray) -> Predict:
    standardise = standardiser(score)
    return lambda raw: np.column_stack([np.ones(len(raw)), standardise(raw)])


def spline_basis(score: np.ndarray) -> Predict:
    """A natural cubic spline, linear past its outer knots. The knots use no outcome."""
    from scipy.interpolate import CubicSpline

    standardise = standardiser(score)
    x = standardise(score)
    knots = np.unique(np.quantile(x, _KNOT_QUANTILES, method="nearest"))
    if len(knots) < len(_KNOT_QUANTILES):
        knots = np.unique(np.quantile(np.unique(x), _KNOT_QUANTILES, method="nearest"))
    if len(knots) < 3:
        return line_basis(score)
    spline = CubicSpline(knots, np.eye(len(knots)), bc_type="natural")

    def basis(raw: np.ndarray) -> np.ndarray:
        x = standardise(raw)
        inside = np.clip(x, knots[0], knots[-1])
        return spline(inside) + spline(inside, 1) * (x - inside)[:, None]

    return basis


def fit_regression(
    basis: Predict, kind: Kind, score: np.ndarray, y: np.ndarray, weights: np.ndarray
) -> Fit:
    """Least squares for a continuous outcome, and maximum-likelihood logit for the others."""
    if np.ptp(score) == 0:
        return Fit(constant(weights @ y / weights.sum()))
    design = basis(score)
    if kind == "continuous":
        root = np.sqrt(weights)
        slopes = np.linalg.lstsq(design * root[:, None], y * root)[0]
        return Fit(lambda raw: basis(raw) @ slopes)
    classes = by_class(y)
    coefficients, converged = _logit(design, classes, weights, most_steps=25)
    if not converged:
        # Platt's smoothing: a class of N rows gives 1 / (N + 2) of its label to the others.
        doubt = (classes @ (1 / (classes.sum(axis=0) + 2)))[:, None]
        smoothed = classes * (1 - doubt) + (1 - classes) * doubt / (classes.shape[1] - 1)
        coefficients, _ = _logit(design, smoothed, weights, most_steps=200)
    wanted = 1 if kind == "binary" else slice(None)
    return Fit(
        lambda raw: np.exp(_log_probabilities(basis(raw), coefficients))[:, wanted], not converged
    )


def by_class(values: np.ndarray) -> np.ndarray:
    """Labels or probabilities with a column for each class, which a binary outcome lacks."""
    return np.column_stack([1 - values, values]) if values.ndim == 1 else values


def information(design: np.ndarray, p: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Σ w·(diag(p) − ppᵀ) ⊗ xxᵀ, for the coefficients of every class but the first."""
    terms, classes = design.shape[1], p.shape[1] - 1
    spread = (p[:, 1:, None] * design[:, None, :]).reshape(len(design), -1)
    weighted = spread * weights[:, None]
    total = -spread.T @ weighted
    for c in range(classes):
        block = slice(c * terms, (c + 1) * terms)
        total[block, block] += design.T @ weighted[:, block]
    return total


def _log_probabilities(design: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    logits = np.vstack([np.zeros(len(design)), coefficients @ design.T])
    logits -= logits.max(axis=0)
    return (logits - np.log(np.exp(logits).sum(axis=0))).T


def _logit(
    design: np.ndarray, classes: np.ndarray, weights: np.ndarray, most_steps: int
) -> tuple[np.ndarray, bool]:
    """Newton's method with step halving. Under separation the logits never stop moving."""
    coefficients = np.zeros((classes.shape[1] - 1, design.shape[1]))
    weighted = classes * weights[:, None]
    log_p = _log_probabilities(design, coefficients)
    for _ in range(most_steps):
        p = np.exp(log_p)
        gradient = (weighted - p * weights[:, None])[:, 1:].T @ design
        step = np.linalg.lstsq(information(design, p, weights), gradient.ravel())[0]
        step = step.reshape(coefficients.shape)
        if (np.abs(step) <= 1e-6 * (1 + np.abs(coefficients))).all():
            return coefficients + step, True
        floor = (weighted * log_p).sum() * (1 + 1e-11)
        while (weighted * (log_p := _log_probabilities(design, coefficients + step))).sum() < floor:
            step /= 2
        coefficients = coefficients + step
    return coefficients, False
