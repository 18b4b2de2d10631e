"""Random populations have the truth that they claim, and the named hard cases are cured."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import xlogy

import validity as v
from tests.studies.test_simulation import highest_rate
from tests.support import long


def entropy(p):
    return -xlogy(p, p) - xlogy(1 - p, 1 - p)


@pytest.mark.parametrize("number", range(6))
@pytest.mark.parametrize("gap", [0, 0.05])
def test_the_true_skills_are_those_of_many_draws(number, gap):
    scenario, rng = v.Scenario.random(number, gap=gap), np.random.default_rng(0)
    data = pd.concat([pd.DataFrame(scenario.generate(1_000, rng)) for _ in range(300)])
    weights = data.get("weight", np.ones(len(data)))
    bins = np.ceil(200 * data["score"].rank(pct=True).to_numpy()).astype(int)
    mass, skills = np.bincount(bins, weights), []
    for name in ["impermissible", *scenario.permissible]:
        events = np.bincount(bins, weights * data[name])
        given = mass @ entropy(events / np.maximum(mass, 1e-9)) / mass.sum()
        skills.append(1 - given / entropy(events.sum() / mass.sum()))
    truth = scenario.truth(v.LogLoss(), "platt")["skill"]
    assert truth.min() == pytest.approx(gap, abs=1e-6)
    np.testing.assert_allclose(np.array(skills[1:]) - skills[0], truth, atol=0.015)


def test_a_number_fixes_a_population_and_its_size():
    named, made = (
        v.simulate(x, n=None, replicates=3).table for x in ("random-4", v.Scenario.random(4))
    )
    pd.testing.assert_frame_equal(named, made)
    assert named[["n", "scale", "null"]].iloc[0].tolist() == [v.Scenario.random(4).n, "skill", True]
    with pytest.raises(v.InputError, match="gap must be"):
        v.Scenario.random(0, gap=-0.1)


def test_a_scenario_brings_its_own_scale_to_the_methods_that_take_it():
    table = v.simulate("equal_skill", ["t", v.Rank(resamples=99)], n=200, replicates=2).table
    assert table[["scale", "reason"]].to_numpy().tolist() == [["skill", ""], ["loss", ""]]
    assert v.simulate("equal_skill", scale="loss", replicates=2).table["scale"].item() == "loss"


@pytest.mark.slow
@pytest.mark.parametrize("name", ["skewed_score", "dominant_weight", "rare_higher_auc"])
def test_a_null_that_passes_too_often_seldom_passes_cleanly(name):
    row = v.simulate(name, n=None, replicates=400).table.iloc[0]
    assert row["pass_rate"] > highest_rate(400) > row["clean_pass_rate"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["cluster_attribute", *long("few_clusters")])
def test_the_jackknife_holds_alpha_where_the_sandwich_does_not(name):
    rates = [
        v.simulate(name, n=None, replicates=1_000, variance=variance).table["pass_rate"].item()
        for variance in ("sandwich", "jackknife")
    ]
    assert rates[0] > highest_rate(1_000) > rates[1]
