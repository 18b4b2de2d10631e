"""The released plan of format 2, which has every kind of table, asks for the calls that it did."""

import shutil
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import validity as v
from tests.support import QUESTION, rows
from validity.commands.plans.plan import read_plan
from validity.results.study import PLAN_WORDS, STUDIES, study_names

SAVED = Path(__file__).parent / "saved"
ALPHA = {"alpha": 0.1}
SHARED = ALPHA | {"seed": 3}
ASKED = QUESTION | SHARED


def cohort():
    data, rng = rows(500), np.random.default_rng(1)
    halves = rng.choice([0.5, 1.5], (16, 60))[:, data["site"]]
    death, lost = rng.exponential(np.exp(-data["score"])), rng.exponential(3, 500)
    return data.assign(
        seen=data["good"].where(data.index % 5 > 0),
        country=np.where(data["first_half"], "NA", "ZA"),
        day=[f"{1 + row % 12:02}/01/2022" for row in data.index],
        days=np.minimum(death, lost),
        status=np.where(death <= lost, "died", "alive"),
        **{f"rep{number}": data["weight"] * half for number, half in enumerate(halves, 1)},
    )


DATA = cohort()


@pytest.fixture
def imputed():
    scores = (DATA["score"] + share * DATA["noisier"] for share in (0, 0.1))
    return [v.falsify(DATA.assign(score=score), **ASKED) for score in scores]


@pytest.fixture
def plan(tmp_path, imputed):
    DATA.to_csv(tmp_path / "data.csv", index=False)
    for number, result in enumerate(imputed, 1):
        v.save(result, tmp_path / f"imputed-{number}.json")
    return Path(shutil.copy(SAVED / "2/plan.toml", tmp_path))


def calls(imputed):
    family = ASKED | {"impermissible": ["bad", "other"]}
    weighted = {"weights": "weight", "scale": "balanced", "bins": 20}
    outcomes = SHARED | {"permissible": "good", "impermissible": "bad"}
    groups = ALPHA | {"score": "score", "group": "region"}
    low = {"score": "score < p40", "direction": "lower"}
    fay = v.Survey(weights="weight", replicate_weights=["rep#"], scheme="Fay", rho=0.5)
    certain = v.Survey(weights="weight", psu="site", certainty="site < 2")
    dies = v.Survival("days", "status", horizon=1, cause="died", no_event="alive")
    methods = ["published", v.BayesCurves(draws=100, sampler="laplace")]
    grid = v.Scenario.grid(gap=[0, 0.1], shape="U")
    return {
        "hypotheses": v.falsify_family(DATA, **family, **weighted),
        "audit-1": v.disparate_impact(DATA, **groups | low, outcome="good"),
        "baseline-1": v.baseline_metrics(
            DATA[DATA.index % 12 >= 5], score="score", outcomes=["good", "bad"], **ALPHA
        ),
        "sweep-1": v.multiverse(DATA, **ASKED, **weighted, vary={"bins": [12, 30]}),
        "falsify-1": v.falsify(DATA, **ASKED | low),
        "falsify-2": v.falsify(DATA, **ASKED, calibration="spline"),
        "falsify-3": v.falsify(DATA, **ASKED, design=fay),
        "falsify-4": v.falsify(DATA, **ASKED | {"permissible": dies}, design=certain),
        "falsify_family-1": v.falsify_family(DATA, **family, method="steiger"),
        "falsify_by-1": v.falsify_by(DATA, **ASKED, by="country", where="country keeps NA"),
        "compare_methods-1": v.compare_methods(DATA, **ASKED, methods=methods),
        "compare_scores-1": v.compare_scores(DATA, scores=["noisier", "score"], **outcomes),
        "rank_scores-1": v.rank_scores(DATA, scores=["score", "noisier", "amount"], **outcomes),
        "negative_control-1": v.negative_control(
            DATA, score="score", permissible=["good", "other"], **SHARED
        ),
        "multiverse-1": v.multiverse(DATA, **ASKED),
        "tipping_point-1": v.tipping_point(DATA, **ASKED),
        "selection_sensitivity-1": v.selection_sensitivity(
            DATA, **ASKED | {"permissible": "seen"}, outcome="seen", ratios=[1, 2]
        ),
        "label_sensitivity-1": v.label_sensitivity(
            DATA, **ASKED, outcome="bad", sensitivity=[1, 0.9], specificity=[1]
        ),
        "pool-1": v.pool(imputed),
        "latent_construct-1": v.latent_construct(
            DATA, **ASKED | {"permissible": ["good", "other"]}, draws=50, chains=2
        ),
        "disparate_impact-1": v.disparate_impact(DATA, **groups, outcome="good", threshold=0),
        "baseline_metrics-1": v.baseline_metrics(
            DATA, score="score", outcomes="good", bar=0.7, **ALPHA
        ),
        "label_bias-1": v.label_bias(
            DATA, **groups, outcome="amount", direction="lower", cleary=True
        ),
        "adverse_impact-1": v.adverse_impact(DATA, **groups | {"score": "score > 1"}),
        "adverse_impact-2": v.adverse_impact(DATA, **groups, threshold="median"),
        "simulate-1": v.simulate(grid, ["t", "steiger"], n=150, replicates=4, **SHARED),
        "power-1": v.power("small_gap", n=[200, 400], replicates=20, **SHARED),
    }


def test_every_kind_of_table_is_in_a_released_plan():
    plans = (tomllib.loads(path.read_text("utf-8")) for path in SAVED.glob("*/*.toml"))
    built_in = {name for name in study_names() if STUDIES[name].built_in}
    assert {key for plan in plans for key in plan} == {*PLAN_WORDS, *built_in}


def test_it_passes_the_checks_that_come_before_a_run(plan):
    assert len(read_plan(plan).calls) == 1 + plan.read_text("utf-8").count("\n[[")


@pytest.mark.bayes
def test_it_runs_as_its_calls(plan, imputed):
    results, expected = v.run_plan(plan), calls(imputed)
    assert set(results) == {*expected, "hypothesis-1", "hypothesis-2"}
    for name, call in expected.items():
        saved = v.load(plan.parent / f"out/{name}.json")
        pd.testing.assert_frame_equal(saved.table, call.table, obj=name)
        assert saved.summary().headline == call.summary().headline
    assert results["label_bias-1"].cleary is not None
    assert "Figure" in (plan.parent / "out/report.md").read_text("utf-8")
