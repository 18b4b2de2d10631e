"""The evidence of the model in `strata_model.py`: for each stratum, for all, and for a new one."""

from collections.abc import Mapping

import numpy as np

from validity import limits
from validity.inference.bayes import backend, checks, strata_model
from validity.inference.bayes.backend import Chains
from validity.inference.bayes.hierarchical import (
    Bayes,
    other_scales,
    refuse_overrides,
    sampler_options,
)
from validity.inference.bayes.likelihood import (
    distinct_columns,
    proper_contrast,
    unpooled_probability,
)
from validity.inference.draws import Draws
from validity.inference.method import Evidence
from validity.inference.posterior import per_proxy
from validity.inference.resampling import refuse_too_few
from validity.scoring.differences import Differences


def pool(
    method: Bayes,
    strata: Mapping[str, Differences],
    *,
    alpha: float,
    margin: float,
    rng: np.random.Generator,
) -> tuple[Evidence, list[Evidence]]:
    """The evidence that every stratum is discriminant, and each stratum's own."""
    refuse_overrides(method, "model", "test", "at_margins")
    by_stratum = list(strata.values())
    kept, stands_for = distinct_columns(by_stratum)
    cells = len(by_stratum) * len(kept) * method.draws * method.chains
    limits.at_most(limits.POSTERIOR_CELLS, cells, "strata × proxies × draws", "Take fewer draws.")
    contrasts = [proper_contrast(differences, kept) for differences in by_stratum]
    c = method.prior_scale or max(differences.prior_scale for differences in by_stratum)
    fits: dict[float, np.ndarray] = {}

    def fit(scale: float) -> Chains:
        chains = strata_model.sample_posterior(contrasts, scale, rng, **sampler_options(method))
        fits[scale] = chains.variables["theta"].min(axis=-1) > margin
        return chains

    refuse_too_few(method.draws * method.chains, "draws", alpha, sides=2)
    chains = fit(c)
    for scale in other_scales(method, c):
        fit(scale)
    diagnostics = checks.diagnostics(chains)
    theta = chains.flat("theta")[..., stands_for]
    convergence = tuple(checks.convergence(diagnostics, len(theta)))

    each = []
    for g, contrast in enumerate(contrasts):
        shares = {scale: float(passing[..., g].mean()) for scale, passing in fits.items()}
        unpooled = unpooled_probability(contrast, margin, rng)
        each.append(
            Evidence(
                probability=shares[c],
                per_proxy=per_proxy(theta[:, g], alpha, margin),
                details={"unpooled_probability": unpooled, "pooled": theta[:, g].mean(axis=0)},
                cautions=(
                    *convergence,
                    *checks.pooling(shares[c], unpooled, alpha),
                    *checks.prior(shares[c], checks.sensitivity_table(shares), alpha),
                ),
            )
        )

    everywhere = {scale: float(passing.all(axis=-1).mean()) for scale, passing in fits.items()}
    scalars = [name for name, values in chains.variables.items() if values.ndim == 2]
    by_proxy = {n: chains.variables[n][..., stands_for] for n in ("theta", "theta_new", "delta")}
    overall = Evidence(
        probability=everywhere[c],
        description=f"a hierarchical Bayesian model that partially pools the strata (prior scale "
        f"{c:.3g}, {method.chains} chains of {method.draws:,} draws)",
        interval="equal-tailed posterior",
        details={
            "prior_scale": c,
            "probability_new": float(np.mean(chains.flat("theta_new").min(axis=1) > margin)),
            "monte_carlo_error": backend.share_error(fits[c].min(axis=-1)),
            **diagnostics,
            "hyperparameters": checks.parameters(chains, scalars, alpha),
            "prior_sensitivity": checks.sensitivity_table(everywhere),
        },
        draws=Draws(
            {"posterior": chains.variables | by_proxy, "sample_stats": chains.statistics},
            dims={
                "theta": ("stratum", "proxy"),
                "theta_new": ("proxy",),
                "delta": ("proxy",),
                "kappa": ("stratum",),
            },
            coords={"stratum": tuple(strata), "proxy": by_stratum[0].names},
        ),
    )
    return overall, each
