"""Both audits, when a few rows weigh far more than the rest."""

from functools import partial

import numpy as np
import pytest
from statsmodels.stats.proportion import proportion_confint

import validity as v
from tests.simulations import audit_weights
from tests.support import codes, rows, words

AUDIT = {"score": "score", "outcome": "good", "group": "region", "threshold": 0}
BASELINE = {"score": "score", "outcomes": ["good", "bad"], "bar": 0.9}


def with_one_heavy_row(weight, n=1_001):
    data = rows(n).assign(weight=1.0)
    heavy = data.query("region == 'west' and good == 0 and score < 0").index[0]
    data.loc[heavy, "weight"] = weight
    return data


@pytest.mark.parametrize("weight", [300, 1_000, 9_999])
def test_one_heavy_row_gives_no_confident_interval_or_test(weight):
    data = with_one_heavy_row(weight)
    impact = v.disparate_impact(data, **AUDIT, reference="east", by="bad", weights="weight")
    weights = data.query("region == 'west' and good == 0")["weight"]
    effective, west = weights.sum() ** 2 / (weights**2).sum(), impact.rates.loc["west"]
    wilson = proportion_confint(west["fpr"] * effective, effective, method="wilson")
    assert (west["fpr_lower"], west["fpr_upper"]) == pytest.approx(wilson)
    assert f"rows of 'west' without the outcome count as {effective:.1f}" in words(impact)
    assert codes(impact)["extreme_weights"]
    assert np.isnan(impact.calibration.p_value)
    untested = impact.calibration.tests.set_index("group")[["p_value", "lower"]].isna()
    assert untested.all(axis=1).to_dict() == {"north": False, "west": True}
    adjusted = impact.adjusted.query("group == 'west'").set_index("rate")
    assert adjusted["lower"].isna().to_dict() == {"fpr": True, "fnr": False, "ppv": False}

    baseline = v.baseline_metrics(data, **BASELINE, weights="weight")
    assert codes(baseline) == {"extreme_weights": True}
    assert baseline.table[["auc_lower", "average_precision_lower"]].isna().all(axis=None)
    assert not baseline.table["below_bar"].any()
    assert baseline.differences["p_value"].isna().all()


def test_a_row_that_outweighs_only_its_bin_stops_only_the_tests_within_bins():
    data = with_one_heavy_row(300, n=20_000)
    impact = v.disparate_impact(data, **AUDIT, weights="weight")
    assert codes(impact)["extreme_weights"]
    assert np.isnan(impact.calibration.p_value)
    assert not codes(v.baseline_metrics(data, **BASELINE, weights="weight"))


def test_many_heavy_rows_are_a_design_and_keep_their_tests():
    data = rows(20_000).assign(weight=lambda d: np.where(d.index % 20 == 0, 500, 1))
    impact = v.disparate_impact(data, **AUDIT, weights="weight")
    assert "extreme_weights" not in codes(impact)
    assert 0 < impact.calibration.p_value < 1


@pytest.mark.slow
def test_intervals_hold_under_a_heavy_row_and_ordinary_weights_are_not_cautioned():
    heavy = audit_weights.shares(partial(audit_weights.one_heavy, 1_000), 100)
    assert heavy.min() > 0.95 - 3 * (0.05 * 0.95 / 100) ** 0.5
    ordinary = audit_weights.shares(partial(audit_weights.log_normal, 1), 100)
    assert ordinary[["impact cautioned", "baseline cautioned"]].max() <= 0.01
