"""The registry of studies: the functions that turn data or a scenario into a result."""

from collections.abc import Callable
from typing import TypeVar

from validity.results.base import Result

Function = TypeVar("Function", bound=Callable[..., Result])

STUDIES: dict[str, Callable[..., Result]] = {}


def study(function: Function) -> Function:
    """Register a function under its name, which is the `kind` of the result that it returns."""
    STUDIES[function.__name__] = function
    return function
