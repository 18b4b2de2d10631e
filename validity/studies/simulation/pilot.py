"""A user's pilot data as a scenario: its rows, or its clusters, drawn with replacement."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from statistics import NormalDist

import numpy as np

from validity.falsification.analysis import Analysis
from validity.inputs.columns import Labels
from validity.inputs.sample import Sample
from validity.results.caution import Caution
from validity.results.summary import number
from validity.scoring.differences import Differences
from validity.studies.simulation.scenario import Scenario
from validity.studies.simulation.truth import Truths


@dataclass(frozen=True, eq=False)
class Pilot(Scenario):
    """A scenario whose `generate` gives checked samples, so that no rule is read twice."""

    def _sample(self, n: int, rng: np.random.Generator, analysis: Analysis) -> Sample:
        return self.generate(n, rng).prepared()


@dataclass(frozen=True, eq=False)
class Resampler:
    sample: Sample
    clusters: list[np.ndarray] | None = field(default=None)

    def __call__(self, n: int, rng: np.random.Generator) -> Sample:
        if self.clusters is None:
            return self.sample.of_rows(rng.integers(self.sample.n, size=n))
        count = max(2, round(n * len(self.clusters) / self.sample.n))
        picked = [self.clusters[c] for c in rng.integers(len(self.clusters), size=count)]
        labels = np.repeat(np.arange(count), [len(rows) for rows in picked])
        return replace(self.sample.of_rows(np.concatenate(picked)), clusters=labels)


def pilot_scenario(sample: Sample, analysis: Analysis) -> Pilot:
    members = None
    if sample.clusters is not None:
        members = Labels("", sample.clusters, [*range(sample.clusters.max() + 1)]).members()
    names = [outcome.name for outcome in sample.outcomes[1:]]
    pilot = Pilot("pilot", Resampler(replace(sample, cautions=()), members), permissible=names)
    return replace(pilot, truth={analysis.scale: Truths(pilot).of(analysis)[0]})


@dataclass(frozen=True, eq=False)
class PilotDoubt:
    """How far the pilot's own sampling error leaves the power in doubt."""

    differences: Differences
    n: int
    analysis: Analysis

    @property
    def t(self) -> float:
        found = self.differences
        spread = np.where(found.constant, np.inf, found.std_error)
        return float(((found.estimate - self.analysis.margin) / spread).min())

    def power(self, size: int, sign: int) -> float:
        alpha = self.analysis.alpha
        t = self.t + sign * NormalDist().inv_cdf(1 - alpha / 2)
        return NormalDist().cdf(t * math.sqrt(size / self.n) + NormalDist().inv_cdf(alpha))

    def overfitted(self, resampled: float) -> Iterator[Caution]:
        """Resampled rows have the in-sample contrast, which is not the held-out one."""
        estimate = float(self.differences.estimate.min())
        if abs(resampled - estimate) > abs(estimate - self.analysis.margin) / 4:
            yield Caution(
                "small_pilot",
                f"The pilot's held-out contrast is {number(estimate)}, but its resampled rows have "
                f"{number(resampled)}, and the power is for that. Use a larger pilot, Platt "
                "scaling, or a Scenario.",
            )
