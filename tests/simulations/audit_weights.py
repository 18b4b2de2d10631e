"""The audits under unequal weights. `python -m tests.simulations.audit_weights` prints the table.

The population is that of `audit_coverage`. An interval or a test that is withheld does not mislead.
"""

from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

import validity as v
from tests.simulations.audit_coverage import SHIFT, THRESHOLD, truth


def one_heavy(weight, rng, n):
    return np.append(np.ones(n - 1), weight)


def log_normal(sigma, rng, n):
    return rng.lognormal(0, sigma, n)


def audit(rng, weights, n=1_000):
    """Whether each interval or test holds the truth, and whether each audit gives the caution."""
    group = np.tile(["a", "b"], n // 2)
    score = rng.standard_normal(n) + SHIFT * (group == "b")
    columns = {"score": score, "y": rng.random(n) < expit(score), "group": group}
    data = pd.DataFrame(columns | {"weights": weights(rng, n)})
    named = {"score": "score", "weights": "weights"}
    impact = v.disparate_impact(
        data, **named, outcome="y", group="group", threshold=THRESHOLD, reference="a"
    )
    baseline = v.baseline_metrics(data[group == "b"], **named, outcomes="y")
    rates, metrics, (a, b) = impact.rates.loc["b"], baseline.table.iloc[0], truth().values()
    odds = impact.calibration.tests.iloc[0]

    def holds(row, name, value):
        return not (value < row[f"{name}lower"] or row[f"{name}upper"] < value)

    def cautioned(result):
        return any(caution.code == "extreme_weights" for caution in result.cautions)

    return {
        "base rate": holds(rates, "base_rate_", b["base_rate"]),
        "FPR": holds(rates, "fpr_", b["fpr"]),
        "FNR gap": holds(rates, "fnr_difference_", b["fnr"] - a["fnr"]),
        "odds ratio": holds(odds, "", 1),
        "likelihood ratio": not impact.calibration.p_value <= 0.05,
        "AUC": holds(metrics, "auc_", b["auc"]),
        "average precision": holds(metrics, "average_precision_", b["average_precision"]),
        "impact cautioned": cautioned(impact),
        "baseline cautioned": cautioned(baseline),
    }


def shares(weights, replicates, n=1_000):
    rng = np.random.default_rng(0)
    return pd.DataFrame(audit(rng, weights, n) for _ in range(replicates)).mean()


if __name__ == "__main__":
    cases = {f"one of {w:,}": (partial(one_heavy, w), 1_000) for w in (30, 300, 1_000, 9_999)}
    cases |= {f"log-normal, σ = {s:g}": (partial(log_normal, s), 1_000) for s in (1, 2)}
    cases |= {f"one of {w}, 10,000 rows": (partial(one_heavy, w), 10_000) for w in (100, 300)}
    table = pd.DataFrame({name: shares(weights, 400, n) for name, (weights, n) in cases.items()})
    print(table.T.round(2).to_string())
