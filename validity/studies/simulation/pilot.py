"""A user's pilot data as a scenario: its rows, or its clusters, drawn with replacement."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from statistics import NormalDist

import numpy as np

from validity.falsification.analysis import Analysis
from validity.results.caution import Caution
from validity.results.summary import number
from validity.sample import Sample
from validity.scoring.differences import Differences
from validity.studies.simulation.scenario import Scenario
from validity.studies.simulation.truth import Truths


@dataclass(frozen=True, eq=False)
class Pilot(Scenario):
    """A scenario whose `generate` gives checked samples, so that no rule is read twice."""

    def _sample(
        self, n: int, rng: np.random.Generator, analysis: Analysis, in_batch: bool = False
    ) -> Sample:
        return self.generate(n, rng)


def _resampled(sample: Sample, n: int, rng: np.random.Generator) -> Sample:
    rows, design = sample.design.draw(n, rng)
    return replace(sample.of_rows(rows), design=design)


def pilot_scenario(sample: Sample, analysis: Analysis) -> Pilot:
    names = [outcome.name for outcome in sample.outcomes[1:]]
    resampled = partial(_resampled, replace(sample, cautions=()))
    options = {"where": analysis.where, "given": analysis.given, "counts": analysis.counts}
    pilot = Pilot("pilot", resampled, permissible=names, options=options)
    return replace(pilot, truth={analysis.scale: Truths(pilot).of(analysis)[0]})


@dataclass(frozen=True, eq=False)
class PilotDoubt:
    """How far the pilot's own sampling error leaves the power in doubt."""

    differences: Differences
    n: int
    analysis: Analysis

    @property
    def t(self) -> float:
        differences = self.differences
        spread = np.where(differences.constant, np.inf, differences.std_error)
        return float(((differences.estimate - self.analysis.margin) / spread).min())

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
