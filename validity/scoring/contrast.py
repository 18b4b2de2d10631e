"""The contrasts without their rows: all that a test of means, or pooling, needs."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from validity.arrays import Array


@dataclass(frozen=True, eq=False)
class ContrastEstimate:
    """M contrasts, their M × M covariance V, and its degrees of freedom ν.

    `constant` marks the contrasts whose rows do not vary, and so can support no test.
    """

    estimate: Array
    covariance: Array
    df: float
    constant: Array | bool = False

    @cached_property
    def std_error(self) -> Array:
        return np.sqrt(np.diag(self.covariance))

    @property
    def correlation(self) -> Array:
        """A contrast with no variance is uncorrelated with the others."""
        std_error = np.where(self.std_error > 0, self.std_error, np.inf)
        correlation = self.covariance / np.outer(std_error, std_error)
        np.fill_diagonal(correlation, 1)
        return correlation

    def scaled(self, factor: float) -> "ContrastEstimate":
        return replace(
            self, estimate=factor * self.estimate, covariance=factor**2 * self.covariance
        )

    def select(self, kept: Array) -> "ContrastEstimate":
        constant = np.broadcast_to(self.constant, self.estimate.shape)[kept]
        covariance = self.covariance[np.ix_(kept, kept)]
        return ContrastEstimate(self.estimate[kept], covariance, self.df, constant)
