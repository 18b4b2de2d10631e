"""The latent model, on the proxies of `tests/simulations/latent_data.py`."""

from contextlib import nullcontext
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd

from docs.scripts.error_rates.running import Run, Tables
from tests.simulations.latent_data import SHORT, Proxies, short_chains
from validity.studies.latent import summaries

# Each row has its scenario and its number of data sets.
TABLES = {
    "the model holds": {
        "null; proxies biased by .5": (Proxies(bias=(0.5, 0.5)), 140),
        "null; the score is noise": (Proxies(slope=0, slope_of_g=0), 30),
        "valid; a slope of 1.25": (Proxies(slope=1.25), 40),
        "valid; a slope of 1.5": (Proxies(slope=1.5), 30),
    },
    "a null where it does not": {
        "two errors correlate by −.4": (Proxies(shared=-0.4), 50),
        "one proxy has a slope of .6 in the score": (Proxies(direct=(0.6,)), 30),
        "all have a slope of .2": (Proxies(direct=(0.2,) * 3), 60),
        "all have .4, only without the construct": (
            Proxies(direct=(0.4,) * 3, direct_by_class=(1, 0)),
            50,
        ),
        "g's curve bends; a slope of .7": (Proxies(curve_of_g="bend", slope=0.7), 20),
        "only two proxies, whose errors correlate by −.4": (Proxies(count=2, shared=-0.4), 30),
    },
    "the default sampler": {
        "valid; a slope of 1.5": (Proxies(slope=1.5), 12),
        "the same, with two proxies": (Proxies(count=2, slope=1.5), 10),
    },
}


def trial(scenario: Proxies, short: bool, rng: np.random.Generator) -> dict[str, Any]:
    with short_chains() if short else nullcontext(), patch.object(summaries, "draws_of"):
        result = scenario.test(rng, **SHORT if short else {})

    def covers(table: pd.DataFrame, truth: Any, prefix: str = "") -> float:
        return np.mean((table[f"{prefix}lower"] <= truth) & (truth <= table[f"{prefix}upper"]))

    passes = {"passes": result.verdict, "plain test passes": result.plain.verdict}
    found: dict[str, Any] = {name: verdict == "DISCRIMINANT" for name, verdict in passes.items()}
    if result.withheld:
        return found | {"withheld": True, f"withheld as {result.cautions[0].code}": True}
    of_proxies = zip(summaries.QUANTITIES, scenario.accuracy_and_bias(), strict=True)
    return found | {
        "withheld": False,
        "covers the contrast": result.lower < scenario.contrast() < result.upper,
        "covers the skills": covers(result.outcomes, scenario.skills().round(9)),
        "covers the proxies": np.mean([covers(result.table, x, f"{k}_") for k, x in of_proxies]),
    }


def measure(run: Run) -> Tables:
    """Coverage is in the results that are not withheld. Most groups take short chains."""
    named = [(group, name, *x) for group, rows in TABLES.items() for name, x in rows.items()]
    jobs = [
        (f"{group}: {name}", partial(trial, scenario, "default" not in group), count)
        for group, name, scenario, count in named
    ]
    table = run.shares(jobs, batch=5).reset_index(drop=True)
    covered = table.filter(like="covers").columns
    table[covered] = table[covered].div(1 - table["withheld"], axis=0)
    return {"latent": pd.DataFrame([x[:2] for x in named], columns=["group", "case"]).join(table)}
