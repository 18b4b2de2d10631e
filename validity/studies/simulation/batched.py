"""Carrying replicates through the fits, the losses and the t-tests together.

The statistics are the plain path's own, given a column for each replicate. A pass on either scale
calls for cross-checks whose fits differ from one data set to the next, so those run one by one.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from validity.arrays import Array
from validity.calibration.choices import PLATT
from validity.calibration.splits import CrossFit, make_folds
from validity.design import Design
from validity.falsification.analysis import DEFAULTS, Analysis
from validity.falsification.checks.data import data_cautions, signal, signals
from validity.falsification.judgement import Judgement
from validity.inference.t import TTest, t_interval, t_test
from validity.losses import LogLoss
from validity.outcomes import has_plain_classes
from validity.outcomes.binary import BinaryOutcome
from validity.sample import Sample
from validity.scoring.batch import hold_out_together
from validity.scoring.contrast import ContrastEstimate
from validity.scoring.contrast_rows import on_scale
from validity.scoring.differences import mean_of
from validity.scoring.held_out import HeldOut, Losses
from validity.scoring.scales import rare_outcome_variance

_NUMBERS_AT_ONCE = 34_000
_READING = ("weights", "cluster", "design", "observed", "given", "where", "counts")


class Finding(NamedTuple):
    """All that a simulation keeps of one analysis."""

    passes: bool
    clean_pass: bool
    estimate: Array
    lower: Array
    upper: Array
    codes: list[str]

    @classmethod
    def of(cls, judgement: Judgement) -> "Finding":
        codes = [caution.code for caution in judgement.raised]
        return cls(
            judgement.passes, judgement.clean_pass, judgement.estimate, *judgement.interval, codes
        )


def serves(analysis: Analysis) -> bool:
    split = analysis.split
    cross_fit = isinstance(split, CrossFit) and split.repeats == 1
    # A worker has its own copy of the calibration.
    by_platt = analysis.calibration.basis is PLATT.basis
    return cross_fit and by_platt and analysis.loss == LogLoss()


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
    samples: Mapping[int, Sample], seeds: Sequence[int], analysis: Analysis, n: int
) -> dict[int, HeldOut]:
    """For prepared samples by their position, without those that the plain path must score."""
    if not (suited := [r for r, sample in samples.items() if _suits(sample, analysis, n)]):
        return {}
    folds = [make_folds(analysis.split, samples[r], seeds[r]) for r in suited]
    scored = hold_out_together(
        [samples[r] for r in suited], folds, analysis.loss, [seeds[r] for r in suited]
    )
    return {r: one for r, one in zip(suited, scored, strict=True) if one is not None}


def failures_among(scored: Mapping[int, HeldOut], analysis: Analysis) -> dict[int, Finding]:
    """The finding of each replicate that passes on neither scale."""
    batch = list(scored.values())
    by_t = type(analysis.method) is TTest and analysis.variance == "sandwich"
    if not batch or not by_t or analysis.scale == "concordance":
        return {}
    design, (first, *proxies) = (
        batch[0].design,
        map(_side_by_side, zip(*(x.losses for x in batch), strict=True)),
    )
    passes, limits = np.zeros(len(batch), bool), []
    for scale in ("loss", "skill"):
        own = on_scale(first, scale)[0]
        contrasts = [mean_of(own - on_scale(proxy, scale)[0], design) for proxy in proxies]
        if scale == analysis.scale == "skill":  # Otherwise it could only take a pass away.
            contrasts = _with_rare_outcomes(contrasts, batch)
        p_values = np.max([t_test(x, analysis.margin_on(scale)) for x in contrasts], axis=0)
        passes |= (p_values <= analysis.alpha) | np.array([x.constant for x in contrasts]).any(
            axis=0
        )
        if scale == analysis.scale:
            limits = [(x.estimate, *t_interval(x, analysis.alpha)) for x in contrasts]
    for j, proxy in enumerate(proxies, 1):
        for held_out, p in zip(batch, signals(proxy, design), strict=True):
            signal(held_out, held_out.losses[j], p)

    def finding(held_out: HeldOut, numbers: Array) -> Finding:
        cautions = data_cautions(held_out, analysis.alpha, analysis.scale)
        return Finding(False, False, numbers[0], numbers[1], numbers[2], [x.code for x in cautions])

    each = zip(scored, np.transpose(limits), passes, strict=True)
    return {r: finding(scored[r], numbers) for r, numbers, passed in each if not passed}


def _side_by_side(each: Sequence[Losses]) -> Losses:
    names = ("rows", "base_rows", "mean", "base_mean")
    stacked: dict[str, Any] = {x: np.array([getattr(one, x) for one in each]).T for x in names}
    return replace(each[0], **stacked)


def _with_rare_outcomes(
    contrasts: list[ContrastEstimate], batch: Sequence[HeldOut]
) -> list[ContrastEstimate]:
    estimates = np.transpose([x.estimate for x in contrasts])
    more = np.transpose([*map(rare_outcome_variance, batch, estimates)])
    pairs = zip(contrasts, more, strict=True)
    return [replace(x, covariance=x.covariance + np.diag(added)) for x, added in pairs]


def _suits(sample: Sample, analysis: Analysis, n: int) -> bool:
    assert isinstance(analysis.split, CrossFit)
    simple = sample.design.weights is None and not sample.design.features and not sample.given
    binary = all(isinstance(o, BinaryOutcome) and has_plain_classes(o) for o in sample.outcomes)
    return simple and binary and sample.n == n >= analysis.split.folds
