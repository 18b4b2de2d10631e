"""Corrections for testing several hypotheses. Each gives p-values to compare with alpha."""

from collections.abc import Sequence
from itertools import product
from typing import Literal, cast

import numpy as np

from validity.stats.estimate import Estimate

Correction = Literal[
    "holm", "bonferroni", "fixed-sequence", "sequential", "sequential-holm", "romano-wolf"
]
_SEQUENTIAL = "the published sequential rule, which does not hold the family-wise error rate"
CORRECTIONS = {
    "holm": "Holm's step-down correction",
    "bonferroni": "the Bonferroni correction",
    "fixed-sequence": "testing in a fixed sequence, up to the first failure",
    "sequential": f"{_SEQUENTIAL}, with Bonferroni after the first failure",
    "sequential-holm": f"{_SEQUENTIAL}, with Holm after the first failure",
    "romano-wolf": "the Romano-Wolf step-down correction",
}

_RESAMPLES = 9_999
_MOST_SELECTIONS = 1_024


def adjusted(p_values: np.ndarray, correction: str, alpha: float) -> np.ndarray:
    if correction == "fixed-sequence":
        return np.maximum.accumulate(p_values)
    if correction in ("bonferroni", "holm"):
        # Not statsmodels, whose Holm collects garbage and so takes longer than a whole analysis.
        order = np.argsort(p_values)  # A test with no p-value comes last, and does not count.
        tests = np.count_nonzero(~np.isnan(p_values))
        factors = tests - np.arange(len(order)) if correction == "holm" else tests
        return np.minimum(np.maximum.accumulate(p_values[order] * factors), 1)[np.argsort(order)]
    result = p_values.copy()
    if len(failures := np.flatnonzero(p_values > alpha)):
        # The one that failed counts among those that share alpha, as in the paper's example.
        # The paper's text counts only those that are yet to be tested.
        first, then = failures[0], "holm" if correction == "sequential-holm" else "bonferroni"
        result[first + 1 :] = adjusted(p_values[first:], then, alpha)[1:]
    return result


def romano_wolf(family: Sequence[Estimate], margin: float, rng: np.random.Generator) -> np.ndarray:
    """Step down through hypotheses that were scored on the same rows.

    A hypothesis is false only if all of its contrasts exceed the margin, so a true one needs just
    one contrast at the boundary, and its statistic is at most that contrast's. Each step therefore
    takes the worst choice of one contrast from each remaining hypothesis. Resampling each
    hypothesis's smallest statistic would assume that all are at the boundary, and pass too often.
    """
    raw = np.array([member.p_values(margin).max() for member in family])
    each = [member.t(margin) for member in family]
    statistics = np.nan_to_num(each, nan=-np.inf).min(axis=1)
    order = np.argsort(-statistics, kind="stable")
    null = _multiplier_draws(family, rng)[order]
    # In each resample, the largest statistic of any contrast from this step on.
    largest = np.maximum.accumulate(null.max(axis=1)[::-1])[::-1]
    proxies, steps = null.shape[1], []
    for step, h in enumerate(order):
        remaining = len(order) - step
        if 1 < proxies**remaining <= _MOST_SELECTIONS:
            exceedances = _most_exceedances(null[step:] >= statistics[h])
        else:  # Exact for one proxy, and otherwise an upper bound on every choice.
            exceedances = int((largest[step] >= statistics[h]).sum())
        share = (1 + exceedances) / (_RESAMPLES + 1)
        # The lone test and Bonferroni bound the exact value, and carry no Monte Carlo error.
        steps.append(min(max(share, raw[h]), remaining * raw[h], 1.0))
    return np.maximum.accumulate(steps)[np.argsort(order)]


def _multiplier_draws(family: Sequence[Estimate], rng: np.random.Generator) -> np.ndarray:
    """Null t statistics, as hypotheses × proxies × resamples.

    The units' deviations times normal multipliers sum to a normal vector with the contrasts'
    joint covariance, so that vector is drawn directly, at a cost that does not grow with n.
    """
    columns, df = len(family) * len(family[0].values), min(member.least_df for member in family)
    totals = np.hstack([cast(np.ndarray, member.deviations) for member in family])
    std_error = np.concatenate([member.std_error for member in family])
    totals /= np.where(std_error > 0, std_error, np.inf)
    correlation = totals.T @ totals
    np.fill_diagonal(correlation, 1)  # What no row shows enters as independent noise.
    normal = rng.multivariate_normal(np.zeros(columns), correlation, _RESAMPLES, method="eigh")
    t = normal.T / np.sqrt(rng.chisquare(df, _RESAMPLES) / df)
    return t.reshape(len(family), -1, _RESAMPLES)


def _most_exceedances(exceeds: np.ndarray) -> int:
    """The most resamples in which one chosen contrast of some hypothesis exceeds the statistic."""
    hypotheses, proxies, _ = exceeds.shape
    rows = np.arange(hypotheses)
    choices = product(range(proxies), repeat=hypotheses)
    return max(int(exceeds[rows, choice].any(axis=0).sum()) for choice in choices)
