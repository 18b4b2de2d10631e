"""Showing a function's `**options` in `help()`, in notebooks and to plans."""

import inspect
import re
from collections.abc import Callable
from typing import TypeVar, get_args

from validity.falsification.run import falsify

Function = TypeVar("Function", bound=Callable[..., object])


def lists_options(function: Function) -> Function:
    """Copy the parameters and the help of `falsify` for the options in `**options: Unpack[...]`."""
    signature = inspect.signature(function)
    *named, rest = signature.parameters.values()
    taken = get_args(rest.annotation)[0].__optional_keys__
    options = [p for p in inspect.signature(falsify).parameters.values() if p.name in taken]
    function.__signature__ = signature.replace(parameters=[*named, *options, rest])  # type: ignore[attr-defined]
    entries = re.finditer(r"^    (\w+): .*(?:\n        .*)*", inspect.getdoc(falsify) or "", re.M)
    listed = [entry[0] for entry in entries if entry[1] in taken]
    function.__doc__ = "\n".join([inspect.getdoc(function) or "", "", "Options:", *listed])
    return function
