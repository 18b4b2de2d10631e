"""The latent model fitted to counts and checked, which is all that a verdict needs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from validity.arrays import Array
from validity.inference.bayes import backend, checks, latent
from validity.inference.bayes.backend import Chains
from validity.inference.bayes.latent import Counts
from validity.inference.bayes.priors import Prior
from validity.results.caution import Caution
from validity.studies.latent import cautions
from validity.studies.latent.population import Population
from validity.studies.latent.predictive import predictive_checks

_POWERS = (0.8, 1.25)


@dataclass(frozen=True, eq=False)
class Fit:
    chains: Chains
    population: Population
    contrast: Array
    probability: float
    checks: pd.DataFrame
    details: dict[str, Any]
    cautions: list[Caution]


@dataclass(frozen=True)
class LatentTest:
    """`names` are the outcomes, the impermissible one first."""

    names: list[str]
    priors: Mapping[str, Prior]
    sampler: dict[str, Any]
    loss: str
    alpha: float
    margin: float

    def fit(self, counts: Counts, rng: np.random.Generator) -> Fit:
        chains = latent.sample(counts, self.priors, rng, **self.sampler)
        population = Population.of_chains(counts, chains.variables)
        contrast, diagnostics = population.contrast(self.loss), checks.diagnostics(chains)
        above = contrast.reshape(self.sampler["chains"], -1) > self.margin
        predictive = predictive_checks(population, self.names, rng)
        details = diagnostics | {
            "monte_carlo_error": backend.share_error(above, False),
            "priors": {name: repr(prior) for name, prior in self.priors.items()},
        }
        raised = [
            *checks.convergence(diagnostics, len(contrast)),
            *cautions.of_the_fit(predictive, len(self.names) - 1, "bend" in self.priors),
        ]
        if above.mean() >= 1 - self.alpha:
            details["other_models"] = others = self._other_models(population, contrast, rng)
            raised += cautions.of_a_pass(population, self.names[0], self.alpha)
            raised += cautions.of_other_models(others, self.alpha)
        return Fit(chains, population, contrast, float(above.mean()), predictive, details, raised)

    def _other_models(
        self, population: Population, contrast: Array, rng: np.random.Generator
    ) -> pd.DataFrame:
        """A prior's power takes no refit, only weights on the draws."""
        from scipy.special import softmax

        terms = latent.log_prior(population.parameters, self.priors).values()
        log_prior = np.sum([x.reshape(len(x), -1).sum(axis=1) for x in terms], axis=0)
        models = [
            (f"the prior to the power {power:g}", contrast, softmax((power - 1) * log_prior))
            for power in _POWERS
        ]
        refit = latent.sample(population.counts, self.priors, rng, direct=True, **self.sampler)
        direct = Population.of_chains(population.counts, refit.variables).contrast(self.loss)
        models.append(("proxies that also follow the score directly", direct, np.ones(len(direct))))
        return pd.DataFrame(
            {
                "model": name,
                "estimate": np.average(draws, weights=weights),
                "probability": np.average(draws > self.margin, weights=weights),
            }
            for name, draws, weights in models
        )
