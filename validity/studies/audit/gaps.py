"""Each group's difference from a reference group in an outcome, at equal scores.

Each is a coefficient of least squares on sparse terms, with the design's sandwich, in O(n).
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from validity.data.columns import Labels
from validity.stats.arrays import Array, crossed, ratio, shared
from validity.stats.design import Design
from validity.stats.estimate import FEWEST_UNITS, Estimate
from validity.stats.quantiles import bin_codes, bin_edges
from validity.studies.audit.bins import Bins
from validity.studies.audit.cells import leverage, tabulate
from validity.studies.audit.privacy import FEWEST
from validity.studies.audit.proportions import scarce_effect

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_LEAST_OVERLAP = 0.1
_STRATA_TO_A_SLOPE = 16
_MOST_SCALED = 3  # Or else a group with hardly any amount could never be shown to have less.
_ROWS_AT_ONCE = 1 << 18
_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class Gaps:
    """A gap is NaN for a group whose scores hardly overlap the reference's.

    `overlap` is the share of a gap's information that is left once the score is allowed for.
    """

    estimate: Estimate
    overlap: Array
    residuals: Array


def gaps_at_equal_score(bins: Bins, strata: Array, banded: bool, y: Array, reference: int) -> Gaps:
    """The coefficients of the groups' flags, beside those of the strata."""
    score, groups, design = bins.sample.score, bins.sample.groups["group"], bins.sample.design
    count, w = len(groups.values), design.row_weights
    terms = Terms.flags(strata, strata.max() + 1) + Terms.flags(groups.codes, count)
    level = y - _trend(score, y, strata, w) if banded else y
    fit, whole = LeastSquares(terms, level, design, count, reference), shared(strata, w)
    r = fit.residuals
    # A row tells of a gap only so far as its stratum holds other groups.
    others = 1 - shared(crossed(strata, groups.codes), w) / whole
    factors, df = leverage(design, groups.codes, w * others)
    left_out = r * np.maximum(fit.hc3, factors)
    if design.clustered:  # Without its cluster, a row's stratum would have had another mean.
        rest = np.maximum(whole - design.unit_sums(w, strata), 1e-3 * whole)
        left_out = (r + design.unit_sums(w * r, strata) / rest) * factors
    sandwich = fit.variance(left_out)
    # A small group that happens to miss a rare event has small residuals too.
    decile = bin_codes(bin_edges(bins.ordered, 10), score)
    spread = np.sqrt(ratio(shared(decile, w * r**2), shared(decile, w / fit.hc3)))
    rare = (squares := (y - design.mean(y)) ** 2) >= design.mean(squares)
    effect, size = scarce_effect(tabulate(design, [groups.codes, rare], (count, 2)), reference)
    df = np.minimum(df, np.where(size > FEWEST_UNITS - 1e-6, size - 1, np.nan))
    rows = design if design.independent else Design(design.n)
    variance = np.maximum(sandwich, effect * fit.variance(spread, rows))
    if banded:  # Within a band, the outcome and the mix of groups may jump together.
        variance = np.maximum(variance, fit.variance(r, Design(design.n, clusters=strata)))
    mass = np.bincount(groups.codes, w)
    overlap = np.minimum(ratio(1 / mass + 1 / mass[reference], fit.unscaled), 1)
    overlap = np.where(overlaps(score, groups, design, reference), overlap, 0)
    void = np.where(overlap < _LEAST_OVERLAP, np.nan, 0)
    growth = _growth(y, r, fit.gaps, groups.codes, design, reference)
    # What a floor has added to the variance is not added twice.
    growth = np.fmax(growth - ratio(variance - sandwich, np.abs(fit.gaps)), 0)
    df = np.minimum(df, df[reference])
    return Gaps(Estimate(fit.gaps + void, None, df, variance + void, *growth), overlap, r)


def _trend(score: Array, y: Array, strata: Array, w: Array) -> Array:
    """Within each stratum, by the slope of a line through a run of its neighbours."""
    runs = strata // _STRATA_TO_A_SLOPE
    in_run, within = (score - shared(x, w * score) / shared(x, w) for x in (runs, strata))
    centred = y - shared(runs, w * y) / shared(runs, w)
    return within * ratio(shared(runs, w * in_run * centred), shared(runs, w * in_run**2), 0)


def _growth(y: Array, r: Array, gaps: Array, codes: Array, design: Design, reference: int) -> Array:
    """Of a gap's variance, downwards and upwards, where a group may lack its long tail.

    It grows by the third cumulant over the second. And amounts that are never negative would, with
    a higher mean, be spread in proportion. That costs power to show that a small group has less.
    """
    if len(pd.unique(y)) <= 2:
        return np.zeros((2, len(gaps)))
    mass = np.bincount(codes, design.row_weights)
    share = design.per_person(design.row_weights) / mass[codes]
    inverse = ratio(y.min() >= 0, design.sums(codes, share * y), 0)
    squares, unit = (pull := share * r) ** 2, np.ptp(y)  # A cube might overflow.
    second, third = (design.sums(codes, x) for x in (squares, squares * (pull / unit)))
    skew = unit * ratio(third - third[reference], second + second[reference], 0)
    sides = []
    for sign, at in ((-1, reference), (1, slice(None))):
        scale = np.minimum(1 + np.abs(gaps) * inverse[at], _MOST_SCALED)
        sides.append(np.maximum(sign * skew, 0) * scale + (second * inverse)[at] * (1 + scale))
    return np.array(sides)


def overlaps(score: Array, groups: Labels, design: Design, reference: int) -> Array:
    """Whether some of each group's rows lie in the range of the reference's scores."""
    count, of_reference = len(groups.values), score[groups.codes == reference]
    inside = (of_reference.min() <= score) & (score <= of_reference.max())
    people = design.count(2 * groups.codes + inside, 2 * count).reshape(count, 2)
    return people[:, 1] >= FEWEST


def cleary_tests(
    score: Array, y: Array, groups: Labels, design: Design, reference: int, alpha: float
) -> pd.DataFrame:
    """Differences in the `intercept` beside one straight line, and in the `slope` of each's own."""
    count, (factors, df) = len(groups.values), leverage(design, groups.codes, design.row_weights)
    flags, x = Terms.flags(groups.codes, count), score - np.median(score[:: 1 + len(score) // 4096])
    lines = {"intercept": Terms.flags(np.zeros(len(x), np.intp), 1, x) + flags}
    lines["slope"] = flags + Terms.flags(groups.codes, count, x)
    low, high = np.full(count, np.inf), np.full(count, -np.inf)
    np.minimum.at(low, groups.codes, x)
    np.maximum.at(high, groups.codes, x)
    met, df = overlaps(score, groups, design, reference), np.minimum(df, df[reference])
    sloped = met & (high > low) & (high > low)[reference]
    columns: dict[str, Array] = {}
    for (name, terms), known in zip(lines.items(), (met, sloped), strict=True):
        fit = LeastSquares(terms, y, design, count, reference)
        variance = fit.variance(fit.residuals * np.maximum(fit.hc3, factors))
        gap = Estimate(np.where(known, fit.gaps, np.nan), None, df, variance)
        columns[name] = gap.values
        columns[f"{name}_lower"], columns[f"{name}_upper"] = gap.interval(alpha)
        columns[f"{name}_p_value"] = gap.two_sided_p_values()
    table = pd.DataFrame(columns, index=pd.Index(groups.values, name="group"))
    return table[np.arange(count) != reference]


@dataclass(frozen=True, eq=False)
class Terms:
    """Each row's few nonzero `values`, and their `columns` among `width`."""

    values: Array
    columns: Array
    width: int

    @classmethod
    def flags(cls, codes: Array, width: int, values: Array | float = 1.0) -> "Terms":
        return cls(
            np.broadcast_to(values, len(codes))[:, None], codes[:, None].astype(np.int32), width
        )

    def __add__(self, other: "Terms") -> "Terms":
        values = np.hstack([self.values, other.values], dtype=np.float64)
        columns = np.hstack([self.columns, other.columns + np.int32(self.width)])
        return Terms(values, columns, self.width + other.width)

    def matrix(self, factors: Array | None = None) -> "csr_array":
        """With each row multiplied by its factor."""
        from scipy.sparse import csr_array

        values = self.values if factors is None else self.values * factors[:, None]
        starts = np.arange(0, values.size + 1, values.shape[1], dtype=np.int32)
        return csr_array((values.ravel(), self.columns.ravel(), starts), (len(values), self.width))

    def quadratic(self, matrix: Array) -> Array:
        """xᵀ·matrix·x for each row."""
        parts = []
        for start in range(0, len(self.values), _ROWS_AT_ONCE):
            x, at = (part[start : start + _ROWS_AT_ONCE] for part in (self.values, self.columns))
            parts.append(np.einsum("ia,iab,ib->i", x, matrix[at[:, :, None], at[:, None]], x))
        return np.concatenate(parts)


class LeastSquares:
    """Only contrasts that the terms identify mean anything. They are those of the last `count`
    coefficients with the reference's.
    """

    def __init__(self, terms: Terms, y: Array, design: Design, count: int, reference: int) -> None:
        w, x = design.row_weights, terms.matrix()
        gram = (x.T @ terms.matrix(w)).toarray()
        size = np.sqrt(np.where(np.diag(gram) > 0, np.diag(gram), 1))
        scale = np.outer(size, size)
        inverse = np.linalg.pinv(gram / scale, 1e-11, hermitian=True) / scale
        coefficients = inverse @ (x.T @ (w * y))
        contrasts = np.eye(count) - np.eye(count)[reference]
        self._terms, self._design, self._pull = terms, design, contrasts @ inverse[-count:]
        self.gaps, self.residuals = contrasts @ coefficients[-count:], y - x @ coefficients
        self.unscaled = (self._pull[:, -count:] * contrasts).sum(axis=1)
        self.hc3 = 1 / np.maximum(1 - terms.quadratic(inverse) * design.per_person(w), 1e-3)
        # Where the fit is exact, a difference that comes of rounding must not be significant.
        self._rounding = (_ROUNDING * np.ptp(y)) ** 2 * w.sum() * self.unscaled

    def variance(self, residuals: Array, design: Design | None = None) -> Array:
        """Of each gap, by the sandwich, under the rows' own design unless another is given."""
        totals = self._terms.matrix(self._design.row_weights * residuals)
        meat = (design or self._design).sparse_covariance(totals)
        return np.maximum((self._pull @ meat * self._pull).sum(axis=1), 0) + self._rounding
