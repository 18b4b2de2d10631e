"""One data set each for `label_bias` and `adverse_impact`, and whether the audit got it right."""

import numpy as np
from scipy.special import expit, ndtr, ndtri

import validity as v

SITES = 40


def random_curve(rng):
    """A rising curve of five smooth steps and a parabola, which differs in every data set."""
    heights, places, widths = (
        rng.exponential(0.6, 5),
        rng.normal(0.5, 1.3, 5),
        rng.uniform(0.1, 1, 5),
    )
    bend = rng.uniform(0, 0.3)
    return lambda z: expit((z[:, None] - places) / widths) @ heights + bend * np.maximum(z, 0) ** 2


# Each takes the latent score z, a generator and a gap, and gives the score and the outcome.
SHAPES = {
    "a logarithm": lambda z, rng, gap: (np.exp(z), z + gap + rng.standard_normal(len(z))),
    "a convex count": lambda z, rng, gap: (np.exp(z), rng.poisson(np.exp(z / 2) + gap)),
    "a steep binary": lambda z, rng, gap: (
        np.exp(1.5 * z),
        rng.random(len(z)) < 0.8 * expit(3 * z - 2) + 0.4 * gap,
    ),
    "drawn at random": lambda z, rng, gap: (
        np.exp(rng.uniform(0.3, 1.5) * z),
        random_curve(rng)(z) + gap + rng.standard_gamma(2, len(z)) * (0.3 + 0.6 * ndtr(z)),
    ),
}


def two_groups(rng, shape, n, gap=0.0):
    """The smaller group has 30% of the rows, and latent scores higher by a standard deviation."""
    group = rng.random(n) < 0.3
    score, y = SHAPES[shape](rng.standard_normal(n) + group, rng, gap * group)
    data = {"score": score, "y": y, "group": group.astype(int)}
    result = v.label_bias(data, score="score", outcome="y", group="group", reference=0)
    return {
        "gap": result.table.loc[1, "p_value"] < 0.05,
        "cleary": result.cleary.loc[1, "intercept_p_value"] < 0.05,
    }


SPARSE = {
    "2% with the outcome": lambda z, rng, gap: rng.random(len(z)) < 0.04 * ndtr(z) + gap / 10,
    "log-normal costs": lambda z, rng, gap: np.exp(z / 2 + 1.5 * rng.standard_normal(len(z)) + gap),
    "mostly no claim": lambda z, rng, gap: (
        (rng.random(len(z)) < expit(z - 2.5 + gap)) * rng.pareto(3, len(z))
    ),
}


def small_groups(rng, outcome, sizes, gap=0.0):
    """Only the last group has any gap."""
    group = np.repeat(np.arange(len(sizes)), sizes)
    z = rng.standard_normal(len(group))
    data = {"z": z, "y": SPARSE[outcome](z, rng, gap * (group == group[-1])), "group": group}
    table = v.label_bias(data, score="z", outcome="y", group="group").table
    return {"gap": not covers(table, "simultaneous", 0).all()}


def few_selected(rng, sizes, rate, spread=0.0, together=0.0):
    """Equal rates. `spread` is the weights' σ, and `together` the correlation in clusters of 10."""
    group = np.repeat(np.arange(len(sizes)), sizes)
    site, chance = np.arange(len(group)) // 10, rate
    options = {"weights": "weight"} if spread else {}
    if together:
        chance = rng.beta(*np.array([rate, 1 - rate]) * (1 / together - 1), site[-1] + 1)[site]
        options["cluster"] = "site"
    data = {"group": group, "site": site, "weight": rng.lognormal(0, spread, len(group))}
    data["score"] = chance - rng.random(len(group))
    table = v.adverse_impact(data, score="score", group="group", threshold=0, **options).table
    return {
        "the first ratio": covers(table, "impact_ratio", 1)[0],
        "all ratios at once": covers(table, "simultaneous", 1).all(),
        "any adjusted p < .05": (table["p_adjusted"] < 0.05).any(),
    }


def sampled(rng, n, design):
    """The design's columns and options, and two standard normal variables that follow it.

    Sites differ in size, and share a third of each variance.
    """
    site = rng.choice(SITES, n, p=rng.dirichlet(np.full(SITES, 5.0)))
    noise = rng.standard_normal((2, n))
    if design in ("cluster", "Survey"):
        noise = np.sqrt(2 / 3) * noise + np.sqrt(1 / 3) * rng.standard_normal((2, SITES))[:, site]
    columns = {"site": site, "stratum": site // 4, "weight": rng.lognormal(0, 0.6, n)}
    options = {
        "rows": {},
        "weights": {"weights": "weight"},
        "cluster": {"cluster": "site"},
        "Survey": {"design": v.Survey(weights="weight", psu="site", strata="stratum")},
    }
    return columns, options[design], noise


def cells(rng, noise, shares):
    """Each row's group. It follows the noise in part, so that sites differ in their make-up."""
    place = ndtr((noise + rng.standard_normal(len(noise))) / np.sqrt(2))
    return np.searchsorted(np.cumsum(shares)[:-1] / np.sum(shares), place)


def crossed_gaps(rng, n, design):
    """Six cells of 40% to 4% of the rows, with unequal gaps, means and variances."""
    data, options, noise = sampled(rng, n, design)
    cell, gaps = cells(rng, noise[0], [40, 25, 15, 10, 6, 4]), np.array([0, 0, 0.2, 0.2, 0.4, 0])
    z = rng.standard_normal(n) + cell / 5
    data |= {"score": np.exp(z), "y": np.tanh(z) + gaps[cell] + noise[1] * (1 + cell / 10)}
    data |= {"first": cell // 2, "second": cell % 2}
    table = v.label_bias(
        data, score="score", outcome="y", group=["first", "second"], reference=(0, 0), **options
    ).table
    errors = {x: ((table[x] - gaps)[1:] ** 2).mean() for x in ("gap", "pooled_gap")}
    return {
        "the smallest cell": table["gap_lower"].iloc[5] <= 0 <= table["gap_upper"].iloc[5],
        "all at once": covers(table, "simultaneous", gaps).all(),
        "finds the largest gap": table["simultaneous_lower"].iloc[4] > 0,
        "pooling comes nearer": errors["pooled_gap"] < errors["gap"],
    }


def covers(table, name, truth):
    return ((table[f"{name}_lower"] <= truth) & (truth <= table[f"{name}_upper"])).to_numpy()


def impact(rng, n, design, ratios, rate=0.3):
    """Groups shrink to a third of the first's size. The last has the lowest ratio."""
    data, options, noise = sampled(rng, n, design)
    ratios = np.array(ratios)
    group = cells(rng, noise[0], np.linspace(3, 1, len(ratios)))
    data |= {"score": noise[1] + ndtri(rate * ratios)[group], "group": group}
    table = v.adverse_impact(data, score="score", group="group", threshold=0, **options).table
    return {
        "the last rate": covers(table, "selection_rate", rate * ratios)[-1],
        "the last ratio": covers(table, "impact_ratio", ratios)[-1],
        "all ratios at once": covers(table, "simultaneous", ratios).all(),
        "any adjusted p < .05": (table["p_adjusted"] < 0.05).any(),
        "shown below four fifths": (table["simultaneous_upper"] < 0.8).any(),
    }
