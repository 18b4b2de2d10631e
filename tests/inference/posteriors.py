"""Contrasts to fit, and their posteriors by code that shares nothing with the library's."""

import numpy as np
from scipy import stats

import validity as v

CASES = [
    ([0.01], 400, 0),
    ([0.1], 8, 0),
    ([0.01, 0.06, 0.1], 400, 0),
    ([0.03, 0.06, 0.1], 400, 0.02),
    ([0.0, *np.linspace(0.03, 0.1, 7)], 400, 0),
]


def with_means(means, n=400, spread=0.3, seed=0):
    rng = np.random.default_rng(seed)
    noise = rng.standard_normal((n, len(means))) + rng.standard_normal((n, 1))
    return v.Differences(spread * (noise - noise.mean(axis=0)) + means)


def by_quadrature(differences, c, margin):
    """P(every δ > margin) and the mean of τ, on a grid of τ and κ with δ normal given both."""
    m, rng, half = len(differences.names), np.random.default_rng(0), differences.df / 2
    kappas = stats.invgamma.ppf((np.arange(15) + 0.5) / 15, half, scale=half)
    nodes = []
    for root in (np.arange(120) + 0.5) / 120:
        tau = 5 * c * root**2
        prior = tau**2 * np.eye(m) + c**2
        for kappa in kappas:
            total = prior + kappa * differences.covariance
            mass = root * stats.norm.pdf(tau, 0, c)
            mass *= stats.multivariate_normal.pdf(differences.estimate, cov=total)
            gain = np.linalg.solve(total, prior).T
            mean, spread = gain @ differences.estimate, prior - gain @ prior
            delta = rng.multivariate_normal(mean, spread, 1_000, method="eigh")
            nodes.append((mass, np.mean(delta.min(axis=1) > margin), tau))
    mass, *values = np.transpose(nodes)
    return np.average(values, axis=1, weights=mass)


def by_weighting(draw_prior, strata, size=1_000_000):
    """P(every contrast > 0) and its error, from the prior's draws weighted by the likelihood.

    With κ integrated out, each stratum's likelihood is a multivariate t.
    """
    theta = draw_prior(np.random.default_rng(0), size).reshape(size, len(strata), -1)
    weights = np.ones(size)
    for g, one in enumerate(strata):
        weights *= stats.multivariate_t.pdf(theta[:, g], one.estimate, one.covariance, one.df)
    passing, weights = theta.min(axis=(1, 2)) > 0, weights / weights.sum()
    probability = weights @ passing
    return probability, np.sqrt(weights**2 @ (passing - probability) ** 2)


def agrees(evidence, probability, error=0):
    """Within four Monte Carlo errors, at a probability where an error would show."""
    both = np.hypot(evidence.details["monte_carlo_error"], error)
    return (
        0.1 < probability < 0.9
        and both < 0.02
        and abs(evidence.probability - probability) < 4 * both
    )
