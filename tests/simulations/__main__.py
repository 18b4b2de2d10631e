"""Run the long simulations of clean passes, and write docs/error-rates.md and its picture."""

from pathlib import Path

import pandas as pd

from tests.simulations import clean_passes, cost, picture, recorded
from tests.simulations.measure import kept_shares
from tests.simulations.tables import N, markdown, rate

DOCS = Path(__file__).parents[2] / "docs"


def both_rates(table, null=None, *more):
    """A row marked † is no null."""
    nulls = table["null"] if null is None else [null] * len(table)
    marks = ["" if is_null or null is not None else " †" for is_null in nulls]
    cells = {
        label: list(map(rate, table[column], table["replicates"], nulls))
        for label, column in (("passes", "pass_rate"), ("clean", "clean_pass_rate"))
    }
    shown = {"scenario": table["scenario"] + marks, "n": table["n"].map("{:,}".format)}
    return markdown(pd.DataFrame(shown | cells | {name: table[name] for name in more}))


def by_method(table, column):
    cells = list(map(rate, table[column], table["replicates"], table["null"]))
    wide = table.assign(cell=cells).pivot_table("cell", "scenario", "method", "first", sort=False)
    return markdown(wide.reset_index())


def studies(table):
    for column in ("passes", "clean"):
        table[column] = [None if pd.isna(x) else rate(x, null=True) for x in table[column]]
    return markdown(table)


def shares_kept(table):
    shown = table.assign(
        n=table["n"].map("{:,}".format),
        passes=table["passes"].map("{:.2f}".format),
        clean=[f"{100 * row.clean:.1f}±{100 * row.error:.1f}%" for row in table.itertuples()],
    )
    names = {
        "replicates": "data sets each",
        "passes": "pass rate",
        "clean": "passes that are clean",
    }
    return markdown(shown.drop(columns="error").rename(columns=names))


nulls, valid, clustered = (
    clean_passes.named_nulls(),
    clean_passes.named_valid(),
    clean_passes.clusters(),
)
costs, tails, ranks = clean_passes.costs(), clean_passes.heavy_tails(), clean_passes.concordance()
first, suspects, confirmed = clean_passes.search()
told = kept_shares(clean_passes.told_of_the_spline)["clean or told"]
rough, others = clean_passes.rough_nulls(), clean_passes.other_studies()
picture.draw(nulls, first, DOCS / "error-rates.png")

screening, second, _ = clean_passes.STAGES
kept = costs.query("gap == 0.05 and n == 3_000").set_index("populations")["clean"]
mean_error = (first["clean_pass_rate_error"] ** 2).sum() ** 0.5 / len(first)

page = f"""# Error rates

![The rates of passes and of clean passes, where a pass is wrong](error-rates.png)

Where a pass is wrong, the default test alone can pass far more often than α = .05. Among
{len(first)} nulls drawn at random, {first["pass_rate"].mean():.1%} of the data sets passed, and
{first["clean_pass_rate"].mean():.1%} passed [cleanly](checks.md). The highest confirmed rate of
clean passes was {confirmed["clean_pass_rate"].max():.1%}.

## Advice

- **Use `"t"`, and rely only on a clean pass.** Choose `scale="skill"` when the base rates differ,
  and `scale="concordance"` for heavy-tailed amounts, or when only the ranking matters.
- **Plan for a clean pass**, with `clean_power` from `power`. At 3,000 rows, with skills higher by
  .05, {kept["hiding nothing"]:.0%} of passes stay clean if Platt's curve sees the whole leak, and
  {kept["any"]:.0%} over all shapes ([the cost](#the-cost)).
- With clusters, keep the default jackknife. A dozen sites are enough for a clean pass.
- `"bootstrap"` and `"bayes-bootstrap"` agree closely with `"t"`. Take the first for intervals that
  allow for skew, and the second for a probability.
- Take `"bayes"` to pool proxies or strata. With many proxies and one weak one its plain pass
  [exceeds α](bayes-rates.md), so quote the unpooled probability beside it.
- Take `"published"` to reproduce the paper, and report `"t"` beside it. It, `"wilcoxon"` and
  `"rank"` do not hold α for a claim about expected loss, so their higher pass rates are not power.

## Known gaps

A clean pass comes more often than α in these cases, which are bold in the tables:

- the concordance scale, where a few clusters hold most of the proxy's misordered pairs;
- an amount whose mean rises steeply in the top percent of the scores;
- `compare_scores`, where the impermissible outcome belongs to a few clusters.

## How to read the tables

This page is written by `python -m tests.simulations`. [Each method's pass rates](method-rates.md)
and [the audits' rates](audit-rates.md) have pages of their own.

A cell is a share of {N:,} data sets, ± its Monte Carlo error, under the default method unless
stated. **Bold** marks an error rate over .065, three Monte Carlo errors above α. In a row marked †
a pass is right. The manual [describes the named scenarios](scenarios.md#the-named-scenarios).

## Named scenarios

A clean pass is wrong in all of these. In the last three the contrast is truly above 0, and the
score leaks all the same.

{both_rates(nulls, True, "scale")}

In these a pass is right:

{both_rates(valid, False, "scale")}

In `skewed_valid` under Platt's curve, {rate(told)} of the results either passed cleanly or said
that the spline would.

## Nulls drawn at random

[`Scenario.random`](scenarios.md#populations-at-random) 0 to {len(first) - 1} each had {screening}
data sets. The checks were tuned on other numbers, from 1,000 up. The mean rate of clean passes was
{first["clean_pass_rate"].mean():.4f}±{mean_error:.4f}, and {int(first["failed"].sum())} analyses
failed. The {len(suspects)} populations at {clean_passes.SUSPECT:g} or more had {second} fresh data
sets. The worst {clean_passes.WORST} of those, and any other over .06, then had {N:,} fresh ones:

{both_rates(confirmed, True, "population")}

## Jumps, and skewed concordances

The random populations lack these nulls. In the first four the impermissible outcome jumps, and the
proxy is logistic with the same true skill. The checks were tuned on such cases with other numbers.

{both_rates(rough, True, "scale")}

## The cost

These are the first 100 random populations whose lowest skill on a proxy is higher by `gap`, and the
first 100 that *hide nothing*: with unlimited rows, Platt's curve would find all but
{cost.MOST_HIDDEN:g} of the skill on the impermissible outcome, and every proxy would have the
higher AUC. In the others Platt's curve passes more often than the gap warrants, or there is a real
leak in the ranking, so a check that holds α must deny more. Errors allow for the draw of
populations.

{shares_kept(costs)}

## Clusters

Twins in 600 rows, with half of every latent variance shared within a cluster. Unequal sizes follow
a log-normal. The bootstraps take 199 resamples and 200 draws. Every pass:

{by_method(clustered, "pass_rate")}

Clean passes:

{by_method(clustered, "clean_pass_rate")}

## Heavy tails

Two amounts on the skill scale, the impermissible one first. In a null their true R² are equal. The
constants of `heavy_tails` were tuned on Poisson, negative binomial, gamma, log-normal and t₃
outcomes, at other sizes.

{both_rates(tails)}

## The concordance scale

{both_rates(ranks)}

{recorded.section()}
## Studies

A pass is wrong in each, or in `compare_scores` misleading.

{studies(others)}
"""
(DOCS / "error-rates.md").write_text(page, encoding="utf-8")
