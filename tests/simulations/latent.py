"""Measure the latent model's false passes and its power, and write docs/latent-rates.md."""

from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from joblib import Memory, Parallel, delayed
from scipy.optimize import brentq

from tests.simulations.latent_data import Proxies
from tests.simulations.measure import FOLDER, RUNNING
from tests.simulations.tables import markdown, rate
from validity.studies.latent import summaries

NULLS, OTHERS = 200, 50
SHORT = {"draws": 200, "chains": 2, "tune": 100}


def null(**fields):
    """With the construct's slope at which the true skills are equal."""
    scenario = Proxies(**fields)
    slope = brentq(lambda slope: replace(scenario, slope=slope).contrast(), 0.05, 6)
    return replace(scenario, slope=round(slope, 4))


HOLDING = {
    "noisy": Proxies(),
    "biased by .5": Proxies(bias=(0.5, 0.5)),
    "biased by 1": Proxies(bias=(1, 1)),
    "noisy, valid †": Proxies(slope=1.5),
}
BROKEN = {
    "two of three have errors that correlate by .4": (Proxies(shared=0.4), "platt"),
    "the same, by −.4": (Proxies(shared=-0.4), "platt"),
    "the only two, by −.4": (Proxies(count=2, shared=-0.4), "platt"),
    "one of three has a slope of .6 in the score": (Proxies(direct=(0.6,)), "platt"),
    "all three have a slope of .2": (Proxies(direct=(0.2,) * 3), "platt"),
    "all have .5, only with the construct; rates of .2; 10,000 rows": (
        Proxies(direct=(0.5,) * 3, direct_by_class=(0, 1), intercept=-1.65, n=10_000),
        "platt",
    ),
    "all have .4, only without it": (Proxies(direct=(0.4,) * 3, direct_by_class=(1, 0)), "platt"),
    "the construct's curve is a step": (null(curve="step"), "platt"),
    "g's curve bends": (null(curve_of_g="bend"), "platt"),
    "the same, under the spline": (null(curve_of_g="bend"), "spline"),
    "g's curve is level up to z = 1, under the spline": (null(curve_of_g="hinge"), "spline"),
}


def _trial(scenario, calibration, seed):
    with patch.object(summaries, "draws_of", lambda *_: None):  # Only ArviZ would read them.
        result = scenario.test(np.random.default_rng(seed), calibration=calibration, **SHORT)
    codes = sorted({c.code for c in result.cautions if c.serious} - {"convergence"})
    passes = result.verdict == "DISCRIMINANT"
    return {
        "passes": passes,
        "clean": passes and not codes,
        "plain test": result.plain.verdict == "DISCRIMINANT",
        "covers": result.lower < scenario.contrast() < result.upper,
        "codes": codes,
    }


def measured(scenario, replicates, calibration="platt"):
    trial = Memory(FOLDER / "latent", verbose=0).cache(_trial)
    jobs = (delayed(trial)(scenario, calibration, seed) for seed in range(replicates))
    trials, is_null = pd.DataFrame(Parallel(RUNNING["n_jobs"])(jobs)), scenario.contrast() < 1e-4
    shares = trials["codes"].explode().value_counts() / replicates
    cells = {
        x: rate(trials[x].mean(), replicates, is_null) for x in ("passes", "clean", "plain test")
    }
    return cells | {
        "coverage": f"{trials['covers'].mean():.2f}",
        "cautions": ", ".join(f"`{code}` {x:.2f}" for code, x in shares[shares >= 0.05].items()),
    }


def holding():
    return pd.DataFrame(
        {"proxies": name, "count": count}
        | measured(replace(scenario, count=count), OTHERS if "†" in name else NULLS)
        for name, scenario in HOLDING.items()
        for count in (2, 3, 6)
    )


def broken():
    return pd.DataFrame(
        {"null": name} | measured(scenario, OTHERS, calibration)
        for name, (scenario, calibration) in BROKEN.items()
    )


def page():
    return f"""# The latent model's error rates

This page is written by `python -m tests.simulations.latent`.

Data sets have 2,000 rows and a normal score. The impermissible outcome g and
[the construct](latent.md) each have a base rate of .5 and a slope of 1, so a pass is wrong. In a
row marked † the construct's slope is 1.5, and a pass is right. The proxies take turns at
sensitivities of .8, .7 and .85, and specificities of .85, .9 and .75. A bias raises every proxy's
log odds where g is 1.

A cell is a share ± its Monte Carlo error, and **bold** marks an error rate over three such errors
above α = .05. *Coverage* is that of the contrast's 95% interval. *Cautions* lists the serious ones
that 5% of the data sets or more raised. To save time there are {SHORT["chains"]} chains of
{SHORT["draws"]} draws, so `convergence` is not counted against a clean pass.

## Where the model holds

Each null has {NULLS} data sets, and each valid score {OTHERS}.

{markdown(holding())}

## Where it does not

Each has {OTHERS} data sets, and equal true skills. Errors correlate on a latent normal scale.

{markdown(broken())}
"""


if __name__ == "__main__":
    (Path(__file__).parents[2] / "docs/latent-rates.md").write_text(page(), encoding="utf-8")
