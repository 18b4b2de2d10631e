"""One pass over many rows, for the checks and plots that know the score only by its bins."""

import math
from dataclasses import replace
from typing import cast

import numpy as np
import pandas as pd

from validity.calibration.splits import Fold
from validity.counted import Counted
from validity.outcomes import has_plain_classes
from validity.outcomes.discrete import DiscreteOutcome
from validity.scoring.held_out import HeldOut, hold_out

# Under these, making the tally costs more than it saves.
_FEWEST_ROWS, _ROWS_TO_A_CELL = 20_000, 3


def tallied(held_out: HeldOut) -> HeldOut:
    """A counted row for each bin, fold and pattern of the outcomes, or else the rows as they are.

    A tally's score is its cell's mean, and its only fits are the base rates.
    """
    if held_out.sample.n < _FEWEST_ROWS:
        return held_out
    return held_out.once("tallied", lambda: _tally(held_out)) or held_out


def _tally(held_out: HeldOut) -> HeldOut | None:
    sample, fits, bins = held_out.sample, held_out.fold_fits, held_out.bins
    design, folds = sample.design, fits.folds
    if design.features or sample.given or not all(map(has_plain_classes, sample.outcomes)):
        return None
    classes = [len(cast(DiscreteOutcome, outcome).classes) for outcome in sample.outcomes]
    shape = [len(bins.rows), len(folds), *classes]
    if not fits.is_cross_fit or _ROWS_TO_A_CELL * math.prod(shape) > sample.n:
        return None
    cell = bins.codes.astype(np.int32) * np.int32(len(folds)) + fits.fold_of
    for outcome, count in zip(sample.outcomes, classes, strict=True):
        cell *= count
        cell += outcome.values
    cell = cell.astype(np.intp)
    counts, sums = design.count(cell), design.sums(cell, sample.score)
    used = np.flatnonzero(counts)
    codes, fold_of, *values = np.unravel_index(used, shape)
    outcomes = (
        replace(outcome, values=own.astype(np.int8))
        for outcome, own in zip(sample.outcomes, values, strict=True)
    )
    cells = replace(
        sample,
        scores={sample.score_name: sums[used] / counts[used]},
        outcomes=tuple(outcomes),
        index=pd.RangeIndex(len(used)),
    ).counted_by(Counted(len(used), counts[used].astype(np.float64)))
    folds = [Fold(np.flatnonzero(fold_of == f), dealt=True) for f in range(len(folds))]
    base_rates = replace(fits, sample=cells, basis=None, folds=folds, fits=fits.base)
    tally = hold_out(base_rates, held_out.loss, held_out.seed)
    vars(tally)["bins"] = replace(bins, codes=codes)
    return tally
