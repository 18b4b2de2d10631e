"""Names for the arrays that pass between the layers."""

import numpy as np

Array = np.ndarray
Rows = np.ndarray | slice
EVERY_ROW = slice(None)


def take(values: Array | None, rows: Rows) -> Array | None:
    return None if values is None else values[rows]


def mean(rows: Array, weights: Array | None) -> Array:
    """The weighted mean of each column."""
    return rows.mean(axis=0) if weights is None else weights @ rows / weights.sum()


def kish(weights: Array) -> float:
    """(Σw)² / Σw²: the number of equal weights that would be as precise as these."""
    return float(weights.sum() ** 2 / (weights @ weights))


def members(codes: Array, count: int) -> list[Array]:
    """The positions of the rows that have each code."""
    sizes = np.bincount(codes, minlength=count)
    return np.split(np.argsort(codes, kind="stable"), np.cumsum(sizes)[:-1])
