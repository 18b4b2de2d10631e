"""Measure the false passes and the power of each pooling, and write docs/bayes-rates.md."""

from pathlib import Path

import pandas as pd

import validity as v
from tests.simulations.clean_passes import simulated
from tests.simulations.tables import N, markdown, rate

NUTS_REPLICATES = 200
EXACT = {"sampler": "exact", "draws": 1_000, "chains": 2, "sensitivity": ()}
METHODS = {"t": "t"} | {
    pooling: v.Bayes(pooling=pooling, **EXACT) for pooling in ("normal", "none")
}
ROBUST = {"robust": v.Bayes(pooling="robust", draws=500, chains=2, tune=200, sensitivity=())}
SCENARIOS = [
    v.Scenario.logistic("slopes: one of 1, and seven of 1.3", [(0.5, 1)] * 2 + [(0.5, 1.3)] * 7),
    v.Scenario.logistic("slopes: eight of 1.2", [(0.5, 1)] + [(0.5, 1.2)] * 8),
]

table = pd.concat([simulated(SCENARIOS, METHODS), simulated(SCENARIOS, ROBUST, NUTS_REPLICATES)])
shown = pd.DataFrame({"pooling": ["normal", "robust", "none", "t"]})
for scenario, name in zip(SCENARIOS, ("false passes", "power"), strict=True):
    rows = table[table["scenario"] == scenario.name].set_index("method").loc[shown["pooling"]]
    for label, column in ((name, "pass_rate"), (f"clean {name}", "clean_pass_rate")):
        shown[label] = list(map(rate, rows[column], rows["replicates"], rows["null"]))

page = f"""# The cost of pooling

This page is written by `python -m tests.simulations.pooling`.

Data sets have 2,000 rows, and eight proxies. Every outcome has a base rate of .5, and the
impermissible one has a slope of 1 on a normal score. For the false passes, one proxy has that slope
too, and seven have 1.3. For the power, all eight have 1.2. A cell is a share ± its Monte Carlo
error, and **bold** marks an error rate over three such errors above α = .05. The last row is the
t-test.

{markdown(shown)}

Pooling buys its power with false passes. A clean pass must also hold without pooling, so it keeps
α and gives that power up. To claim that *every* proxy is predicted better, quote the clean pass
or the t-test. Quote the pooled probability where you held the proxies to be alike beforehand.

There are {N:,} data sets for each cell, and {NUTS_REPLICATES} under `"robust"`, which needs NUTS.
To save time the chains are short, and nothing is refitted under other priors.
{int(table["failed"].sum())} analyses failed.
"""
(Path(__file__).parents[2] / "docs/bayes-rates.md").write_text(page, encoding="utf-8")
