"""Calibration by step functions: isotonic regression, and fixed bins of the score.

A step predicts (events + base rate) / (rows + 1), since a predicted 0 makes the log loss infinite.
"""

import numpy as np

from validity.scoring.fit import Fit


def fit_isotonic(score: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Fit:
    """The better of the increasing and the decreasing fit: a leak can point either way."""
    from scipy.optimize import isotonic_regression

    values, position = np.unique(score, return_inverse=True)
    mass = np.bincount(position, weights)
    means = np.bincount(position, weights * y) / mass
    fitted = min(
        (isotonic_regression(means, weights=mass, increasing=up).x for up in (True, False)),
        key=lambda fit: mass @ (fit - means) ** 2,
    )
    last = np.flatnonzero(np.abs(np.diff(fitted)) > 1e-12)
    edges = values[last] / 2 + values[last + 1] / 2
    heights = _heights(np.searchsorted(last, position), len(last) + 1, y, weights)
    return Fit(lambda raw: heights[np.searchsorted(edges, raw)])


def fit_bins(bins: int, codes: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Fit:
    """A step for each bin, where the score has already been replaced by its bin's number."""
    heights = _heights(codes, bins, y, weights)
    return Fit(lambda codes: heights[codes])


def _heights(codes: np.ndarray, bins: int, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    if y.ndim == 2:
        return np.column_stack([_heights(codes, bins, column, weights) for column in y.T])
    one_row = weights.mean()
    events, rows = np.bincount(codes, weights * y, bins), np.bincount(codes, weights, bins)
    return (events + one_row * events.sum() / rows.sum()) / (rows + one_row)


def bin_edges(ordered: np.ndarray, bins: int) -> np.ndarray:
    """The highest score of each quantile bin but the last, from the sorted scores.

    Ties share a bin, and with no more values than bins, each value gets its own.
    """
    rises = np.flatnonzero(ordered[1:] > ordered[:-1])
    if len(rises) < bins:
        return ordered[rises]
    edges = np.unique(ordered[np.arange(1, bins) * len(ordered) // bins - 1])
    if edges[-1] == ordered[-1]:
        # The top bin is one tied value: keep it apart from the bin below.
        edges = np.unique(np.append(edges[:-1], ordered[rises[-1]]))
    return edges


def deciles(score: np.ndarray) -> np.ndarray:
    """Each score's bin of ten, from 0."""
    codes = np.zeros(len(score), dtype=np.int8)
    for edge in bin_edges(np.sort(score), 10):
        codes += score > edge
    return codes
