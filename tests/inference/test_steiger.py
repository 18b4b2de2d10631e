"""The comparison of dependent correlations: against R's cocor, and in the studies."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import validity as v
from tests.scoring.r import rows as r_rows
from tests.support import QUESTION, TWO_PROXIES, is_overruled, rows, words

COCOR = json.loads(Path(r_rows.__file__).with_name("cocor.json").read_text("utf-8"))
DATA = rows(600)
FIGURES = ["estimate", "std_error", "lower", "upper", "p_value"]


def steiger(data=DATA, **options):
    return v.falsify(data, **QUESTION | {"method": "steiger"} | options)


@pytest.mark.parametrize("case", COCOR)
def test_the_test_and_the_interval_equal_cocors(case):
    *names, n = case.split()
    specs = [v.Continuous(x) if x in ("amount", "noisier") else x for x in names]
    data = r_rows.DATA[: int(n)]
    result = steiger(data, permissible=specs[0], impermissible=specs[1])
    [row] = result.contrasts.itertuples()
    found = [result.evidence.details["z"].item(), result.p_value, row.lower, row.upper]
    np.testing.assert_allclose(found, COCOR[case], rtol=1e-9, atol=2**-53)  # Its p is 1 − Φ.
    r = data[names].corrwith(data["score"])
    assert result.estimate == pytest.approx(r.iloc[0] - r.iloc[1])
    np.testing.assert_allclose(result.outcomes["correlation"], r[::-1])


def test_no_coding_of_the_outcome_or_unit_of_the_score_matters():
    expected = steiger().contrasts[FIGURES]
    for result in (
        steiger(impermissible="bad == 0"),
        steiger(DATA.assign(score=1e6 + DATA["score"])),
        steiger(DATA.assign(score=-1e-6 * DATA["score"]), direction="lower"),
        steiger(DATA.assign(score=-1e200 * DATA["score"]), direction="any"),
    ):
        np.testing.assert_allclose(result.contrasts[FIGURES], expected, rtol=1e-6)
    assert steiger(permissible="good == 0").verdict == "INDISCRIMINANT"


def test_several_proxies_get_the_largest_p_value_and_counts_are_people():
    each = [steiger(permissible=x).p_value for x in TWO_PROXIES["permissible"]]
    assert steiger(**TWO_PROXIES).p_value == pytest.approx(max(each), rel=1e-9)
    times = DATA.index % 3 + 1
    counted, people = DATA.assign(times=times), DATA.loc[DATA.index.repeat(times)]
    pd.testing.assert_frame_equal(
        steiger(counted, counts="times").contrasts, steiger(people).contrasts
    )


def test_the_t_test_beside_it_has_the_jackknifes_error():
    values = DATA[["score", "good", "bad"]].to_numpy()
    left_out = [np.corrcoef(np.delete(values, i, 0).T)[0] @ [0, 1, -1] for i in range(600)]
    by_t = steiger().table.set_index("method").loc["t"]
    assert by_t["std_error"] == pytest.approx(np.sqrt(599) * np.std(left_out), rel=0.01)


def test_the_t_test_beside_it_must_beat_either_sign_too():
    score, shared, own = np.random.default_rng(7).standard_normal((3, 1_000))
    columns = [score, 0.01 * score + 0.98 * shared + 0.2 * own, shared - 0.01 * score]
    data = pd.DataFrame(dict(zip(["score", "good", "bad"], columns, strict=True)))
    outcomes = {"permissible": v.Continuous("good"), "impermissible": v.Continuous("bad")}
    by_t = steiger(data, **outcomes).table.set_index("method").loc["t"]
    left_out = np.array([np.corrcoef(np.delete(columns, i, 1))[0] for i in range(1_000)])
    gaps = left_out @ [[0, 0], [1, 1], [-1, 1]]
    t = gaps.mean(axis=0) / (np.sqrt(999) * gaps.std(axis=0))
    assert 0 < t.min() < 1 < 3 < t.max()
    assert by_t["estimate"] / by_t["std_error"] == pytest.approx(t.min(), rel=0.01)


def test_a_u_shaped_leak_passes_it_and_gets_no_verdict():
    leak = np.random.default_rng(1).random(600) < expit(3 * (DATA["score"] ** 2 - 1))
    data = DATA.assign(bad=leak)
    assert is_overruled(steiger(data))
    compared = v.compare_methods(data, **QUESTION, methods=["t", "steiger"])
    assert compared.table["passes"].tolist() == [False, True]
    assert compared.table["estimates"][1] == "contrast in correlation"
    assert "A correlation sees only a straight line" in words(compared)
    assert all(key in compared.to_bibtex() for key in ("steiger1980", "zou2007", "berger1982"))
    assert "600 rows" in compared.methods_paragraph()
    assert "posterior" not in compared.to_latex()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"weights": "weight"}, "weights"),
        ({"cluster": "site"}, "clusters"),
        ({"design": v.Survey(weights="weight")}, "Survey"),
        ({"margin": 0.1}, "margin"),
        ({"method": ["t", "steiger"]}, "`compare_methods`"),
        ({"given": "amount"}, "`given`"),
        ({"loss": "brier"}, "`loss`"),
        ({"split": v.Holdout()}, "`split`"),
        ({"scale": "loss"}, "the loss scale"),
        ({"scale": "balanced"}, "the balanced scale"),
        ({"scale": "correlation", "method": "t"}, 'method="steiger"'),
        ({"impermissible": v.Categorical("region")}, "no Pearson correlation"),
        ({"counts": "many"}, "counts of over"),
    ],
)
def test_all_else_is_refused_by_name(options, cause):
    with pytest.raises(v.InputError, match=cause):
        steiger(DATA.assign(many=10**5), **options)


def test_a_rival_and_a_pilot_are_refused():
    outcomes = {"permissible": "good", "impermissible": "bad", "method": "steiger"}
    with pytest.raises(v.InputError, match="a rival score"):
        v.compare_scores(DATA, scores=["score", "noisier"], **outcomes)
    with pytest.raises(v.InputError, match="correlation scale"):
        v.power(DATA, **QUESTION, method="steiger", n=200)


def test_it_is_stored_cited_and_has_its_own_unit_in_a_multiverse(tmp_path):
    v.save(result := steiger(), tmp_path / "result.json")
    assert str(v.load(tmp_path / "result.json")) == str(result)
    assert "steiger1980" in result.to_bibtex()
    assert "zou2007" in result.to_bibtex()
    table = v.multiverse(DATA, **QUESTION, vary={"method": ["t", "steiger"]}).table
    assert table["unit"].tolist() == ["balanced skill", "correlation"]
    assert table["p_value"][1] == result.p_value


def normal_rows(n, rng):
    score, first, second = rng.standard_normal((3, n))
    return {"score": score, "good": score + first, "bad": second - score / 2}


@pytest.mark.slow
def test_a_simulation_has_the_true_difference_of_correlations():
    outcomes = {"permissible": v.Continuous("good"), "impermissible": v.Continuous("bad")}
    scenario = v.Scenario("normal", normal_rows, **outcomes)
    [row] = v.simulate(scenario, "steiger", n=200, replicates=300).table.to_dict("records")
    assert row["scale"] == "correlation"
    assert row["truth"] == pytest.approx(0.5**0.5 - 0.2**0.5, abs=4 * row["truth_error"])
    assert row["coverage"] == pytest.approx(0.95, abs=0.04)
    assert row["model_se"] == pytest.approx(row["empirical_se"], rel=0.15)
