import numpy as np
import pytest

import validity as v
from tests.support import QUESTION, TWO_PROXIES, codes, rows, words
from validity.studies.simulation.catalogue import resolve_scenario


def of(name, n=2_000, seed=0, **options):
    scenario = resolve_scenario(name)
    return v.falsify(
        scenario.generate(n, np.random.default_rng(seed)),
        score="score",
        permissible=scenario.permissible,
        impermissible=scenario.impermissible,
        **{**scenario.options, **options},
    )


def test_a_good_score_passes_with_no_caution():
    result = v.falsify(rows(4_000), **TWO_PROXIES)
    assert result.clean_pass
    assert result.cautions == ()


@pytest.mark.parametrize(
    ("scenario", "options", "code"),
    [
        ("leak", {}, "base_rate"),
        ("noise", {}, "no_signal"),
        ("weak_proxy", {"method": "published"}, "weak_proxy"),
        ("weak_proxy", {"method": "rank"}, "rank_vs_mean"),
        ("u_leak", {}, "calibration"),
        ("u_leak", {"scale": "skill", "method": "bayes-bootstrap"}, "calibration"),
    ],
)
def test_a_misleading_pass_is_not_clean(scenario, options, code):
    result = of(scenario, **options)
    assert (result.verdict, result.clean_pass, codes(result)[code]) == ("DISCRIMINANT", False, True)


def test_a_u_shaped_leak_is_inconclusive_under_the_spline():
    assert of("u_leak", calibration="spline").verdict == "INDISCRIMINANT"


def test_base_rate_splits_the_gap_and_is_not_serious_when_only_skill_passes():
    result = of("rare_attribute", scale="skill")
    assert result.clean_pass
    assert codes(result) == {"base_rate": False}
    gap, base = -result.outcomes[["loss", "base_loss"]].diff().iloc[1]
    assert f"is {gap:.4f}: the base rates give {base:.4f} of it" in words(result)
    assert f"the score gives {gap - base:.4f}" in words(result)


@pytest.mark.parametrize(("count", "raised"), [(49, True), (50, False)])
def test_few_events_start_under_50_and_few_clusters_under_5(count, raised):
    data = rows().assign(bad=lambda d: d.index < count, site=lambda d: d.index % (count - 45))
    found = codes(v.falsify(data, **QUESTION, cluster="site", split=v.CrossFit(4)))
    assert ("few_events" in found, "few_clusters" in found) == (raised, raised)


def test_a_reversed_score_passes_with_a_note():
    result = v.falsify(rows(good=-1.5), **QUESTION)
    assert result.clean_pass
    assert codes(result) == {"reversed": False}


def test_heavy_tails_points_to_a_transform_that_clears_it():
    result = of("lognormal_twins")
    assert codes(result)["heavy_tails"]
    assert 'transform="log"' in words(result)
    data = rows().assign(cost=lambda d: np.exp(2 * d["amount"]))
    for transform in ("log", "rank"):
        question = QUESTION | {"permissible": v.Continuous("cost", transform)}
        assert v.falsify(data, **question, scale="skill", loss="brier").clean_pass


def test_extreme_weights_are_serious_when_one_row_carries_much():
    data = rows().assign(chance=lambda d: np.where(d.index == 0, 0.002, 1))
    assert codes(v.falsify(data, **QUESTION, observed={"good": "chance"}))["extreme_weights"]


def test_one_huge_cluster_among_many_leaves_few_degrees_of_freedom():
    data = rows(2_000).assign(site=lambda d: d["site"].mask(d.index < 1_000, 99))
    assert v.falsify(data, **QUESTION, cluster="site").evidence.details["df"] < 4
    audit = v.baseline_metrics(data, score="score", outcomes="good", cluster="site")
    assert "61 clusters, so unequal that they count as 4" in words(audit)


@pytest.mark.parametrize(("share", "side"), [(0.1, "calibrate"), (0.9, "evaluate")])
def test_few_events_on_one_side_of_a_holdout(share, side):
    data = rows(2_000).assign(bad=lambda d: d.index < 100)
    assert f"those that {side}" in words(v.falsify(data, **QUESTION, split=v.Holdout(share)))


def test_probabilities_that_do_not_match_the_seen_rows_deny_a_clean_pass():
    data = rows().assign(chance=0.6, good=lambda d: d["good"].where(d["site"] < 36))

    def found(table):
        return codes(v.falsify(table, **QUESTION, observed={"good": "chance"}))

    assert "observed_mismatch" not in found(data)
    assert found(data.dropna())["observed_mismatch"]
    assert found(data.fillna(0))["observed_mismatch"]


def test_a_label_that_may_mean_no_value_denies_a_clean_pass_unless_the_rule_names_it():
    data = rows().replace({"region": {"north": "NA"}})
    question = {"score": "score", "permissible": "good"}
    for outcome in ("region == east", "region != east", v.Categorical("region")):
        result = v.falsify(data, **question, impermissible=outcome, scale="skill")
        assert (result.verdict, codes(result)) == ("DISCRIMINANT", {"na_label": True})
        assert f"'NA' in {(data['region'] == 'NA').sum()} rows" in words(result)
    assert v.falsify(data, **question, impermissible="region == NA", scale="skill").clean_pass
    by_halves = v.falsify_by(data, by="first_half", **question, impermissible="region == east")
    assert not by_halves.table["clean_pass"].any()
    audit = {"score": "score", "outcome": "good", "threshold": 0}
    assert codes(v.disparate_impact(data, group="region", **audit))["na_label"] is False
    assert codes(v.disparate_impact(data, group="region == east", **audit))["na_label"] is True


def test_na_among_yes_and_no_is_missing_in_every_role():
    data = rows().assign(answer=np.resize(["yes", "no", "yes", "no", "NA"], 1_000))
    audit = v.disparate_impact(
        data, score="score", outcome="good", group="answer", threshold=0, missing="drop"
    )
    assert audit.rates["n"].to_dict() == {"no": 400, "yes": 400}
    with pytest.raises(v.InputError, match="in 200 rows"):
        v.falsify(data, **QUESTION | {"impermissible": v.Categorical("answer")})
    with pytest.raises(v.InputError, match="'answer' in 200 rows"):
        v.falsify_by(data, by="answer", **QUESTION)


def test_a_confidence_level_given_as_alpha_is_no_clean_pass():
    result = v.falsify(rows(), **QUESTION, alpha=0.95)
    assert codes(result) == {"large_alpha": True}
    assert "give 0.05" in words(result)


def test_a_margin_that_is_missed_is_not_blamed_on_base_rates():
    assert codes(v.falsify(rows(), **QUESTION, scale="skill", margin=0.9)) == {}
