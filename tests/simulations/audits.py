"""Run the long simulations of the audits and of choosing a score, and write docs/audit-rates.md."""

from pathlib import Path

import numpy as np
import pandas as pd

from tests.simulations import audit_coverage, choice_trials, gap_trials
from tests.simulations.measure import kept_shares
from tests.simulations.tables import N, markdown, rate

DESIGNS = ("rows", "weights", "cluster", "Survey")


def measured(trial, replicates=N, **design):
    shares = kept_shares(trial, replicates, **design)
    return {name: rate(share, replicates) for name, share in shares.items()}


def false_gaps():
    rows = []
    for n, replicates in ((500, N), (200_000, 500)):
        for shape in gap_trials.SHAPES:
            design = {"trial": gap_trials.two_groups, "shape": shape, "n": n}
            null = kept_shares(replicates=replicates, **design)
            power = measured(replicates=replicates // 5, gap=8 / n**0.5, **design)["gap"]
            rows.append(
                {"relation": shape, "n": f"{n:,}", "data sets": f"{replicates:,}"}
                | {"false gaps": rate(null["gap"], replicates, null=True), "power": power}
                | {"Cleary's intercept": rate(null["cleary"], replicates, null=True)}
            )
    return markdown(pd.DataFrame(rows))


def sparse_gaps():
    rows = []
    for outcome in gap_trials.SPARSE:
        for name, sizes in {"950 and 50": (950, 50), "600 and 7 of 100": (600, *[100] * 7)}.items():
            design = {"trial": gap_trials.small_groups, "outcome": outcome, "sizes": sizes}
            null, power = (
                kept_shares(replicates=1_000, **design),
                measured(replicates=200, gap=1.2, **design),
            )
            found = {"false gaps": rate(null["gap"], 1_000, null=True), "power": power["gap"]}
            rows.append({"outcome": outcome, "groups": name} | found)
    return markdown(pd.DataFrame(rows))


def few_selected():
    cases = {
        "2,000 and 5 of 30, 2% selected": ((2_000, *[30] * 5), 0.02, 0, 0),
        "1,000 and 50, 5%, weights": ((1_000, 50), 0.05, 0.5, 0),
        "1,000 and 5 of 50, 20%, wide weights": ((1_000, *[50] * 5), 0.2, 1, 0),
        "2,000 and 500, 3%, clusters": ((2_000, 500), 0.03, 0, 0.3),
        "1,500 and 3 of 150, 7%, both": ((1_500, *[150] * 3), 0.07, 0.7, 0.15),
    }
    keys = ("sizes", "rate", "spread", "together")
    rows = [
        {"equal groups": name}
        | measured(gap_trials.few_selected, 1_000, **dict(zip(keys, case, strict=True)))
        for name, case in cases.items()
    ]
    return markdown(pd.DataFrame(rows))


def crossed():
    rows = [{"design": x} | measured(gap_trials.crossed_gaps, n=1_500, design=x) for x in DESIGNS]
    return markdown(pd.DataFrame(rows))


def impact():
    equal, cases = (1.0,) * 6, {}
    cases["2 equal"] = (200, "rows", equal[:2])
    cases["12 equal"] = (1_500, "rows", equal * 2)
    cases |= {f"6 equal, {design}": (1_500, design, equal) for design in DESIGNS}
    cases["1 and .8"] = (1_500, "rows", (1, 0.8))
    cases["1 and five at .8"] = (6_000, "rows", (1, *[0.8] * 5))
    cases["1 and .5"] = (1_500, "rows", (1, 0.5))
    cases |= {
        f"6 from 1 to .4, {x}": (3_000, x, tuple(np.linspace(1, 0.4, 6))) for x in DESIGNS[::3]
    }
    rows = [
        {"true ratios": name, "n": f"{n:,}"}
        | measured(gap_trials.impact, 1_000, n=n, design=design, ratios=ratios)
        for name, (n, design, ratios) in cases.items()
    ]
    return markdown(pd.DataFrame(rows))


def best_sets():
    rows = []
    for scores, replicates in ((2, 1_000), (5, 1_000), (20, 300)):
        for proxies in (1, 3):
            design = {"trial": choice_trials.ranking, "scores": scores, "proxies": proxies}
            tied = measured(replicates=replicates, **design)
            leaky = measured(replicates=replicates // 5, leak=0.4, **design)
            rows.append(
                {"scores": scores, "proxies": proxies, "data sets": f"{replicates:,}"}
                | {"tied: holds the first": tied["holds the best"], "holds all": tied["holds all"]}
                | {"leaking: holds the best": leaky["holds the best"]}
                | {"drops a given other": leaky["drops the last"]}
            )
    return markdown(pd.DataFrame(rows))


def pooled_sites():
    rows = [
        {"sites": count, "τ": tau} | measured(choice_trials.sites, 500, count=count, tau=tau)
        for count in (4, 12)
        for tau in (0, 0.03, 0.08)
    ]
    small = measured(
        choice_trials.sites, 300, count=20, tau=0, sizes=(80, 120), mean=0.16, leak=0.3
    )
    return markdown(pd.DataFrame([*rows, {"sites": "20, of 100 rows", "τ": 0} | small]))


def error_rates():
    found = {x: measured(audit_coverage.audit, **d) for x, d in audit_coverage.DESIGNS.items()}
    return markdown(pd.DataFrame(found).rename_axis("interval").reset_index())


def page():
    return f"""# The audits' error rates

This page is written by `python -m tests.simulations.audits`. A cell is a share of simulated data
sets, ± its Monte Carlo error, at α = .05. There are {N:,} unless stated.

## Label bias

The score is log-normal and calibrated alike in two groups, whose logarithms differ by a standard
deviation. In the last relation each data set draws its own curve and skew, with skewed noise. Power
is from a fifth as many data sets, against a gap of 8/√n, or 0.4 of that for the binary outcome.
Cleary's test assumes a straight line, and **bold** marks a rate over three errors above α.

{false_gaps()}

Small groups, with a rare or skewed outcome: how often any simultaneous interval excludes 0, in
1,000 data sets. For the power, in 200, the last group's outcome is 3 to 7 times as high.

{sparse_gaps()}

The coverage of 95% intervals among six crossed cells of 1,500 rows, the smallest with 4% of them.
Weights are log-normal. `cluster` has {gap_trials.SITES} sites of unequal size and make-up, and
`Survey` has those in 10 strata, with the weights. The last column is how often the partially pooled
gaps have the smaller squared error.

{crossed()}

## Adverse impact

The coverage of 95% intervals, and how often something is found, in 1,000 data sets under the same
designs. The highest rate is .3, and the last group is the smallest. To find any difference is an
error among equal groups, and to show a ratio below four fifths is one in all but the last three
rows.

{impact()}

Small groups, in which few are selected:

{few_selected()}

## Error rates by group

The coverage of the 95% intervals of `disparate_impact` and `baseline_metrics`, for a score that is
calibrated alike in two groups whose means are half a standard deviation apart. Each should be near
.95, as should the last row.

{error_rates()}

## The best of many scores

`rank_scores` on 1,000 rows. Either all scores and all proxies are equally good, which is the
hardest case, or every score but one leaks, in a fifth as many data sets. With one proxy the set
should hold *all* tied scores at 95%. With several it promises that for each one.

{best_sets()}

## Pooled sites

The coverage of `falsify_by(...).pooled` in 500 data sets. Sites have 200 to 800 rows, for a
standard error near .035, and their true contrasts are normal with standard deviation τ. The last
row has 300 data sets and a faint leak, where [the method fails](studies.md).

{pooled_sites()}
"""


if __name__ == "__main__":
    (Path(__file__).parents[2] / "docs/audit-rates.md").write_text(page(), encoding="utf-8")
