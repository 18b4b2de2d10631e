"""A cross-tabulation that remembers its sampling design.

Every statistic of an audit is a smooth function of the cells' weights that does not depend on
their total, so its variance follows from its gradient and from each unit's part of each cell.
"""

import math
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Any

import numpy as np

from validity.arrays import Array
from validity.design import Design


@dataclass(frozen=True, eq=False)
class Cells:
    """The rows and their total weight in each cell.

    `parts` is a sparse units × cells matrix, or `None` for simple random rows.
    """

    design: Design
    rows: Array
    mass: Array
    parts: Any = None

    def __getitem__(self, index: Any) -> "Cells":
        kept = np.arange(self.rows.size).reshape(self.rows.shape)[index]
        parts = None if self.parts is None else self.parts[:, kept.ravel()]
        return replace(self, rows=self.rows[index], mass=self.mass[index], parts=parts)

    def totals(self, gradient: Array, statistic: Array | int = 0) -> Any:
        """Each unit's part in statistics that share no cell. `statistic` numbers each cell's."""
        from scipy.sparse import csc_array

        slopes, owner = (np.broadcast_to(x, self.rows.shape).ravel() for x in (gradient, statistic))
        return self.parts @ csc_array((slopes, (np.arange(len(slopes)), owner)))

    def covariance(self, gradient: Array, statistic: Array | int = 0) -> Array:
        return self.design.covariance(self.totals(gradient, statistic), hc1=False).toarray()

    def effective_units(self, share: Array, statistic: Array) -> Array:
        """Kish's count of the units in each denominator, of which a cell's rows have `share`."""
        return ratio(1, self.totals(share, statistic).power(2).sum(axis=0))


def tabulate(design: Design, codes: list[Array], shape: tuple[int, ...]) -> Cells:
    cell, size = np.ravel_multi_index(codes, shape), math.prod(shape)
    rows = np.bincount(cell, minlength=size).reshape(shape)
    if not design.features:
        return Cells(design, rows, rows.astype(np.float64))
    mass = np.bincount(cell, design.row_weights, size).reshape(shape)
    return Cells(design, rows, mass, design.cell_totals(cell, size))


def critical(alpha: float, df: Array | float = math.inf) -> Array:
    """The two-sided critical value of Student's t, or of the normal."""
    from scipy.special import stdtrit

    normal = NormalDist().inv_cdf(1 - alpha / 2)
    return np.where(np.isfinite(df), stdtrit(np.minimum(df, 1e9), 1 - alpha / 2), normal)


def ratio(top: Array | float, bottom: Array | float) -> np.ndarray:
    """top / bottom, and undefined where the bottom is 0."""
    return np.asarray(top / np.where(bottom == 0, np.nan, bottom))
