"""Steiger's test and Zou's interval, where the score's two correlations are equal."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

import validity as v
from docs.scripts.error_rates.running import Run, Tables, error_row
from validity.stats.arrays import Array

ROWS, REPLICATES, POWERS, STEEPER = 1_000, 1_000, 200, 1.5
Outcomes = Callable[[Array, np.random.Generator], Array]


def events(intercept: float) -> Outcomes:
    return lambda signal, rng: rng.random(signal.shape) < expit(intercept + 2 * signal)


def amounts(signal: Array, rng: np.random.Generator) -> Array:
    return signal + rng.standard_normal(signal.shape)


# Each has the score, from a standard normal, and two exchangeable outcomes, from their signals.
CASES: dict[str, tuple[Callable[[Array], Array], Outcomes]] = {
    "all normal": (np.positive, amounts),
    "binary outcomes": (np.positive, events(0)),
    "rare outcomes": (np.positive, events(-3)),
    "binary outcomes, a log-normal score": (np.exp, events(0)),
    "rare outcomes, a log-normal score": (np.exp, events(-3)),
    "log-normal outcomes and score": (np.exp, lambda signal, rng: np.exp(amounts(signal, rng))),
}


def trial(case: str, steeper: float, rng: np.random.Generator) -> dict[str, bool]:
    (shape, draw), z = CASES[case], rng.standard_normal(ROWS)
    good, bad = draw(0.4 * np.outer([steeper, 1], z), rng)
    kind = str if good.dtype == bool else v.Continuous
    result = v.falsify(
        {"score": shape(z), "good": good, "bad": bad},
        score="score",
        permissible=kind("good"),
        impermissible=kind("bad"),
        method="steiger",
    )
    lower, upper = result.contrasts.iloc[0][["lower", "upper"]]
    return {
        "own pass": result.evidence.passes(0.05),
        "verdict": result.verdict == "DISCRIMINANT",
        "Zou's interval misses": lower > 0 or upper < 0,
    }


def measure(run: Run) -> Tables:
    nulls, valid = (
        run.shares([(f"{x}, {steeper}", partial(trial, x, steeper), count) for x in CASES])
        for steeper, count in ((1, REPLICATES), (STEEPER, POWERS))
    )
    rows = [
        error_row("Steiger's test", case, key, nulls.iloc[k], key, power=valid[key].iloc[k])
        for k, case in enumerate(CASES)
        for key in ("own pass", "verdict", "Zou's interval misses")
    ]
    return {"cases": pd.DataFrame(rows)}
