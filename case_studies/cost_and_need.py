"""Cost against need, on simulated patients: falsify, find the label's bias, and choose a label."""

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression

import validity as v
from case_studies.page import Page, interval, p

PATIENTS = 10_000
FEATURES = ["diagnoses", "lab_results", "past_spending"]
SICK, GROUP = "conditions > p75", "underserved"


def patients(rng: np.random.Generator) -> pd.DataFrame:
    """Both groups are equally ill. One has less access to care, so less is spent on it."""
    illness, access, *noise = rng.standard_normal((6, PATIENTS))
    underserved = rng.random(PATIENTS) < 0.25
    spending = 0.7 * illness + 0.6 * access - 0.6 * underserved
    return pd.DataFrame(
        {
            GROUP: underserved,
            "diagnoses": illness + 0.7 * noise[0],
            "lab_results": illness + 0.7 * noise[1],
            "past_spending": spending + 0.3 * noise[2],
            "conditions": rng.poisson(np.exp(0.2 + 0.7 * illness)),
            "cost": 3_000 * np.exp(spending + 0.7 * noise[3]),
        }
    )


def section(page: Page) -> None:
    rng = np.random.default_rng(0)
    train, data = patients(rng), patients(rng)
    cost, need = np.log(train["cost"]), np.log1p(train["conditions"])
    labels = {"cost": cost, "both": cost + need, "need": need}
    scores = {name: f"{name} model" for name in labels}
    for name, label in labels.items():
        data[scores[name]] = LinearRegression().fit(train[FEATURES], label).predict(data[FEATURES])
    result = v.falsify(data, score=scores["cost"], permissible=SICK, impermissible=GROUP)
    page.text(f"""
        ## Cost against need

        **These {len(data):,} patients are simulated, and say nothing about any real health
        system.** As in Obermeyer, Powers, Vogeli and Mullainathan (2019), less is spent on an
        underserved group that is just as ill. Three models, blind to the group, are trained on
        other patients' cost, need (chronic conditions), or both.

        The cost model predicts illness better than it predicts the group, and passes
        ({p(result.p_value)}). Yet [`label_bias`](../audit.md#label-bias) finds that the underserved
        have more conditions at equal scores. They are {data[GROUP].mean():.0%} of patients, and a
        far smaller share of the top 3% of scores.
    """)
    ranking = v.rank_scores(
        data,
        scores=[*scores.values()],
        permissible=v.Continuous("conditions"),
        impermissible=v.Continuous("cost"),
    ).table.set_index("score")
    rows = []
    for name, score in scores.items():
        bias = v.label_bias(data, score=score, outcome="conditions", group=GROUP).table.loc[True]
        extra = interval(bias.rename({"gap_lower": "lower", "gap_upper": "upper"}), "gap", 2)
        rows.append(
            {"trained on": name, "extra conditions": extra, "share of top": bias["top_share"]}
            | {"contrast": interval(ranking.loc[score])}
        )
    page.table(rows)
    assert ranking.index[ranking["best"]].tolist() == [scores["need"]]
    page.text("""
        Here the contrast is the skill on need less that on cost. With 95% confidence `rank_scores`
        picks the need model, but even that predicts cost a little better, so none passes.
    """)
