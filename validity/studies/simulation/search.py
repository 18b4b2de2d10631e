"""Populations drawn at random, to find the faults that nobody thought to name."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import numpy as np

from validity.runtime.seeds import stream
from validity.scoring.added_skills import MOST_BINS
from validity.stats.arrays import Array
from validity.stats.logit import logistic
from validity.studies.simulation.curves import Grid
from validity.studies.simulation.grid_population import (
    Clusters,
    GridPopulation,
    Z,
    cluster_level_chance,
    log_skill,
    node_mass,
    with_rate,
    with_skill,
)

T = TypeVar("T")
Rng = np.random.Generator
Sampled = Callable[[dict[str, Array], Rng], Array]

# A score with three values can hardly give a proxy more skill than this.
_HIGHEST_SKILL = 0.7


def random_population(number: int, gap: float, balanced: bool = True) -> tuple[GridPopulation, int]:
    """The population with this number, and the size to sample from it.

    Its skills are solved on the `balanced` scale, or else under the log loss.
    """
    rng = stream(number, "population")
    n, proxies = round(_log_uniform(rng, 200, 20_000)), int(rng.integers(1, 6))
    said, score = _score(rng)
    dependence = _pick(rng, [0.0, round(rng.uniform(0.1, 0.7), 2)])
    clusters = _clusters(rng, n, proxies) if rng.random() < 0.35 else None
    weighting, sampled = _sampling(rng) if rng.random() < 0.3 else ("", None)

    grid = Grid(score, node_mass())
    of_leak: Callable[[Array], float]
    of_proxy: Callable[[Array], float]
    of_leak, of_proxy = (partial(grid.outcome_skill, impermissible=x) for x in (True, False))
    if not balanced:
        of_leak, of_proxy = partial(_log_skill_in, grid.ranks.bins(MOST_BINS)), log_skill
    skill = _log_uniform(rng, 0.005, 0.5 if balanced else 0.25)
    if clusters is not None and clusters.attribute is not None:
        first = _given_score(cluster_level_chance(*clusters.attribute), score)
        outcomes = [(f"rate {clusters.attribute[0]:.2f}, the cluster's own", first)]
    else:
        outcomes = [_outcome(rng, grid, skill, of_leak, leaks=True)]
    skill = of_leak(outcomes[0][1])
    # One proxy is at the boundary. The others are easier to pass, by a little or by much.
    more = [0.0, *(_pick(rng, [rng.uniform(0, 0.15), 0.15]) for _ in range(proxies - 1))]
    for extra in np.minimum(more, max(0, _HIGHEST_SKILL - skill - gap)):
        outcomes.append(_outcome(rng, grid, skill + gap + extra, of_proxy, leaks=False))

    parts = [
        f"Score: {said}",
        f"Impermissible: {outcomes[0][0]}, skill {skill:.3f}",
        f"Proxies: {'; '.join(text for text, _ in outcomes[1:])}",
    ]
    if dependence:
        parts.append(f"The outcomes' noises correlate by {dependence:g}")
    if clusters is not None:
        parts.append(f"{clusters.count} {'unequal' if clusters.spread else 'equal'} clusters")
    description = ". ".join([*parts, weighting] if weighting else parts) + "."
    chances = tuple(chance for _, chance in outcomes)
    return GridPopulation(description, score, chances, dependence, clusters, sampled), n


def _log_skill_in(bins: Array, chance: Array) -> float:
    return log_skill(_given_score(chance, bins))


def _pick(rng: Rng, choices: list[T]) -> T:
    return choices[rng.integers(len(choices))]


def _log_uniform(rng: Rng, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _rank() -> Array:
    return np.cumsum(node_mass()) - node_mass() / 2


def _score(rng: Rng) -> tuple[str, Array]:
    strength = rng.uniform(0.5, 2)
    shapes = {
        "normal": Z,
        "uniform": _rank(),
        "log-normal": np.exp(strength * Z),
        "skewed to the left": -np.exp(-strength * Z),
        "heavy-tailed": np.sinh(strength * Z),
        "a probability": logistic(1.5 * strength * Z - rng.uniform(0, 3)),
        "two-humped": Z + 2 * strength * np.tanh(4 * (Z - rng.uniform(-1, 1))),
    }
    name, ties = _pick(rng, list(shapes)), rng.random()
    score = shapes[name]
    if ties < 0.2:
        levels = int(rng.integers(3, 21))
        return f"{name}, in {levels} steps", _given_score(score, np.floor(levels * _rank()))
    if ties < 0.35:
        floor = rng.uniform(0.2, 0.7)
        return f"{name}, {floor:.0%} at its floor", np.maximum(score, score[_rank() >= floor][0])
    return name, score


def _given_score(values: Array, score: Array) -> Array:
    """The mean of the values among the nodes that share each node's score."""
    position = np.unique(score, return_inverse=True)[1]
    sums = np.bincount(position, node_mass() * values)
    return (sums / np.bincount(position, node_mass()))[position]


def _shapes(rng: Rng, score: Array) -> dict[str, Array]:
    rank, knot, middle = _rank(), rng.uniform(-1, 1.5), rng.uniform(0.1, 0.9)
    return {
        "linear in z": Z,
        "linear in the score": score,
        "linear in the rank": rank,
        "a hinge": np.maximum(Z, knot),
        "levelling off": np.minimum(Z, knot),
        "a soft step": logistic(8 * (Z - knot)),
        "a step": np.sign(Z - rng.uniform(-2, 2)),
        "a band": np.sign(rng.uniform(0.03, 0.2) - np.abs(rank - middle)),
        "a wave": np.sin(2 * np.pi * (rng.uniform(1, 4) * rank + rng.random())),
        "a U": (Z - knot / 2) ** 2,
    }


def _outcome(
    rng: Rng, grid: Grid, skill: float, skill_of: Callable[[Array], float], leaks: bool
) -> tuple[str, Array]:
    """An outcome with this true skill. A leak may fall.

    A proxy rises on the whole, so that the check of `direction` seldom hides a false pass.
    """
    from scipy.special import ndtr

    links: dict[str, Callable[[Array], Array]] = {
        "logit": logistic,
        "probit": ndtr,
        "cloglog": lambda eta: -np.expm1(-np.exp(np.minimum(eta, 30))),
        "logit with a floor and a ceiling": lambda eta: 0.02 + 0.88 * logistic(eta),
    }
    while True:
        rate, shapes = _log_uniform(rng, 0.02, 0.5), _shapes(rng, grid.score)
        rate = 1 - rate if rng.random() < 0.2 else rate
        shape, link = _pick(rng, list(shapes)), _pick(rng, list(links))
        if not leaks and rng.random() < 0.4:
            # A smooth proxy loses least in coarse bins, so it is the likeliest to pass falsely.
            shape, link = _pick(rng, ["linear in z", "linear in the rank"]), "logit"
        falling = leaks and rng.random() < 0.25
        x = _given_score(shapes[shape], grid.score)
        x -= node_mass() @ x
        spread = np.sqrt(node_mass() @ x**2)
        if spread < 1e-9 or ("ceiling" in link and not 0.03 < rate < 0.88):
            continue
        curve = partial(_curve, links[link], (-x if falling else x) / spread, rate)
        chance = with_skill(curve, skill, skill_of)
        # A line's AUC is ½ + 0.56·√skill. Near ½, direction alone would withhold half the passes.
        if chance is not None and (leaks or grid.auc(chance) > 0.5 + 0.2 * np.sqrt(skill)):
            return f"rate {rate:.2f}, {link}, {shape}{', negated' if falling else ''}", chance
        # A score with few values cannot know much, so the first outcome's skill gives way.
        skill = 0.95 * skill if leaks else skill


def _curve(link: Callable[[Array], Array], x: Array, rate: float, slope: float) -> Array:
    return with_rate(link, slope * x, rate)


def _clusters(rng: Rng, n: int, proxies: int) -> Clusters:
    count = round(_log_uniform(rng, 6, min(400, n / 4)))
    iccs = [
        rng.uniform(0, 0.6),
        *(_pick(rng, [0, rng.uniform(0, 0.5)]) for _ in range(proxies + 1)),
    ]
    spread, attribute = _pick(rng, [0.0, rng.uniform(0.5, 1.2)]), None
    if count >= 20 and rng.random() < 0.3:
        iccs[0] = rng.uniform(0.3, 0.7)
        attribute = rng.uniform(0.15, 0.5), rng.uniform(0.3, 0.8) * np.sqrt(iccs[0])
    return Clusters(count, tuple(iccs), spread, attribute)


def _sampling(rng: Rng) -> tuple[str, Sampled]:
    ratio, cut = _log_uniform(rng, 2, 20), rng.uniform(0, 1)
    column = _pick(rng, ["impermissible", "proxy_1"])
    kinds: dict[str, Sampled] = {
        "Weights are unrelated to the data": partial(_at_random, np.log(ratio) / 2),
        f"High scores are sampled {ratio:.0f} times as often": partial(by_cut, "z", cut, ratio),
        f"Events of {column} are sampled {ratio:.0f} times as often": partial(
            by_cut, column, 0.5, ratio
        ),
    }
    said = _pick(rng, list(kinds))
    return said, kinds[said]


def _at_random(spread: float, rows: dict[str, Array], rng: Rng) -> Array:
    return np.minimum(1, 0.3 * np.exp(spread * rng.standard_normal(len(rows["z"])) / 1.5))


def by_cut(column: str, cut: float, ratio: float, rows: dict[str, Array], rng: Rng) -> Array:
    """Every row above the cut is drawn, and one in `ratio` of the others."""
    return np.where(rows[column] > cut, 1, 1 / ratio)
