"""How often the checks withhold a user's model of each proxy's mean and spread."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

import validity as v
from docs.scripts.error_rates.running import Run, Tables
from tests.simulations.latent_data import short_chains
from tests.support import TWO_PROXIES, rows

ROWS = 300
Draw = Callable[[np.random.Generator], v.Differences]


@dataclass(frozen=True)
class OnTheRows(v.Bayes):
    nu: float | None = None

    def model(self, differences: v.Differences) -> Any:
        import pymc as pm

        with pm.Model() as model:
            delta, sigma = pm.Normal("delta", 0, 0.25, shape=2), pm.HalfNormal("sigma", shape=2)
            if self.nu is None:
                pm.Normal("y", delta, sigma, observed=differences.values)
            else:
                nu = np.float64(self.nu)
                pm.StudentT("y", nu, mu=delta, sigma=sigma, observed=differences.values)
        return model


def drawn(noise: Callable[..., np.ndarray], shared: float | None = None) -> Draw:
    """With contrasts from the models' prior, and any `shared` variance in 15 clusters."""

    def draw(rng: np.random.Generator) -> v.Differences:
        values = rng.normal(0, 0.25, 2) + 0.5 * noise(rng, (ROWS, 2))
        if shared is None:
            return v.Differences(values)
        clusters = np.arange(ROWS) % 15
        effects = rng.normal(0, 0.5 * np.sqrt(shared / (1 - shared)), (15, 2))
        return v.Differences(values + effects[clusters], clusters=clusters)

    return draw


def of_a_score(rng: np.random.Generator) -> v.Differences:
    return v.differences(rows(ROWS, int(rng.integers(2**31))), **TWO_PROXIES)


def normal(rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
    return rng.standard_normal(shape)


# Each has its rows, its likelihood's degrees of freedom, and its number of data sets.
CASES: dict[str, tuple[Draw, float | None, int]] = {
    "right: normal on normal rows": (drawn(normal), None, 80),
    "right: t₄ on t₄ rows": (drawn(lambda rng, shape: rng.standard_t(4, shape)), 4, 80),
    "right for the mean: normal on a score's differences": (of_a_score, None, 40),
    "wrong: t₄ on a score's differences": (of_a_score, 4, 20),
    "wrong: t₄ on exponential rows": (drawn(lambda rng, s: rng.exponential(size=s) - 1), 4, 20),
    "wrong: normal, ignoring clusters with a correlation of .2": (drawn(normal, 0.2), None, 20),
}


def trial(case: str, rng: np.random.Generator) -> dict[str, bool]:
    draw, nu, _ = CASES[case]
    method = OnTheRows(draws=250, chains=2, tune=150, sensitivity=(), nu=nu)
    with short_chains():
        evidence = method.test(draw(rng), alpha=0.05, margin=0, rng=rng)
    reason = next((x.code for x in evidence.cautions if x.serious), "")
    return {code: reason == code for code in ("misfit", "convergence")}


def measure(run: Run) -> Tables:
    jobs = [(case, partial(trial, case), count) for case, (*_, count) in CASES.items()]
    return {"own-models": run.shares(jobs, batch=10).reset_index(names="the likelihood is")}
