"""A user's pilot data as a scenario: its rows, or its clusters, drawn with replacement."""

from dataclasses import dataclass, field, replace

import numpy as np

from validity.falsification.analysis import Analysis
from validity.inputs.columns import Labels
from validity.inputs.sample import Sample
from validity.scoring.differences import Differences
from validity.studies.simulation.scenario import Scenario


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


def pilot_scenario(sample: Sample, found: Differences, options: dict[str, object]) -> Pilot:
    members = None
    if sample.clusters is not None:
        members = Labels("", sample.clusters, [*range(sample.clusters.max() + 1)]).members()
    return Pilot(
        "pilot",
        Resampler(replace(sample, cautions=()), members),
        permissible=found.names,
        options=options,
        truth={found.scale: found.estimate.tolist()},
    )
