"""How often the audits' intervals cover the truth, and how often their tests reject a true null.

The score is standard normal in both groups, shifted by 0.5 in the second, and the outcome has
P(y = 1) = logistic(score), so the score is perfectly calibrated within each group.
"""

from functools import cache

import numpy as np
from scipy.special import expit, ndtr

import validity as v

SHIFT, THRESHOLD = 0.5, 0.25
GRID = np.linspace(-8, 8, 32_001)[:-1] + 0.00025


@cache
def truth():
    found = {}
    for group, shift in (("a", 0), ("b", SHIFT)):
        mass = np.exp(-((GRID - shift) ** 2) / 2)
        ones, zeros, high = mass * expit(GRID), mass * expit(-GRID), GRID > THRESHOLD
        found[group] = {
            "base_rate": ones.sum() / mass.sum(),
            "fpr": zeros[high].sum() / zeros.sum(),
            "fnr": ones[~high].sum() / ones.sum(),
            "ppv": ones[high].sum() / mass[high].sum(),
            "auc": ones @ (zeros.cumsum() - zeros / 2) / ones.sum() / zeros.sum(),
            "average_precision": ones[::-1]
            @ (ones[::-1].cumsum() / mass[::-1].cumsum())
            / ones.sum(),
        }
    return found


def audit(rng, rows, design=None):
    """`rows` is the size of each group. `design` is `"weights"` or `"cluster"`."""
    group, noise = np.tile(["a", "b"], rows), rng.standard_normal((2, 2 * rows))
    data = {"cluster": np.arange(2 * rows) // 10, "weights": rng.uniform(0.3, 3, 2 * rows)}
    if design == "cluster":
        noise = 0.8 * noise + 0.6 * rng.standard_normal((2, rows // 5))[:, data["cluster"]]
    score = noise[0] + SHIFT * (group == "b")
    data |= {"score": score, "y": ndtr(noise[1]) < expit(score), "group": group}
    options = {design: design} if design else {}
    result = v.disparate_impact(
        data, score="score", outcome="y", group="group", threshold=THRESHOLD, reference="a",
        **options,
    )  # fmt: skip
    first = {name: column[group == "a"] for name, column in data.items()}
    metrics = v.baseline_metrics(first, score="score", outcomes="y", **options).table.iloc[0]
    rates, (a, b) = result.rates.loc["b"], truth().values()

    def covers(row, name, value):
        return row[f"{name}_lower"] <= value <= row[f"{name}_upper"]

    found = {name: covers(rates, name, b[name]) for name in ("base_rate", "fpr", "fnr", "ppv")}
    for name in ("fpr", "fnr", "ppv"):
        found[f"{name} difference"] = covers(rates, f"{name}_difference", b[name] - a[name])
        found[f"{name} ratio"] = covers(rates, f"{name}_ratio", b[name] / a[name])
    found |= {name: covers(metrics, name, a[name]) for name in ("auc", "average_precision")}
    odds = result.calibration.tests.iloc[0]
    found["odds ratio"] = odds["lower"] <= 1 <= odds["upper"]
    return found | {"likelihood ratio does not reject": result.calibration.p_value > 0.05}


DESIGNS = {
    "100 a group": {"rows": 100},
    "1,000 a group": {"rows": 1_000},
    "500, weighted": {"rows": 500, "design": "weights"},
    "500, in 100 clusters": {"rows": 500, "design": "cluster"},
}
