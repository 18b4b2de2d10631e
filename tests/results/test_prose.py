"""In every branch, the words agree with the numbers beside them."""

import re

import pytest

import validity as v
from tests.support import QUESTION, rows, words
from validity.results.summary import p_text, probability_text

BRANCHES = {
    "DISCRIMINANT, a clean pass": rows(),
    "DISCRIMINANT, but not a clean pass": rows(good=0, bad=0, other=0).eval(
        "good = good * other * (site < 20)"
    ),
    "INDISCRIMINANT (inconclusive)": rows(good=0.4),
}


@pytest.mark.parametrize("headline", BRANCHES)
@pytest.mark.parametrize("method", ["t", "published", "bayes-bootstrap"])
def test_the_headline_agrees_with_its_number_and_the_result(headline, method):
    result = v.falsify(BRANCHES[headline], **QUESTION, method=method)
    text = words(result)
    said, kind, shown = re.match(
        r"Falsification test (.*?): (\w+) [=<>]? ?([-\d.e]+),", text
    ).groups()
    assert said == headline
    passes = float(shown) <= 0.05 if kind == "p" else float(shown) >= 0.95
    assert passes == (result.verdict == "DISCRIMINANT") == said.startswith("DISCRIMINANT")
    assert result.clean_pass == said.endswith(", a clean pass")
    assert "never sufficient" in text
    assert headline in result._repr_html_()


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
    assert "DISCRIMINANT in 1 of 2 hypotheses, cleanly in 1." in words(family)
