import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from statsmodels.api import families
from statsmodels.stats.proportion import confint_proportions_2indep

import validity as v
from tests.simulations import audit_coverage, studies
from tests.support import codes, rows, words
from validity.audit import stratified

DATA = rows(900).assign(score=lambda d: (d["score"] + 0.5 * (d["region"] == "west")).round())
AUDIT = {
    "score": "score",
    "outcome": "good",
    "group": "region",
    "threshold": 0,
    "reference": "east",
}
COMPAS = {"score": "decile_score", "outcome": "two_year_recid", "group": "race", "threshold": 4}


def of_compas(data, **options):
    two = data[data["race"].isin(["African-American", "Caucasian"])]
    return v.disparate_impact(two, **COMPAS, reference="Caucasian", **options)


def test_compas_rates_effect_sizes_and_test_fairness(compas):
    result = of_compas(compas)
    expected = [
        [3696, 1369, 805, 532, 990, 0.5143, 0.4485, 0.2799, 0.6297],
        [2454, 505, 349, 461, 1139, 0.3936, 0.2345, 0.4772, 0.5913],
    ]
    columns = ["n", "tp", "fp", "fn", "tn", "base_rate", "fpr", "fnr", "ppv"]
    np.testing.assert_allclose(result.rates[columns], expected, atol=5e-5)
    sizes, fairness = result.effect_sizes, result.calibration
    assert sizes["cohens_d"][0] == pytest.approx(0.596, abs=5e-4)
    np.testing.assert_allclose(sizes["total_variation"], [0.2402, 0.2142, 0.2215], atol=5e-5)
    assert (round(fairness.statistic, 2), fairness.df, round(fairness.p_value, 3)) == (
        10.91,
        10,
        0.365,
    )
    odds = fairness.tests[["odds_ratio", "lower", "upper"]].iloc[0]
    np.testing.assert_allclose(odds, [1.096, 0.978, 1.228], atol=5e-4)


def test_propublicas_filtered_rows_give_the_published_effect_sizes(compas):
    kept = compas["days_b_screening_arrest"].abs().le(30) & compas["score_text"].notna()
    filtered = compas[kept & (compas["is_recid"] != -1) & (compas["c_charge_degree"] != "O")]
    assert len(filtered) == 6_172
    sizes = of_compas(filtered).effect_sizes.iloc[0]
    assert (round(sizes["cohens_d"], 3), round(sizes["total_variation"], 4)) == (0.602, 0.2451)


def test_compas_misdemeanours_by_priors(compas):
    misdemeanours = compas[compas["c_charge_degree"] == "M"]
    result = of_compas(misdemeanours, by="priors_count", by_cuts=[0, 3, 6, 10])
    found = result.strata.query("rate == 'fpr'")["estimate"].to_numpy().reshape(5, 2).T
    expected = [[0.258, 0.386, 0.659, 0.811, 0.875], [0.119, 0.178, 0.362, 0.556, 0.714]]
    np.testing.assert_allclose(found, expected, atol=5e-4)
    assert result.adjusted.set_index("rate").loc["fpr", "remains"]


@pytest.mark.parametrize("weights", [None, "weight"])
def test_rates_equal_fairlearns(weights):
    metrics = pytest.importorskip("fairlearn.metrics")
    from sklearn.metrics import precision_score

    chosen = {
        "fpr": metrics.false_positive_rate,
        "fnr": metrics.false_negative_rate,
        "ppv": precision_score,
    }
    expected = metrics.MetricFrame(
        metrics=chosen,
        y_true=DATA["good"],
        y_pred=(DATA["score"] > 0).astype(int),
        sensitive_features=DATA["region"],
        sample_params={k: {"sample_weight": DATA[weights]} for k in chosen} if weights else None,
    ).by_group
    np.testing.assert_allclose(
        v.disparate_impact(DATA, **AUDIT, weights=weights).rates[[*chosen]], expected
    )


def test_intervals_and_posteriors_equal_scipy_and_statsmodels():
    table = v.disparate_impact(DATA[:150], **AUDIT).table.set_index(["rate", "group"])
    own, base = table.loc["fpr", "north"], table.loc["fpr", "east"]
    counts = [int(row[name]) for row in (own, base) for name in ("events", "total")]
    wilson = stats.binomtest(*counts[:2]).proportion_ci(method="wilson")
    assert (own["lower"], own["upper"]) == pytest.approx(tuple(wilson))
    newcombe = confint_proportions_2indep(*counts, method="newcomb")
    assert (own["difference_lower"], own["difference_upper"]) == pytest.approx(newcombe)
    a, b = (stats.beta(k + 0.5, n - k + 0.5) for k, n in (counts[:2], counts[2:]))
    assert (own["posterior_lower"], own["posterior_upper"]) == pytest.approx(a.interval(0.95))
    assert own["probability_above"] == pytest.approx(a.expect(b.cdf), abs=1e-4)


def test_the_likelihood_ratio_is_that_of_two_logistic_regressions():
    data = DATA.assign(score=DATA["score"].clip(-1, 1))
    small, large = (
        smf.glm(f"good ~ C(score){more}", data, family=families.Binomial()).fit()
        for more in ("", " * region")
    )
    found = v.disparate_impact(data, **AUDIT).calibration
    assert (found.statistic, found.df) == pytest.approx((small.deviance - large.deviance, 6))


@pytest.mark.parametrize("seed", range(15))
def test_the_identity_and_the_bound_hold(seed):
    rng = np.random.default_rng(seed)
    data = rows(int(rng.integers(200, 2_000)), seed)
    data["score"] += rng.normal() * (data["region"] == "west")
    low, high = np.sort(rng.normal(0, 5, 2))
    options = {"threshold": rng.uniform(-1, 1), "weights": "weight" if seed % 2 else None}
    result = v.disparate_impact(data, **AUDIT | options, penalty=(low, high))
    np.testing.assert_allclose(result.tradeoff.table["implied_fpr"], result.rates["fpr"])
    assert (result.impact["gap"].abs() <= result.impact["bound"] + 1e-12).all()
    data["penalty"] = np.where(data["score"] > options["threshold"], high, low)
    for row in result.impact.itertuples():
        own = data[(data["region"] == row.group) & (data["good"] == row.outcome)]
        weights = own["weight"] if seed % 2 else None
        assert row.penalty == pytest.approx(np.average(own["penalty"], weights=weights))
        assert row.lower < row.gap < row.upper


def test_the_sweep_of_thresholds_equals_an_audit_at_each():
    swept = v.disparate_impact(DATA, **AUDIT).tradeoff.thresholds.query("threshold == 1")
    alone = v.disparate_impact(DATA, **AUDIT | {"threshold": 1}).rates
    np.testing.assert_allclose(swept[["fpr", "fnr", "ppv"]], alone[["fpr", "fnr", "ppv"]])


def test_cohens_d_keeps_its_sign():
    def d(reference, group):
        sizes = v.disparate_impact(DATA, **AUDIT | {"reference": reference}).effect_sizes
        return sizes.query("given == 'all'").set_index("group")["cohens_d"][group]

    assert d("east", "west") == pytest.approx(-d("west", "east"))
    assert d("east", "west") > 0.3


def test_copying_each_row_into_a_cluster_adds_no_precision():
    copies = pd.concat([DATA] * 4).reset_index()
    once, clustered = (
        v.disparate_impact(DATA, **AUDIT),
        v.disparate_impact(copies, **AUDIT, cluster="index"),
    )
    ends = ["lower", "upper", "difference_lower", "ratio_upper"]
    np.testing.assert_allclose(clustered.table[ends], once.table[ends], rtol=0.01, atol=0.002)


@pytest.mark.slow
def test_intervals_cover_at_100_rows_a_group():
    found = studies.shares(audit_coverage.audit, 200, rows=100)
    assert min(found.values()) > 0.95 - 3 * (0.05 * 0.95 / 200) ** 0.5


def test_an_empty_denominator_is_undefined_and_says_so():
    data = DATA.assign(good=DATA["good"] * (DATA["region"] != "north"))
    result = v.disparate_impact(data, **AUDIT)
    assert result.rates.loc["north", ["fnr", "fnr_lower", "fnr_difference"]].isna().all()
    assert "The FNR of 'north' is undefined" in words(result)


def test_small_groups_and_bins_are_cautioned():
    result = v.disparate_impact(rows(60), **AUDIT)
    assert set(codes(result)) == {"small_group"}
    assert "Many cells expect under 5 rows" in words(result)
    chosen = (v.disparate_impact(rows(600), **AUDIT, bins=bins) for bins in (3, 40))
    assert [list(codes(x)) for x in chosen] == [["binned_score"], ["sparse_cells"]]
    assert "into 3 bins" in result.calibration.binning


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reference": "south"}, "never takes the value 'south'.*'east', 'north', 'west'"),
        ({"threshold": 9}, "threshold 9 leaves every row on one side"),
        ({"group": "gappy"}, "'gappy' in 1 row"),
        ({"group": "amount"}, "900 groups in 'amount', and the limit is 200"),
        ({"penalty": (2, 1)}, "low at most high"),
    ],
)
def test_bad_input_names_its_cause(options, message):
    with pytest.raises(v.InputError, match=message):
        v.disparate_impact(
            DATA.assign(gappy=DATA["region"].mask(DATA.index == 3)), **AUDIT | options
        )


@pytest.mark.slow
def test_a_group_in_few_clusters_gets_a_wide_odds_ratio_and_a_caution():
    def audit(seed):
        rng, site = np.random.default_rng(seed), np.arange(1_800) // 30
        score = rng.integers(4, size=1_800)
        y = rng.logistic(size=1_800) < score - 1.5 + rng.normal(0, 0.7, 60)[site]
        data = {"score": score, "y": y, "site": site}
        return v.disparate_impact(
            data, score="score", outcome="y", group="site < 3", threshold=1, cluster="site"
        )

    tests = pd.concat(audit(seed).calibration.tests for seed in range(100))
    assert ((tests["lower"] > 1) | (tests["upper"] < 1)).mean() <= 0.05 + 3 * 0.022
    assert "3 clusters in the group True" in words(audit(0))


def test_a_score_on_which_high_is_good_is_cautioned_and_can_be_audited():
    credit = DATA.assign(score=-DATA["score"])
    options = AUDIT | {"by": "first_half", "threshold": -1}
    assert codes(v.disparate_impact(credit, **options))["reversed"]
    assert codes(v.disparate_impact(DATA, **AUDIT, high_risk="below"))["reversed"]
    below = v.disparate_impact(credit, **options, high_risk="below")
    above = v.disparate_impact(DATA, **options | {"threshold": 1})
    assert "reversed" not in codes(below) | codes(above)
    assert "High risk is 'score' below -1" in words(below)
    for name in ("table", "impact", "strata", "adjusted"):
        pd.testing.assert_frame_equal(getattr(below, name), getattr(above, name))
    mirrored = below.tradeoff.thresholds.assign(threshold=lambda d: -d["threshold"])
    mirrored = mirrored.sort_values(["group", "threshold"], ignore_index=True)
    pd.testing.assert_frame_equal(mirrored, above.tradeoff.thresholds)
    with pytest.raises(v.InputError, match="Did you mean 'below'"):
        v.disparate_impact(DATA, **AUDIT, high_risk="belo")


@pytest.mark.parametrize("sign", [1, -1])
def test_a_score_that_predicts_nothing_is_not_called_reversed(sign):
    data = rows(good=0).assign(score=lambda d: sign * d["score"])
    assert "reversed" not in codes(v.disparate_impact(data, **AUDIT))


@pytest.mark.parametrize("design", [{"weights": "weight"}, {"cluster": "site"}])
def test_the_likelihood_ratio_is_the_same_a_few_bins_at_a_time(design, monkeypatch):
    def fit(columns):
        monkeypatch.setattr(stratified, "_COLUMNS_AT_ONCE", columns)
        calibration = v.disparate_impact(rows(), **AUDIT, **design, bins=11).calibration
        return calibration.statistic, calibration.df

    assert fit(6) == pytest.approx(fit(1_000))
