"""The latent model's posterior as tables, and as the groups of draws that ArviZ reads."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from validity.arrays import Array
from validity.inference.bayes import latent
from validity.inference.bayes.backend import Chains
from validity.inference.bayes.latent import Counts
from validity.inference.bayes.priors import Prior
from validity.inference.draws import Draws
from validity.studies.latent.population import Population

CONSTRUCT = "the construct"


def with_interval(name: str, draws: Array, alpha: float, prefix: str = "") -> dict[str, Array]:
    lower, upper = np.quantile(draws, [alpha / 2, 1 - alpha / 2], axis=0)
    return {name: draws.mean(axis=0), f"{prefix}lower": lower, f"{prefix}upper": upper}


def proxies_table(population: Population, names: list[str], alpha: float) -> pd.DataFrame:
    rates, d = population.positive_rates(), population.parameters["d"]
    quantities = {
        "sensitivity": rates[:, 1],
        "specificity": 1 - rates[:, 0],
        "false_positive_bias": d[:, 0],
        "true_positive_bias": d[:, 1],
    }
    table = pd.DataFrame({"permissible": names[1:]})
    for name, draws in quantities.items():
        table = table.assign(**with_interval(name, draws, alpha, f"{name}_"))
    return table


def outcomes_table(population: Population, name: str, loss: str, alpha: float) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "outcome": [name, CONSTRUCT],
            "base_rate": population.curves.mean(axis=0) @ population.shares,
            **with_interval("skill", population.skills(loss), alpha),
            "concordance": population.concordances().mean(axis=0),
        }
    )


def curves_table(population: Population, scores: Array, names: list[str]) -> pd.DataFrame:
    counts, curves = population.counts, population.curves.mean(axis=0)
    proxies = np.tensordot(population.classes, population.positive, ([0, 2, 3], [0, 1, 2]))
    fitted = [curves[1], curves[0], *proxies.T / len(population.classes)]
    true_rows = [np.nan, counts.rows[:, 1].sum(axis=1), *(counts.rows.sum(1) @ counts.patterns).T]
    bins = pd.DataFrame({"score": scores, "rows": counts.by_bin})
    each = (
        bins.assign(outcome=name, fitted=curve, observed=true / counts.by_bin)
        for name, curve, true in zip([CONSTRUCT, *names], fitted, true_rows, strict=True)
    )
    return pd.concat(each, ignore_index=True)


def draws_of(
    counts: Counts,
    chains: Chains,
    priors: Mapping[str, Prior],
    names: list[str],
    loss: str,
    rng: np.random.Generator,
) -> Draws:
    shape = chains.variables["a"].shape[:2]
    groups = {"sample_stats": chains.statistics, "observed_data": {"rows": counts.rows.sum(axis=0)}}
    groups["log_prior"] = latent.log_prior(chains.variables, priors)
    sources = {
        "posterior": chains.variables,
        "prior": latent.draw_prior(chains.variables, priors, rng),
    }
    for group, variables in sources.items():
        population = Population.of_chains(counts, variables)
        groups[group] = variables | {"delta": population.contrast(loss).reshape(shape)}
        groups[f"{group}_predictive"] = {"rows": population.replicates(rng).reshape(*shape, 2, -1)}
        if group == "posterior":
            groups["log_likelihood"] = {"bins": population.log_likelihood().reshape(*shape, -1)}
    dims = {
        "a": ("a_term",),
        "b": ("b_term",),
        "alpha": ("proxy",),
        "beta": ("proxy",),
        "d": ("construct", "proxy"),
        "rows": ("impermissible", "pattern"),
        "bins": ("bin",),
    }
    coords = {
        "a_term": ("intercept", "score"),
        "b_term": ("intercept", "score", "impermissible"),
        "proxy": tuple(names[1:]),
        "construct": ("absent", "present"),
        "impermissible": ("false", "true"),
        "pattern": tuple("".join(f"{x:.0f}" for x in row) for row in counts.patterns),
    }
    return Draws({"posterior": groups.pop("posterior")} | groups, dims, coords)
