"""Reference values from an independent implementation, on COMPAS, LSAC and RAND.

A range is the 0.5% to 99.5% quantile over 200 random splits, so it is compared with the median
over a few splits here.
"""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import validity as v
from tests.support import LSAC_PROXIES, RACE, codes

SEEDS = range(5)
AGE = RACE | {"impermissible": "age < 25"}
VIOLENT = RACE | {"permissible": "is_violent_recid"}


def trained(data, features, target, share, seed):
    """The rows that did not train a logistic regression, with its score."""
    trains = np.random.default_rng(seed).permutation(len(data)) < share * len(data)
    model = LogisticRegression(max_iter=1_000).fit(features[trains], target[trains])
    return data[~trains].assign(model=model.predict_proba(features[~trains])[:, 1])


@pytest.fixture(scope="module")
def students(lsac):
    above = lsac["zfygpa"] > lsac["zfygpa"].median()
    data = lsac.assign(first=above, gpa=lsac["zgpa"] > lsac["zgpa"].median())
    return [trained(data, lsac[["lsat", "ugpa"]], above, 0.5, seed) for seed in SEEDS]


def published(splits, **options):
    return [v.falsify(d, method="published", seed=s, **options) for s, d in enumerate(splits)]


def within(values, low, high):
    return low <= np.median(list(values)) <= high


def test_lsac_aucs(students):
    ranges = {
        "first": (0.616, 0.646),
        "gpa": (0.634, 0.665),
        "pass_bar": (0.727, 0.783),
        "racetxt": (0.863, 0.904),
        "male": (0.482, 0.519),
        "fam_inc == 5": (0.518, 0.582),
    }
    tables = [v.baseline_metrics(d, score="model", outcomes=[*ranges]).table for d in students]
    for outcome, aucs in pd.concat(tables).groupby("outcome")["auc"]:
        assert within(aucs, *ranges[outcome])


def test_lsac_algorithm_2(students):
    def tested(outcome):
        found = published(students, score="model", permissible=LSAC_PROXIES, impermissible=outcome)
        shares = np.array([r.evidence.details["rank_shares"]["share"] for r in found])
        return np.array([r.p_value for r in found]), shares[:, 0], shares[:, 3]

    p, best, worst = tested("male")
    assert p.max() <= 0.001
    assert within(worst, 0.427, 0.470)
    assert within(best, 0.019, 0.029)
    p, best, worst = tested("racetxt")
    assert p.min() > 0.99
    assert within(best, 0.895, 0.921)
    assert within(worst, 0.045, 0.057)
    assert tested("fam_inc == 5")[0].min() > 0.99


@pytest.mark.parametrize(
    ("outcome", "options", "low", "high"),
    [
        ("racetxt", {}, -0.515, -0.476),
        ("racetxt", {"loss": "brier"}, -0.195, -0.183),
        ("racetxt", {"calibration": "none"}, 0.009, 0.044),
        ("male", {}, 0.018, 0.037),
        ("male", {"loss": "brier"}, 0.008, 0.018),
        ("male", {"calibration": "none"}, 0.055, 0.077),
    ],
)
def test_lsac_algorithm_1(students, outcome, options, low, high):
    found = published(students, score="model", permissible="gpa", impermissible=outcome, **options)
    assert within((r.estimate for r in found), low, high)
    assert (np.median([r.p_value for r in found]) <= 0.05) == (low > 0)


def test_lsac_negative_control(students):
    found = published(students, score="model", permissible="first", impermissible="gpa")
    assert np.median([r.p_value for r in found]) > 0.99


@pytest.mark.parametrize(
    ("question", "loss", "low", "high"),
    [
        (AGE, "log", -0.157, -0.122),
        (AGE, "brier", -0.067, -0.051),
        (RACE, "log", 0.007, 0.032),
        (RACE, "brier", 0.003, 0.015),
    ],
)
def test_compas_algorithm_1(compas, question, loss, low, high):
    found = published([compas] * 5, **question, loss=loss)
    assert within((r.estimate for r in found), low, high)
    p = np.median([r.p_value for r in found])
    assert p < 0.0001 if low > 0 else p > 0.99


def test_compas_uncalibrated_and_own_model(compas):
    data = compas.assign(decile_score=(compas["decile_score"] - 1) / 9)
    age, race = (v.falsify(data, **q, method="published", calibration="none") for q in (AGE, RACE))
    assert age.estimate < 0 < race.estimate
    assert (age.verdict, race.verdict) == ("INDISCRIMINANT", "DISCRIMINANT")
    counts = ["age", "juv_fel_count", "juv_misd_count", "juv_other_count", "priors_count"]
    features = pd.get_dummies(compas[[*counts, "sex", "c_charge_degree"]])
    splits = [trained(compas, features, compas["two_year_recid"], 0.6, seed) for seed in SEEDS]
    assert np.median([r.p_value for r in published(splits, **AGE | {"score": "model"})]) > 0.99


def check(splits, question, passes, skills, tolerance=0.001):
    """The t-test's verdict on each scale, and the mean skills, the impermissible one first."""
    for scale, expected in zip(("loss", "skill"), passes, strict=True):
        found = [v.falsify(d, **question, scale=scale, seed=s) for s, d in enumerate(splits)]
        assert [r.verdict == "DISCRIMINANT" for r in found] == [expected] * len(splits)
    mean = np.mean([r.outcomes["skill"] for r in found], axis=0)
    np.testing.assert_allclose(mean, skills, atol=tolerance)


def test_compas_on_both_scales(compas):
    check([compas] * 10, AGE, (False, True), [0.062, 0.092])
    check([compas] * 10, RACE, (True, True), [0.071, 0.092])
    check([compas] * 10, VIOLENT, (True, False), [0.071, 0.040])
    assert v.falsify(compas, **RACE).p_value == pytest.approx(0.0002, rel=0.5)
    assert v.falsify(compas, **RACE, scale="skill").p_value == pytest.approx(0.002, rel=0.5)
    assert "base_rate" in codes(v.falsify(compas, **AGE))


def test_random_numbers_pass_on_the_loss_scale_but_not_cleanly(compas):
    noise = [compas.assign(decile_score=np.random.default_rng(s).random(7_214)) for s in range(100)]
    found = [v.falsify(d, **VIOLENT) for d in noise]
    assert {(r.verdict, r.clean_pass) for r in found} == {("DISCRIMINANT", False)}
    np.testing.assert_allclose(np.mean([r.outcomes["skill"] for r in found], axis=0), 0, atol=0.001)
    # The skill scale is a true null here, so it passes at most alpha of the time.
    assert sum(v.falsify(d, **VIOLENT, scale="skill").p_value <= 0.05 for d in noise) <= 5
    assert {(r.verdict, r.clean_pass) for r in published(noise[:5], **VIOLENT)} == {
        ("DISCRIMINANT", False)
    }


@pytest.mark.parametrize(
    ("outcome", "passes", "skill"),
    [
        ("racetxt", (False, False), 0.34),
        ("male", (True, True), 0),
        ("fam_inc == 5", (False, True), 0.002),
    ],
)
def test_lsac_on_both_scales(students, outcome, passes, skill):
    question = {"score": "model", "permissible": LSAC_PROXIES, "impermissible": outcome}
    # These are to two decimals, and vary between training splits with an SD of up to 0.01.
    check(students, question, passes, [skill, 0.04, 0.06, 0.14], tolerance=0.005 + 0.01)


def test_rand_on_both_scales(rand):
    question = {"permissible": ["poor_health", "physlm > 0.5"], "impermissible": "lncoins == 0"}
    visits, diseases = (question | {"score": score} for score in ("predicted_visits", "disea"))
    check([rand] * 10, visits, (True, False), [0.067, 0.040, 0.089])
    check([rand] * 10, diseases, (True, True), [0.001, 0.047, 0.113])
    assert v.falsify(rand, **visits, method="published").verdict == "DISCRIMINANT"
    assert not v.falsify(rand, **visits).clean_pass
    assert v.falsify(rand, **diseases).clean_pass
