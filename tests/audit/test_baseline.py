import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, logit
from sklearn import metrics

import validity as v
from tests.support import codes, rows, words

DATA = rows(400).assign(score=lambda d: expit(d["score"]).round(1))


def test_table_2_on_compas(compas):
    data = compas.assign(score=(compas["decile_score"] - 1) / 9)
    outcomes = ["two_year_recid", "age < 25", "race == African-American"]
    table = v.baseline_metrics(data, score="score", outcomes=outcomes).table
    expected = {
        "auc": [0.7022, 0.6896, 0.6793],
        "mse": [0.2412, 0.2335, 0.2677],
        "tnr_top_10": [0.9394, 0.8953, 0.9360],
        "tnr_top_25": [0.8375, 0.7595, 0.8380],
        "ppv_top_10": [0.7306, 0.3322, 0.7475],
        "ppv_top_25": [0.6772, 0.3148, 0.7143],
        "average_precision": [0.6284, 0.3100, 0.6563],
        "share_top_10": [0.1235] * 3,
        "share_top_25": [0.2765] * 3,
    }
    np.testing.assert_allclose(table[[*expected]].T, [*expected.values()], atol=5e-5)


@pytest.mark.parametrize("weights", [None, "weight"])
def test_the_metrics_equal_scikit_learns(weights):
    row = v.baseline_metrics(DATA, score="score", outcomes="good", weights=weights).table.iloc[0]
    references = {
        "auc": metrics.roc_auc_score,
        "average_precision": metrics.average_precision_score,
        "mse": metrics.mean_squared_error,
    }
    for name, reference in references.items():
        expected = reference(DATA["good"], DATA["score"], sample_weight=DATA.get(weights))
        assert row[name] == pytest.approx(expected)


def placements(score):
    ones, zeros = (DATA[score][DATA["good"] == y].to_numpy() for y in (1, 0))
    wins = (ones[:, None] > zeros) + (ones[:, None] == zeros) / 2
    return wins.mean(axis=1), wins.mean(axis=0)


def delong(of_ones, of_zeros):
    return np.hypot(stats.sem(of_ones), stats.sem(of_zeros))


def test_standard_errors_are_delongs_and_the_bar_is_one_sided():
    result = v.baseline_metrics(DATA, score=["score", "noisier"], outcomes="good", bar=0.75)
    first, second = placements("score"), placements("noisier")
    np.testing.assert_allclose(result.table["auc_std_error"], [delong(*first), delong(*second)])
    paired = delong(first[0] - second[0], first[1] - second[1])
    assert result.differences["std_error"].item() == pytest.approx(paired)
    auc = second[0].mean()
    t = (logit(auc) - logit(0.75)) / (delong(*second) / auc / (1 - auc))
    assert result.table["bar_p_value"][1] == pytest.approx(stats.t.cdf(t, 399))
    assert list(result.table["below_bar"]) == [False, True]
    assert "significantly below 0.75 for 'noisier on good'" in words(result)
    assert np.isnan(result.table["mse"][1])


def test_a_reversed_score_below_the_bar_is_not_called_uninformative():
    assert codes(v.baseline_metrics(DATA, score="score", outcomes="good == 0", bar=0.6))["reversed"]


@pytest.mark.parametrize("design", [{}, {"weights": "weight", "cluster": "site"}])
def test_perfect_separation_is_exact_and_has_no_interval(design):
    for n in range(100, 120):
        data = rows(n, seed=n).assign(negated=lambda d: -d["score"])
        scores = ["score", "negated"]
        table = v.baseline_metrics(data, score=scores, outcomes="score > 0", **design).table
        assert table["auc"].tolist() == [1, 0]
        assert table["average_precision"][0] == 1
        assert table[["auc_lower", "auc_upper", "auc_std_error"]].isna().all(axis=None)
        assert np.isnan(table["average_precision_lower"][0])
