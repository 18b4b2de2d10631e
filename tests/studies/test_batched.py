"""The quick paths give what the plain ones give."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import CubicSpline

import validity as v
from tests.support import TWO_PROXIES, rows
from tests.test_counts import assert_same
from validity.falsification.analysis import analysis_of
from validity.fits import platt
from validity.fits.basis import Line, Spline
from validity.fits.binning import bin_codes
from validity.scoring import tallied
from validity.studies.simulation import batched
from validity.studies.simulation.catalogue import SCENARIOS, resolve_scenario
from validity.studies.simulation.replicates import Cell, Experiment, _finding


def both_paths(name, n, replicates):
    """Each replicate's verdict, cautions and numbers, batched and then plain."""
    scenario = resolve_scenario(name)
    experiment = Experiment(scenario, n, (Cell(analysis_of(scenario.options), 0, 0),), 0)

    def told(one):
        if isinstance(one, str):
            return one, []
        return (one.passes, one.clean_pass, one.codes), [one.estimate, one.lower, one.upper]

    plain = ([*map(_finding, experiment.replicate(r))] for r in range(replicates))
    return ([told(x) for [x] in path] for path in (experiment.replicates(0, replicates), plain))


@pytest.mark.parametrize("n", [40, 600])
@pytest.mark.parametrize(
    "name",
    [
        x
        if x in ("twins", "small_gap", "rare_noise", "weak_proxy")
        else pytest.param(x, marks=pytest.mark.slow)
        for x in SCENARIOS.names()
    ],
)
def test_batched_replicates_have_the_plain_passes_and_cautions(name, n):
    for (said, numbers), (plain_said, plain_numbers) in zip(*both_paths(name, n, 6), strict=True):
        assert said == plain_said
        if len(numbers):
            std_error = np.max(plain_numbers[2] - plain_numbers[1]) / 4
            np.testing.assert_allclose(numbers, plain_numbers, atol=1e-4 * std_error + 1e-12)


def test_the_batch_is_what_serves_ordinary_replicates(monkeypatch):
    monkeypatch.setattr("validity.falsification.scorer.calibrate", None)
    assert v.simulate("small_gap", replicates=20).table["failed"][0] == 0
    monkeypatch.setattr(batched, "serves", lambda analysis: False)
    assert v.simulate("small_gap", replicates=20).table["failed"][0] == 20


@pytest.mark.parametrize(
    "options",
    [
        {"impermissible": "ends", "scale": "skill"},
        {"impermissible": v.Categorical("region"), "permissible": "good", "loss": "brier"},
        {"score": "skewed", "permissible": "other", "impermissible": "bent"},
    ],
)
def test_nodes_and_tallies_change_no_number_and_no_caution(options, monkeypatch):
    data = rows(40_000).assign(
        ends=lambda d: ((d["score"] > 2.3) & (d.index % 3 == 0)) | (d.index % 7 == 0),
        bent=lambda d: (d["score"].abs() > 1) ^ (d.index % 10 == 0),
        skewed=lambda d: np.exp(2 * d["score"]),
    )
    asked = TWO_PROXIES | {"permissible": "good"} | options
    quick = v.falsify(data, **asked)
    monkeypatch.setattr(tallied, "_FEWEST_ROWS", 10**9)
    monkeypatch.setattr(platt, "_MANY_ROWS", 10**9)
    assert_same(quick, v.falsify(data, **asked))


@pytest.mark.parametrize("stretch", [1e-300, 1, 1e307])
def test_bins_from_a_table_are_those_from_a_search(stretch):
    score = np.random.default_rng(0).standard_normal(5_000).round(2) ** 3 / 10 * stretch
    edges = np.unique(score[:300])
    assert (bin_codes(edges, score) == np.searchsorted(edges, score)).all()


@pytest.mark.parametrize("knots", [[0, 0.2, 1], [0, 0.1, 0.15, 0.6, 1]])
def test_the_spline_is_scipys_natural_one_with_straight_ends(knots):
    x, spline = np.linspace(-2, 3, 101), CubicSpline(knots, np.eye(len(knots)), bc_type="natural")
    inside = np.clip(x, 0, 1)
    wanted = spline(inside) + spline(inside, 1) * (x - inside)[:, None]
    np.testing.assert_allclose(Spline(Line(0, 1), np.array(knots)).terms(x), wanted, atol=1e-10)


@pytest.mark.parametrize("table", [dict, partial(pd.DataFrame, copy=False)])
def test_a_generator_may_refill_the_same_arrays(table, monkeypatch):
    score, (bad, good) = np.zeros(300), np.zeros((2, 300), bool)

    def refill(n, rng):
        rng.standard_normal(out=score)
        bad[:], good[:] = rng.logistic(size=(2, n)) < score
        return table({"score": score, "impermissible": bad, "permissible": good})

    scenario = v.Scenario("refilled", refill, truth={"loss": 0})
    quick = v.simulate(scenario, n=300, replicates=10)
    monkeypatch.setattr(batched, "serves", lambda analysis: False)
    assert_same(quick, v.simulate(scenario, n=300, replicates=10))
