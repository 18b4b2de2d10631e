"""A scenario's true contrasts: supplied, from quadrature, or estimated from one very large draw."""

from dataclasses import replace

import numpy as np

from validity.calibration.splits import CrossFit
from validity.errors import InputError
from validity.falsification.analysis import Analysis
from validity.falsification.scorer import Scorer
from validity.inputs.table import as_list
from validity.scoring.scales import differences_on
from validity.seeds import stream
from validity.studies.simulation.scenario import Scenario

LARGE_DRAW = 1_000_000


class Truths:
    """The true contrasts of one scenario under each analysis, with at most one large draw."""

    def __init__(self, scenario: Scenario) -> None:
        self._scenario = scenario
        self._scorer: Scorer | None = None

    def of(self, analysis: Analysis) -> tuple[np.ndarray, np.ndarray]:
        """The contrasts, and their standard errors, which are 0 unless they were estimated."""
        scenario = self._scenario
        known = scenario.truth
        known = known(analysis.loss, analysis.calibration.name) if callable(known) else known
        if analysis.scale in known:
            truth = np.atleast_1d(np.asarray(known[analysis.scale], dtype=np.float64))
            if truth.shape != (len(as_list(scenario.permissible)),) or not np.isfinite(truth).all():
                raise InputError(
                    f"The truth of the scenario {scenario.name!r} must have one number for each "
                    f"permissible proxy, not {known[analysis.scale]!r}."
                )
            return truth, np.zeros_like(truth)
        if self._scorer is None:
            rng = stream(analysis.seed, "truth")
            self._scorer = Scorer(scenario._sample(LARGE_DRAW, rng, analysis))
        held_out = self._scorer.held_out(replace(analysis, split=CrossFit(folds=2)))
        differences = differences_on(held_out, analysis.scale)
        return differences.estimate, differences.std_error
