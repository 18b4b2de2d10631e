"""The groups of draws that ArviZ reads, beside the posterior."""

from collections.abc import Sequence

import numpy as np

from validity.methods.bayes.backend import Arrays, Chains
from validity.methods.bayes.hierarchy import Hierarchy
from validity.methods.bayes.likelihood import log_likelihood
from validity.methods.draws import Draws
from validity.stats.arrays import Array
from validity.stats.estimate import Estimate

_BY_PROXY = {"delta": ("proxy",), "theta": ("stratum", "proxy"), "theta_new": ("proxy",)}


def with_densities(
    chains: Chains, contrasts: Sequence[Estimate], hierarchy: Hierarchy | None
) -> tuple[Chains, bool]:
    """With the log prior and the likelihood's pointwise terms, and whether it is our likelihood.

    A user's model, which has no `hierarchy`, keeps its own terms unless they sum to ours.
    A term is one proxy, or across strata one stratum, so that is what leave-one-out predicts.
    """
    variables, single = chains.variables, len(contrasts) == 1
    theta = variables["delta"][..., None, :] if single else variables["theta"]
    kappa, theirs = variables.get("kappa"), chains.log_likelihood
    if kappa is None or kappa.size != theta[..., 0].size:
        return chains, False
    kappa = kappa.reshape(theta.shape[:-1])
    with np.errstate(all="ignore"):  # A user's kappa may be something else.
        each = [log_likelihood(x, theta[:, :, g], kappa[..., g]) for g, x in enumerate(contrasts)]
    terms = each[0] if single else np.stack([x.sum(axis=-1) for x in each], axis=-1)
    if hierarchy is not None:
        names = hierarchy.top_level(*theta.shape[2:])
        log_prior = {name: hierarchy.log_prior(name, variables[name]) for name in names}
    elif np.allclose(sum(map(_total, theirs.values())), _total(terms)):
        log_prior = {name: x for name, x in chains.log_prior.items() if name != "kappa"}
    else:
        return chains, False
    return Chains(variables, chains.statistics, log_prior, {"contrast": terms}), True


def _total(terms: Array) -> Array:
    return terms.reshape(*terms.shape[:2], -1).sum(axis=-1)


def assembled(
    chains: Chains,
    more: dict[str, Arrays],
    is_ours: bool,
    labels: dict[str, tuple[str, ...]],
    stands_for: Array,
) -> Draws:
    """`labels` has every proxy, and any strata. `stands_for` gives each proxy's sampled column."""
    groups = {
        "posterior": chains.variables,
        "sample_stats": chains.statistics,
        "log_prior": chains.log_prior,
        "log_likelihood": chains.log_likelihood,
    }
    if not is_ours:  # The name is that of the replicated contrasts.
        groups = {
            group: {"own_contrast" if k == "contrast" else k: x for k, x in arrays.items()}
            for group, arrays in groups.items()
        }
    groups |= more
    dims = {name: axes for name, axes in _BY_PROXY.items() if name in chains.variables}
    dims = {name: axes for name, axes in dims.items() if labels.keys() >= set(axes)}
    dims["contrast"] = ("stratum", "proxy") if "stratum" in labels else ("proxy",)
    if is_ours and "stratum" in labels:
        dims["kappa"] = ("stratum",)
    copies = np.bincount(stands_for)[stands_for]

    def of_every_proxy(group: str, name: str, values: Array) -> Array:
        axes = dims.get(name, ())[: values.ndim - (0 if group == "observed_data" else 2)]
        if axes[-1:] != ("proxy",) or len(copies) == values.shape[-1]:
            return values
        # A proxy that was given twice has half of its log density in each place.
        return values[..., stands_for] / (copies if group.startswith("log") else 1)

    return Draws(
        {
            group: {name: of_every_proxy(group, name, values) for name, values in arrays.items()}
            for group, arrays in groups.items()
            if arrays
        },
        dims,
        labels,
    )
