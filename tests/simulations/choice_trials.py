"""One data set each for `rank_scores` and for pooled sites, and whether the truth was held."""

from functools import cache

import numpy as np
from scipy.special import entr, expit

import validity as v

NODES, MASSES = np.polynomial.hermite_e.hermegauss(81)


def ranking(rng, scores, proxies, leak=0.0, n=1_000):
    """Each score is the construct plus noise of its own. All but the first add some of a trait.

    That trait drives the impermissible outcome, so the first score is the best, or with no leak one
    of the best.
    """
    construct, trait = rng.standard_normal((2, n))
    data = {f"y{j}": rng.random(n) < expit(1.5 * construct) for j in range(proxies)}
    question = {"permissible": list(data), "impermissible": "bad", "scale": "skill"}
    data["bad"] = rng.random(n) < expit(0.7 * construct + trait - 0.5)
    names = [f"s{k}" for k in range(scores)]
    for k, name in enumerate(names):
        data[name] = construct + 0.6 * rng.standard_normal(n) + leak * (k > 0) * trait
    best = v.rank_scores(data, scores=names, **question).best
    return {
        "holds the best": "s0" in best,
        "holds all": len(best) == scores,
        "drops the last": names[-1] not in best,
    }


def skill(slope):
    """Of a standard normal score, for an outcome with P(y = 1) = logistic(slope · score)."""
    p = expit(slope * NODES)
    return 1 - np.average(entr(p) + entr(1 - p), weights=MASSES) / np.log(2)


@cache
def slopes_by_contrast(leak):
    slopes = np.linspace(0, 8, 801)
    return [skill(slope) - skill(leak) for slope in slopes], slopes


def sites(rng, count, tau, mean=0.1, sizes=(200, 800), leak=1.0):
    """Sites whose true contrasts are normal. One more is drawn and not seen."""
    contrasts = rng.normal(mean, tau, count + 1)
    site = np.repeat(np.arange(count), rng.integers(*sizes, count))
    score, slope = rng.standard_normal(len(site)), np.interp(contrasts, *slopes_by_contrast(leak))
    good, bad = rng.random((2, len(site))) < expit([slope[site] * score, leak * score])
    data = {"score": score, "good": good, "bad": bad, "site": site}
    result = v.falsify_by(
        data, score="score", permissible="good", impermissible="bad", by="site", scale="skill"
    )
    found = result.pooled.iloc[0]
    return {
        "the mean": found["lower"] <= mean <= found["upper"],
        "a new site": found["prediction_lower"] <= contrasts[-1] <= found["prediction_upper"],
        "finds that sites differ": found["heterogeneity_p_value"] < 0.05,
        "`pooled_weights`": any(x.code == "pooled_weights" for x in result.cautions),
    }
