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
