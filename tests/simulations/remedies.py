"""Each null that needs a remedy, analysed without it and with it."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from scipy import stats
from scipy.optimize import isotonic_regression
from scipy.special import expit, logit

import validity as v
from validity.fits.basis import line_basis
from validity.inference.t import TTest
from validity.outcomes.binary import BinaryOutcome


@dataclass(frozen=True)
class Without(v.Method):
    """The t-test, with one part of `Differences` taken away."""

    name = "t without"
    part: str

    def test(self, differences, **settings):
        return TTest().test(replace(differences, **{self.part: None}), **settings)


class Unweighted:
    def fit(self, score, outcome, weights):
        binary = BinaryOutcome("y", outcome)
        return binary.regress(line_basis(score), score, outcome, weights**0).predict


class OnlyIncreasing:
    def fit(self, score, outcome, weights):
        order = np.argsort(score)
        fitted = np.clip(isotonic_regression(outcome[order]).x, 0.01, 0.99)
        return lambda new: np.interp(new, score[order], fitted)


@dataclass(frozen=True)
class Case:
    scenario: str
    remedy: str
    without: dict
    n: int = 2_000
    scale: str = "loss"
    cured: dict = field(default_factory=dict)


NO_EXTRA = {"methods": Without("extra_covariance")}
NO_INFLUENCE = {"methods": Without("adjustment")}
RARE, FIT = "the rare-outcome variance", "the fit's error in the variance"
CASES = [
    Case("mirror_noise", RARE, NO_EXTRA, scale="skill"),
    Case("rare_noise", RARE, NO_EXTRA, scale="skill"),
    Case("equal_skill", RARE, NO_EXTRA, scale="skill"),
    Case("rare_equal_skill", RARE, NO_EXTRA, scale="skill"),
    Case("faint_equal_skill", RARE, NO_EXTRA, n=500, scale="skill"),
    Case("clustered_rare", RARE, NO_EXTRA, scale="skill"),
    Case("weighted_rare", RARE, NO_EXTRA, scale="skill"),
    Case("rare_attribute", f"{RARE} (a pass is right)", NO_EXTRA, n=300, scale="skill"),
    Case("equal_brier", FIT, NO_INFLUENCE),
    Case("clustered_brier", FIT, NO_INFLUENCE),
    Case("weighted_brier", FIT, NO_INFLUENCE),
    Case("clustered_twins", "naming the clusters", {"cluster": None}),
    Case("weighted_twins", "weighting the calibrators too", {"calibration": Unweighted()}),
    Case("negative_leak", "isotonic fits in either direction", {"calibration": OnlyIncreasing()}),
    Case("u_leak", "spline calibration", {}, cured={"calibration": "spline"}),
    Case("partly_seen", "observed=, not dropping rows", {"observed": None, "missing": "drop"}),
]


def rates(case, replicates, **running):
    """The pass rate without the remedy, and with it."""
    common = {"n": case.n, "scale": case.scale, "replicates": replicates} | running
    found = [v.simulate(case.scenario, **own, **common) for own in (case.without, case.cured)]
    return [float(result.table["pass_rate"].iloc[0]) for result in found]


def rounding_error_rates(replicates):
    """A constant score on the skill scale: a plain t-test of the rounding error, and ours."""
    rng, n, passes = np.random.default_rng(0), 2_000, []
    for _ in range(replicates):
        fold, rows = rng.permutation(n) % 5, []
        for y in (rng.permutation(n) < 0.3 * n for _ in range(2)):
            base = np.array([y[fold != f].mean() for f in range(5)])[fold]
            loss, base_loss = (-np.log(np.abs(1 - y - p)) for p in (expit(logit(base)), base))
            ratio = loss.mean() / base_loss.mean()
            rows.append((ratio - 1) + (loss - ratio * base_loss) / base_loss.mean())
        difference = rows[0] - rows[1]
        varies = np.ptp(difference) > 0
        passes.append(varies and stats.ttest_1samp(difference, 0, alternative="greater")[1] <= 0.05)
    ours = v.simulate("constant_score", scale="skill", replicates=replicates)
    return [float(np.mean(passes)), float(ours.table["pass_rate"].iloc[0])]


def table(replicates, **running):
    rows = [
        (case.scenario, case.n, case.scale, case.remedy, *rates(case, replicates, **running))
        for case in CASES
    ]
    rounding = ("constant_score", 2_000, "skill", "taking 1e-12 as zero")
    rows.append((*rounding, *rounding_error_rates(replicates)))
    return pd.DataFrame(rows, columns=["scenario", "n", "scale", "remedy", "without", "with"])
