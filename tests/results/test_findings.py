"""A printed result says what was found, and claims nothing that was not tested."""

import validity as v
from tests.support import rows, words


def test_a_withheld_test_of_the_bar_is_not_reported_as_passed():
    data = rows(400, bad=-2)
    data.loc[3, "weight"] = 5_000
    result = v.baseline_metrics(data, score="score", outcomes="bad", bar=0.6, weights="weight")
    summary = result.summary()
    assert summary.headline.endswith("for 'bad'. The bar of 0.6 could not be tested for 'bad'.")
    assert "bad not tested not tested" in words(result)
    assert "the weights in 'weight'" in summary.methods
    assert "DeLong" not in summary.methods and "squared error" not in summary.methods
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
    assert "in 3 of 3 tested strata" in headline and "1 stratum could not be tested" in headline
    assert "weights 'weight'" in words(result) and "INDISCRIMINANT" not in words(result)
