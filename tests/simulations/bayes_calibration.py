"""Simulation-based calibration of both hierarchical models.

    python -m tests.simulations.bayes_calibration

Parameters are drawn from the prior and contrasts from the likelihood, by code that shares nothing
with the models. Each true value's rank among its posterior draws must then be uniform.
"""

import sys

import numpy as np
import pandas as pd
from scipy import stats

from validity.inference.bayes import model, strata_model
from validity.scoring.contrast import ContrastEstimate

C, DF, PROXIES, STRATA = 0.25, 12, 3, 6
COVARIANCE = 0.02 * (np.diag([0.5, 1.0, 2.0]) + 0.5)
SAMPLER = {"draws": 500, "chains": 2, "tune": 300, "target_accept": 0.95}


def _contrasts(theta, rng, size=1.0):
    kappa = stats.invgamma.rvs(DF / 2, scale=DF / 2, random_state=rng)
    estimate = rng.multivariate_normal(theta, kappa * size * COVARIANCE)
    return kappa, ContrastEstimate(estimate, size * COVARIANCE, DF)


def _proxies(rng):
    mu, tau = rng.normal(0, C), abs(rng.normal(0, C))
    return {"mu": mu, "tau": tau, "delta": rng.normal(mu, tau, PROXIES)}


def one_analysis(rng):
    truth = _proxies(rng)
    truth["kappa"], likelihood = _contrasts(truth["delta"], rng)
    return truth, model.sample_posterior(likelihood, C, rng, **SAMPLER)


def strata(rng):
    truth = _proxies(rng) | {name: abs(rng.normal(0, C)) for name in ("sigma_a", "sigma_b")}
    a = rng.normal(0, truth["sigma_a"], (STRATA + 1, 1))
    theta = truth["delta"] + a + rng.normal(0, truth["sigma_b"], (STRATA + 1, PROXIES))
    kappa, likelihoods = zip(
        *(_contrasts(theta[g], rng, 1 / (g + 1)) for g in range(STRATA)), strict=True
    )
    truth |= {"theta": theta[:-1], "theta_new": theta[-1], "kappa": np.array(kappa)}
    return truth, strata_model.sample_posterior(likelihoods, C, rng, **SAMPLER)


def uniformity(fit, fits):
    """A Kolmogorov-Smirnov p-value for each parameter's ranks. An array counts by its minimum."""
    ranks = []
    for seed in range(fits):
        truth, chains = fit(np.random.default_rng(seed))
        draws = {name: chains.flat(name).reshape(1_000, -1).min(axis=1) for name in truth}
        ranks.append({name: np.mean(draws[name] < np.min(truth[name])) for name in truth})
    return pd.DataFrame(ranks).apply(lambda column: stats.kstest(column, "uniform").pvalue)


if __name__ == "__main__":
    found = pd.concat({fit.__name__: uniformity(fit, 500) for fit in (one_analysis, strata)})
    print(
        "Uniformity of the ranks in 500 fits of each model, as p-values:", found.round(3), sep="\n"
    )
    sys.exit(int(found.min() < 0.01 / len(found)))
