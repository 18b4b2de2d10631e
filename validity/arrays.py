"""Names for the arrays that pass between the layers."""

from collections.abc import Iterator

import numpy as np

Array = np.ndarray
Rows = np.ndarray | slice
EVERY_ROW = slice(None)
_RUN = 1 << 15


def take(values: Array | None, rows: Rows) -> Array | None:
    return None if values is None else values[rows]


def runs(n: int) -> Iterator[slice]:
    """Of rows, short enough for the work on one to stay in the processor's cache."""
    return (slice(start, start + _RUN) for start in range(0, n, _RUN))


def mean(rows: Array, weights: Array | None) -> Array:
    """The weighted mean of each column."""
    return rows.sum(axis=0) / len(rows) if weights is None else weights @ rows / weights.sum()


def people_in(rows: Array, frequencies: Array | None) -> int:
    """In a mask of the rows."""
    return int(np.count_nonzero(rows) if frequencies is None else frequencies @ rows)


def kish(weights: Array) -> float:
    """(Σw)² / Σw²: the number of equal weights that would be as precise as these."""
    return float(weights.sum() ** 2 / (weights @ weights))


def members(codes: Array, count: int) -> list[Array]:
    """The positions of the rows that have each code."""
    sizes = np.bincount(codes, minlength=count)
    return np.split(np.argsort(codes, kind="stable"), np.cumsum(sizes)[:-1])
