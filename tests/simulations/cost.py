"""What the checks cost: the share of valid scores' passes that stay clean."""

from itertools import count, islice

import numpy as np
import statsmodels.api as sm
from scipy.special import xlogy

import validity as v
from validity.quiet import no_warnings
from validity.studies.simulation.grid_population import node_mass, true_skill

MOST_HIDDEN = 0.01


def platts_skill(score, chance):
    """The skill that Platt's curve reaches with unlimited rows."""
    mass, terms = node_mass(), sm.add_constant(score / np.abs(score).max())
    with no_warnings():
        fitted = sm.GLM(chance, terms, sm.families.Binomial(), var_weights=mass).fit().mu

    def loss(p):
        return -mass @ (xlogy(chance, p) + xlogy(1 - chance, 1 - p))

    return 1 - loss(fitted.clip(1e-15, 1 - 1e-15)) / loss(mass @ chance)


def strength(score, chance):
    """The true AUC, or 1 less it."""
    position = np.unique(score, return_inverse=True)[1]
    ones, zeros = (np.bincount(position, node_mass() * p) for p in (chance, 1 - chance))
    auc = ones @ (zeros.cumsum() - zeros / 2) / ones.sum() / zeros.sum()
    return max(auc, 1 - auc)


def hides_nothing(scenario):
    """Whether, in the population, there is nothing for `calibration` or `ranking` to find."""
    score, (first, *proxies) = scenario.generate.score, scenario.generate.chances
    hidden = true_skill(first) - platts_skill(score, first)
    ranked_worse = strength(score, first) < min(strength(score, proxy) for proxy in proxies)
    return hidden <= MOST_HIDDEN and ranked_worse


def valid_scores(gap, start=0, size=100):
    """The first populations, and the first that hide nothing."""
    drawn = []
    for number in count(start):
        scenario = v.Scenario.random(number, gap=gap)
        drawn.append((scenario, hides_nothing(scenario)))
        plain = [scenario for scenario, is_plain in drawn if is_plain]
        if len(plain) == size:
            return [scenario for scenario, _ in islice(drawn, size)], plain
