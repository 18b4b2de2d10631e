"""Small seeded versions of the simulations in docs/method-rates.md."""

import numpy as np
import pytest
from scipy import stats
from typer.testing import CliRunner

import validity as v
from tests.simulations import reference, remedies
from tests.support import QUESTION, codes, long, rows, words
from validity.cli import app
from validity.studies.simulation import truth
from validity.studies.simulation.catalogue import resolve_scenario

REPLICATES = 300
# Enough to tell a size of 8% from one of 5%.
SIZE_REPLICATES = 2_000


def highest_rate(replicates):
    """Alpha, and three Monte Carlo errors."""
    return 0.05 + 3 * (0.05 * 0.95 / replicates) ** 0.5


def alike(rate, expected):
    return reference.p_value(rate, REPLICATES, expected) > 0.001


@pytest.mark.slow
@pytest.mark.parametrize("name", reference.PASS_RATES)
def test_the_reference_table(name):
    methods = {"published": v.Published(999), "t": "t"}
    result = v.simulate(name, methods, scale=["loss", "skill"], replicates=REPLICATES)
    table = result.table[result.table["reason"] == ""]
    np.testing.assert_allclose(table["truth"][1:], reference.TRUE_CONTRASTS[name], atol=1e-5)
    assert all(map(alike, table["pass_rate"], reference.PASS_RATES[name][2_000]))
    assert (table["coverage"][1:] > 0.9).all()
    false_alarms = result.caution_rates.query("code == 'calibration' and method == 't'")
    assert (false_alarms["share"] <= 0.05).all()


NULLS = ["clustered_twins", "weighted_twins", "equal_brier", "partly_seen", "normal_twins"]
NULLS += ["categorical_twins", "mixed", "mirror_mixed", "lognormal_twins"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["twins", *long(*NULLS)])
def test_t_holds_alpha(name):
    row = v.simulate(name, replicates=SIZE_REPLICATES).table.iloc[0]
    assert (row["null"], row["failed"]) == (True, 0)
    rate = row["clean_pass_rate" if name == "lognormal_twins" else "pass_rate"]
    assert rate <= highest_rate(SIZE_REPLICATES)


@pytest.mark.slow
def test_a_size_of_8_percent_would_be_caught():
    highest = highest_rate(SIZE_REPLICATES)
    assert stats.binom.sf(highest * SIZE_REPLICATES, SIZE_REPLICATES, 0.08) > 0.99
    lax = v.simulate("twins", replicates=SIZE_REPLICATES, alpha=0.08)
    assert lax.table["pass_rate"].item() > highest


@pytest.mark.long
def test_the_bootstrap_holds_alpha_and_has_power():
    null = v.simulate("twins", v.Bootstrap(99), replicates=SIZE_REPLICATES)
    assert null.table["pass_rate"].item() <= highest_rate(SIZE_REPLICATES)
    gap = v.simulate("small_gap", v.Bootstrap(99), replicates=REPLICATES)
    _, t_power, _ = reference.PASS_RATES["small_gap"][2_000]
    assert alike(gap.table["pass_rate"].item(), t_power)


GROSS = ["rare_noise", "clustered_twins", "negative_leak", "partly_seen"]


@pytest.mark.slow
@pytest.mark.parametrize("name", [*GROSS, *long("weighted_twins", "u_leak")])
def test_a_null_fails_without_its_remedy(name):
    case = next(case for case in remedies.CASES if case.scenario == name)
    without, cured = remedies.rates(case, REPLICATES)
    assert without > highest_rate(REPLICATES) >= cured


def test_rounding_error_is_no_evidence():
    without, cured = remedies.rounding_error_rates(100)
    assert (without > 0.15, cured) == (True, 0)


def test_a_users_truth_is_estimated_from_one_large_draw():
    known = resolve_scenario("small_gap")
    unknown = v.Scenario("own", known.generate, permissible="proxy_1")
    exact, estimated = v.simulate([known, unknown], n=100, replicates=2).table.itertuples()
    assert 0 < estimated.truth_error < 0.001
    assert estimated.truth == pytest.approx(exact.truth, abs=4 * estimated.truth_error)


def test_the_measures_are_those_of_the_replicates_and_failures_are_counted():
    drawn = []

    def generate(n, rng):
        if rng.random() < 0.2:
            raise RuntimeError("the source is down")
        drawn.append(rows(n, int(rng.integers(2**32)), good=1))
        return drawn[-1]

    scenario = v.Scenario("own", generate, **QUESTION, truth={"loss": 0.05})
    result = v.simulate(scenario, n=300, replicates=60, split="first_half")
    row, alone = result.table.iloc[0], [v.falsify(d, **QUESTION, split="first_half") for d in drawn]
    errors = np.array([r.estimate for r in alone]) - 0.05
    covered = [r.contrasts["lower"].item() <= 0.05 <= r.contrasts["upper"].item() for r in alone]
    assert row["failed"] == 60 - len(drawn) > 0
    assert row["pass_rate"] == sum(r.p_value <= 0.05 for r in alone) / 60
    assert row["clean_pass_rate"] == sum(r.clean_pass for r in alone) / 60
    assert (row["bias"], row["bias_error"]) == pytest.approx((errors.mean(), stats.sem(errors)))
    assert row["coverage"] == np.mean(covered)
    assert result.failures["reason"].item() == "RuntimeError: the source is down"


@pytest.mark.long
def test_a_planned_size_has_its_power_in_fresh_data():
    scenario = v.Scenario.logistic("gap", [(0.5, 0.6), (0.5, 1)])
    planned = v.power(scenario, target=0.8, replicates=REPLICATES)
    assert planned.sample_size_lower < planned.sample_size < planned.sample_size_upper
    fresh = v.simulate(scenario, n=planned.sample_size, replicates=600, seed=1).table.iloc[0]
    assert fresh["pass_rate"] == pytest.approx(0.8, abs=3 * (0.16 / 600 + 0.16 / 900) ** 0.5)


@pytest.mark.slow
def test_pilot_data_give_the_power_that_their_t_statistic_implies():
    pilot = rows(2_000, good=1.1, bad=0.8)
    t = v.falsify(pilot, **QUESTION).evidence.details["t"].item()
    row = v.power(pilot, **QUESTION, n=1_000, replicates=REPLICATES).table.iloc[0]
    expected = stats.norm.cdf(t * 0.5**0.5 - 1.645)
    assert row["power"] == pytest.approx(expected, abs=3 * row["power_error"])
    assert row["pilot_lower"] < row["power"] < row["pilot_upper"]


@pytest.mark.parametrize(
    ("name", "why"), [("twins", "not above the margin"), ("small_gap", "max_n")]
)
@pytest.mark.parametrize("max_n", [200, 1_100])
def test_a_target_that_cannot_be_reached_says_so(name, why, max_n):
    result = v.power(name, target=0.99, max_n=max_n, replicates=30)
    assert result.sample_size is None
    assert codes(result)["unreachable"]
    assert why in result.cautions[0].message


def test_a_pilot_whose_resampled_contrast_is_not_its_own_says_so():
    pilot = rows(100, good=1.2, bad=0.8)
    result = v.power(pilot, **QUESTION, n=100, replicates=5, calibration="isotonic")
    held_out = v.falsify(pilot, **QUESTION, calibration="isotonic").estimate
    assert f"is {held_out:.4f}, but its resampled rows have {result.truth:.4f}" in words(result)


@pytest.mark.parametrize("scale", ["loss", "skill"])
def test_a_pilots_truth_is_the_same_when_taken_a_few_proxies_at_a_time(scale, monkeypatch):
    monkeypatch.setattr(truth, "LARGE_DRAW", 5_000)
    proxies = ["good", "amount > 0", "amount > 1", "noisier > 0", "amount > -1", "other"]
    options = QUESTION | {"permissible": proxies, "scale": scale, "n": 200, "replicates": 1}
    in_parts = v.power(rows(), **options).truth
    monkeypatch.setattr(truth, "_PROXIES_AT_ONCE", 50)
    assert in_parts == pytest.approx(v.power(rows(), **options).truth)


def test_a_random_scenario_says_what_its_truth_is():
    result = v.simulate("random-1", ["t", "published"], n=200, replicates=1)
    said = {caution.code: caution.message for caution in result.cautions}
    assert "'published' cannot" in said["other_scale"]
    assert "'random-1'" in said["true_curve"]
    assert not v.simulate("twins", n=200, replicates=1).cautions


def test_a_plan_and_a_command_take_a_printed_name_and_its_own_size(tmp_path):
    scenario = v.Scenario.random(17, gap=0.05)
    expected = v.simulate(scenario, n=None, replicates=2).table
    assert expected["n"].tolist() == [scenario.n]
    table = f'[[simulate]]\nscenarios = "{scenario}"\nn = "own"\nreplicates = 2'
    (tmp_path / "plan.toml").write_text(f"format_version = 1\n{table}")
    assert v.run_plan(tmp_path / "plan.toml")["simulate-1"].table.equals(expected)
    flags = ["--n", "own", "--replicates", "2", "--save", str(tmp_path / "s.json")]
    CliRunner().invoke(app, ["simulate", "--scenario", scenario.name, *flags])
    assert v.load(tmp_path / "s.json").table.equals(expected)
