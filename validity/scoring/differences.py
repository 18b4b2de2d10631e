"""The narrow point between scoring and inference: a matrix of differences, and its covariance."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from validity.errors import InputError

ZERO = 1e-12


@dataclass(frozen=True, eq=False)
class Differences:
    """Held-out differences in loss: a row for each observation, a column for each proxy.

    A positive value favours discriminance, and the weighted column means are the contrasts. A
    method that works on means needs only `estimate`, `covariance` and `df`.

    Attributes:
        values: The n × M differences, read-only. Any within 1e-12 of zero is zero.
        names: The permissible proxies, one for each column.
        scale: `"loss"` or `"skill"`.
        weights: The rows' sampling weights, if any.
        clusters: The rows' clusters, coded from 0, if any.
        adjustment: What each row adds through the calibrators that it helped to fit. It counts in
            the covariance and in `unit_totals`, not in the estimate.
        extra_covariance: Covariance of the contrasts that no row shows. It is part of
            `covariance`; a resampling method adds it to its own.
        prior_scale: A generous size for a contrast on this scale.
    """

    values: np.ndarray
    names: tuple[str, ...] = ()
    scale: str = "loss"
    weights: np.ndarray | None = None
    clusters: np.ndarray | None = None
    adjustment: np.ndarray | None = None
    extra_covariance: np.ndarray | None = None
    prior_scale: float = 0.25

    def __post_init__(self) -> None:
        values = np.array(self.values, dtype=np.float64, order="F")
        values = values[:, None] if values.ndim == 1 else values
        if values.ndim != 2 or len(values) < 2 or not np.isfinite(values).all():
            raise InputError("Differences must be a finite matrix with at least two rows.")
        for column in values.T:
            column[np.abs(column) <= ZERO] = 0
        values.flags.writeable = False
        names = tuple(self.names) or tuple(f"proxy {j + 1}" for j in range(values.shape[1]))
        if len(names) != values.shape[1]:
            raise InputError(f"{len(names)} names were given for {values.shape[1]} columns.")
        object.__setattr__(self, "values", values)
        object.__setattr__(self, "names", names)
        if self.weights is not None:
            object.__setattr__(self, "weights", np.asarray(self.weights, dtype=np.float64))
        if self.clusters is not None:
            object.__setattr__(self, "clusters", pd.factorize(np.asarray(self.clusters))[0])

    @property
    def n(self) -> int:
        """The number of rows."""
        return len(self.values)

    @cached_property
    def estimate(self) -> np.ndarray:
        """The M contrasts."""
        return mean(self.values, self.weights)

    @cached_property
    def unit_weights(self) -> np.ndarray:
        """The total weight of each independent unit: a cluster if there are any, else a row."""
        if self.clusters is not None:
            return np.bincount(self.clusters, self.weights).astype(np.float64)
        return np.broadcast_to(1.0, self.n) if self.weights is None else self.weights

    @property
    def unit_totals(self) -> np.ndarray:
        """Each unit's weighted sum of deviations from the contrasts: what to resample."""
        if self.adjustment is None:
            return totals(self.values - self.estimate, self.weights, self.clusters)
        rows = self.values + self.adjustment
        return totals(rows - mean(rows, self.weights), self.weights, self.clusters)

    @property
    def df(self) -> int:
        """The degrees of freedom of the covariance: the number of units, less one."""
        return len(self.unit_weights) - 1

    @cached_property
    def covariance(self) -> np.ndarray:
        """The M × M covariance of the contrasts: HC1, or cluster-robust, plus any extra."""
        sums = self.unit_totals
        weight = self.n if self.weights is None else self.weights.sum()
        sandwich = sums.T @ sums * (self.df + 1) / self.df / weight**2
        return sandwich if self.extra_covariance is None else sandwich + self.extra_covariance

    @cached_property
    def std_error(self) -> np.ndarray:
        """The standard error of each contrast."""
        return np.sqrt(np.diag(self.covariance))

    @cached_property
    def constant(self) -> np.ndarray:
        """Which columns do not vary between units, and so can support no test."""
        return (np.ptp(self.values, axis=0) <= ZERO) | (self.std_error <= ZERO / self.n)


def mean(rows: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    return rows.mean(axis=0) if weights is None else weights @ rows / weights.sum()


def totals(rows: np.ndarray, weights: np.ndarray | None, clusters: np.ndarray | None) -> np.ndarray:
    """The weighted rows, summed within clusters."""
    weighted = rows if weights is None else rows * weights[:, None]
    if clusters is None:
        return weighted
    return np.column_stack([np.bincount(clusters, column) for column in weighted.T])
