"""How many resamples a level needs."""

import math

from validity.errors import InputError


def refuse_too_few(count: int, what: str, alpha: float, sides: int) -> None:
    """The most extreme of `count` draws marks a tail of 1 / (count + 1), and no smaller one."""
    needed = math.ceil(sides / alpha - 1e-9) - 1
    if count < needed:
        raise InputError(
            f"{count:,} {what} cannot reach the tail that alpha = {alpha:g} asks for. "
            f'Take at least {needed:,}, or use method="t".'
        )
