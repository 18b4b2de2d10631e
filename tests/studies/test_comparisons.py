"""Methods against each other, strata, two scores, and the negative control."""

import numpy as np
import pytest
from scipy import stats
from sklearn.model_selection import KFold
from statsmodels.stats.multitest import multipletests

import validity as v
from tests.simulations import studies
from tests.support import QUESTION, TWO_PROXIES, codes, rows
from validity.falsification import scorer
from validity.studies.simulation.catalogue import resolve_scenario

DATA = rows(1_500)
QUICK = {"published": "published", "t": "t", "resampled": v.BayesBootstrap(200)}


def test_each_method_is_its_lone_call_and_each_split_is_scored_once(monkeypatch):
    calls, calibrate = [], scorer.calibrate
    monkeypatch.setattr(scorer, "calibrate", lambda *a: calls.append(1) or calibrate(*a))
    result = v.compare_methods(DATA, **TWO_PROXIES, methods=QUICK, seed=2)
    assert len(calls) == 2
    assert list(result.skipped) == ["published (skill scale)"]
    assert len(result.table) == 5
    for row in result.table.itertuples():
        alone = v.falsify(DATA, **TWO_PROXIES, method=QUICK[row.method], scale=row.scale, seed=2)
        assert (row.estimate, row.verdict) == (alone.estimate, alone.verdict)
        assert {alone.p_value, alone.probability} & {row.p_value, row.probability}


def test_a_method_that_cannot_run_is_skipped_with_its_reason():
    result = v.compare_methods(DATA, **QUESTION, methods=QUICK, weights="weight")
    assert "does not support weights" in result.skipped["published"]


def test_every_disagreement_has_an_explanation():
    explaining = {"base_rate", "rank_vs_mean", "weak_proxy", "less_data", "borderline"}
    seen = set()
    for seed in range(25):
        data = rows(800, seed, good=1.2, bad=0.8, other=2.5 if seed % 2 else 1.2)
        result = v.compare_methods(data, **TWO_PROXIES, methods=QUICK)
        if result.table["verdict"].nunique() > 1:
            assert explaining & set(codes(result))
        seen |= set(codes(result))
    assert {"rank_vs_mean", "less_data"} <= seen


def test_each_stratum_is_calibrated_alone_and_takes_holm():
    table = v.falsify_by(DATA, by="region", **QUESTION).table
    alone = [v.falsify(own, **QUESTION).p_value for _, own in DATA.groupby("region")]
    assert list(table["p_value"]) == alone
    np.testing.assert_allclose(table["p_adjusted"], multipletests(alone, method="holm")[1])


def test_a_thin_stratum_is_listed_and_denies_a_clean_pass():
    data = DATA.assign(region=DATA["region"].mask(DATA.index < 4, "south"))
    result = v.falsify_by(data, by="region", **QUESTION)
    assert "too few rows: 4" in result.table.set_index("stratum").loc["south", "reason"]
    assert result.table["clean_pass"].sum() == 3
    assert not result.clean_pass


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "everywhere"}, "single stratum"),
        ({"by": "site", "cluster": "site"}, "`by` and `cluster` are both"),
        ({"by": "amount"}, "the limit is 500"),
        ({"by": "region", "metod": "t"}, "Did you mean 'method'"),
    ],
)
def test_bad_strata_are_refused(options, message):
    with pytest.raises(v.InputError, match=message):
        v.falsify_by(DATA.assign(everywhere=1), **QUESTION, **options)


def test_two_scores_get_a_paired_t_test_on_the_same_folds():
    outcomes = {"permissible": "good", "impermissible": "bad", "split": KFold(5)}
    old, new = (v.falsify(DATA, score=s, **outcomes).differences for s in ("noisier", "score"))
    result = v.compare_scores(DATA, scores=["noisier", "score"], **outcomes)
    expected = stats.ttest_rel(new["good"], old["good"], alternative="greater").pvalue
    assert result.p_value == pytest.approx(expected, rel=1e-6, abs=0)
    assert result.clean_pass
    assert not v.compare_scores(DATA, scores=["score", "noisier"], **outcomes).clean_pass
    with pytest.raises(v.InputError, match="does not work on means"):
        v.compare_scores(DATA, scores=["score", "noisier"], **outcomes, method="rank")


@pytest.mark.slow
def test_two_equally_good_scores_hold_alpha():
    assert studies.shares(studies.two_scores, 300, scale="loss")["passes"] <= 0.05 + 3 * 0.0126


def test_the_negative_control_tests_each_ordered_pair():
    table = v.negative_control(DATA, score="score", permissible=["good", "bad", "other"]).table
    assert len(table) == 6
    for row in table.itertuples():
        pair = {"permissible": row.permissible, "impermissible": row.impermissible}
        assert row.p_value == v.falsify(DATA, score="score", **pair).p_value


@pytest.mark.parametrize("scale", ["loss", "skill"])
def test_a_monotone_transform_of_a_score_is_no_clean_win(scale):
    data = rows(4_000).assign(skewed=lambda d: np.exp(1.5 * d["score"]))
    outcomes = {"permissible": "good", "impermissible": "bad", "scale": scale}
    result = v.compare_scores(data, scores=["skewed", "score"], **outcomes)
    assert (result.verdict, codes(result)["calibration"]) == ("DISCRIMINANT", True)


@pytest.mark.slow
def test_a_pass_from_base_rates_is_seldom_clean_in_any_of_many_strata():
    def any_clean(seed):
        data = resolve_scenario("equal_skill").generate(10_000, np.random.default_rng(seed))
        swapped = {"permissible": "impermissible", "impermissible": "proxy_1"}
        by_site = v.falsify_by(
            data | {"site": np.arange(10_000) % 10}, by="site", score="score", **swapped
        )
        assert (by_site.table["verdict"] == "DISCRIMINANT").all()
        return by_site.table["clean_pass"].any()

    assert np.mean([any_clean(seed) for seed in range(40)]) <= 0.05 + 3 * (0.0475 / 40) ** 0.5
