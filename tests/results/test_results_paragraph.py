"""A results paragraph is read back, and set beside the result's own tables."""

import re
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest
from scipy import stats
from typer.testing import CliRunner

import validity as v
from tests.command import app
from tests.support import QUESTION, TWO_PROXIES, rows
from validity.runtime.caution import WITHHOLDING
from validity.studies.falsification.findings import because

SAVED = sorted(Path(__file__).parents[1].glob("output/saved/*/*.json"))
FOR_THE_USER = r"\w=|--\w|`|[a-z]_[a-z]|\b(nan|None|undefined|Get|Raise|Check|[Yy]our?)\b|DISCRIM"
N = r"(-?[\d.]+(?:e-\d+)?)"
BRANCHES = {
    "pass": rows(),
    "fail": rows(good=0.5),
    "against": rows(good=0.3, bad=2),
    "overruled": rows(good=0, bad=0, other=0).eval("good = good * other * (site < 20)"),
    "thin": rows().assign(bad=lambda d: d.index % 70 == 0),
    "reversed": rows(good=-1.5),
}


def said(result):
    text = result.results_paragraph()
    assert not re.search(FOR_THE_USER, re.sub(r"(?<!\w)'.*?'", "", text))
    return text


def assert_gives(text, before, after, row, names=("estimate", "lower", "upper")):
    found = re.search(rf"{before}{N}{after}95% [a-zA-Z ]+ {N} to {N}", text)
    assert [*map(float, found.groups())] == pytest.approx([row[x] for x in names], abs=5.1e-5)


def assert_bounds(sign, shown, value):
    holds = {"<": value < float(shown), ">": value > float(shown)}
    assert holds.get(sign, abs(value - float(shown)) <= 5e-4 + 1e-12)


@pytest.mark.parametrize("branch", BRANCHES)
@pytest.mark.parametrize("question", [QUESTION, TWO_PROXIES], ids=["one", "two"])
@pytest.mark.parametrize(
    "how",
    [
        {},
        {"scale": "loss"},
        *({"method": x} for x in ("published", "steiger", v.BayesBootstrap(400))),
    ],
    ids=["default", "loss", "published", "steiger", "bayesian"],
)
def test_one_test(branch, question, how):
    result = v.falsify(BRANCHES[branch], **question, **how)
    text, is_bayesian = said(result), result.probability is not None
    if result.withheld:
        assert "gave no verdict, because" in text
        assert not re.search(r"\.\d", text)
        assert result.methods_paragraph().endswith(text.partition("gave")[2])
        assert result.to_markdown("contrasts").count(result.withheld[-25:]) == 0
        assert "gave no verdict, because" in result.to_latex("contrasts")
        return
    assert ("so the test was passed" in text) == result.clean_pass
    assert ("but not cleanly" in text) == (result.verdict == "DISCRIMINANT") - result.clean_pass
    for name, row in result.contrasts.iterrows():
        assert_gives(text, " ", rf" for '{name}' \(", row)
    own = r"exceeds 0 was ([<>]?)([\d.]*\d)" if is_bayesian else r", p ([<=>]) ([\d.]+), against"
    assert_bounds(*re.search(own, text).groups(), result.probability or result.p_value or 0)
    assert ("probab" in text) == ("credible" in text) == is_bayesian
    assert not is_bayesian or not re.search("significan|The data (showed|did not)", text)
    default = result.default_test
    if how:
        assert ("default test did not pass" in text) == (default["p_value"].max() > 0.05)
        assert ("default test gave no verdict" in text) == default["p_value"].isna().all()
    against = (default["mirrored_p_value"] * len(default) <= 0.05).any()
    assert ("evidence against" in text) == against
    assert against or branch != "against"
    assert ("inconclusive" in text) == (result.verdict == "INDISCRIMINANT" and not against)


@pytest.mark.parametrize("method", ["t", "published", v.BayesBootstrap(400)])
def test_each_stratum_stands_with_its_verdict(method):
    data = pd.concat([x.assign(part=k) for k, x in BRANCHES.items()], ignore_index=True)
    result = v.falsify_by(data, by="part", **QUESTION, method=method)
    sentences = re.split(r"(?<=\.) (?=[A-Z])", said(result))
    assert f"passed in {sum(result.table['verdict'] == 'DISCRIMINANT')} of 6" in sentences[0]
    for row in result.table.to_dict("records"):
        first, *others = (x for x in sentences if f"stratum {row['stratum']}" in x)
        if row["reason"]:
            assert first.startswith("There was no verdict")
            continue
        assert first.startswith("It was passed") == (row["verdict"] == "DISCRIMINANT")
        assert first.startswith("It was passed for") == row["clean_pass"]
        assert_gives(first, rf"{row['stratum']} \(smallest contrast ", "; ", row)
        assert bool(others) == (row["against_p_value"] <= 0.05) == (row["stratum"] == "against")


@pytest.mark.parametrize("scores", [["noisier", "score"], ["score", "noisier"]])
def test_a_comparison_of_scores_keeps_its_direction(scores):
    result = v.compare_scores(rows(), scores=scores, permissible="good", impermissible="bad")
    text = said(result)
    assert_gives(text, "was ", r" for 'good' \(", result.table.iloc[0])
    assert f"{scores[1]!r} is more discriminant than {scores[0]!r}" in text
    assert text.startswith("The data showed") == (result.estimate > 0)
    assert ("evidence against 'noisier'" in text) == (result.estimate < 0)


@pytest.mark.parametrize("branch", ["pass", "fail", "thin"])
def test_the_sensitivity_analyses(branch):
    data = BRANCHES[branch].assign(seen=lambda d: d["good"].where(d.index % 5 > 0))
    unseen = QUESTION | {"permissible": "seen", "outcome": "seen"}
    results = [
        v.tipping_point(data, **QUESTION),
        v.selection_sensitivity(data, **unseen, ratios=[1.5, 1]),
        v.label_sensitivity(data, **QUESTION, outcome="bad", sensitivity=[0.9, 1], specificity=[1]),
    ]
    verdict = {"pass": "was passed", "fail": "was not passed", "thin": "gave no verdict"}[branch]
    assert all(f"better than 'bad' {verdict}" in said(result) for result in results)
    if branch != "thin":
        for result, point in zip(results[1:], ["ratio == 1", "sensitivity == 1"], strict=True):
            assert_gives(said(result), "contrast ", "; ", result.table.query(point).iloc[0])


@pytest.mark.parametrize("path", SAVED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_saved_result_gives_only_intervals_that_it_holds(path):
    result = v.load(path)
    text = said(result)
    assert text != result.summary().headline
    tables = [x for x in vars(result).values() if isinstance(x, pd.DataFrame)]
    held = {
        (f"{row[name]:.4f}", f"{row[name.replace('lower', 'upper')]:.4f}")
        for row in [vars(result), *(row for x in tables for row in x.to_dict("records"))]
        for name in row
        if str(name).endswith("lower") and isinstance(row[name], float)
    }
    assert set(re.findall(r"(?:CI|interval) (-?\d\.\d{4}) to (-?\d\.\d{4})", text)) <= held


def test_the_audits_give_each_groups_numbers():
    asked = {"score": "score", "outcome": "good", "group": "region", "reference": "east"}
    bias, audit = v.label_bias(rows(), **asked), v.disparate_impact(rows(), **asked, threshold=0)
    gap = ("gap", "simultaneous_lower", "simultaneous_upper")
    difference = ("fpr_difference", "fpr_difference_lower", "fpr_difference_upper")
    for group in ("north", "west"):
        after = rf" for region = {group} \("
        assert_gives(said(bias), " ", after, bias.table.loc[group], gap)
        assert_gives(said(audit), " ", after, audit.rates.loc[group], difference)
    assert "for region = east (" not in said(bias)


def test_every_reason_to_withhold_has_its_words():
    assert len({because(code) for code in WITHHOLDING} - {""}) == len(WITHHOLDING)


def test_a_plug_in_without_a_paragraph_gives_its_headline():
    @dataclass(frozen=True, kw_only=True, eq=False, repr=False)
    class Size(v.Result):
        def summary(self):
            return v.Summary("Size", f"{len(self.table)} rows.", (), (), "Counted.")

    assert Size(table=rows(7), cautions=(), settings={}).results_paragraph() == "7 rows."


def test_the_command_prints_it_under_its_labels(tmp_path):
    result = v.falsify(rows(), **QUESTION)
    v.save(result, path := tmp_path / "result.json")
    shown = CliRunner().invoke(app, ["show", str(path), "--as=results", "--label=good=Health"])
    assert shown.output.strip() == said(result).replace("'good'", "'Health'")


def test_a_comparison_of_methods_gives_the_evidence_against_the_score():
    result = v.compare_methods(BRANCHES["against"], **QUESTION, methods=["t", "rank"])
    assert "passed in 0 of 2" in said(result)
    assert "'bad' better than 'Health'" in result.results_paragraph(labels={"good": "Health"})


@pytest.mark.parametrize("direction", ["higher", "lower"])
def test_steigers_paragraph_gives_the_correlations_that_it_compares(direction):
    data = rows(good=1.5 if direction == "higher" else -1.5).eval("bad = abs(score) > 1")
    result = v.falsify(data, **QUESTION, method="steiger", direction=direction)
    bad, good = (stats.pearsonr(data["score"], 1.0 * data[x])[0] for x in ("bad", "good"))
    text = said(result)
    assert f"correlation was {bad:.4f} for 'bad' and {good:.4f} for 'good'. Its balanced" in text
    assert f"the contrast was {abs(good) - abs(bad):.4f} for 'good'" in text
    assert re.search("not passed. By Steiger.*p < .001.*default test did not pass", text)
    assert "seed" not in result.methods_paragraph()


def test_the_concordance_scale_gives_its_concordances():
    data = rows()
    events, others = (data.query(f"good == {x}")["score"] for x in (1, 0))
    share = stats.mannwhitneyu(events, others)[0] / len(events) / len(others)
    text = said(v.falsify(data, **QUESTION, scale="concordance", split=v.CrossFit()))
    assert re.search(rf"concordance was {N} for 'bad' and {share:.4f} for 'good'", text)


def test_the_baseline_gives_its_correlations_and_names_the_best_score():
    data = rows()
    result = v.baseline_metrics(data, score=["noisier", "score"], outcomes="good")
    for score in ("noisier", "score"):
        tests = stats.pearsonr, stats.spearmanr, stats.kendalltau
        r, rho, tau = (test(data[score], data["good"])[0] for test in tests)
        others = f"(Spearman's {rho:.4f}; Kendall's tau-b {tau:.4f})"
        assert f"{r:.4f} for {score!r} with 'good' {others}" in result.results_paragraph()
    assert result.summary().headline.endswith("for 'score' on 'good'.")


def test_the_reference_group_has_no_test_of_its_own():
    data = rows().assign(few=lambda d: d["site"] < 3, weight=1.0)
    data.loc[data["few"].idxmax(), "weight"] = 1_000
    asked = {"score": "score", "outcome": "good", "group": "few"}
    untested = v.label_bias(data, **asked, weights="weight")
    assert said(untested).startswith("No gap in 'good' could be tested.")
    audit = v.disparate_impact(
        data, **asked | {"group": "region"}, threshold=0, cluster="first_half"
    )
    assert said(audit).startswith("No gap in FPR or FNR could be tested.")
    bias = v.label_bias(data, **asked, reference=True)
    assert re.search(r"\| True \|.*\| 0\.000( \| \N{EN DASH}){3} \|", bias.to_markdown())


def test_a_ratio_under_four_fifths_is_not_rounded_up_to_it():
    data = {"s": [1, 0] * 2, "g": list("aabb"), "n": [500, 500, 399, 601]}
    assert "ratio is 0.7980" in said(v.adverse_impact(data, score="s", group="g", counts="n"))


def test_strata_that_were_not_tested_show_no_p_value():
    result = v.load(SAVED[0].parents[1] / "3" / "falsify_by-unconverged.json")
    assert result.summary().headline == "No stratum could be tested."
    assert "Adjusted p" not in result.to_markdown()


def test_a_group_that_is_left_out_puts_no_advice_in_the_methods():
    data = rows().assign(region=lambda d: d["region"].mask(d["site"] == 0, "tiny"))
    result = v.label_bias(data, score="score", outcome="good", group="region", cluster="site")
    assert result.methods_paragraph().endswith("5 people. A cluster counts as one person.")


def test_the_paragraphs_say_how_an_amount_and_classes_were_read():
    data = rows(2_000)
    data["kind"] = data["bad"].map({0: "low", 1: "high"}).where(data.index % 3 > 0, "other")
    asked = {"permissible": v.Continuous("amount"), "impermissible": v.Categorical("kind")}
    result = v.falsify(data, score="score", **asked)
    alone = {
        name: v.falsify(data, score="score", **asked | {"impermissible": f"kind == {name}"})
        for name in ("low", "high", "other")
    }
    hardest = max(alone, key=lambda name: alone[name].p_value)
    assert hardest in result.results_paragraph().partition("hardest to pass")[2]
    assert "cuts nearest to the quartiles" in result.methods_paragraph()
    assert "each class of 'categorical(kind)' against the rest" in result.methods_paragraph()
