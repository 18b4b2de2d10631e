"""A printed result says what was found, and claims nothing that was not tested."""

import pandas as pd
import pytest

import validity as v
from tests.support import QUESTION, codes, rows, words
from validity.falsification.prose import AFTER_A_FAILURE
from validity.results.caution import Caution, condensed, in_order
from validity.studies.corrected_checks import said_once


def test_a_withheld_test_of_the_bar_is_not_reported_as_passed():
    data = rows(400, bad=-2)
    data.loc[3, "weight"] = 5_000
    result = v.baseline_metrics(data, score="score", outcomes="bad", bar=0.6, weights="weight")
    summary = result.summary()
    assert summary.headline.endswith("for 'bad'. The bar of 0.6 could not be tested for 'bad'.")
    assert "bad not tested not tested" in words(result)
    assert "the weights in 'weight'" in summary.methods
    assert "DeLong" not in summary.methods
    assert "squared error" not in summary.methods
    assert v.plot(result).axes[0].get_xlabel() == "AUC"


@pytest.mark.parametrize("leaks", [True, False])
def test_each_study_gives_the_evidence_against_and_the_advice(leaks):
    data = rows(1_500, good=0.3, bad=2) if leaks else rows(1_500, good=2, bad=0.3)
    outcomes = {"permissible": "good", "impermissible": "bad"}
    against = {
        "for 'score' against 'bad': on": v.falsify_family(data, **QUESTION),
        "for stratum east, stratum north and": v.falsify_by(data, by="region", **QUESTION),
        "'score' is significantly less discriminant than 'noisier'": v.compare_scores(
            data, scores=["noisier", "score"], **outcomes
        ),
    }
    for line, result in against.items():
        for text in (line, "There is evidence against", AFTER_A_FAILURE):
            assert (text in words(result)) == leaks


def test_the_header_counts_only_tested_strata_and_names_the_weights():
    data = rows(900, good=2.5, bad=0)
    data.loc[:2, "region"] = "tiny"
    result = v.falsify_by(data, by="region", **QUESTION, weights="weight")
    headline = result.summary().headline
    assert "in 3 of 3 tested strata" in headline
    assert "1 stratum could not be tested" in headline
    assert "weights 'weight'" in words(result)
    assert "INDISCRIMINANT" not in words(result)


def test_an_audit_leads_with_its_serious_cautions():
    data = rows(900).assign(site=lambda d: d["site"] % 12)
    audit = {"score": "score", "outcome": "good", "group": "region", "threshold": 0}
    result = v.disparate_impact(data, **audit, cluster="site")
    assert list(codes(result)) == ["few_clusters"]
    assert "Get more clusters" in result.cautions[0].message


@pytest.mark.parametrize(("serious", "place"), [("no_signal", 0), ("base_rate", 1)])
def test_an_outlier_goes_before_only_what_it_may_explain(serious, place):
    outlier = Caution("outlier", "", serious=False)
    assert in_order([Caution(serious, ""), outlier]).index(outlier) == place


def test_like_cautions_are_said_once_and_those_on_a_pass_first():
    def few(name, count):
        return Caution("few_events", f"{name!r} has {count} rows.")

    raised = {"a": [few("y1", 4)], "b": [few("y1", 12), few("y2", 3)], "c": [few("y1", 40)]}
    assert [caution.message for caution in condensed(raised.items(), passing={"c"})] == [
        "For c: 'y1' has 40 rows.",
        "For a: 'y1' has 4 rows. Likewise, with other numbers, for b.",
        "For b: 'y2' has 3 rows.",
    ]


def test_a_caution_on_a_pass_that_the_correction_removed_says_so():
    raised = [[Caution("base_rate", "The loss scale passes.")], []]
    [caution] = said_once("ab", raised, passes_alone=[True, True], passes=[False, True])
    assert caution.message.startswith("For a (which passes only before correction): The loss")


@pytest.mark.parametrize("scale", ["skill", "concordance"])
def test_a_pass_on_another_scale_than_was_asked_for_is_named_so(scale):
    result = v.compare_methods(rows(), **QUESTION, methods=["published"], scale=scale)
    assert result.summary().headline.startswith(
        f"No method could run on the {scale} scale. On the loss scale, DISCRIMINANT in 1 of 1"
    )


@pytest.mark.parametrize("outcome", ["grade", v.Categorical("grade"), "amount"])
def test_an_outcome_with_an_order_is_offered_a_kind_that_takes_it(outcome):
    data = rows(300).assign(grade=lambda d: pd.qcut(d["amount"], 3, ["low", "mid", "high"]))
    column = getattr(outcome, "column", outcome)
    kind = v.Continuous if outcome == column else v.Ordinal
    with pytest.raises(v.InputError, match=rf"{kind.__name__}\('{column}'"):
        v.falsify(data, **QUESTION | {"permissible": outcome}, scale="concordance")
    v.falsify(data, **QUESTION | {"permissible": kind(column)}, scale="concordance")
