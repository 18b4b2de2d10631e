"""Cost against need, on simulated patients."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression

import validity as v
from case_studies.page import FOLDER, Page

PATIENTS = 10_000
OPTIONS: dict = {"permissible": v.Continuous("need"), "scale": "skill", "loss": "brier"}


def patients(rng: np.random.Generator) -> pd.DataFrame:
    """Need follows illness. Cost follows illness and access to care, and is log-normal."""
    illness, access, *noise = rng.standard_normal((6, PATIENTS))
    return pd.DataFrame(
        {
            "diagnoses": illness + 0.7 * noise[0],
            "past_spending": 0.6 * illness + 0.8 * access + 0.4 * noise[1],
            "need": illness + 0.7 * noise[2],
            "cost": 3_000 * np.exp(0.8 * illness + access + 0.7 * noise[3]),
        }
    )


def write(folder: Path = FOLDER, bayes: str | v.Bayes = "bayes") -> Path:
    command = "python -m case_studies.cost_and_need"
    page = Page(folder / "cost-and-need.md", "Cost against need (simulated)", command)
    rng, features = np.random.default_rng(0), ["diagnoses", "past_spending"]
    train, data = patients(rng), patients(rng)
    for name, target in (("cost_model", np.log(train["cost"])), ("need_model", train["need"])):
        data[name] = LinearRegression().fit(train[features], target).predict(data[features])
    page.text(f"""
        **These data are simulated, and say nothing about any real health system.** They follow the
        falsification paper's motivating example: a score meant to find patients in need, but
        trained on cost, which also reflects who has access to care.

        Two linear models use diagnoses and past spending. One is trained on log cost and one on
        need, and both are tested on {len(data):,} new patients. Need is permissible. Cost is not.
    """)
    results = {
        f"{score} against {cost}": v.falsify(data, score=score, impermissible=cost, **OPTIONS)
        for score in ("cost_model", "need_model")
        for cost in (v.Continuous("cost"), v.Continuous("cost", "log"))
    }
    page.verdicts(results)
    page.text("""
        Raw cost is so skewed that a straight line predicts little of it, which flatters both
        models. Both pass, and the cautions deny the cost model a clean pass. Against log cost it
        fails outright.
    """)
    options: dict[str, Any] = OPTIONS | {"impermissible": v.Continuous("cost", "log")}
    methods = {"t": "t", "bayes-bootstrap": "bayes-bootstrap", "bayes": bayes}
    page.methods(
        {
            score: v.compare_methods(data, score=score, methods=methods, **options)
            for score in ("cost_model", "need_model")
        }
    )
    gain = v.compare_scores(data, scores=["cost_model", "need_model"], **options)
    page.text("## Is the need model the more discriminant?")
    page.table(gain.table)
    page.figure(results["cost_model against log(cost)"], "calibration", "calibration")
    return page.save()


if __name__ == "__main__":
    print(write())
