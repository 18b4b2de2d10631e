"""The one place where an analysis is assembled: from rows, through folds and fits, to losses."""

from collections.abc import Callable, Sequence
from typing import TypeVar, cast

from validity.calibration.counted_folds import with_folds
from validity.calibration.fold_fits import calibrate
from validity.falsification.analysis import Analysis
from validity.inputs.outcomes import OutcomeSpec
from validity.sample import Sample
from validity.scoring.held_out import HeldOut, hold_out

T = TypeVar("T")


def score_rows(
    data: object,
    score: str,
    outcomes: Sequence[OutcomeSpec],
    analysis: Analysis,
    others: Sequence[OutcomeSpec] = (),
) -> HeldOut:
    return Scorer(analysis.read(data, [score], outcomes, others)).held_out(analysis)


class Scorer:
    """Scores one sample under many analyses, doing each split, calibration and loss only once."""

    def __init__(self, sample: Sample) -> None:
        self.sample = sample.prepared()
        self._done: list[tuple[tuple[object, ...], object]] = []

    def held_out(self, analysis: Analysis) -> HeldOut:
        calibration, loss = analysis.calibration, analysis.loss_for(self.sample)
        sample = self._once((analysis.seed,), lambda: self.sample.completed(analysis.seed))
        key: tuple[object, ...] = (analysis.split, analysis.seed)
        sample, folds = self._once(key, lambda: with_folds(analysis.split, sample, analysis.seed))
        key += (calibration.name, calibration.given)
        fold_fits = self._once(key, lambda: calibrate(sample, folds, calibration))
        return self._once((*key, loss), lambda: hold_out(fold_fits, loss, analysis.seed))

    def keep(self, analysis: Analysis, held_out: HeldOut) -> None:
        """Take these as the analysis's folds, fits and losses."""
        folds, calibration = (analysis.split, analysis.seed), analysis.calibration
        fits = (*folds, calibration.name, calibration.given)
        self._done += [
            ((analysis.seed,), self.sample),
            (folds, (self.sample, held_out.fold_fits.folds)),
            (fits, held_out.fold_fits),
            ((*fits, held_out.loss), held_out),
        ]

    def _once(self, key: tuple[object, ...], make: Callable[[], T]) -> T:
        # A list and not a dict, since a user's splitter, calibrator or loss may have no hash.
        for known, value in self._done:
            if known == key:
                return cast(T, value)
        self._done.append((key, made := make()))
        return made
