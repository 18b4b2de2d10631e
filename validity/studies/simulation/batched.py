"""Which replicates can be scored together, and scoring them so."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from validity.calibration.choices import PLATT
from validity.calibration.splits import CrossFit, make_folds
from validity.design import Design
from validity.falsification.analysis import DEFAULTS, Analysis
from validity.losses import LogLoss
from validity.outcomes import has_plain_classes
from validity.outcomes.binary import BinaryOutcome
from validity.sample import Sample
from validity.scoring.batch import hold_out_together
from validity.scoring.held_out import HeldOut

_NUMBERS_AT_ONCE = 1 << 16
_FEWEST_TOGETHER = 2
_READING = ("weights", "cluster", "design", "observed", "given", "where", "counts")


def serves(analysis: Analysis) -> bool:
    split = analysis.split
    cross_fit = isinstance(split, CrossFit) and split.repeats == 1
    return cross_fit and analysis.calibration is PLATT and analysis.loss == LogLoss()


def batch_size(n: int) -> int:
    """So that a batch stays in the processor's cache."""
    return max(1, _NUMBERS_AT_ONCE // n)


def tidy_sample(
    data: object, score: str, outcomes: Sequence[object], analysis: Analysis
) -> Sample | None:
    """Arrays of finite floats and of booleans, taken as they are, need no reading."""
    names = [score, *outcomes]
    if not isinstance(data, Mapping) or any(getattr(analysis, x) != DEFAULTS[x] for x in _READING):
        return None
    if not all(isinstance(x, str) and x in data for x in names) or len({*names}) < len(names):
        return None
    values, *events = (data[name] for name in names)
    if not all(type(x) is np.ndarray and x.shape == (len(values),) for x in data.values()):
        return None
    if values.dtype != np.float64 or any(y.dtype != bool for y in events):
        return None
    if isinstance(analysis.split, str) or not np.abs(values).max(initial=0) < 1e100:
        return None
    read = (
        BinaryOutcome(str(x), y.view(np.int8), str(x))
        for x, y in zip(outcomes, events, strict=True)
    )
    return Sample({score: values}, tuple(read), pd.RangeIndex(len(values)), Design(len(values)))


def held_out_together(
    samples: Sequence[Sample], seeds: Sequence[int], analysis: Analysis, n: int
) -> list[HeldOut | None]:
    """For prepared samples. `None` is for each that the plain path must score."""
    scored: list[HeldOut | None] = [None] * len(samples)
    suited = [r for r, sample in enumerate(samples) if _suits(sample, analysis, n)]
    if len(suited) >= _FEWEST_TOGETHER:
        own, own_seeds = [samples[r] for r in suited], [seeds[r] for r in suited]
        folds = [make_folds(analysis.split, *pair) for pair in zip(own, own_seeds, strict=True)]
        for r, one in zip(
            suited, hold_out_together(own, folds, analysis.loss, own_seeds), strict=True
        ):
            scored[r] = one
    return scored


def _suits(sample: Sample, analysis: Analysis, n: int) -> bool:
    assert isinstance(analysis.split, CrossFit)
    simple = sample.design.weights is None and not sample.design.features and not sample.given
    binary = all(o.kind == "binary" and has_plain_classes(o) for o in sample.outcomes)
    return simple and binary and sample.n == n >= analysis.split.folds
