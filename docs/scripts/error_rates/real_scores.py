"""Real scores, with their two outcomes swapped in a random half of the rows."""

from functools import partial

import numpy as np
import pandas as pd

import validity as v
from docs.scripts import Arguments
from docs.scripts.error_rates.running import N, Run, Tables, error_row, generator
from tests.simulations import trials
from tests.simulations.populations import Study
from tests.simulations.real_data import SCORES, columns

ROWS, ORDERS = 2_000, 20


def swapped(named: tuple[str, ...], rng: np.random.Generator, gap: float) -> Study:
    data = columns(*named)
    rows, swap = rng.choice(len(data["score"]), ROWS, replace=False), rng.random(ROWS) < 0.5
    pair = np.stack([data["good"][rows], data["bad"][rows]])
    good, bad = np.where(swap, pair[::-1], pair)
    return Study({"score": data["score"][rows], "good": good, "bad": bad}, ["good"], "bad", {})


def reordered(run: Run, named: tuple[str, ...]) -> dict[str, float]:
    table = pd.DataFrame(columns(*named))
    question: Arguments = {"score": "score", "permissible": "good", "impermissible": "bad"}
    orders = (generator(run.block, "order", k).permutation(len(table)) for k in range(ORDERS))
    results = [v.falsify(table.iloc[x], **question, seed=k) for k, x in enumerate(orders)]
    passes = sum(x.verdict == "DISCRIMINANT" for x in results)
    spread = float(np.ptp([x.p_value for x in results]))
    return {"orders": ORDERS, "passes": passes, "range of the p-value": spread}


def measure(run: Run) -> Tables:
    names = [f"{x[0]}: `{x[1]}`, for `{x[2]}` and `{x[3]}`" for x in SCORES]
    orders = [{"case": name} | reordered(run, x) for name, x in zip(names, SCORES, strict=True)]
    found = run.shares([(x[0], partial(trials.verdict, partial(swapped, x)), N) for x in SCORES])
    rows = [
        error_row("real scores", name, "verdict", x, "passes", withheld=x["withheld"])
        for name, x in zip(names, found.to_dict("records"), strict=True)
    ]
    return {"cases": pd.DataFrame(rows), "orders": pd.DataFrame(orders)}
