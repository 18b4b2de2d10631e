"""The part of docs/error-rates.md on the data that studies have."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import expit

import validity as v
from tests.simulations.clean_passes import simulated
from tests.simulations.measure import kept_shares
from tests.simulations.tables import N, markdown, rate
from validity.studies.simulation import recorded_cases as cases
from validity.studies.simulation.scenario import of_recorded

FEWER = 400
RECORDINGS = ("censored", "mislabelled", "unseen", "survey", "age", "ordinal", "combined")
POPULATIONS, STAGES, MOST_ROWS = 12, (40, 200, N), 3_000
SUSPECT = 0.075

RAW = "the raw event", {"permissible": "proxy_1"}
AS_RECORDED = "the labels as recorded", {"permissible": "proxy_1", "impermissible": "impermissible"}
DROPPED = "dropping the unseen", {"options": {"missing": "drop"}}
NO_DESIGN = "no design", {"options": {}}
NO_COVARIATE = "no covariate", {"options": {"scale": "skill"}}
AS_AMOUNTS = (
    "`Continuous`",
    {
        "permissible": v.Continuous("proxy_1"),
        "impermissible": v.Continuous("impermissible"),
        "options": {"scale": "skill", "loss": "brier"},
    },
)


def nulls():
    """Each with its scale, and the shortcut that a user would otherwise take."""
    return {
        "censored": (cases.censored(), "loss", RAW),
        "censored, at any z alike": (cases.censored(0), "loss", RAW),
        "censored, more at high z": (cases.censored(0.7), "loss", RAW),
        "censored, by the impermissible outcome": (cases.censored(0, 1), "loss", RAW),
        "flipped_labels": (cases.flipped_labels(), "loss", AS_RECORDED),
        "flipped_labels, twins": (cases.flipped_labels((1, 1)), "loss", AS_RECORDED),
        "seen_by_sign": (cases.seen_by_sign(), "loss", DROPPED),
        "stratified_survey": (cases.stratified_survey(), "loss", NO_DESIGN),
        "only_age": (cases.only_age(), "skill", NO_COVARIATE),
        "ordinal_twins": (cases.ordinal_twins(), "skill", AS_AMOUNTS),
    }


def valid():
    return {
        "censored, slopes .6 and .9": (cases.censored(slopes=(0.6, 0.9)), "loss"),
        "a proxy with 15% flipped, 1 and 1.5": (cases.flipped_labels((1, 1.5), "proxy_1"), "loss"),
        "seen_by_sign, .8 and 1.2": (cases.seen_by_sign(slopes=(0.8, 1.2)), "loss"),
        "stratified_survey, .8 and 1.2": (cases.stratified_survey((0.8, 1.2)), "loss"),
        "given age, .6 and .9": (cases.only_age((0.6, 0.9)), "skill"),
        "ordinal, .8 and 1": (cases.ordinal_twins((0.8, 1)), "skill"),
    }


def imputed(rng, slope, n=1_000, count=5):
    """Twins, or a steeper proxy, that is missing in 40% of the rows, more often at high scores."""
    import statsmodels.api as sm

    z = rng.standard_normal(n)
    bad, good = rng.random((2, n)) < expit(np.outer([1, slope], z))
    gap, x = rng.random(n) < expit(z - 0.5), np.column_stack([np.ones(n), z, bad])
    fit = sm.Logit(good[~gap], x[~gap]).fit(disp=False)
    draws = rng.multivariate_normal(fit.params, fit.cov_params(), count) @ x.T
    question = {"score": "z", "permissible": "good", "impermissible": "bad"}
    each = [
        v.falsify({"z": z, "bad": bad, "good": np.where(gap, filled, good)}, **question)
        for filled in rng.random((count, n)) < expit(draws)
    ]
    pooled = v.pool(each)
    one = each[0].verdict == "DISCRIMINANT"
    return {"one": one, "passes": pooled.verdict == "DISCRIMINANT", "clean": pooled.clean_pass}


def _row(label, found, null):
    shares = {"passes": found["pass_rate"], "clean": found["clean_pass_rate"]}
    return label | {key: rate(x, found["replicates"], null) for key, x in shares.items()}


def null_table():
    rows = []
    for name, (recorded, scale, (said, changes)) in nulls().items():
        scenario = of_recorded(name, recorded, scale=scale)
        shortcut = replace(scenario, truth={scale: 0}, **changes)
        without = simulated(shortcut, replicates=FEWER, scale=scale).iloc[0]["pass_rate"]
        label = {"null": name, "the shortcut": said, "its passes": rate(without, FEWER, True)}
        rows.append(_row(label, simulated(scenario).iloc[0], True))
    shares = kept_shares(imputed, slope=1)
    rates = {key: rate(share, null=True) for key, share in shares.items()}
    label = {"null": "twins, `pool` of 5", "the shortcut": "one imputation"}
    return markdown(pd.DataFrame([*rows, label | {"its passes": rates.pop("one")} | rates]))


def power_table():
    scenarios = [of_recorded(name, x, scale=scale) for name, (x, scale) in valid().items()]
    found = simulated(scenarios, replicates=FEWER).to_dict("records")
    shares = kept_shares(imputed, FEWER, slope=1.6)
    pooled = {key: rate(shares[key], FEWER) for key in ("passes", "clean")}
    rows = [_row({"valid score": row["scenario"]}, row, False) for row in found]
    return markdown(pd.DataFrame([*rows, {"valid score": "`pool` of 5, 1 and 1.6"} | pooled]))


def search():
    """Each recording has populations of its own."""
    drawn = (
        v.Scenario.random(k * POPULATIONS + j, recording=how)
        for k, how in enumerate(RECORDINGS)
        for j in range(POPULATIONS)
    )
    scenarios = {s.name: replace(s, n=min(s.n, MOST_ROWS)) for s in drawn}

    def stage(names, number):
        return simulated(
            [scenarios[name] for name in names], replicates=STAGES[number], seed=number
        )

    first = stage(scenarios, 0)
    suspects = stage(first["scenario"][first["clean_pass_rate"] >= SUSPECT], 1)
    high = suspects["scenario"][suspects["clean_pass_rate"] > 0.06]
    last = pd.concat([stage(high, 2), suspects]) if len(high) else suspects
    last = last.drop_duplicates("scenario").sort_values("clean_pass_rate", ascending=False)
    return first, last.assign(population=[repr(scenarios[x].generate) for x in last["scenario"]])


def section():
    first, last = search()
    by_recording = first.groupby(first["scenario"].str.split(", ").str[1], sort=False)
    count = POPULATIONS * STAGES[0]
    means = [
        {"recording": how}
        | {
            "passes": rate(x["pass_rate"].mean(), count),
            "clean": rate(x["clean_pass_rate"].mean(), count),
        }
        | {"refused": f"{x['failed'].sum() / count:.1%}"}
        for how, x in by_recording
    ]
    worst = [
        _row({"scenario": x["scenario"], "data sets": f"{x['replicates']:,}"}, x, True)
        | {"population": x["population"]}
        for x in last.head(4).to_dict("records")
    ]
    return f"""## The data that studies have

Each null is analysed by a shortcut, in {FEWER} data sets, and by [its remedy](study-data.md), in
{N:,}. There are 2,000 rows, or 1,000 for `pool`, where 40% lack the proxy.

{null_table()}

The power, in {FEWER} data sets, where the slopes of the impermissible outcome and the proxy are:

{power_table()}

Each [recording](scenarios.md#populations-at-random) then hid {POPULATIONS} random nulls, on which
nothing was tuned, with at most {MOST_ROWS:,} rows and {STAGES[0]} data sets each. A refused data
set, as for too few events, counts as no pass.

{markdown(pd.DataFrame(means))}

The {len(last)} with a clean rate of {SUSPECT} or more had {STAGES[1]} fresh data sets, and any then
over .06 had {N:,}. The highest:

{markdown(pd.DataFrame(worst))}
"""
