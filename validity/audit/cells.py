"""A cross-tabulation that remembers its sampling design.

Every statistic of an audit is a smooth function of the cells' weights that does not depend on
their total, so its variance follows from its gradient and from each unit's part of each cell.
"""

import math
from dataclasses import astuple, dataclass
from statistics import NormalDist
from typing import Any

import numpy as np

from validity.arrays import Array
from validity.audit.weights import WeightSums, weight_sums
from validity.design import Design


@dataclass(frozen=True, eq=False)
class Cells:
    """The rows in each cell, and the sums of their weights, squares and fourth powers.

    `parts` is a sparse units × cells matrix, or `None` for simple random rows.
    """

    design: Design
    rows: Array
    mass: Array
    squares: Array
    fourths: Array
    parts: Any = None

    def __getitem__(self, index: Any) -> "Cells":
        kept = np.arange(self.rows.size).reshape(self.rows.shape)[index]
        parts = None if self.parts is None else self.parts[:, kept.ravel()]
        rows, mass, squares, fourths = (values[index] for values in self._sums)
        return Cells(self.design, rows, mass, squares, fourths, parts)

    @property
    def _sums(self) -> tuple[Array, ...]:
        return self.rows, self.mass, self.squares, self.fourths

    def weight_sums(self, among: Array | bool = True) -> WeightSums:
        """Along the first axis, of the rows in `among`, which is a mask of the other axes."""
        others = tuple(range(1, self.rows.ndim))
        return WeightSums(*((values * among).sum(others) for values in self._sums))

    def totals(self, gradient: Array, statistic: Array | int = 0) -> Any:
        """Each unit's part in statistics that share no cell. `statistic` numbers each cell's."""
        from scipy.sparse import csc_array

        slopes, owner = (np.broadcast_to(x, self.rows.shape).ravel() for x in (gradient, statistic))
        return self.parts @ csc_array((slopes, (np.arange(len(slopes)), owner)))

    def variance(self, totals: Any, shares: Any = None) -> Array:
        """Of each statistic with these `totals`. Their whole covariance can be too big to hold."""
        roots = self.design.roots(totals, shares)
        return np.maximum(sum(c * root.power(2).sum(axis=0) for c, root in roots), 0)

    def covariance(self, totals: Any, chosen: Any) -> Array:
        """Of each statistic with these `totals`, with each that has the `chosen` totals."""
        pairs = zip(self.design.roots(totals), self.design.roots(chosen), strict=True)
        return np.sum([c * (root.T @ other).toarray() for (c, root), (_, other) in pairs], axis=0)

    def effective_units(self, share: Array, statistic: Array) -> Array:
        """Kish's count of the units in each denominator, of which a cell's rows have `share`."""
        return ratio(1, self.totals(share, statistic).power(2).sum(axis=0))


def tabulate(design: Design, codes: list[Array], shape: tuple[int, ...]) -> Cells:
    cell, size = np.ravel_multi_index(codes, shape), math.prod(shape)
    sums = weight_sums(cell, design, size)
    rows, mass, squares, fourths = (values.reshape(shape) for values in astuple(sums))
    parts = design.cell_totals(cell, size) if design.features else None
    return Cells(design, rows, mass, squares, fourths, parts)


def critical(alpha: float, df: Array | float = math.inf) -> Array:
    """The two-sided critical value of Student's t, or of the normal."""
    from scipy.special import stdtrit

    normal = NormalDist().inv_cdf(1 - alpha / 2)
    return np.where(np.isfinite(df), stdtrit(np.minimum(df, 1e9), 1 - alpha / 2), normal)


def ratio(top: Array | float, bottom: Array | float) -> np.ndarray:
    """top / bottom, and undefined where the bottom is 0."""
    return np.asarray(top / np.where(bottom == 0, np.nan, bottom))
