"""A cross-tabulation that remembers its sampling design.

Every statistic of an audit is a smooth function of the cells' weights that does not depend on
their total, so its variance follows from its gradient and from each unit's part of each cell.
"""

import math
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Any

import numpy as np

from validity.inputs.sample import Sample


@dataclass(frozen=True, eq=False)
class Cells:
    """The rows and their total weight in each cell.

    `parts` is a sparse units × cells matrix, or `None` with neither weights nor clusters. Without
    clusters, a cell's rows stand in it as one unit with the same sum of squared weights.
    """

    rows: np.ndarray
    mass: np.ndarray
    parts: Any = None
    df: float = math.inf
    clustered: bool = False

    def __getitem__(self, index: Any) -> "Cells":
        kept = np.arange(self.rows.size).reshape(self.rows.shape)[index]
        parts = None if self.parts is None else self.parts[:, kept.ravel()]
        return replace(self, rows=self.rows[index], mass=self.mass[index], parts=parts)

    def covariance(self, gradient: np.ndarray, statistic: np.ndarray | int = 0) -> np.ndarray:
        """The covariance of statistics that share no cell. `statistic` numbers each cell's."""
        from scipy.sparse import csc_array

        slopes, owner = (np.broadcast_to(x, self.rows.shape).ravel() for x in (gradient, statistic))
        totals = self.parts @ csc_array((slopes, (np.arange(len(slopes)), owner)))
        return (totals.T @ totals).toarray() * (1 + 1 / self.df)


def tabulate(sample: Sample, codes: list[np.ndarray], shape: tuple[int, ...]) -> Cells:
    cell, size = np.ravel_multi_index(codes, shape), math.prod(shape)
    rows = np.bincount(cell, minlength=size).reshape(shape)
    if sample.weights is None and sample.clusters is None:
        return Cells(rows, rows.astype(np.float64))
    from scipy.sparse import csc_array, diags_array

    weights = np.ones(sample.n) if sample.weights is None else sample.weights
    mass = np.bincount(cell, weights, size).reshape(shape)
    if sample.clusters is None:
        return Cells(rows, mass, diags_array(np.bincount(cell, weights**2, size) ** 0.5).tocsc())
    units = sample.clusters.max() + 1
    parts = csc_array((weights, (sample.clusters, cell)), shape=(units, size))
    return Cells(rows, mass, parts, units - 1, clustered=True)


def critical(alpha: float, df: Any = math.inf) -> Any:
    """The two-sided critical value of Student's t, or of the normal."""
    from scipy.special import stdtrit

    normal = NormalDist().inv_cdf(1 - alpha / 2)
    return np.where(np.isfinite(df), stdtrit(np.minimum(df, 1e9), 1 - alpha / 2), normal)


def ratio(top: Any, bottom: Any) -> np.ndarray:
    """top / bottom, and undefined where the bottom is 0."""
    return np.asarray(top / np.where(bottom == 0, np.nan, bottom))
