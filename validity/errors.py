"""The error for bad input, and the checks on plain arguments that raise it."""

import difflib
import math
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any


class InputError(ValueError):
    """The data or the arguments cannot be analysed. The message names the cause and the remedy."""


def listing(values: Iterable[Any], most: int = 12) -> str:
    """Quote the values for a message, cutting a long list short."""
    values = list(values)
    shown = ", ".join(repr(v.item() if hasattr(v, "item") else v) for v in values[:most])
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


def unknown(what: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a name that is not among `known`, suggesting the nearest one."""
    folded = {str(k).casefold(): str(k) for k in known}
    near = difflib.get_close_matches(str(name).casefold(), folded, n=1)
    hint = f" Did you mean {folded[near[0]]!r}?" if near else ""
    return InputError(f"Unknown {what} {name!r}.{hint} Choose from: {listing(folded.values())}.")


def one_of(what: str, value: object, known: Iterable[str]) -> str:
    known = list(known)
    if not isinstance(value, str) or value not in known:
        raise unknown(what, value, known)
    return value


def whole_number(what: str, value: Any, least: int, most: int) -> int:
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        raise InputError(
            f"{what} must be a whole number from {least:,} to {most:,}, not {value!r}."
        )
    return int(value)


def finite_number(what: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise InputError(f"{what} must be a finite number, not {value!r}.")
    return float(value)


def proportion(what: str, value: Any) -> float:
    if not 0 < finite_number(what, value) < 1:
        raise InputError(f"{what} must lie strictly between 0 and 1, not {value!r}.")
    return float(value)


def checked_seed(seed: Any) -> int:
    return whole_number("seed", seed, 0, 2**63 - 1)


def reason(error: Exception) -> str:
    """Why one analysis among many could not run."""
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
