"""Which rows calibrate the score, and which rows evaluate it."""

import copy
import warnings
from dataclasses import dataclass
from itertools import islice
from typing import Any, ClassVar

import numpy as np

from validity import limits
from validity.errors import InputError, proportion, whole_number
from validity.inputs.outcomes import Outcome
from validity.inputs.sample import Sample
from validity.seeds import stream


@dataclass(frozen=True)
class CrossFit:
    """Score every row with calibrators fitted on the other folds.

    Folds are stratified by the joint pattern of the outcomes, and never divide a cluster.

    Attributes:
        folds: The number of folds.
        repeats: Average each row's losses over this many random splits.
    """

    name: ClassVar[str] = "cross-fit"
    folds: int = 5
    repeats: int = 1

    def __post_init__(self) -> None:
        whole_number("folds", self.folds, 2, limits.FOLDS)
        whole_number("repeats", self.repeats, 1, limits.REPEATS)

    def __str__(self) -> str:
        repeated = f", repeated {self.repeats} times" if self.repeats > 1 else ""
        return f"{self.folds}-fold cross-fit{repeated}"


@dataclass(frozen=True)
class Holdout:
    """Calibrate on a simple random share of the rows, or of the clusters, and evaluate the rest.

    Attributes:
        calibration_share: The share that calibrates.
    """

    name: ClassVar[str] = "holdout"
    calibration_share: float = 0.5

    def __post_init__(self) -> None:
        proportion("calibration_share", self.calibration_share)

    def __str__(self) -> str:
        return f"{100 * self.calibration_share:g}% holdout"


@dataclass(frozen=True, eq=False)
class Fold:
    """The positions of the rows to evaluate. The rest calibrate, unless `train` says which do."""

    test: np.ndarray
    train: np.ndarray | None = None

    def calibrates(self, n: int) -> np.ndarray:
        mask = np.full(n, self.train is None)
        mask[self.test if self.train is None else self.train] = self.train is not None
        return mask


def checked_split(split: Any) -> Any:
    if split is CrossFit or split is Holdout:
        return split()
    if not isinstance(split, CrossFit | Holdout | str) and not hasattr(split, "split"):
        raise InputError(
            f"`split` must be CrossFit(), Holdout(), a column's name or a scikit-learn splitter, "
            f"not {type(split).__name__}. Put your own split in the data, and name its column."
        )
    return split


def split_label(split: Any) -> str:
    return f"split by {split}" if isinstance(split, str) else str(split)


def make_folds(split: Any, sample: Sample, seed: int) -> list[Fold]:
    rng = stream(seed, "split")
    if isinstance(split, CrossFit):
        return [fold for _ in range(split.repeats) for fold in _cross_fit(split.folds, sample, rng)]
    if isinstance(split, Holdout):
        units = sample.n if sample.clusters is None else sample.clusters.max() + 1
        evaluates = rng.permutation(units) >= round(split.calibration_share * units)
        return [Fold(np.flatnonzero(_per_row(evaluates, sample)))]
    if isinstance(split, str):
        assert sample.calibrates is not None
        folds = [Fold(np.flatnonzero(~sample.calibrates))]
    else:
        folds = _from_splitter(split, sample, rng)
    _refuse_overlap(folds, sample, split)
    return folds


def _per_row(per_unit: np.ndarray, sample: Sample) -> np.ndarray:
    return per_unit if sample.clusters is None else per_unit[sample.clusters]


def _cross_fit(folds: int, sample: Sample, rng: np.random.Generator) -> list[Fold]:
    strata = _fold_codes(sample)
    if len(strata) < folds:
        units = "rows" if sample.clusters is None else "clusters"
        raise InputError(
            f"{len(strata)} {units} cannot fill {folds} folds. Use "
            f"CrossFit(folds={len(strata)}) (--folds {len(strata)})."
        )
    # Deal the shuffled units out like cards, one stratum after another. The strata come in order
    # of first appearance, so the folds do not depend on the order or coding of the outcomes.
    shuffled = rng.permutation(len(strata))
    sizes = np.bincount(strata)
    sizes = sizes[sizes > 0]
    by_stratum = np.argsort(strata[shuffled], kind="stable")
    starts = np.cumsum(sizes) - sizes
    turn = np.argsort(by_stratum[starts])
    dealt_before = np.empty_like(starts)
    dealt_before[turn] = np.cumsum(sizes[turn]) - sizes[turn]
    fold = np.empty(len(strata), dtype=np.int8)
    fold[shuffled[by_stratum]] = (
        np.arange(len(strata)) + np.repeat(dealt_before - starts, sizes)
    ) % folds
    fold = _per_row(fold, sample)
    return [Fold(np.flatnonzero(fold == f)) for f in range(folds)]


def _fold_codes(sample: Sample) -> np.ndarray:
    """A code for the joint pattern of the outcomes in each row, or in each cluster."""
    units = sample.n if sample.clusters is None else sample.clusters.max() + 1
    pattern, size = np.zeros(units, dtype=np.int32), 1
    for outcome in sample.outcomes:
        codes, levels = _classes(outcome, sample.clusters)
        if size * levels > 2**31:
            distinct, pattern = np.unique(pattern, return_inverse=True)
            size = len(distinct)
        pattern = pattern * levels + codes
        size *= levels
    if size > 2**16:
        return np.unique(pattern, return_inverse=True)[1]
    return pattern.astype(np.uint16)  # NumPy sorts 16-bit integers in linear time.


def _classes(outcome: Outcome, clusters: np.ndarray | None) -> tuple[np.ndarray, int]:
    if outcome.kind == "continuous":
        codes, levels = outcome.seen.view(np.int8), 2
    else:
        codes, levels = outcome.values + np.int8(1), len(outcome.classes) + 1
    if clusters is None:
        return codes, levels
    rarest = 1 if outcome.kind == "continuous" else outcome.counts.argmin() + 1
    return np.bincount(clusters, codes == rarest) > 0, 2


def _from_splitter(splitter: Any, sample: Sample, rng: np.random.Generator) -> list[Fold]:

    splitter = copy.deepcopy(splitter)
    if getattr(splitter, "random_state", 0) is None:
        splitter.random_state = int(rng.integers(2**32))
    pattern = np.unique(_per_row(_fold_codes(sample), sample), return_inverse=True)[1]
    most = limits.FOLDS * 10
    try:
        with warnings.catch_warnings(action="ignore"):
            pairs = splitter.split(sample.score[:, None], pattern, sample.clusters)
            folds = [
                Fold(np.unique(test), np.unique(train)) for train, test in islice(pairs, most + 1)
            ]
    except (ValueError, TypeError) as error:
        raise InputError(f"The splitter {splitter!r} failed on these rows: {error}") from error
    if not 0 < len(folds) <= most:
        raise InputError(f"The splitter {splitter!r} must give from 1 to {most:,} folds.")
    return folds


def _refuse_overlap(folds: list[Fold], sample: Sample, split: Any) -> None:
    for fold in folds:
        train = fold.calibrates(sample.n)
        if train[fold.test].any():
            raise InputError(f"The splitter {split!r} evaluates rows that it also calibrates on.")
        clusters = sample.clusters
        if clusters is not None and np.isin(clusters[fold.test], clusters[train]).any():
            raise InputError(
                f"The split {split!r} divides a cluster between calibration and evaluation. "
                "Keep each cluster on one side, as CrossFit, Holdout and GroupKFold do."
            )
