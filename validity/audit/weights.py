"""Where a few rows carry most of the weight.

A sandwich variance then fails: a heavy row pulls the estimate to itself, so its residual is small.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from validity.arrays import Array
from validity.design import Design
from validity.results.caution import Caution
from validity.results.summary import joined

FEWEST_EFFECTIVE = 50
# Kish's design effect. Log-normal weights with σ = 1 have one of 2.7.
_MOST_DESIGN_EFFECT = 10
_MOST_NAMED = 6


@dataclass(frozen=True, eq=False)
class WeightSums:
    """For each of some sets of rows: their number, Σw, Σw² and Σw⁴."""

    rows: Array
    mass: Array
    squares: Array
    fourths: Array

    @property
    def effective(self) -> Array:
        """Kish's count."""
        return self.mass**2 / np.where(self.squares > 0, self.squares, np.nan)

    @property
    def lopsided(self) -> Array:
        """Where the rows count as few, and as far fewer than they are."""
        return self._unequal & (self.effective < FEWEST_EFFECTIVE)

    @property
    def extreme(self) -> Array:
        """Lopsided, in too many rows for ordinary weights to be so by chance."""
        return self.lopsided & (self.rows > _MOST_DESIGN_EFFECT)

    @property
    def extreme_in_strata(self) -> Array:
        """Where few rows carry Σw². Each may outweigh its own stratum, though not the whole set."""
        few = self.squares**2 < FEWEST_EFFECTIVE * self.fourths
        return self._unequal & few & (self.rows > _MOST_DESIGN_EFFECT)

    @property
    def _unequal(self) -> Array:
        return _MOST_DESIGN_EFFECT * (self.effective - 1) < self.rows - 1


def weight_sums(codes: Array, design: Design, size: int) -> WeightSums:
    rows, weights = design.count(codes, size), design.sampling_weights
    if weights is None:
        return WeightSums(rows, *[rows.astype(np.float64)] * 3)
    squares = weights**2
    return WeightSums(rows, *(np.bincount(codes, w, size) for w in (weights, squares, squares**2)))


def extreme_weights(
    sets: Iterable[tuple[Sequence[str], WeightSums, Array]], effect: str
) -> Iterator[Caution]:
    """One caution for sets of rows, given by their labels, their sums, and which are extreme."""
    extreme = sorted(
        (sums.effective[i], sums.rows[i], labels[i])
        for labels, sums, is_extreme in sets
        for i in np.flatnonzero(is_extreme).tolist()
    )
    if not extreme:
        return
    named = [f"the {n:,} rows {label} count as {count:,.1f}" for count, n, label in extreme]
    if len(named) > _MOST_NAMED:
        named[_MOST_NAMED:] = [f"so on for {len(named) - _MOST_NAMED} more"]
    yield Caution(
        "extreme_weights",
        f"A few rows weigh far more than the rest: {joined(named)}. {effect} Check the largest "
        "weights, and consider trimming them.",
    )
