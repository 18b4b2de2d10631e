"""The hierarchical model across strata.

    θ_gj = δ_j + a_g + b_gj      a_g ~ Normal(0, σ_a²)      b_gj ~ Normal(0, σ_b²)
    d̄_g | θ_g, κ_g ~ Normal(θ_g, κ_g·V_g)                   σ_a, σ_b ~ HalfNormal(c)

δ, μ, τ and each κ are as in `model.py`, and there is no b for one proxy. NUTS runs on the scales
alone, and the normal parts are then drawn exactly. The algebra is in units of c.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from validity.inference.bayes import backend
from validity.inference.bayes.backend import Arrays, Chains
from validity.inference.bayes.likelihood import (
    rotated,
)
from validity.inference.bayes.model import half_normal
from validity.scoring.contrast import ContrastEstimate


class _Given(NamedTuple):
    """The normal parts given the scales.

    Along its own axes, stratum g varies about δ with covariance diag(total) + σ_a²·ones·onesᵀ,
    whose inverse is diag(1 / total) − shrink·pull·pullᵀ. With δ = root·η, where η is standard
    normal a priori, η has the posterior `precision`, and precision × mean is `score`.
    """

    total: Any
    pull: Any
    shrink: Any
    root: Any
    precision: Any
    score: Any


def _given(data: dict[str, Any], tau: Any, sigma_a: Any, sigma_b: Any, kappa: Any) -> _Given:
    """Written with operators alone, so that it serves both NumPy and PyTensor."""
    rows, z, ones, identity = data["rows"], data["z"], data["ones"], data["identity"]
    total = kappa[:, None] * data["variances"] + sigma_b**2
    pull = ones / total
    shrink = sigma_a**2 / (1 + sigma_a**2 * (ones * pull).sum(axis=1))
    pulled = (data["axes"] * pull[:, None, :]).sum(axis=2)
    information = (rows.T / total.flatten()) @ rows - (pulled.T * shrink) @ pulled
    evidence = rows.T @ (z / total).flatten() - pulled.T @ (shrink * (pull * z).sum(axis=1))
    proxies = identity.sum()
    root = tau * identity + ((tau**2 + proxies) ** 0.5 - tau) / proxies  # √(τ²·I + 11ᵀ)
    return _Given(total, pull, shrink, root, identity + root @ information @ root, root @ evidence)


def collapsed_model(values: Arrays) -> Any:
    import pymc as pm
    import pytensor.tensor as pt

    strata, proxies = values["z"].shape
    with pm.Model() as model:
        data = {name: pm.Data(name, value) for name, value in values.items()}
        tau, sigma_a = half_normal("tau"), half_normal("sigma_a")
        sigma_b = half_normal("sigma_b") if proxies > 1 else 0.0
        kappa = pm.InverseGamma("kappa", data["df"] / 2, data["df"] / 2, shape=strata)
        given, z = _given(data, tau, sigma_a, sigma_b, kappa), data["z"]
        lower = pt.linalg.cholesky(given.precision, on_error="nan")
        whitened = pt.linalg.solve_triangular(lower, given.score, lower=True, check_finite=False)
        deviance = (
            (pt.log(given.total) + z**2 / given.total).sum()
            + pt.log1p(sigma_a**2 * (data["ones"] * given.pull).sum(axis=1)).sum()
            - (given.shrink * (given.pull * z).sum(axis=1) ** 2).sum()
            + 2 * pt.log((lower * data["identity"]).sum(axis=0)).sum()
            - (whitened**2).sum()
        )
        pm.Potential("likelihood", -deviance / 2)
    return model


def model_data(contrasts: Sequence[ContrastEstimate], c: float) -> Arrays:
    along_axes = [rotated(contrast, c) for contrast in contrasts]
    data = {name: np.stack([stratum[name] for stratum in along_axes]) for name in along_axes[0]}
    proxies = data["z"].shape[1]
    rows = np.ascontiguousarray(data["axes"].transpose(0, 2, 1).reshape(-1, proxies))
    return data | {"rows": rows, "identity": np.eye(proxies)}


def sample_posterior(
    contrasts: Sequence[ContrastEstimate], c: float, rng: np.random.Generator, **options: Any
) -> Chains:
    data = model_data(contrasts, c)
    strata, proxies = data["z"].shape
    key = ("strata", strata, proxies > 1)
    chains = backend.sample(key, collapsed_model, data, int(rng.integers(2**63)), **options)
    tau, sigma_a, kappa = (chains.flat(name) for name in ("tau", "sigma_a", "kappa"))
    sigma_b = chains.flat("sigma_b") if proxies > 1 else np.zeros_like(tau)
    drawn = [_draw(data, *scales, rng) for scales in zip(tau, sigma_a, sigma_b, kappa, strict=True)]
    delta, theta = (np.stack(part) for part in zip(*drawn, strict=True))
    mu = rng.normal(delta.sum(axis=1) / (tau**2 + proxies), tau / np.sqrt(tau**2 + proxies))
    new = rng.normal(delta + rng.normal(0, sigma_a)[:, None], sigma_b[:, None])
    flat = {"theta": theta, "theta_new": new, "delta": delta, "mu": mu, "tau": tau}
    flat |= {"sigma_a": sigma_a} | ({"sigma_b": sigma_b} if proxies > 1 else {})
    shape = chains.variables["tau"].shape
    variables = {name: c * x.reshape(*shape, *x.shape[1:]) for name, x in flat.items()}
    return Chains(variables | {"kappa": chains.variables["kappa"]}, chains.statistics)


def _draw(
    data: Arrays,
    tau: float,
    sigma_a: float,
    sigma_b: float,
    kappa: np.ndarray,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """δ, and then a and b given δ, for one draw of the scales."""
    given, axes = _given(data, tau, sigma_a, sigma_b, kappa), data["axes"]
    noise = np.linalg.cholesky(given.precision) @ rng.standard_normal(len(given.score))
    delta = given.root @ np.linalg.solve(given.precision, given.score + noise)
    residual = data["z"] - delta @ axes
    a = given.shrink * (given.pull * residual).sum(axis=1)
    a += np.sqrt(given.shrink) * rng.standard_normal(len(a))
    share = sigma_b**2 / given.total
    b = share * (residual - a[:, None] * data["ones"])
    b += np.sqrt(share * kappa[:, None] * data["variances"]) * rng.standard_normal(b.shape)
    return delta, delta + a[:, None] + (axes @ b[..., None])[..., 0]
