"""Each cross-check on data that it is there for, and on data that it must leave alone."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score

import validity as v
from tests.falsification.test_cautions import of
from tests.support import QUESTION, codes, rows, words
from validity.falsification.checks.check import Check
from validity.results.caution import in_order

R_SQUARED = {"scale": "skill", "loss": "brier"}


def is_denied(result, code):
    return (result.verdict, result.clean_pass, codes(result).get(code)) == (
        "DISCRIMINANT",
        False,
        True,
    )


def test_a_line_that_suits_only_the_proxy_is_caught():
    result = of("skewed_score", n=100_000)
    assert is_denied(result, "calibration")
    assert 'calibration="spline"' in words(result)


@pytest.mark.parametrize("options", [{"scale": "skill"}, {"cluster": "site", "weights": "weight"}])
def test_a_leak_in_a_narrow_band_of_scores_is_caught(options):
    data = rows(4_000, good=0.8)
    chance = np.where(data["score"].between(0.2, 0.5), 0.98, 0.35)
    data["bad"] = np.random.default_rng(1).random(len(data)) < chance
    result = v.falsify(data, **QUESTION, **options)
    assert is_denied(result, "calibration")


def test_a_valid_skewed_score_is_told_of_the_spline():
    results = [of("skewed_valid", seed=seed) for seed in range(8)]
    advised = [result for result in results if not result.clean_pass]
    assert advised
    assert all(codes(result)["spline_passes"] is False for result in advised)
    assert 'calibration="spline"' in words(advised[0])
    assert "spline_passes" not in codes(of("twins"))


def test_a_rare_outcome_that_is_ranked_better_is_caught():
    data = pd.DataFrame(
        v.Scenario.logistic("", [(0.02, 1.05), (0.5, 1)]).generate(60_000, np.random.default_rng(0))
    )
    outcomes = {"permissible": "proxy_1", "impermissible": "impermissible"}
    result = v.falsify(data, score="score", **outcomes, scale="skill")
    assert is_denied(result, "ranking")
    aucs = [roc_auc_score(data[y], data["score"]) for y in ("impermissible", "proxy_1")]
    assert f"are {aucs[0]:.3f} and {aucs[1]:.3f}" in words(result)


@pytest.mark.parametrize(("sign", "end"), [(1, "top"), (-1, "bottom")])
@pytest.mark.parametrize("design", [{}, {"cluster": "site", "weights": "weight"}])
def test_a_leak_at_either_end_is_caught(sign, end, design):
    data = rows(10_000, good=1)
    chance = np.where(sign * data["score"] > 1.75, 0.98, 0.4)
    data["bad"] = np.random.default_rng(1).random(len(data)) < chance
    result = v.falsify(data, **QUESTION, **design, scale="skill")
    assert is_denied(result, "top_leak")
    assert f"The {end} " in result.cautions[0].message


def test_one_class_that_leaks_is_caught_and_every_classs_skill_is_shown():
    data, rng = rows(8_000, good=1), np.random.default_rng(2)
    marked = rng.random(8_000) < expit(1.6 * data["score"] - 2.5)
    data["race"] = np.where(marked, "a", rng.choice(list("bcdef"), 8_000))
    question = {"score": "score", "permissible": "good", "scale": "skill"}
    result = v.falsify(data, **question, impermissible=v.Categorical("race"))
    assert is_denied(result, "class_leak")
    alone = v.falsify(data, **question, impermissible="race == a")
    classes = result.classes.set_index("class")
    assert len(classes) == 6
    assert classes["skill"]["race == a"] == pytest.approx(alone.outcomes["skill"].iloc[0], abs=1e-3)
    assert v.falsify(data, **question, impermissible=v.Categorical("region")).clean_pass


def test_compas_violence_score_leaks_one_race_among_four(compas):
    data = compas[~compas["race"].isin(["Asian", "Native American"])]
    question = {"score": "v_decile_score", "permissible": "two_year_recid"}
    assert is_denied(v.falsify(data, **question, impermissible=v.Categorical("race")), "class_leak")


def test_a_score_fitted_on_these_rows_is_too_good():
    data = rows()
    features = data[["score", "noisier", "amount"]]
    forest = RandomForestClassifier(30, random_state=0).fit(features, data["good"])
    result = v.falsify(data.assign(score=forest.predict_proba(features)[:, 1]), **QUESTION)
    assert is_denied(result, "too_good")


@pytest.mark.parametrize("scale", ["loss", "skill", "concordance"])
def test_adding_noise_to_a_leaking_score_is_no_clean_win(scale):
    data = rows(20_000, good=1, bad=2.5)
    outcomes = {"permissible": "good", "impermissible": "bad", "scale": scale}
    assert is_denied(v.compare_scores(data, scores=["score", "noisier"], **outcomes), "weaker")
    better = rows(20_000, good=1.5, bad=0.3)
    assert v.compare_scores(better, scores=["noisier", "score"], **outcomes).clean_pass


def test_a_leakier_score_that_wins_on_the_loss_scale_alone_is_caught():
    data = rows(20_000, good=1)
    data["bad"] = np.random.default_rng(1).random(20_000) < expit(1.5 * data["score"] - 3.8)
    outcomes = {"permissible": "good", "impermissible": "bad"}
    assert is_denied(v.compare_scores(data, scores=["noisier", "score"], **outcomes), "base_rate")


def test_a_bayesian_stratum_is_clean_only_if_holm_would_pass_it():
    data = rows(8_000, good=1.35, bad=1).assign(site=lambda d: d["site"] % 10)
    by_t = v.falsify_by(data, by="site", **QUESTION).table
    table = v.falsify_by(data, by="site", **QUESTION, method=v.BayesBootstrap(400)).table
    lost = (table["verdict"] == "DISCRIMINANT") & (by_t["p_adjusted"] > 0.05)
    assert lost.any()
    assert table["cautions"].str.contains("multiplicity").equals(lost)


@pytest.mark.parametrize("options", [{"method": v.BayesBootstrap(400)}, {"variance": "sandwich"}])
def test_with_clusters_a_pass_is_clean_only_if_the_jackknife_passes(options):
    class Credulous(v.Method):
        name = "credulous"

        def test(self, differences, **settings):
            return v.Evidence(p_value=0.0)

    denied = 0
    for seed in range(15):
        data = rows(600, seed, good=1.5, bad=0.9).assign(site=lambda d: d["site"] ** 2 // 600)
        by_default = v.falsify(data, **QUESTION, cluster="site")
        for result in (
            v.falsify(data, **QUESTION, cluster="site", **x)
            for x in (options, {"method": Credulous()})
        ):
            if result.verdict == "DISCRIMINANT" and by_default.p_value > 0.05:
                assert is_denied(result, "jackknife")
                denied += 1
    assert denied


def test_a_study_of_twelve_sites_can_pass_cleanly():
    data = rows(1_200).assign(site=lambda d: d["site"] % 12)
    assert v.falsify(data, **QUESTION, cluster="site").cautions == ()


def test_an_attribute_that_few_clusters_have_is_few_events():
    data = rows(3_000).assign(bad=lambda d: d["site"] < 4)
    result = v.falsify(data, **QUESTION, cluster="site", scale="skill")
    assert codes(result)["few_events"]
    assert "4 of the 60 clusters" in words(result)


@pytest.mark.parametrize("weight", [300, 9_999])
def test_a_dominant_weight_is_extreme_and_survey_weights_are_not(weight):
    data = rows().assign(heavy=lambda d: np.where(d.index == 0, weight, 1))
    assert codes(v.falsify(data, **QUESTION, weights="heavy"))["extreme_weights"]
    data["survey"] = np.random.default_rng(0).lognormal(0, 0.8, len(data))
    assert v.falsify(data, **QUESTION, weights="survey").clean_pass


def test_a_poisson_proxy_passes_cleanly():
    for seed in range(10):
        data = rows(2_000, seed)
        data["visits"] = np.random.default_rng(seed).poisson(np.exp(0.5 * data["score"]))
        question = QUESTION | {"permissible": v.Continuous("visits")}
        assert v.falsify(data, **question, **R_SQUARED).clean_pass


def test_a_code_for_missing_in_the_score_is_an_outlier_and_no_reversal():
    data = rows().assign(score=lambda d: d["score"].mask(d.index == d["good"].idxmax(), -999))
    result = v.falsify(data, **QUESTION, calibration="isotonic")
    assert codes(result) == {"outlier": False}
    assert "is -999 in 1 row" in words(result)


def test_evidence_against_a_score_is_said_with_the_advice():
    against, null = (v.falsify(rows(3_000, good=1, bad=b), **QUESTION) for b in (2, 1))
    assert against.verdict == null.verdict == "INDISCRIMINANT"
    assert "predicts 'bad' significantly better than 'good'." in words(against)
    assert "evidence against" not in words(null)
    assert "base rates may be the cause" in words(of("rare_attribute"))
    assert "Do not tune the score until it passes" in words(null)
    assert "Do not tune" not in words(v.falsify(rows(), **QUESTION))


def test_the_caution_to_act_on_comes_first():
    shuffled = [v.Caution("reversed", "", serious=False)]
    shuffled += [v.Caution(code, "") for code in ("mine", "calibration", "few_events", "na_label")]
    ordered = ["na_label", "few_events", "calibration", "mine", "reversed"]
    assert [caution.code for caution in in_order(shuffled)] == ordered


def test_a_simulation_writes_no_checks_sentence(monkeypatch):
    monkeypatch.delattr(Check, "caution")
    result = v.simulate("leak", replicates=3)
    assert result.table["failed"].item() == 0
    assert "base_rate" in set(result.caution_rates["code"])


def test_a_plug_ins_details_and_ranks_are_described_as_they_are(tmp_path):
    class Signs(v.Method):
        name = "signs"

        def test(self, differences, **settings):
            return v.Evidence(p_value=0.01, tests="signs", details={"r_hat": 1.0})

    result = v.load(v.save(v.falsify(rows(), **QUESTION, method=Signs()), tmp_path / "a.json"))
    assert "R-hat" not in str(result)
    assert "A test of ranks can pass without showing" in result.summary().methods
