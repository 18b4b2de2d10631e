"""Drawing resamples in batches, so that memory stays bounded at any number of rows."""

from collections.abc import Iterator

from validity import limits

_NUMBERS_AT_ONCE = 1 << 17


def batch_sizes(resamples: int, units: int) -> Iterator[int]:
    remedy = 'Take fewer resamples, or use method="t", which agrees at this size.'
    limits.at_most(limits.RESAMPLED_ROWS, resamples * units, "rows × resamples to draw", remedy)
    size = max(1, _NUMBERS_AT_ONCE // units)
    return (min(size, resamples - done) for done in range(0, resamples, size))
