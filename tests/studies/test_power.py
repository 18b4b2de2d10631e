"""What `power` finds, from scenarios and from pilot data."""

import numpy as np
import pytest
from scipy import optimize, stats
from scipy.special import expit

import validity as v
from docs.scripts.error_rates.pilots import from_pilots
from tests.support import QUESTION, codes, long, rows, words
from validity.stats import smooth_logit
from validity.studies.falsification.analysis import analysis_of
from validity.studies.simulation import truth
from validity.studies.simulation.pilot import Pilot

REPLICATES = 300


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
    t = v.falsify(pilot, **QUESTION, scale="loss").evidence.details["t"].item()
    row = v.power(pilot, **QUESTION, n=2_000, replicates=REPLICATES).table.iloc[0]
    assert row["power"] == pytest.approx(stats.norm.cdf(t - 1.645), abs=0.1)
    assert row["pilot_lower"] < row["power"] < row["pilot_upper"]


@pytest.mark.slow
@pytest.mark.parametrize("design", [{}, *long({"cluster_size": 10}, {"keep_events": 0.5})])
def test_small_pilots_hold_their_scenarios_power_which_rises_with_n(design):
    """Rows repeated with their own scores give a median near 0 at the larger size."""
    scenario = v.Scenario.logistic("small", [(0.15, 0.3), (0.4, 1)], **design)
    table = from_pilots(scenario, [300, 1_000], pilots=30, replicates=30)
    misses = ~table["true"].between(table["pilot_lower"], table["pilot_upper"])
    assert misses.groupby(table["n"]).sum().max() <= stats.binom.isf(0.005, 30, 0.05)
    small, large = (x for _, x in table.groupby("n").median().iterrows())
    assert small["pilot_upper"] < 0.99
    # Where most pilots do not pass, they cannot rule out a tie, at which the power is at most α.
    assert large["pilot_lower"] > 0.1 if small["true"] > 0.5 else large["pilot_lower"] <= 0.05
    assert small["power"] < large["power"] == pytest.approx(large["true"], abs=0.15)


@pytest.mark.slow
def test_a_large_pilot_pins_down_the_size_that_its_scenario_needs():
    scenario = v.Scenario.logistic("large", [(0.15, 0.3), (0.4, 1)])
    roles = {"score": "score", "permissible": "proxy_1", "impermissible": "impermissible"}
    planned = v.power(scenario.generate(50_000, np.random.default_rng(0)), **roles, replicates=400)
    needed = v.power(scenario, replicates=1_000).sample_size
    assert (
        0.7 * needed < planned.sample_size_lower < needed < planned.sample_size_upper < 1.4 * needed
    )


def test_a_sizes_interval_is_where_the_powers_interval_meets_the_target():
    planned = v.power(rows(400), **QUESTION, replicates=100)
    sizes = [planned.sample_size_lower, planned.sample_size_upper]
    table = v.power(rows(400), **QUESTION, n=sizes, replicates=400).table
    assert [table["pilot_upper"][0], table["pilot_lower"][1]] == pytest.approx([0.8, 0.8], abs=0.15)


def test_a_pilot_that_cannot_rule_out_a_tie_has_no_upper_size():
    """The two logistic slopes differ by only 1.6 standard errors."""
    planned = v.power(rows(350, good=0.5), **QUESTION, replicates=30)
    assert planned.sample_size_lower < planned.sample_size
    assert planned.sample_size_upper is None


def test_a_rare_outcomes_interval_allows_for_a_verdict_that_is_withheld():
    pilot = rows(350, good=4).assign(bad=np.arange(350) < 12)
    row = v.power(pilot, **QUESTION, n=500, replicates=200).table.iloc[0]
    assert row["withheld_rate"] == pytest.approx(stats.binom.cdf(19, 500, 12 / 350), abs=0.1)
    assert row["pilot_lower"] < 0.05
    assert row["pilot_upper"] > 0.8


def test_a_smooth_curve_is_the_mode_of_its_gaussian_process(monkeypatch):
    monkeypatch.setattr(smooth_logit, "_SIGMAS", np.array([0.7]))
    z, yes = np.array([-1.5, -0.4, 0, 0.9, 2]), np.array([9, 2, 0, 5, 19])
    prior = np.linalg.inv(100 + 4 * np.outer(z, z) + 0.7**2 * (np.minimum.outer(z, z) - z[0]))
    mode = optimize.root(lambda f: yes - 20 * expit(f) - prior @ f, 0 * z).x
    curve = smooth_logit.SmoothLogit(z, np.array([yes, 20 - yes]))
    assert curve.chances == pytest.approx(expit(mode), abs=1e-6)
    rng, information = np.random.default_rng(0), 20 * expit(mode) * expit(-mode)
    draws = curve.draws(rng.standard_normal((40_000, 5)) * information**0.5, rng)
    covariance = np.linalg.inv(prior + np.diag(information))
    assert np.cov(np.log(draws / (1 - draws)).T) == pytest.approx(covariance, abs=0.01)


def test_a_pilots_new_rows_keep_a_u_shaped_leak_and_the_scores_clusters():
    rng, site = np.random.default_rng(0), np.arange(3_000) // 10
    score = (rng.standard_normal(300)[site] + rng.standard_normal(3_000)) / 2**0.5
    good, bad = rng.random((2, 3_000)) < expit([0.7 * score, 1.5 * score**2 - 1.2])
    data = {"score": score, "good": good, "bad": bad, "site": site}
    analysis = analysis_of({"cluster": "site"})
    pilot = Pilot(analysis.read(data, ["score"], ["bad", "good"]).checked())
    drawn = pilot.draw(60_000, rng)
    for name, outcome in zip(["bad", "good"], drawn.outcomes, strict=True):
        for power in (1, 2):
            wanted = np.corrcoef(score**power, data[name])[0, 1]
            assert np.corrcoef(drawn.score**power, outcome.values)[0, 1] == pytest.approx(
                wanted, abs=0.05
            )
    assert np.corrcoef(drawn.score[::10], drawn.score[1::10])[0, 1] == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize(
    ("name", "why"), [("twins", "not above the margin"), ("small_gap", "max_n")]
)
@pytest.mark.parametrize("max_n", [200, 1_100])
def test_a_target_that_cannot_be_reached_says_so(name, why, max_n):
    result = v.power(name, target=0.99, max_n=max_n, replicates=30)
    assert result.sample_size is None
    assert codes(result)["unreachable"]
    assert why in result.cautions[0].message


@pytest.mark.parametrize("named", [{"scale": "loss"}, {"method": "published"}])
def test_a_target_that_only_the_default_test_blocks_says_so(named):
    result = v.power("noise", **named, replicates=5)
    assert (result.sample_size, len(result.table)) == (None, 1)
    assert "The default test's smallest contrast is" in words(result)


def test_a_pilot_whose_score_is_reversed_starts_no_search():
    result = v.power(rows(350, good=-1.5), **QUESTION, replicates=5)
    assert (result.sample_size, len(result.table)) == (None, 1)
    assert {"reversed", "unreachable"} <= set(codes(result))


@pytest.mark.parametrize(
    "named",
    [
        {"score": "score > 0"},
        {"impermissible": v.Categorical("region"), "permissible": v.Continuous("amount")},
        {"margin": 0.05, "bins": 20, "where": "region != east"},
        {"method": "bayes-exact", "cluster": "site", "weights": "weight"},
        {"scale": "concordance"},
    ],
)
def test_a_large_pilots_truth_is_about_its_own_contrast(named, monkeypatch):
    monkeypatch.setattr(truth, "LARGE_DRAW", 20_000)
    pilot, asked = rows(5_000), QUESTION | named
    result = v.power(pilot, **asked, n=300, replicates=10)
    assert result.truth == pytest.approx(v.falsify(pilot, **asked).estimate, abs=0.03)
    row = result.table.iloc[0]
    assert row["failed"] == 0
    assert 0.1 < row["pilot_lower"] <= row["power"] <= row["pilot_upper"]


@pytest.mark.parametrize(
    ("named", "message"),
    [
        (
            {"permissible": v.Mislabelled("good", sensitivity=0.9)},
            "good.* is censored, mislabelled",
        ),
        ({"observed": {"good": "chance"}}, "partly unseen"),
        ({"given": "noisier"}, "with `given`"),
        ({"impermissible": v.Continuous("amount"), "scale": "skill"}, "only the quartiles"),
        ({"impermissible": v.Categorical("kind")}, "too small to fit.*under 20 rows"),
        ({"impermissible": "amount > p98"}, "too small to fit.*7 effective rows"),
        ({"cluster": "region"}, "too small to fit.*2 effective clusters"),
        ({"score": "chance"}, "'chance' is constant"),
    ],
)
def test_a_pilot_that_cannot_be_drawn_from_is_refused_by_name(named, message):
    with pytest.raises(v.InputError, match=message):
        v.power(
            rows(350).assign(chance=1.0, kind=np.arange(350) // 115),
            **QUESTION | named,
            n=300,
            replicates=1,
        )


@pytest.mark.parametrize("scale", ["loss", "skill"])
def test_a_pilots_truth_is_the_same_when_taken_a_few_proxies_at_a_time(scale, monkeypatch):
    monkeypatch.setattr(truth, "LARGE_DRAW", 5_000)
    proxies = ["good", "amount > 0", "amount > 1", "noisier > 0", "amount > -1", "other"]
    options = QUESTION | {"permissible": proxies, "scale": scale, "n": 200, "replicates": 1}
    in_parts = v.power(rows(), **options).truth
    monkeypatch.setattr(truth, "_PROXIES_AT_ONCE", 50)
    assert in_parts == pytest.approx(v.power(rows(), **options).truth)


def test_a_pilot_that_cannot_tell_a_proxys_direction_allows_no_power():
    rng = np.random.default_rng(0)
    z = np.repeat(np.abs(rng.standard_normal(200)), 2) * np.tile([-1, 1.02], 200)
    good, bad = np.repeat(rng.logistic(size=200) < z[::2] ** 2 - 1, 2), rng.random(400) < 0.5
    pilot = {"score": z, "good": good, "bad": bad}
    either, higher = (
        v.power(pilot, **QUESTION, n=3_000, replicates=40, direction=x).table.iloc[0]
        for x in ("any", "higher")
    )
    assert either["pilot_lower"] > 0.8
    assert higher["pilot_lower"] < 0.05
    assert higher["pilot_upper"] > 0.8
