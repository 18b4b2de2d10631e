"""The method "bayes": P(every contrast > margin) under the model in `model.py`."""

from collections.abc import Callable, Collection
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from validity import limits
from validity.errors import InputError, finite_number, proportion, whole_number
from validity.inference.bayes import backend, checks, model
from validity.inference.bayes.backend import Chains
from validity.inference.bayes.likelihood import (
    distinct_columns,
    draw_errors,
    proper_contrast,
    unpooled_probability,
)
from validity.inference.draws import Draws
from validity.inference.method import ON_ANY_SCALE, Evidence, Method
from validity.inference.posterior import margin_probabilities, per_proxy
from validity.inference.resampling import refuse_too_few
from validity.inputs.table import as_list
from validity.scoring.contrast import ContrastEstimate
from validity.scoring.differences import Differences


@dataclass(frozen=True)
class Bayes(Method):
    """The method `"bayes"`: a hierarchical model of the contrasts. It needs the `bayes` extra.

    Attributes:
        prior_scale: The scale c of the priors. `None` takes 0.4 times the largest base-rate loss on
            the loss scale, and 0.25 on the others.
        draws: The posterior draws in each chain.
        chains: The number of chains.
        tune: The tuning steps in each chain.
        target_accept: The sampler's target acceptance rate.
        sensitivity: The model is refitted with the prior scale multiplied by each of these.
    """

    name: ClassVar[str] = "bayes"
    supports: ClassVar[Collection[str]] = ON_ANY_SCALE
    bayesian: ClassVar[bool] = True
    packages: ClassVar[tuple[str, ...]] = backend.PACKAGES
    prior_scale: float | None = None
    draws: int = 2_000
    chains: int = 4
    tune: int = 400
    target_accept: float = 0.95
    sensitivity: tuple[float, ...] = (0.25, 0.5, 2.0, 4.0)

    def __post_init__(self) -> None:
        object.__setattr__(self, "sensitivity", tuple(as_list(self.sensitivity)))
        scales = {"prior_scale": [] if self.prior_scale is None else [self.prior_scale]}
        for what, values in (scales | {"sensitivity": list(self.sensitivity)}).items():
            for value in values:
                if not 1e-9 <= finite_number(what, value) <= 1e9:
                    raise InputError(f"{what} must be positive (1e-9 to 1e9), not {value!r}.")
        whole_number("draws", self.draws, 10, limits.DRAWS)
        whole_number("tune", self.tune, 10, limits.DRAWS)
        whole_number("chains", self.chains, 2, limits.CHAINS)
        proportion("target_accept", self.target_accept)

    def model(self, differences: Differences) -> Any:
        """The PyMC model of these differences, to inspect, change or sample.

        It has `mu`, `tau`, `delta`, `kappa` and the observed `contrast`. `test` samples the same
        posterior, with `mu` and `delta` integrated out and then drawn exactly.
        """
        kept, _ = distinct_columns([differences])
        names = [differences.names[j] for j in kept]
        c = self.prior_scale or differences.prior_scale
        with backend.quietly("pymc"):
            return model.full_model(proper_contrast(differences, kept), c, names)

    def test(
        self, differences: Differences, *, alpha: float, margin: float, rng: np.random.Generator
    ) -> Evidence:
        return self.at_margins(differences, alpha=alpha, rng=rng)(margin)

    def without_checks(self) -> Self:
        """The same posterior, with no refits under other priors."""
        return replace(self, sensitivity=())

    def at_margins(
        self, differences: Differences, *, alpha: float, rng: np.random.Generator
    ) -> Callable[[float], Evidence]:
        """Sample once, and return a function from any margin to its evidence and cautions."""
        refuse_overrides(self, "model")
        refuse_too_few(self.draws * self.chains, "draws", alpha, sides=2)
        kept, stands_for = distinct_columns([differences])
        contrast = proper_contrast(differences, kept)
        c = self.prior_scale or differences.prior_scale

        def fit(scale: float) -> Chains:
            return model.sample_posterior(contrast, scale, rng, **sampler_options(self))

        chains = fit(c)
        # Every margin integrates with the same random numbers, which nothing else may then reuse.
        integration_rng = deepcopy(rng)
        unpooled_probability(contrast, 0.0, rng)
        draws, predictive = _with_predictions(chains, contrast, c, stands_for, differences, rng)
        smallest = {s: fit(s).variables["delta"].min(axis=-1) for s in other_scales(self, c)}
        smallest[c] = chains.variables["delta"].min(axis=-1)
        diagnostics = checks.diagnostics(chains)
        delta = chains.flat("delta")[:, stands_for]

        def evidence(margin: float) -> Evidence:
            shares = {scale: float(np.mean(x > margin)) for scale, x in smallest.items()}
            probability, sensitivity = shares[c], checks.sensitivity_table(shares)
            unpooled = unpooled_probability(contrast, margin, deepcopy(integration_rng))
            return Evidence(
                probability=probability,
                description=f"a hierarchical Bayesian model of the contrasts (prior scale {c:.3g}, "
                f"{self.chains} chains of {self.draws:,} draws)",
                per_proxy=per_proxy(delta, alpha, margin),
                interval="equal-tailed posterior",
                details={
                    "prior_scale": c,
                    "unpooled_probability": unpooled,
                    **margin_probabilities(delta, margin),
                    "monte_carlo_error": backend.share_error(smallest[c] > margin),
                    **diagnostics,
                    "hyperparameters": checks.parameters(chains, ["mu", "tau"], alpha),
                    "prior_sensitivity": sensitivity,
                    "predictive_checks": predictive,
                },
                cautions=(
                    *checks.convergence(diagnostics, len(delta)),
                    *checks.pooling(probability, unpooled, alpha),
                    *checks.prior(probability, sensitivity, alpha),
                ),
                draws=draws,
            )

        return evidence


def refuse_overrides(method: Bayes, *unused: str) -> None:
    """The built-in model's answer must not appear under the name of a subclass that changed it."""
    for name in unused:
        if getattr(type(method), name) is not getattr(Bayes, name):
            raise InputError(
                f"{type(method).__name__} overrides Bayes.{name}, which would be ignored: only the "
                "built-in model is sampled here. Subclass validity.Method instead, and sample "
                "your model in its test."
            )


def sampler_options(method: Bayes) -> dict[str, Any]:
    return {name: getattr(method, name) for name in ("draws", "chains", "tune", "target_accept")}


def other_scales(method: Bayes, c: float) -> list[float]:
    return [c * factor for factor in sorted(set(method.sensitivity) - {1})]


def _with_predictions(
    posterior: Chains,
    contrast: ContrastEstimate,
    c: float,
    stands_for: np.ndarray,
    differences: Differences,
    rng: np.random.Generator,
) -> tuple[Draws, pd.DataFrame]:
    """All the draws, and the share of replicated contrasts at or above each observed one."""
    prior = model.sample_prior(contrast, c, len(posterior.flat("mu")), rng)
    groups = {"sample_stats": posterior.statistics}
    table: dict[str, Any] = {"permissible": differences.names, "observed": differences.estimate}
    for name, chains in (("prior", prior), ("posterior", posterior)):
        delta = chains.variables["delta"]
        errors = draw_errors(contrast, chains.flat("kappa"), rng).reshape(delta.shape)
        replicated = (delta + errors)[..., stands_for]
        groups[name] = chains.variables | {"delta": delta[..., stands_for]}
        groups[f"{name}_predictive"] = {"contrast": replicated}
        table[f"{name}_share_above"] = (replicated >= differences.estimate).mean(axis=(0, 1))
    groups["observed_data"] = {"contrast": differences.estimate}
    dims = {"delta": ("proxy",), "contrast": ("proxy",)}
    return Draws(groups, dict(dims), {"proxy": differences.names}), pd.DataFrame(table)
