"""Rows with every kind of column that a study has."""

import numpy as np
from scipy.special import expit

import validity as v
from tests.support import rows

SURVEY = v.Survey(weights="weight", psu="psu", strata="stratum")
DEATH = v.Survival("days", "died", horizon=1)


def study(n=600, seed=0):
    data, rng = rows(n, seed), np.random.default_rng(seed + 1)
    z, age = data["score"].to_numpy(), rng.integers(20, 70, n)
    time, lost = rng.exponential(np.exp(-1.2 * z)), rng.exponential(3 * np.exp(-0.3 * z))
    seen = rng.random(n) < (chance := expit(1 + 0.4 * z + (age - 45) / 30))
    return data.assign(
        age=age,
        stratum=data["site"] % 30 // 3,
        psu=data["site"] % 3,
        days=np.minimum(time, lost),
        died=(time <= lost).astype(int),
        grade=np.digitize(2 * z + rng.logistic(size=n), [-1.5, 0, 2]),
        chance=chance,
        seen=data["good"].where(seen),
    )


def log_loss(y, p):
    return -(y * np.log(p) + (1 - y) * np.log(1 - p))
