"""Quantile bins of the score, and the step function that predicts each bin's mean."""

from dataclasses import dataclass

import numpy as np

from validity.arrays import Array

_FINE_BINS = 200
_MASKS_AT_ONCE = 5


@dataclass(frozen=True, eq=False)
class ScoreBins:
    """Fine quantile bins of a score: each row's `codes`, and each bin's rows and weight.

    `ordered` is the sorted score.
    """

    ordered: Array
    codes: Array
    rows: Array
    mass: Array

    @property
    def share_below(self) -> Array:
        """Each bin's mid-rank, as a share of the weight."""
        return (np.cumsum(self.mass) - self.mass / 2) / self.mass.sum()

    @property
    def normal_scores(self) -> Array:
        from scipy.special import ndtri

        return ndtri(np.clip(self.share_below, 1e-12, 1 - 1e-12))


def score_bins(score: Array, weights: Array | None) -> ScoreBins:
    ordered = np.sort(score)
    codes = np.searchsorted(bin_edges(ordered, _FINE_BINS), score)
    rows = np.bincount(codes)
    return ScoreBins(ordered, codes, rows, rows if weights is None else np.bincount(codes, weights))


def tally(codes: Array, bins: int, masks: Array, columns: list[Array | None]) -> Array:
    """Each column's sum in each bin, within each mask of the rows: masks × columns × bins."""
    tallies = []
    for start in range(0, len(masks), _MASKS_AT_ONCE):
        some = masks[start : start + _MASKS_AT_ONCE]
        # One pass counts the rows by which of these masks they are in.
        pattern = sum(mask.view(np.uint8) << k for k, mask in enumerate(some))
        cells, patterns = codes * (1 << len(some)) + pattern, np.arange(1 << len(some))
        sums = np.array([np.bincount(cells, x, bins * len(patterns)) for x in columns], dtype=float)
        holds = patterns[:, None] >> np.arange(len(some)) & 1
        tallies.append(
            (sums.reshape(len(columns), bins, -1) @ holds.astype(float)).transpose(2, 0, 1)
        )
    return np.concatenate(tallies)


def bin_edges(ordered: Array, bins: int) -> Array:
    """The highest score of each quantile bin but the last, from the sorted scores.

    Ties share a bin, and with no more values than bins, each value gets its own.
    """
    rises = np.flatnonzero(ordered[1:] > ordered[:-1])
    if len(rises) < bins:
        return ordered[rises]
    edges = np.unique(ordered[np.arange(1, bins) * len(ordered) // bins - 1])
    if edges[-1] == ordered[-1]:
        # The top bin is one tied value: keep it apart from the bin below.
        edges = np.unique(np.append(edges[:-1], ordered[rises[-1]]))
    return edges


def deciles(score: Array, ordered: Array) -> Array:
    """Each score's bin of ten, from 0."""
    codes = np.zeros(len(score), dtype=np.int8)
    for edge in bin_edges(ordered, 10):
        codes += score > edge
    return codes


def step_heights(codes: Array, bins: int, y: Array, weights: Array) -> Array:
    """(events + base rate) / (rows + 1), since a predicted 0 makes the log loss infinite."""
    if y.ndim == 2:
        return np.column_stack([step_heights(codes, bins, column, weights) for column in y.T])
    one_row = weights.mean()
    events, rows = np.bincount(codes, weights * y, bins), np.bincount(codes, weights, bins)
    return (events + one_row * events.sum() / rows.sum()) / (rows + one_row)
