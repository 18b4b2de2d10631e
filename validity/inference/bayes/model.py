"""The hierarchical model of one analysis.

    d̄ | δ, κ ~ Normal(δ, κ·V)      κ ~ InverseGamma(ν/2, ν/2)
    δⱼ ~ Normal(μ, τ²)             μ ~ Normal(0, c²)       τ ~ HalfNormal(c)

δ and μ are normal given τ and κ. NUTS runs with both integrated out, which removes the funnel
that would narrow as n grows, and they are then drawn exactly. The algebra is in units of c.
"""

from typing import Any

import numpy as np

from validity.inference.bayes import backend
from validity.inference.bayes.backend import Arrays, Chains
from validity.inference.bayes.likelihood import (
    rotated,
)
from validity.scoring.contrast import ContrastEstimate

_DATA = ("z", "ones", "variances", "df")


def full_model(contrast: ContrastEstimate, c: float, names: list[str]) -> Any:
    import pymc as pm

    with pm.Model(coords={"proxy": names}) as model:
        mu, tau = pm.Normal("mu", 0, c), pm.HalfNormal("tau", c)
        delta = pm.Normal("delta", mu, tau, dims="proxy")
        half = np.float64(contrast.df / 2)  # PyTensor would keep a Python float as float32.
        kappa = pm.InverseGamma("kappa", half, half)
        covariance = kappa * contrast.covariance
        pm.MvNormal("contrast", delta, covariance, observed=contrast.estimate, dims="proxy")
    return model


def collapsed_model(data: Arrays) -> Any:
    import pymc as pm

    with pm.Model() as model:
        z, ones, variances, df = (pm.Data(name, data[name]) for name in _DATA)
        tau, kappa = half_normal("tau"), pm.InverseGamma("kappa", df / 2, df / 2)
        total = tau**2 + kappa * variances
        mean, precision = _mu_given(z, ones, total)
        deviance = (pm.math.log(total) + (z - mean * ones) ** 2 / total).sum() + mean**2
        pm.Potential("likelihood", -(deviance + pm.math.log(precision)) / 2)
    return model


def half_normal(name: str) -> Any:
    """HalfNormal(1), sampled through softplus: on the log scale its upper tail is a cliff."""
    import pymc as pm

    return pm.HalfNormal(name, 1.0, default_transform=pm.distributions.transforms.log_exp_m1)


def _mu_given(z: Any, ones: Any, total: Any) -> tuple[Any, Any]:
    """The mean and precision of μ, when z has the variances `total` about μ·ones."""
    precision = 1 + (ones**2 / total).sum(axis=-1)
    return (ones * z / total).sum(axis=-1) / precision, precision


def sample_posterior(
    contrast: ContrastEstimate, c: float, rng: np.random.Generator, **options: Any
) -> Chains:
    along_axes = rotated(contrast, c)
    data = {name: along_axes[name] for name in _DATA}
    chains = backend.sample(
        "one analysis", collapsed_model, data, int(rng.integers(2**63)), **options
    )
    tau, kappa = chains.variables["tau"], chains.variables["kappa"]
    between, within = tau[..., None] ** 2, kappa[..., None] * data["variances"]
    total = between + within
    mean, precision = _mu_given(data["z"], data["ones"], total)
    mu = rng.normal(mean, precision**-0.5)
    shrunk = (between * data["z"] + within * mu[..., None] * data["ones"]) / total
    delta = rng.normal(shrunk, np.sqrt(between * within / total)) @ along_axes["axes"].T
    variables = {"delta": c * delta, "mu": c * mu, "tau": c * tau, "kappa": kappa}
    return Chains(variables, chains.statistics)


def sample_prior(
    contrast: ContrastEstimate, c: float, draws: int, rng: np.random.Generator
) -> Chains:
    mu, tau = rng.normal(0, c, (1, draws)), np.abs(rng.normal(0, c, (1, draws)))
    delta = rng.normal(mu[..., None], tau[..., None], (1, draws, len(contrast.estimate)))
    kappa = contrast.df / rng.chisquare(contrast.df, (1, draws))
    return Chains({"delta": delta, "mu": mu, "tau": tau, "kappa": kappa}, {})
