"""What must not change a result, over seeded random data sets and settings."""

import dataclasses
import json

import numpy as np
import pytest

import validity as v
from tests.support import QUESTION, TWO_PROXIES, codes, rows

SETTINGS = [
    {},
    {"scale": "skill", "weights": "weight"},
    {"loss": "brier", "cluster": "site", "weights": "weight"},
    {"calibration": "isotonic"},
    {"calibration": "spline", "method": v.Bootstrap(199), "weights": "weight"},
    {"method": "published"},
    {"method": "wilcoxon"},
    {"method": v.BayesBootstrap(200)},
]
CHANGES = {
    "score × 1e5": lambda d: (d.assign(score=d["score"] * 1e5), {}),
    "score × 1e-6": lambda d: (d.assign(score=d["score"] * 1e-6), {}),
    "score + 1e6": lambda d: (d.assign(score=d["score"] + 1e6), {}),
    "float32": lambda d: (d.astype({"score": "float32"}), {}),
    "weights × 1e9": lambda d: (d.assign(weight=d["weight"] * 1e9), {}),
    "renamed": lambda d: (d.rename(columns={"bad": "z > 1"}), {"impermissible": "z > 1"}),
    "reordered": lambda d: (d, {"permissible": ["other", "good"]}),
    "recoded": lambda d: (d.assign(bad=1 - d["bad"], site=-d["site"]), {}),
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("seed", range(len(SETTINGS)))
def test_these_changes_move_no_number(change, seed):
    data, options = rows(600, seed, good=1.3, bad=0.7), TWO_PROXIES | SETTINGS[seed]
    changed, renamed = CHANGES[change](data)
    before, after = v.falsify(data, **options), v.falsify(changed, **options | renamed)
    assert after.verdict == before.verdict
    assert after.estimate == pytest.approx(before.estimate, abs=1e-7)
    evidence = "probability" if before.p_value is None else "p_value"
    assert getattr(after, evidence) == pytest.approx(getattr(before, evidence), rel=1e-3)


@pytest.mark.parametrize("calibration", ["linear", "isotonic", "spline"])
@pytest.mark.parametrize("method", ["t", v.Bootstrap(199), v.BayesBootstrap(200)])
def test_an_outcomes_units_change_nothing(calibration, method):
    data = rows(500)
    options = QUESTION | {"permissible": v.Continuous("amount"), "scale": "skill", "loss": "brier"}
    before, after = (
        v.falsify(d, **options, calibration=calibration, method=method).contrasts
        for d in (data, data.assign(amount=data["amount"] * 1e8 + 5e9))
    )
    np.testing.assert_allclose(after, before, rtol=1e-6)


@pytest.mark.parametrize("method", ["t", "published", "wilcoxon", "rank", "bayes-bootstrap"])
def test_a_column_of_zeros_is_inconclusive_under_every_method(method):
    data = rows(300).assign(other=lambda d: d["bad"])
    result = v.falsify(data, **TWO_PROXIES, method=method)
    assert result.verdict == "INDISCRIMINANT"
    assert "no_variation" in codes(result)


def test_the_direction_is_fixed_in_advance():
    forward = v.falsify(rows(), **QUESTION)
    backward = v.falsify(rows(), score="score", permissible="bad", impermissible="good")
    assert backward.estimate == pytest.approx(-forward.estimate)
    assert (forward.verdict, backward.verdict) == ("DISCRIMINANT", "INDISCRIMINANT")


def test_a_result_is_frozen_and_its_dict_is_strict_json():
    result = v.falsify(rows(), **TWO_PROXIES, method="rank", seed=7)
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.verdict = "DISCRIMINANT"
    stored = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert stored["estimate"] == result.contrasts["estimate"].min()
    assert (stored["p_value"], stored["probability"]) == (result.p_value, None)
    assert stored["settings"]["seed"] == 7
    assert stored["settings"]["method"] == {
        "name": "rank",
        "null": "permutation",
        "resamples": 9999,
    }
    assert "differences" not in stored
