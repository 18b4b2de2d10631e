"""Nulls that the random populations lack: leaks with jumps, and a proxy whose C is skewed."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, ndtr

import validity as v
from tests.simulations.cost import strength
from validity.studies.simulation.grid_population import (
    Clusters,
    GridPopulation,
    Z,
    true_skill,
    with_rate,
    with_skill,
)
from validity.studies.simulation.scenario import of_population
from validity.studies.simulation.search import by_cut


def chance(rate, slope, x=Z):
    return with_rate(expit, slope * x, rate)


def band(lower, upper):
    return (lower < ndtr(Z)) & (upper > ndtr(Z))


def shapes():
    """The proxy is logistic in the score, with the leak's true skill."""
    deciles = np.ceil(10 * ndtr(Z))
    leaks = {
        "chance .7 from percentile 31 to 44, and .25 elsewhere": (
            Z,
            0.25 + 0.45 * band(0.31, 0.44),
        ),
        "chance .55 above percentile 62, and .15 below": (Z, 0.15 + 0.4 * band(0.62, 2)),
        "a trend, and a band from percentile 20 to 45": (
            Z,
            chance(0.4, 1, 0.7 * Z + 1.3 * band(0.2, 0.45)),
        ),
        "a score of 1 to 10, with a trend and a bump at 7": (
            deciles,
            chance(0.25, 1, 0.1 * deciles + 1.7 * (deciles == 7)),
        ),
    }
    for name, (score, leak) in leaks.items():
        proxy = with_skill(partial(chance, 0.35, x=score), true_skill(leak))
        yield of_population(name, GridPopulation(name, score, (leak, proxy)), 2_000)


def noisy_concordances():
    """Equal AUCs, where few clusters or heavy rows hold most of the proxy's misordered pairs."""
    designs = {
        "equal AUCs; 24 clusters; a proxy with ICC .5 and rate .12": (
            0.12,
            {"clusters": Clusters(24, (0.5, 0, 0.5), 0.6)},
        ),
        "equal AUCs; 16 clusters; a proxy with ICC .9 and rate .45": (
            0.45,
            {"clusters": Clusters(16, (0.7, 0, 0.9), 0.4)},
        ),
        "equal AUCs; the top quarter sampled 6 times as often; a proxy with rate .06": (
            0.06,
            {"sampled": partial(by_cut, "z", 0.67, 6)},
        ),
    }
    first = chance(0.35, 1.4)

    def gap(slope, rate):
        return strength(Z, chance(rate, slope)) - strength(Z, first)

    for name, (rate, design) in designs.items():
        proxy = chance(rate, brentq(gap, 0.1, 5, args=(rate,)))
        population = GridPopulation(name, Z, (first, proxy), **design)
        scenario = of_population(name, population, 1_000, "concordance")
        yield replace(scenario, truth={"concordance": 0})


def convex_amount():
    """The amount is ¼·eᶻ plus standard normal noise. The proxy is linear in z, with the same R²."""
    outcomes = {role: v.Continuous(role) for role in ("permissible", "impermissible")}
    name = "an amount whose mean is exponential in the score"
    options = {"scale": "skill", "loss": "brier"}
    return v.Scenario(name, _convex, **outcomes, options=options, truth={"skill": 0}, n=1_000)


def _convex(n, rng):
    z, noise, other = rng.standard_normal((3, n))
    slope = np.sqrt(np.e * (np.e - 1)) / 4
    return {"score": z, "impermissible": np.exp(z) / 4 + noise, "permissible": slope * z + other}


def gain_in_clusters(rng):
    """The second score knows more of both outcomes, by the same skill. One belongs to a cluster."""
    site, (own, noise, more) = np.arange(900) % 20, rng.standard_normal((3, 900))
    shared = rng.standard_normal(20)[site]
    data = {"site": site, "bad": shared > 0, "good": own > 0}
    data["old"] = 0.3 * (shared + own) + np.sqrt(0.82) * noise
    data["new"] = 0.5 * (shared + own) + np.sqrt(0.5) * (0.8 * noise + 0.6 * more)
    question = {"scores": ["old", "new"], "permissible": "good", "impermissible": "bad"}
    result = v.compare_scores(data, **question, scale="skill", cluster="site")
    return {"passes": result.verdict == "DISCRIMINANT", "clean": result.clean_pass}
