import tracemalloc

import numpy as np
import pytest
from scipy import stats

import validity as v
from tests.support import run

VALUES = np.random.default_rng(0).exponential(size=(40, 2)) - [0.8, 0.9]


def test_the_draws_are_means_under_dirichlet_weights_on_clusters():
    clusters, weights = np.arange(40) // 2, np.linspace(1, 3, 40)
    shares = np.random.default_rng(1).dirichlet(np.ones(20), 20_000)[:, clusters] * weights
    literal = shares @ VALUES / shares.sum(axis=1, keepdims=True)
    found = v.Differences(VALUES, weights=weights, clusters=clusters)
    evidence = run(v.BayesBootstrap(20_000), found, margin=0.05)
    draws = evidence.draws.groups["posterior"]["delta"][0]
    assert stats.ks_2samp(draws.min(axis=1), literal.min(axis=1)).pvalue > 0.001
    assert evidence.probability == pytest.approx(np.mean(literal.min(axis=1) > 0.05), abs=0.02)
    sides = [evidence.details[f"{side}_margin"] for side in ("below", "within", "above")]
    assert sum(sides) == pytest.approx(1)


@pytest.mark.parametrize("method", [v.BayesBootstrap(), v.Bootstrap()])
def test_resampling_adds_the_variance_that_no_row_shows(method):
    found = v.Differences(VALUES[:, 0], extra_covariance=np.array([[100.0]]))
    interval = run(method, found).per_proxy
    assert (interval["upper"] - interval["lower"]).item() == pytest.approx(39.2, rel=0.1)


def test_memory_is_not_rows_times_draws():
    found = v.Differences(np.random.default_rng(0).standard_normal(50_000))
    tracemalloc.start()
    run(v.BayesBootstrap(1_000), found)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50_000 * 1_000 * 8 / 20
