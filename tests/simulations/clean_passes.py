"""The long runs behind docs/error-rates.md. Finished work is kept in `.simulations`."""

from dataclasses import replace
from functools import cache, partial

import numpy as np
import pandas as pd

import validity as v
from tests.simulations import cost, rough, studies
from tests.simulations.measure import RUNNING, kept_shares
from tests.simulations.tables import N
from validity.studies.simulation import hard_cases
from validity.studies.simulation.catalogue import resolve_scenario

NULLS = 200
# The data sets for each population: at first, for the suspects, and for the worst.
STAGES = (100, 400, N)
SUSPECT, WORST = 0.04, 5
RESAMPLING = {"bootstrap": v.Bootstrap(199), "bayes-bootstrap": v.BayesBootstrap(200)}


def simulated(scenarios, methods="t", replicates=N, n=None, **options):
    result = v.simulate(scenarios, methods, n=n, replicates=replicates, **options, **RUNNING)
    return result.table


def renamed(name, label, **changes):
    return replace(resolve_scenario(name), name=label, **changes)


def named_nulls():
    return simulated(
        [
            *("skewed_score", "cluster_attribute"),
            hard_cases.cluster_attribute("cluster_attribute, rate .1", rate=0.1),
            hard_cases.cluster_attribute("cluster_attribute, 200 clusters", count=200),
            "one_clustered",
            *(
                hard_cases.dominant_weight(f"dominant_weight, {w:,}", w)
                for w in (300, 1_000, 9_999)
            ),
            *("sampled_by_score", "rare_higher_auc", "top_leak"),
            renamed("top_leak", "top_leak, more rows", n=4_000),
        ]
    )


def rough_nulls():
    return simulated([*rough.shapes(), rough.convex_amount(), *rough.noisy_concordances()])


def named_valid():
    spline = {"calibration": "spline"}
    return simulated(
        [
            *("small_gap", "skewed_valid"),
            renamed("skewed_valid", "skewed_valid, spline", options=spline),
            hard_cases.few_clusters("(.5, .5), (.5, 1.8) in 12 equal clusters", 12, 0, (0.5, 1.8)),
            hard_cases.few_clusters("the same, unequal", 12, 1, (0.5, 1.8)),
        ]
    )


def told_of_the_spline(rng):
    data = _skewed_valid().generate(2_000, rng)
    result = v.falsify(data, score="score", permissible="proxy_1", impermissible="impermissible")
    told = any(caution.code == "spline_passes" for caution in result.cautions)
    return {"clean or told": result.clean_pass or told}


@cache
def _skewed_valid():
    return resolve_scenario("skewed_valid")


def clusters():
    """Twins in few clusters, under each variance, and under the bootstraps."""
    scenarios = [
        hard_cases.few_clusters(f"{count} {'unequal' if spread else 'equal'}", count, spread)
        for count in (6, 12, 30)
        for spread in (0, 1)
    ]
    tables = [
        simulated(scenarios, {"t": "t"} | RESAMPLING),
        simulated([*scenarios, "cluster_attribute"], {"t, sandwich": "t"}, variance="sandwich"),
    ]
    return pd.concat(tables, ignore_index=True)


def search():
    """Every null's first rates, and the rates of the worst on fresh data sets."""
    nulls = {s.name: s for s in map(v.Scenario.random, range(NULLS))}

    def stage(names, number):
        return simulated([nulls[name] for name in names], replicates=STAGES[number], seed=number)

    first = stage(nulls, 0)
    suspects = stage(first["scenario"][first["clean_pass_rate"] >= SUSPECT], 1)
    ranked = suspects.sort_values("clean_pass_rate", ascending=False, kind="stable")
    worst = ranked[(np.arange(len(ranked)) < WORST) | (ranked["clean_pass_rate"] > 0.06)]
    confirmed = stage(worst["scenario"], 2).sort_values("clean_pass_rate", ascending=False)
    described = [repr(nulls[name].generate) for name in confirmed["scenario"]]
    return first, suspects, confirmed.assign(population=described)


def costs():
    """The share of passes that are clean, with its error over populations and data sets."""
    rows = []
    cells = [
        (0.05, 3_000, 30),
        (0.1, 3_000, 15),
        (0.02, 3_000, 15),
        (0.05, 500, 15),
        (0.05, 20_000, 4),
    ]
    populations = cache(cost.valid_scores)
    for gap, n, replicates in cells:
        groups = dict(zip(("any", "hiding nothing"), populations(gap), strict=True))
        both = {s.name: s for group in groups.values() for s in group}
        table = simulated(list(both.values()), replicates=replicates, n=n).set_index("scenario")
        for label, group in groups.items():
            names = [scenario.name for scenario in group]
            passes, clean = table.loc[names, ["pass_rate", "clean_pass_rate"]].to_numpy().T
            share = clean.sum() / passes.sum()
            error = np.sqrt(np.sum((clean - share * passes) ** 2)) / passes.sum()
            row = {"gap": gap, "n": n, "replicates": replicates, "populations": label}
            rows.append(row | {"passes": passes.mean(), "clean": share, "error": error})
    return pd.DataFrame(rows)


def _amounts(first, second, n, rng):
    z = rng.standard_normal(n)
    return {"score": z, "impermissible": first(z, rng), "permissible": second(z, rng)}


def poisson(z, rng, slope=0.5):
    return rng.poisson(np.exp(slope * z))


def log_normal(z, rng):
    return np.exp(1.5 * (0.5 * z + rng.standard_normal(len(z))))


def spending(z, rng):
    """Nothing for half, and a gamma for the rest."""
    return (rng.random(len(z)) < 0.5) * np.exp(0.6 * z) * rng.gamma(2, 0.5, len(z))


def noisy(z, rng):
    return 0.4 * z + rng.standard_t(4, len(z))


def normal(r_squared, z, rng):
    return np.sqrt(r_squared) * z + np.sqrt(1 - r_squared) * rng.standard_normal(len(z))


def _spread(slope):
    """The mean of exp(slope·z), and its variance."""
    return np.exp(slope**2 / 2), np.exp(slope**2) * np.expm1(slope**2)


def _scenario(name, first, second, scale, truth, n=2_000):
    outcomes = {role: v.Continuous(role) for role in ("permissible", "impermissible")}
    options = {"scale": scale, "loss": "brier"}
    generate = partial(_amounts, first, second)
    return v.Scenario(name, generate, **outcomes, options=options, truth={scale: truth}, n=n)


def heavy_tails():
    """Amounts with equal true R², where the first is impermissible, and two that a pass suits."""
    mean, variance = _spread(0.5)
    of_poisson = partial(normal, variance / (variance + mean))
    mean, variance = _spread(0.6)
    of_spending = partial(normal, variance / 4 / (0.75 * (variance + mean**2) - mean**2 / 4))
    pairs = {
        "Poisson twins": (poisson, poisson, 0),
        "Poisson, normal": (poisson, of_poisson, 0),
        "log-normal twins": (log_normal, log_normal, 0),
        "zero-inflated gamma, normal": (spending, of_spending, 0),
        "normal, t with 4 degrees of freedom": (partial(normal, 0.16 / 2.16), noisy, 0),
        "Poisson, slopes .35 and .5": (partial(poisson, slope=0.35), poisson, 0.1218),
        "normal, Poisson": (partial(normal, 0.15), poisson, 0.0935),
    }
    return simulated(
        [_scenario(name, a, b, "skill", truth) for name, (a, b, truth) in pairs.items()]
    )


def _binary_and_amount(binary, amount, n, rng):
    z = rng.standard_normal(n)
    return {"score": z, binary: normal(0.2, z, rng) > 0.8, amount: normal(0.2, z, rng)}


def concordance():
    roles = ("permissible", "impermissible")
    mixed = [
        v.Scenario(
            f"a binary {binary} outcome, and an amount as closely related",
            partial(_binary_and_amount, binary, amount),
            **{amount: v.Continuous(amount)},
            truth={"concordance": 0},
        )
        for binary, amount in (roles, roles[::-1])
    ]
    rare = v.Scenario.logistic("twins with a rate of .03", [(0.03, 1)] * 2)
    useless = v.Scenario.logistic("a useless score", [(0.3, 0)] * 2)
    named = map(resolve_scenario, ("twins", "few_clusters", "cluster_attribute", "weighted_twins"))
    skewed = _scenario("log-normal twins", log_normal, log_normal, "concordance", 0)
    nulls = [replace(s, truth={"concordance": 0}) for s in (*named, rare, useless)]
    return simulated([*nulls, skewed, *mixed, "small_gap"], scale="concordance")


def other_studies():
    noisier = partial(kept_shares, studies.noisier_score)
    in_clusters = studies.FAMILY_NULLS["one proxy, 50 clusters"] | {"variance": "jackknife"}
    rows = {
        "`compare_scores` of z, then z + noise; (.5, 1.5), (.5, 1); 5,000 rows": noisier(
            outcomes=[(0.5, 1.5), (0.5, 1)], noise=1, noisy_first=False
        ),
        "`compare_scores` of z + 1.2·noise, then z; (.05, 1.3), (.5, 1); 5,000 rows": noisier(
            outcomes=[(0.05, 1.3), (0.5, 1)], noise=1.2, noisy_first=True
        ),
        "`compare_scores` with no true gain; an impermissible outcome of 20 clusters; 900 rows": (
            kept_shares(rough.gain_in_clusters)
        ),
        '`falsify_by` with `"bayes"`: any of 10 null strata, beside 10 valid ones; 20,000 rows': (
            kept_shares(studies.half_null_strata)
        ),
        "Romano-Wolf: any of five nulls in 50 clusters; 1,000 rows": {
            "passes": kept_shares(studies.family, **in_clusters)["romano-wolf"]
        },
    }
    return pd.DataFrame([{"analysis": name} | shares for name, shares in rows.items()])
