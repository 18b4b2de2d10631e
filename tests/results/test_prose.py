"""In every branch, the words agree with the numbers beside them."""

import re

import pytest

import validity as v
from tests.support import QUESTION, rows, words
from validity.runtime.text import p_text, probability_text

NOISE = rows(good=0, bad=0, other=0).eval("good = good * other * (site < 20)")
BRANCHES = {"good": rows(), "a rare proxy of noise": NOISE, "weak": rows(good=0.4)}
HEADLINE = r"(.*?)(?::|\. The default.* named has) (\w+) [=<>]? ?([-\d.e]+)(?: \(.*?\))?,"


@pytest.mark.parametrize("branch", BRANCHES)
@pytest.mark.parametrize("scale", [None, "loss"])
@pytest.mark.parametrize("method", ["t", "published", "bayes-bootstrap"])
def test_the_headline_agrees_with_its_numbers_and_the_result(branch, scale, method):
    result = v.falsify(BRANCHES[branch], **QUESTION, method=method, scale=scale)
    headline, on_loss = result.summary().headline, scale == "loss" or method == "published"
    said, kind, shown = re.match(HEADLINE, headline).groups()
    overruled = on_loss and branch == "a rare proxy of noise"
    expected = "DISCRIMINANT" if branch == "good" else "INDISCRIMINANT (inconclusive)"
    if overruled and method == "published":
        expected = "DISCRIMINANT, but not a clean pass"
    assert said == expected
    assert said.startswith(result.verdict)
    assert result.clean_pass == (said == "DISCRIMINANT")
    passes = float(shown) <= 0.05 if kind == "p" else float(shown) >= 0.95
    assert passes == (branch == "good" or overruled)
    assert f"on the {'loss' if on_loss else 'balanced'} scale" in headline
    assert ("The default test" in headline) == (overruled or method == "published")
    assert ("The default test passes" in headline) == ((branch, method) == ("good", "published"))
    assert headline in words(result)
    assert said in result._repr_html_()
    assert "never sufficient" in result.summary().closing
    assert "never sufficient" not in words(result)


@pytest.mark.parametrize("method", ["t", "bootstrap", "bayes-bootstrap"])
def test_a_withheld_verdict_reads_as_not_tested_with_its_reason(method):
    result = v.falsify(rows().assign(bad=lambda d: d.index < 10), **QUESTION, method=method)
    assert f"INDISCRIMINANT (not tested). {result.withheld}" in words(result)
    assert "'bad' has 10 rows" in result.withheld
    assert not re.search(r"\bnan\b", words(result), re.IGNORECASE)


@pytest.mark.parametrize("value", [0.05, 0.0500001, 0.0499999, 0.0504, 0.0496])
def test_rounding_never_crosses_the_threshold(value):
    assert (float(p_text(value, 0.05)) <= 0.05) == (value <= 0.05)
    assert (float(probability_text(1 - value, 0.05)) >= 0.95) == (1 - value >= 0.95)


@pytest.mark.parametrize(
    ("shift", "headline"),
    [
        (1, "the FPR is higher for second = True; the FNR is lower for second = True"),
        (-1, "the FPR is lower for second = True; the FNR is higher for second = True"),
        (0, "No gap in FPR or FNR is shown, nor one in the outcome at equal score, which is not"),
    ],
)
def test_the_audits_headline_follows_the_gaps(shift, headline):
    data = rows(500).loc[[*range(500)] * 2].assign(second=[False] * 500 + [True] * 500)
    data["score"] += shift * data["second"].to_numpy()
    audit = {"score": "score", "outcome": "good", "group": "second", "threshold": 0}
    assert headline in words(v.disparate_impact(data, **audit, reference=False))


def test_the_other_headlines_follow_their_verdicts():
    outcomes = {"permissible": "good", "impermissible": "bad"}
    better, worse = (
        words(v.compare_scores(rows(), scores=scores, **outcomes))
        for scores in (["noisier", "score"], ["score", "noisier"])
    )
    assert "'score' is more discriminant than 'noisier'" in better
    assert "'noisier' is significantly less discriminant" in worse
    assert "no tipping point" in words(v.tipping_point(rows(good=0.4), **QUESTION))
    family = v.falsify_family(rows(other=2), **QUESTION | {"impermissible": ["bad", "other"]})
    assert "DISCRIMINANT in 1 of 2 hypotheses." in words(family)


def test_a_thin_class_prints_no_skill_and_no_contrast():
    result = v.falsify(rows().assign(bad=lambda d: d.index < 7), **QUESTION)
    assert list(result.outcomes["skill"].isna()) == [True, False]
    assert "Contrasts" not in words(result)
    assert result.methods_paragraph().endswith("an outcome had fewer than 20 effective rows.")


@pytest.mark.parametrize("asked", [{"scale": "loss"}, {"method": "published"}])
def test_a_table_of_small_p_values_says_that_the_default_test_does_not_pass(asked):
    result = v.falsify(NOISE, **QUESTION, **asked)
    assert result.p_value < 0.05
    assert "The default test does not pass" in result.to_markdown()
    assert "The default test does not pass" in result.to_latex()
