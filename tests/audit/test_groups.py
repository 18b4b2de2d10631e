"""adverse_impact, crossed groups, and what disparate_impact says of its policy."""

import numpy as np
import pytest
from scipy import stats
from scipy.integrate import quad_vec
from statsmodels.stats.proportion import confint_proportions_2indep

import validity as v
from tests.support import codes, rows, words
from validity.studies.audit.groups import Groups

DATA = rows(1_500).assign(score=lambda d: d["score"] - 0.6 * (d["region"] == "west"))
ASKED = {"score": "score", "group": "region"}
AUDIT = ASKED | {"outcome": "good", "threshold": 0}


@pytest.mark.parametrize("weights", [None, "weight"])
def test_the_rates_and_the_ratio_are_fairlearns(weights):
    metrics = pytest.importorskip("fairlearn.metrics")
    table = v.adverse_impact(DATA, **ASKED, threshold=0.5, weights=weights).table
    arrays = {
        "y_true": DATA["good"],
        "y_pred": DATA["score"] > 0.5,
        "sensitive_features": DATA["region"],
    }
    given = {"sample_weight": DATA[weights]} if weights else {}
    rates = metrics.MetricFrame(metrics=metrics.selection_rate, **arrays, sample_params=given)
    assert dict(table["selection_rate"]) == pytest.approx(dict(rates.by_group))
    assert table["impact_ratio"].min() == pytest.approx(
        metrics.demographic_parity_ratio(**arrays, **given)
    )


def test_two_groups_have_the_usual_interval_and_fishers_test():
    result = v.adverse_impact(DATA, score="score", group="region == west", top=0.2)
    (n, selected), west = result.table[["n", "selected"]].to_numpy().T, result.table.loc[True]
    assert (selected.sum(), result.selected_share) == (300, 0.2)
    assert west["p_value"] == pytest.approx(stats.fisher_exact([selected, n - selected]).pvalue)
    usual = confint_proportions_2indep(selected[1], n[1], selected[0], n[0], "score", "ratio")
    assert (west["impact_ratio_lower"], west["impact_ratio_upper"]) == pytest.approx(
        usual, abs=0.003
    )
    assert "below four fifths for (region == west) = True" in words(result)


def test_the_headline_gives_the_numbers_of_a_group_that_it_names():
    data = {"s": [1, 0] * 3, "g": list("aabbcc"), "n": [500, 500, 250, 750, 1, 5]}
    headline = v.adverse_impact(data, score="s", group="g", counts="n").summary().headline
    assert "four fifths for g = b. The lowest such ratio is 0.5000" in headline


def test_low_scores_may_be_the_selected_ones():
    mirrored = DATA.assign(score=-DATA["score"])
    for cut, opposite in (({"top": 0.3}, {"top": 0.3}), ({"threshold": 1}, {"threshold": -1})):
        below = v.adverse_impact(mirrored, **ASKED, **opposite, selected="below")
        assert below.table.equals(v.adverse_impact(DATA, **ASKED, **cut).table)


def test_a_top_share_that_ties_would_move_far_is_refused_and_the_median_serves():
    ratings = {"a": [4, 8, 38, 30, 20], "b": [6, 10, 53, 21, 10]}
    data = {"rating": np.concatenate([np.repeat([1, 2, 3, 4, 5], n) for n in ratings.values()])}
    asked = {
        "data": data | {"group": np.repeat(["a", "b"], 100)},
        "score": "rating",
        "group": "group",
    }
    with pytest.raises(v.InputError, match=r'would select 86% of them.*"median"'):
        v.adverse_impact(**asked, top=0.5)
    result = v.adverse_impact(**asked, threshold="median")
    assert (result.cut, result.table["impact_ratio"]["b"]) == (3, pytest.approx(0.62))
    assert v.adverse_impact(**asked, top=0.4).table.equals(result.table)
    below = v.adverse_impact(**asked, threshold="median", selected="below")
    assert list(below.table["selected"]) == [12, 16]
    with pytest.raises(v.InputError, match='a number or "median"'):
        v.adverse_impact(**asked, threshold="medain")


def test_the_intervals_allow_for_picking_the_highest_of_ten_equal_groups():
    rng, group = np.random.default_rng(0), np.arange(1_000) % 10
    each = ({"s": rng.random(1_000), "g": group} for _ in range(40))
    tables = [v.adverse_impact(data, score="s", group="g", threshold=0.7).table for data in each]
    assert sum(table["impact_ratio"].min() < 0.8 for table in tables) > 30
    assert sum(table["simultaneous_upper"].min() < 1 for table in tables) <= 5  # 2 are expected.


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"threshold": 9}, "Nobody is selected"),
        ({}, "either"),
        ({"top": 0.1, "threshold": 0}, "either"),
    ],
)
def test_a_bad_selection_names_its_cause(options, said):
    with pytest.raises(v.InputError, match=said):
        v.adverse_impact(DATA, **ASKED, **options)


@pytest.mark.parametrize(
    ("audit", "options"),
    [
        (v.disparate_impact, {"outcome": "good", "threshold": 0, "reference": ("east", 1)}),
        (v.label_bias, {"outcome": "amount", "reference": "east, 1"}),
        (v.adverse_impact, {"top": 0.3}),
    ],
)
def test_crossed_groups_are_those_of_a_joined_column_and_an_empty_cell_is_counted(audit, options):
    data = DATA[(DATA["region"] != "north") | (DATA["bad"] == 1)]
    data = data.assign(both=data["region"] + ", " + data["bad"].astype(str))
    crossed, joined = (
        audit(data, score="score", group=x, **options) for x in (["region", "bad"], "both")
    )
    same = [name for name in crossed.table if not name.startswith("pooled")]
    assert crossed.table[same].equals(joined.table[same])
    assert "Left out 1 group of 'region × bad'" in words(crossed)


@pytest.mark.parametrize(
    ("audit", "options"),
    [
        (v.disparate_impact, AUDIT),
        (v.label_bias, ASKED | {"outcome": "good"}),
        (v.adverse_impact, ASKED | {"top": 0.3}),
        (v.baseline_metrics, {"score": "score", "outcomes": "good"}),
    ],
)
def test_a_confidence_level_as_alpha_and_chances_that_do_not_fit_are_refused(audit, options):
    with pytest.raises(v.InputError, match=r"give 0\.05"):
        audit(DATA, **options, alpha=0.95)
    if audit is not v.adverse_impact:
        with pytest.raises(v.InputError, match="stand for 200% of the rows"):
            audit(DATA.assign(chance=0.5), **options, observed={"good": "chance"})


def test_pooled_estimates_are_the_posterior_means_of_fay_and_herriot():
    y, v_ = np.array([0.1, 0.3, 0.2, 0.9, 0.25, 0.5]), np.array([1, 2, 1, 90, 3, 4]) * 1e-3
    x = np.column_stack([np.ones(6), [0, 0, 0, 1, 1, 1]])

    def weighed(tau):
        prior = tau**2 * np.eye(6) + 1e4 * x @ x.T
        likelihood = stats.multivariate_normal(cov=prior + np.diag(v_)).pdf(y)
        return 1e8 * likelihood * np.append(1, prior @ np.linalg.solve(prior + np.diag(v_), y))

    mass, *sums = quad_vec(weighed, 0, 3.3)[0]
    pooled = Groups(None, x, None).pooled(y, v_)
    assert pooled == pytest.approx(np.array(sums) / mass, abs=2e-4)
    assert pooled[3] < 0.6


def test_the_headline_names_unequal_calibration_and_not_what_bins_alone_would_show():
    result = v.disparate_impact(DATA, **AUDIT, reference="east")
    assert words(result).startswith(
        "Disparate impact audit Against region = east, the odds of 'good' at equal score are"
    )
    fair = rows(20_000).assign(group=lambda d: d["amount"] > 0)
    coarse, fine = (v.disparate_impact(fair, **AUDIT | {"group": "group"}, bins=x) for x in (2, 50))
    assert coarse.calibration.tests.equals(fine.calibration.tests)
    assert "equal score" not in coarse.summary().headline


def test_penalty_gaps_and_equalising_thresholds_follow_from_the_rows():
    result = v.disparate_impact(DATA, **AUDIT, reference="east", penalty=(1, 4))
    high = (DATA["score"] > 0).groupby([DATA["region"], DATA["good"]]).mean()
    assert len(result.penalty_gaps) == 8
    for row in result.penalty_gaps.itertuples():
        assert row.gap == pytest.approx(
            3 * (high[row.group, row.outcome] - high["east", row.reference_outcome])
        )
    alike = result.penalty_gaps.query("outcome == reference_outcome").sort_values(
        ["outcome", "group"]
    )
    assert np.allclose(alike[["lower", "upper"]], result.impact[["lower", "upper"]])
    for row in result.tradeoff.equalised.itertuples():
        again = v.disparate_impact(DATA, **AUDIT | {"threshold": row.threshold}).rates.loc[
            row.group
        ]
        assert again[row.equalised] == pytest.approx(getattr(row, row.equalised))
        swept = result.tradeoff.thresholds.query("group == @row.group")[row.equalised]
        assert abs(again[row.equalised] - row.target) == pytest.approx(
            abs(swept - row.target).min()
        )
        assert again["ppv"] - result.rates.loc[row.group, "ppv"] == pytest.approx(row.ppv_change)


def test_a_plot_takes_a_choice_of_groups():
    from matplotlib.figure import Figure

    result = v.disparate_impact(DATA, **AUDIT | {"group": ["region", "bad"]})

    def lines(kind, **groups):
        return len(v.plot(result, kind, ax=Figure().add_subplot(), **groups).axes[0].lines)

    assert (lines("calibration"), lines("scores", groups="west, 1")) == (4, 2)
    with pytest.raises(v.InputError, match="take `groups`"):
        lines("error-rates", groups="west, 1")


def test_the_headline_allows_for_the_number_of_groups():
    data = rows(6_000).assign(region=np.arange(6_000) % 60)
    audit = v.disparate_impact(data, **AUDIT)
    tests = audit.calibration.tests
    assert ((tests["lower"] > 1) | (tests["upper"] < 1)).any()
    assert audit.summary().headline.startswith("No gap")


def test_groups_apart_in_their_scores_have_no_test_fairness():
    apart = DATA.assign(score=DATA["score"] + 20 * (DATA["region"] == "west"))
    result = v.disparate_impact(apart, **AUDIT, reference="east")
    assert codes(result)["no_overlap"]
    assert list(result.calibration.tests[["odds_ratio", "p_value"]].isna().all(axis=1)) == [0, 1]
    assert "no_overlap" not in codes(v.disparate_impact(DATA, **AUDIT))


def test_few_selections_in_a_small_group_prove_nothing():
    data = DATA.assign(region=DATA.index < 40)
    asked = ASKED | {"threshold": 0.5}
    none = data.assign(score=1 * (data.index % 20 == 7) * (data.index > 40))
    assert v.adverse_impact(none, **asked, weights="weight").table["p_adjusted"][True] > 0.2
    # Three of 40 is no surprise at a rate of 2%, though Wilson's interval starts at 2.6%.
    three = data.assign(score=1 * ((data.index % 50 == 49) | (data.index < 3)))
    assert v.adverse_impact(three, **asked).table["impact_ratio_upper"][False] == 1
