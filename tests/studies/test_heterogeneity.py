import numpy as np
import pytest
from scipy import stats

import validity as v
from tests.support import QUESTION, TWO_PROXIES, rows, words
from validity.studies.heterogeneity import pooled_contrasts, random_effects, weighting_cautions

ESTIMATES = np.array([0.031, 0.092, -0.012, 0.064, 0.118, 0.045])
ERRORS = np.array([0.021, 0.017, 0.030, 0.012, 0.026, 0.040])
NAMES = ["estimate", "std_error", "lower", "upper", "tau", "q", "heterogeneity_p_value"]
METAFOR = {
    1: [0.0591378, 0.0181997, 0.012354, 0.105922, 0.0375313, 16.1372, 0.00646304],
    0.2: [0.0128707, 0.0079336, -0.00752325, 0.0332647, 0, 0.645489, 0.985826],
}


@pytest.mark.parametrize("shrink", METAFOR)
def test_the_summary_is_that_of_metafor(shrink):
    found = random_effects(shrink * ESTIMATES, ERRORS**2, 0.05)
    assert [found[name] for name in NAMES] == pytest.approx(METAFOR[shrink], rel=2e-5)
    mean, error, _, _, tau, *_ = METAFOR[shrink]
    new = stats.t(4, mean, np.hypot(tau, error)).interval(0.95)
    assert (found["prediction_lower"], found["prediction_upper"]) == pytest.approx(new, rel=2e-5)


def test_each_proxy_pools_the_contrasts_of_the_lone_calls():
    data = rows(900)
    alone = [
        v.falsify(part, **TWO_PROXIES).contrasts.loc["other"] for _, part in data.groupby("region")
    ]
    estimates, errors = (np.array([x[name] for x in alone]) for name in ("estimate", "std_error"))
    result = v.falsify_by(data, by="region", **TWO_PROXIES)
    assert dict(result.pooled.loc["other"]) == pytest.approx(
        random_effects(estimates, errors**2, 0.05)
    )
    assert "Across the strata" in words(result)


def test_two_strata_predict_no_third_and_a_bayesian_method_has_its_own_pooling():
    data = rows(400)
    assert v.falsify_by(data, by="first_half", **QUESTION).pooled["prediction_lower"].isna().all()
    assert (
        v.falsify_by(data, by="first_half", **QUESTION, method=v.BayesBootstrap(100)).pooled is None
    )


def test_a_pooled_contrast_that_hangs_on_its_weights_is_cautioned():
    def raised(spreads):
        noise = np.tile([-1, 1], 50)
        strata = [v.Differences(0.01 * k + spread * noise) for k, spread in enumerate(spreads)]
        return [x.code for x in weighting_cautions(strata, pooled_contrasts(strata, 0.05))]

    assert raised(np.linspace(0.3, 1, 12)) == ["pooled_weights"]
    assert raised([0.6] * 12) == []
