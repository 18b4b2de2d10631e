import numpy as np
import pytest
from sklearn.model_selection import GroupKFold, KFold

import validity as v
from tests.support import QUESTION, rows
from validity.calibration.splits import make_folds
from validity.sample import read_sample

DATA = rows(503)


def folds(split, seed=0, **design):
    sample = read_sample(DATA, ["score"], ["bad", "good"], **design).prepared()
    return [fold.test for fold in make_folds(split, sample, seed)]


def test_folds_partition_the_rows_and_balance_each_pattern_of_outcomes():
    found = folds(v.CrossFit())
    assert sorted(np.concatenate(found)) == list(range(503))
    pattern = (2 * DATA["good"] + DATA["bad"]).to_numpy()
    counts = np.array([np.bincount(pattern[fold]) for fold in found])
    assert np.ptp(counts, axis=0).max() <= 1
    assert not np.array_equal(found[0], folds(v.CrossFit(), seed=1)[0])


@pytest.mark.parametrize("split", [v.CrossFit(), v.Holdout(), GroupKFold(4)])
def test_no_cluster_is_divided(split):
    for fold in folds(split, cluster="site"):
        assert not set(DATA["site"][fold]) & set(DATA["site"].drop(fold))


def test_a_holdout_evaluates_the_rest():
    assert v.falsify(DATA, **QUESTION, split=v.Holdout(0.2)).rows["evaluated"] == 402
    own = v.falsify(DATA, **QUESTION, split="first_half")
    assert own.differences.index.equals(DATA.index[~DATA["first_half"]])


def test_repeats_average_each_rows_losses():
    class Given:
        def __init__(self, tests):
            self.tests = tests

        def split(self, *ignored):
            return [(np.setdiff1d(np.arange(503), test), test) for test in self.tests]

    tests = folds(v.CrossFit(repeats=2))
    each = [v.falsify(DATA, **QUESTION, split=Given(part)) for part in (tests[:5], tests[5:])]
    both = v.falsify(DATA, **QUESTION, split=v.CrossFit(repeats=2))
    np.testing.assert_allclose(both.differences, (each[0].differences + each[1].differences) / 2)
    assert each[0].estimate != each[1].estimate


def test_the_seed_fixes_a_shuffling_splitter():
    def estimate(seed):
        return v.falsify(DATA, **QUESTION, split=KFold(shuffle=True), seed=seed).estimate

    assert estimate(1) == estimate(1) != estimate(2)


def test_a_split_is_independent_of_the_users_own_shuffle_with_that_seed():
    shuffled = np.random.default_rng(0).permutation(503)
    assert 0.4 < np.mean(shuffled[folds(v.Holdout())[0]] > 251) < 0.6
