"""Run the long simulations, and write docs/method-rates.md."""

from pathlib import Path

import numpy as np
import pandas as pd

from tests.simulations import measure, reference
from tests.simulations.tables import markdown, rate

N = measure.REPLICATES


def rates(table, *columns, null=False):
    nulls = np.broadcast_to(null, len(table))
    cells = {name: list(map(rate, table[name], [N] * len(table), nulls)) for name in columns}
    return markdown(table.assign(**cells))


def wide(table):
    ran = table[table["reason"] == ""]
    cells = list(map(rate, ran["pass_rate"], ran["replicates"], ran["null"]))
    ran = ran.assign(cell=cells, scenario=ran["scenario"] + np.where(ran["null"], "", " †"))
    table = ran.pivot_table("cell", "scenario", "method", aggfunc="first", sort=False)
    return markdown(table.reset_index())


def agreement(table):
    ours = table[table["method"].isin(["published", "t"]) & (table["reason"] == "")]
    p_values = [
        reference.p_value(found, N, expected)
        for name, by_size in reference.PASS_RATES.items()
        for n, row in by_size.items()
        for found, expected in zip(
            ours[(ours["scenario"] == name) & (ours["n"] == n)]["pass_rate"], row, strict=True
        )
    ]
    return (
        f"An independent implementation gives {len(p_values)} of these rates, at 2,000 and at 300 "
        f"rows. Fisher's test of the difference has p under .05 in "
        f"{sum(p < 0.05 for p in p_values)} of them, and its smallest p is {min(p_values):.3f}."
    )


first, small = measure.every_method(), measure.small_samples().table
every = pd.concat([first.table, measure.bayes().table], ignore_index=True)
loss, skill = (every[every["scale"] == scale] for scale in measure.SCALES)
hard, (planned, fresh) = measure.hard_cases(), measure.planned_size()
at_zero = every[(every["truth"].abs() < 1e-4) & (every["scenario"] != "constant_score")]
coverage = at_zero[at_zero["scenario"] != "lognormal_twins"].groupby("method", sort=False)[
    "coverage"
]
families = measure.families()

page = f"""# Each method's pass rates

This page is written by `python -m tests.simulations.methods`.

Every pass counts here, clean or not, and clusters take `variance="sandwich"`. The rates of clean
passes, and of the jackknife, are with [the error rates](error-rates.md).

A cell is the share of simulated data sets that pass at α = .05, ± its Monte Carlo error. In a row
marked † the contrasts are truly above 0, so the share is a power. In every other row a pass is an
error, and **bold** marks a rate over three Monte Carlo errors above α. A method that does not apply
is left blank. The manual [describes each scenario](scenarios.md#the-named-scenarios).

Data sets have 2,000 rows unless stated. There are {N:,} for each cell. Of all the analyses in the
first two tables, {int(every["failed"].sum())} failed. To save time, `bootstrap` takes 499
resamples, `bayes-bootstrap` 500 draws, and `bayes-exact` 2,000 draws with no refits under other
priors. `bayes` has the same posterior as `bayes-exact`, and so the same rates.

## The loss scale

{wide(loss)}

In `noise`, `leak` and `u_leak` the contrast is truly above 0, yet the score is useless or leaks.
The cautions are there for those.

## The skill scale

{wide(skill)}

## At 300 rows

On the loss scale:

{wide(small[small["scale"] == "loss"])}

On the skill scale:

{wide(small[small["scale"] == "skill"])}

{agreement(pd.concat([first.table, small]))}

## Intervals

The coverage of 95% intervals, over the scenarios above in which the smallest contrast is 0, apart
from the constant score and the log-normal outcomes:

{markdown(coverage.agg(lowest="min", median="median").round(3).reset_index())}

## Each remedy is needed

The t-test's pass rate without each of the library's remedies, and with it:

{rates(measure.without_remedies(), "without", "with")}

## Hard cases

These are all nulls. The log-normal rows have 800 rows, with and without a transform.

{wide(hard)}

## Families, strata and two scores

Five impermissible outcomes with correlated noise, on 1,000 rows and shared folds. An error is any
pass among five true nulls, and power is the share of five false ones that pass.

{rates(families, *families.columns[1:], null=families["design"].str.startswith("error"))}

{rates(measure.other_studies(), "passes", null=True)}

For a power of .8 in `small_gap`, `power` gave {planned.sample_size:,} rows (interval
{planned.sample_size_lower:,} to {planned.sample_size_upper:,}). Fresh data sets of that size passed
at a rate of {rate(fresh["pass_rate"])}.
"""
(Path(__file__).parents[2] / "docs/method-rates.md").write_text(page, encoding="utf-8")
