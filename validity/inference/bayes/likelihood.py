"""The contrasts and their covariance, as the hierarchical models take them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from validity.errors import InputError, listing
from validity.scoring.differences import ZERO, Differences


@dataclass(frozen=True, eq=False)
class Likelihood:
    """d̄ ~ Normal(δ, κ·V), where κ ~ InverseGamma(ν/2, ν/2)."""

    estimate: np.ndarray
    covariance: np.ndarray
    df: int

    def rotated(self, unit: float) -> dict[str, np.ndarray]:
        """In multiples of `unit` and along V's eigenvectors, where the errors are independent."""
        variances, axes = np.linalg.eigh(self.covariance / unit**2)
        return {
            "axes": axes,
            "z": axes.T @ self.estimate / unit,
            "ones": axes.sum(axis=0),
            "variances": variances,
            "df": np.array(float(self.df)),
        }

    def unpooled_probability(self, margin: float, rng: np.random.Generator) -> float:
        """P(every δ > margin) under a flat prior, where δ is multivariate t(ν, d̄, V)."""
        from scipy.special import stdtr
        from scipy.stats import multivariate_t

        t = (self.estimate - margin) / np.sqrt(np.diag(self.covariance))
        if len(t) == 1:
            return float(stdtr(self.df, t[0]))
        posterior = multivariate_t(shape=correlation(self.covariance), df=self.df, seed=rng)
        return float(np.clip(posterior.cdf(t, maxpts=10_000, random_state=rng), 0, 1))

    def errors(self, kappa: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A draw of d̄ − δ for each κ."""
        noise = rng.standard_normal((len(kappa), len(self.estimate)))
        return np.sqrt(kappa)[:, None] * (noise @ np.linalg.cholesky(self.covariance).T)


def correlation(covariance: np.ndarray) -> np.ndarray:
    std = np.sqrt(np.diag(covariance))
    return covariance / np.outer(std, std)


def distinct_columns(strata: Sequence[Differences]) -> tuple[np.ndarray, np.ndarray]:
    """The columns to keep, and which of those stands for each column.

    A proxy given twice would otherwise count as two that agree perfectly.
    """

    def same(i: int, j: int) -> bool:
        return all(
            abs(d.estimate[i] - d.estimate[j]) <= ZERO
            and np.abs(d.values[:, i] - d.values[:, j]).max() <= 1e3 * ZERO
            for d in strata
        )

    columns = range(len(strata[0].names))
    first = [next((i for i in range(j) if same(i, j)), j) for j in columns]
    return np.unique(first, return_inverse=True)


def likelihood_of(differences: Differences, kept: np.ndarray) -> Likelihood:
    covariance = differences.covariance[np.ix_(kept, kept)]
    if differences.df < len(kept):
        units = "rows" if differences.clusters is None else "clusters"
        cause = f"{differences.df + 1} {units} cannot show how {len(kept)} contrasts vary together"
    elif differences.constant.any() or np.linalg.eigvalsh(correlation(covariance))[0] < 1e-10:
        cause = f"the differences for {listing(differences.names)} are constant or collinear"
    else:
        return Likelihood(differences.estimate[kept], covariance, differences.df)
    raise InputError(
        f"The covariance of the contrasts is singular: {cause}. The hierarchical model would be "
        'improper. Use fewer proxies, or method="t".'
    )
