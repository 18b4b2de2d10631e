"""How many resamples a level needs, and drawing them in batches that keep memory bounded."""

import math
from collections.abc import Iterator

from validity import limits
from validity.errors import InputError

_NUMBERS_AT_ONCE = 1 << 17


def refuse_too_few(count: int, what: str, alpha: float, sides: int) -> None:
    """The most extreme of `count` draws marks a tail of 1 / (count + 1), and no smaller one."""
    needed = math.ceil(sides / alpha - 1e-9) - 1
    if count < needed:
        raise InputError(
            f"{count:,} {what} cannot reach the tail that alpha = {alpha:g} asks for. "
            f'Take at least {needed:,}, or use method="t".'
        )


def batch_sizes(resamples: int, units: int) -> Iterator[int]:
    remedy = 'Take fewer resamples, or use method="t", which agrees at this size.'
    limits.at_most(limits.RESAMPLED_ROWS, resamples * units, "rows × resamples to draw", remedy)
    size = max(1, _NUMBERS_AT_ONCE // units)
    return (min(size, resamples - done) for done in range(0, resamples, size))
