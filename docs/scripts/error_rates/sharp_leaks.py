"""Nulls in 50 bins of the population, whose leak is so sharp that the sample's bins blur it."""

import pandas as pd

import validity as v
from docs.scripts.error_rates.running import N, Run, Tables, error_row

SIZES = {"grid, base_rate 0.03, skill 0.7, shape wave": 900, "grid, skill 0.7, shape step": 1_200}


def measure(run: Run) -> Tables:
    rows = []
    for name, n in SIZES.items():
        study = v.simulate(name, n=n, replicates=run.count(N), seed=run.block)
        found = study.table.iloc[0].to_dict() | {"replicates": run.count(N)}
        also = {"withheld": found["withheld_rate"], "truth": found["truth"]}
        case = f"`{name}`, {n:,} rows"
        rows.append(error_row("sharp leaks", case, "verdict", found, "pass_rate", **also))
    return {"cases": pd.DataFrame(rows)}
