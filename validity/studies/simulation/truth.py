"""A scenario's true contrasts: supplied, from quadrature, or estimated from one very large draw."""

from dataclasses import replace

import numpy as np

from validity.calibration.counted_folds import with_folds
from validity.calibration.fold_fits import calibrate
from validity.calibration.splits import CrossFit
from validity.covariates import covariate_names
from validity.errors import InputError
from validity.falsification.analysis import Analysis
from validity.inputs.table import as_list
from validity.reading import checked_where
from validity.sample import Sample
from validity.scoring.held_out import hold_out
from validity.scoring.scales import differences_on
from validity.seeds import stream
from validity.studies.simulation.scenario import Scenario

LARGE_DRAW = 1_000_000
_PROXIES_AT_ONCE = 4

Contrasts = tuple[np.ndarray, np.ndarray]


class Truths:
    """The true contrasts of one scenario under each analysis, with at most one large draw."""

    def __init__(self, scenario: Scenario) -> None:
        self._scenario = scenario
        self._sample: Sample | None = None
        # Not a dict, since a user's loss or calibrator may have no hash.
        self._estimated: list[tuple[object, Contrasts]] = []

    def of(self, analysis: Analysis) -> Contrasts:
        """The contrasts, and their standard errors, which are 0 unless they were estimated."""
        scenario = self._scenario
        known = scenario.truth
        known = known(analysis.loss, analysis.calibration.name) if callable(known) else known
        if analysis.scale in known and self._is_own_question(analysis):
            truth = np.atleast_1d(np.asarray(known[analysis.scale], dtype=np.float64))
            if truth.shape != (len(as_list(scenario.permissible)),) or not np.isfinite(truth).all():
                raise InputError(
                    f"The truth of the scenario {scenario.name!r} must have one number for each "
                    f"permissible proxy, not {known[analysis.scale]!r}."
                )
            return truth, np.zeros_like(truth)
        key = (analysis.scale, analysis.loss, analysis.calibration.name, analysis.calibration.given)
        for earlier, estimated in self._estimated:
            if earlier == key:
                return estimated
        if self._sample is None:
            rng = stream(analysis.seed, "truth")
            self._sample = scenario._sample(LARGE_DRAW, rng, analysis).prepared()
        self._estimated.append((key, estimated := _estimate(self._sample, analysis)))
        return estimated

    def _is_own_question(self, analysis: Analysis) -> bool:
        """A scenario's truth is not that of other rows, nor given other covariates."""
        own = self._scenario.options
        given = covariate_names(own.get("given"), "given") or None
        asked = analysis.where, analysis.given, analysis.counts
        return asked == (checked_where(own.get("where")), given, own.get("counts"))


def _estimate(sample: Sample, analysis: Analysis) -> Contrasts:
    """A few proxies at a time on the same folds, since every loss of so many rows is large."""
    loss, sample = analysis.loss_for(sample), sample.completed(analysis.seed)
    sample, folds = with_folds(CrossFit(folds=2), sample, analysis.seed)
    impermissible, *proxies = sample.outcomes

    def contrasts(first: int) -> Contrasts:
        some = replace(sample, outcomes=(impermissible, *proxies[first : first + _PROXIES_AT_ONCE]))
        held_out = hold_out(calibrate(some, folds, analysis.calibration), loss, analysis.seed)
        differences = differences_on(held_out, analysis.scale, "sandwich")
        return differences.estimate, differences.std_error

    starts = range(0, len(proxies), _PROXIES_AT_ONCE)
    estimate, std_error = np.hstack([contrasts(first) for first in starts])
    return estimate, std_error
