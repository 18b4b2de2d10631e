"""Counts whose rows are not repeated, and how far Dask's tally moves a result."""

from functools import partial
from typing import Final
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy.special import expit
from scipy.stats import norm

import validity as v
from docs.scripts import Arguments
from docs.scripts.error_rates.running import Run, Tables, error_row
from validity.runtime import limits

QUESTION: Arguments = {"score": "score", "permissible": "good", "impermissible": "bad"}
REPLICATES = 1_000
SCALES: Final = ("balanced", "skill")
SCORES = {
    "normal": lambda z: z,
    "log-normal": lambda z: np.exp(z),
    "a probability": lambda z: expit(3 * z - 3),
}
DESIGNS: dict[str, Arguments] = {
    "none": {},
    "weights": {"weights": "weight"},
    "weights and clusters": {"weights": "weight", "cluster": "site"},
    "a `Survey` with PSUs": {"design": v.Survey(weights="weight", psu="site", strata="area")},
    "a `Survey` without": {"design": v.Survey(weights="weight", strata="area")},
}


def tabulated(
    rng: np.random.Generator, people: int, intercept: float, gap: float
) -> dict[str, bool]:
    """A score of 30 values. Without a gap the two outcomes have the same curve."""
    z, good, bad = (x.ravel() for x in np.meshgrid(np.linspace(-3, 3, 30), [0, 1], [0, 1]))
    chance = norm.pdf(z)
    for y, slope in ((good, 1 + gap), (bad, 1)):
        chance = chance * np.abs(1 - y - expit(intercept + slope * z))
    table = {
        "score": z,
        "good": good,
        "bad": bad,
        "n": rng.multinomial(people, chance / chance.sum()),
    }
    with patch.object(limits, "REPEATED_PEOPLE", 0):
        falsify = partial(v.falsify, table, **QUESTION, counts="n", seed=int(rng.integers(2**32)))
        return {scale: falsify(scale=scale).verdict == "DISCRIMINANT" for scale in SCALES}


def counts(run: Run) -> pd.DataFrame:
    rows = []
    for people, intercept in ((2_000, 0), (2 * 10**6, -8), (10**8, 0), (10**10, -3)):
        base_rate = np.mean(expit(intercept + norm.ppf(np.linspace(0.001, 0.999, 999))))
        gap = 5 / np.sqrt(people * base_rate)
        trial = partial(tabulated, people=people, intercept=intercept)
        jobs = [
            (f"{people}, {x}", partial(trial, gap=x), n) for x, n in ((0, REPLICATES), (gap, 200))
        ]
        null, power = run.shares(jobs).to_dict("records")
        case = f"{people:,} people, a base rate of {base_rate:.1g}"
        rows += [
            error_row("counts", case, f"verdict, {x} scale", null, x, gap=gap, power=power[x])
            for x in SCALES
        ]
    return pd.DataFrame(rows)


def binning(n: int = 10**6) -> pd.DataFrame:
    """How far the bins move the contrast, as a share of its standard error."""
    from dask import dataframe

    rng, rows = np.random.default_rng(0), []
    z = rng.standard_normal(n)
    data = pd.DataFrame({"good": rng.random(n) < expit(z - 2), "bad": rng.random(n) < expit(z / 2)})
    for name, shape in SCORES.items():
        table = data.assign(score=shape(z), calibrates=data.index % 2)
        rows.append({"score": name})
        for scale in ("balanced", "loss", "skill", "concordance"):
            split = None if scale == "balanced" else "calibrates"
            exact, binned = (
                v.falsify(x, **QUESTION, split=split, scale=scale).contrasts.iloc[0]
                for x in (table, dataframe.from_pandas(table, npartitions=8))
            )
            moved = binned["estimate"] - exact["estimate"]
            rows[-1][scale] = abs(moved) / exact["std_error"]
    return pd.DataFrame(rows)


def moved_by_the_tally(n: int, rng: np.random.Generator) -> pd.DataFrame:
    from dask import dataframe

    z, site = rng.standard_normal(n), rng.integers(5_000, size=n)
    shift = rng.normal(0, 0.3, 5_000)[site]
    data = pd.DataFrame({"score": z, "site": site, "area": site % 10})
    data["good"], data["bad"] = (rng.random(n) < expit(x + shift) for x in (z - 2, z / 2))
    data["weight"], rows = rng.lognormal(z / 4 + data["bad"] / 2), []
    for name, design in DESIGNS.items():
        exact, tallied = (
            v.falsify(x, **QUESTION, **design)
            for x in (data, dataframe.from_pandas(data, npartitions=3))
        )
        first, second = exact.contrasts.iloc[0], tallied.contrasts.iloc[0]
        moved = (second - first).abs() / first["std_error"]
        rows.append(
            {"design": name, "contrast": moved["estimate"], "standard error": moved["std_error"]}
            | {"AUC": (tallied.outcomes["auc"] - exact.outcomes["auc"]).abs().max()}
        )
    return pd.DataFrame(rows)


def designs(run: Run) -> pd.DataFrame:
    """The most that the contrast and its error move, as shares of that error, and an AUC."""
    rng, tables = np.random.default_rng(1), []
    for n, count in ((30_000, run.count(10)), (3_000_000, 2)):
        each = pd.concat(moved_by_the_tally(n, rng) for _ in range(count))
        most = each.groupby("design", sort=False).max().reset_index()
        tables.append(most.assign(n=n, replicates=count))
    return pd.concat(tables)


def measure(run: Run) -> Tables:
    return {"cases": counts(run), "dask-scales": binning(), "dask-designs": designs(run)}
