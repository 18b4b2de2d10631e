"""Error rates of the analyses that `simulate` does not run: families, strata and two scores."""

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.special import expit, logit, ndtr

import validity as v
from validity.studies.corrections import adjusted
from validity.studies.simulation.population import logistic_curve

N = 1_000
TESTED = [f"tested_{h}" for h in range(5)]


def shares(trial, replicates, n_jobs=None, **design):
    """The mean of each of a trial's results, over data sets with seeds 0, 1, 2 and so on."""
    trials = (delayed(trial)(np.random.default_rng(seed), **design) for seed in range(replicates))
    return pd.DataFrame(Parallel(n_jobs)(trials)).mean().to_dict()


def family(rng, proxies, correlation, slope=1, cluster_size=None, variance="sandwich"):
    """Five impermissible outcomes of one slope, whose noise is correlated, against some proxies."""

    def normal(*shape):
        own = rng.standard_normal((*shape, N))
        if cluster_size is None:
            return own
        shared = rng.standard_normal((*shape, N // cluster_size)).repeat(cluster_size, axis=-1)
        return (own + shared) / np.sqrt(2)

    score = normal()
    noise = np.sqrt(correlation) * normal() + np.sqrt(1 - correlation) * normal(len(TESTED))
    good = {f"proxy_{j}": ndtr(normal()) < expit(b * score) for j, b in enumerate(proxies)}
    data = dict(zip(TESTED, ndtr(noise) < expit(slope * score), strict=True)) | good
    data |= {"score": score, "site": np.arange(N) // (cluster_size or 1)}
    question = {"score": "score", "permissible": list(good), "impermissible": TESTED}
    cluster = cluster_size and "site"
    table = v.falsify_family(
        data, **question, correction="romano-wolf", cluster=cluster, variance=variance
    ).table
    p_values = {"romano-wolf": table["p_adjusted"]} | {
        name: adjusted(table["p_value"].to_numpy(), name, 0.05)
        for name in ("holm", "fixed-sequence", "sequential")
    }
    # Under a null any pass is an error. Otherwise each pass counts toward the power.
    summary = np.any if slope >= min(proxies) else np.mean
    return {name: summary(p <= 0.05) for name, p in p_values.items()}


def two_scores(rng, scale):
    """Two noisy readings of one trait, so that neither is the better score."""
    trait = rng.standard_normal(N)
    data = {name: trait + rng.standard_normal(N) for name in ("a", "b")}
    data["good"] = rng.random(N) < expit(1.5 * trait)
    data["bad"] = rng.random(N) < expit(logit(0.3) + 0.5 * trait)
    result = v.compare_scores(
        data, scores=["a", "b"], permissible="good", impermissible="bad", scale=scale
    )
    return {"passes": result.verdict == "DISCRIMINANT"}


def strata(rng):
    """Twins in each of four strata."""
    score = rng.standard_normal(2 * N)
    good, bad = rng.random((2, 2 * N)) < expit(score)
    data = {"score": score, "good": good, "bad": bad, "site": np.arange(2 * N) % 4}
    result = v.falsify_by(data, by="site", score="score", permissible="good", impermissible="bad")
    return {"passes": (result.table["verdict"] == "DISCRIMINANT").any()}


def _outcome(rng, rate, slope, z):
    intercept = logistic_curve(rate, slope).intercept
    return rng.random(len(z)) < expit(intercept + slope * z)


def noisier_score(rng, outcomes, noise, noisy_first):
    """compare_scores of a score z and of z plus noise, on 5,000 rows."""
    z = rng.standard_normal(5_000)
    data = {
        name: _outcome(rng, *outcome, z)
        for name, outcome in zip(("bad", "good"), outcomes, strict=True)
    }
    data |= {"plain": z, "noisy": z + noise * rng.standard_normal(len(z))}
    scores = ["noisy", "plain"] if noisy_first else ["plain", "noisy"]
    result = v.compare_scores(data, scores=scores, permissible="good", impermissible="bad")
    return {"passes": result.verdict == "DISCRIMINANT", "clean": result.clean_pass}


def half_null_strata(rng):
    """Whether any of 10 strata of twins passes cleanly under "bayes", beside 10 valid strata.

    Such a pass needs one under Holm's correction of the t-tests, so only then is the model sampled.
    """
    site, z = np.arange(20_000) % 20, rng.standard_normal(20_000)
    good, bad = rng.random((2, 20_000)) < expit([np.where(site < 10, 1, 1.5) * z, z])
    data = {"score": z, "good": good, "bad": bad, "site": site}
    question = {"score": "score", "permissible": "good", "impermissible": "bad"}
    table = v.falsify_by(data, by="site", **question).table
    if table["clean_pass"][:10].any():
        method = v.Bayes(draws=500, chains=2, tune=300, sensitivity=())
        table = v.falsify_by(data, by="site", **question, method=method).table
    return {"clean": table["clean_pass"][:10].any()}


FAMILY_NULLS = {
    "one proxy, correlation 0": {"proxies": [1], "correlation": 0},
    "one proxy, correlation 0.9": {"proxies": [1], "correlation": 0.9},
    "three proxies, one at the boundary": {"proxies": [2, 1, 2], "correlation": 0.5},
    "one proxy, 50 clusters": {"proxies": [1], "correlation": 0.5, "cluster_size": 20},
}
FAMILY_POWER = {"slope": 0.7, "proxies": [1], "correlation": 0.9}
