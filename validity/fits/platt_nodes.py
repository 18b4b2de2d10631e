"""Platt's likelihood on a few nodes in place of many rows, for one data set or for many at once.

Within a narrow cell, log(1 + exp(a + b·x)) is all but the quartic through its values at five evenly
spaced nodes. So each row passes its weight to those nodes, by Lagrange's polynomials.
"""

from itertools import accumulate

import numpy as np

from validity.arrays import Array
from validity.fits.binning import bit_codes, bits_of, tally

_OUTCOMES_AT_ONCE = 8
_DEGREE = 4
_LAGRANGE = np.linalg.inv(np.vander(np.linspace(-0.5, 0.5, _DEGREE + 1), increasing=True))


def on_nodes(
    x: Array, calibrates: Array, weights: Array | None, width: float
) -> tuple[Array, Array]:
    """The nodes, and the weight of each in each fold.

    `x` is data sets × rows, and `calibrates` is folds × data sets × rows. In the result, the folds
    of each data set follow those of the last. No data set's nodes depend on the others.
    """
    cell = np.rint(place := x / width)
    u, lowest = (place - cell).ravel(), cell.min()
    cells = int(cell.max() - lowest) + 1
    codes = (cell + (cells * np.arange(len(x)) - lowest)[:, None]).astype(np.intp).ravel()
    powers = accumulate(
        [u] * (_DEGREE - 1), np.multiply, initial=u if weights is None else u * weights
    )
    sums = tally(codes, len(x) * cells, _flat(calibrates), [weights, *powers])
    by_cell = sums.reshape(len(sums), -1, len(x), cells).transpose(2, 0, 3, 1) @ _LAGRANGE
    shares = np.zeros((len(x), len(sums), _DEGREE * cells + 1))
    shares[..., :-1] = by_cell[..., :-1].reshape(len(x), len(sums), -1)
    shares[..., _DEGREE::_DEGREE] += by_cell[..., -1]  # A cell's last node is the next one's first.
    used = shares.any(axis=(0, 1))
    nodes = (lowest - 0.5 + np.flatnonzero(used) / _DEGREE) * width
    return nodes, shares[..., used].reshape(-1, len(nodes))


def event_sums(x: Array, events: Array, calibrates: Array, weights: Array | None) -> Array:
    """T = Σ w·y·(1, x), as those folds × outcomes × 2. `events` is outcomes × data sets × rows."""
    columns, parts = [weights, x.ravel() if weights is None else x.ravel() * weights], []
    for start in range(0, len(events), _OUTCOMES_AT_ONCE):
        some = events[start : start + _OUTCOMES_AT_ONCE]
        pattern, size = bit_codes(some), 1 << len(some)
        codes = (pattern + size * np.arange(len(x))[:, None]).ravel()
        sums = tally(codes, len(x) * size, _flat(calibrates), columns)
        holds = bits_of(np.arange(size), len(some)).T
        parts.append((sums.reshape(len(sums), 2, len(x), size) @ holds).transpose(2, 0, 3, 1))
    return np.concatenate(parts, axis=2).reshape(-1, len(events), 2)


def _flat(masks: Array) -> Array:
    return masks.reshape(len(masks), -1)
