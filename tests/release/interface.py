"""The public names, arguments, attributes and command flags, and what a version has lost."""

import dataclasses
import enum
import inspect
import json

import typer.main

import validity as v
from validity.cli import app

KEYWORD = "keyword"
REQUIRED = "required"


def interface():
    """The interface of the `validity` that is imported, as JSON-ready values."""
    names = {}
    for prefix, module in (("", v), ("datasets.", v.datasets), ("testing.", v.testing)):
        names |= {prefix + name: _exported(getattr(module, name)) for name in module.__all__}
    root = typer.main.get_command(app)
    commands = {"validity": root} | dict(root.commands)
    return {"names": names, "commands": {name: _flags(c) for name, c in commands.items()}}


def _exported(value):
    if inspect.isclass(value):
        return _class(value)
    return {"arguments": arguments(value)} if callable(value) else {}


def _class(cls):
    ours = [base for base in cls.__mro__ if base.__module__.partition(".")[0] == "validity"]
    names = {name for base in ours for name in [*vars(base), *inspect.get_annotations(base)]}
    if issubclass(cls, enum.Enum):
        names |= set(cls.__members__)
    members = {}
    for name in sorted(name for name in names if not name.startswith("_")):
        member = getattr(cls, name, None)
        is_method = inspect.isfunction(member) or inspect.ismethod(member)
        members[name] = {"arguments": arguments(member)} if is_method else {}
    bases = [b.__name__ for b in (v.Result, ValueError, str) if issubclass(cls, b)]
    described = {"members": members, "bases": {name: {} for name in bases}}
    # Only the library builds a result, so a result may gain a field that has no default.
    if dataclasses.is_dataclass(cls) and not issubclass(cls, v.Result):
        described["arguments"] = arguments(cls)
    return described


def arguments(function):
    """Each argument's position, or else `KEYWORD`, and its default."""
    described = {}
    for position, (name, parameter) in enumerate(inspect.signature(function).parameters.items()):
        if parameter.kind is parameter.VAR_KEYWORD:
            described = _options_of(function) | described
        elif parameter.kind is not parameter.VAR_POSITIONAL:
            place = KEYWORD if parameter.kind is parameter.KEYWORD_ONLY else position
            if parameter.kind is parameter.POSITIONAL_ONLY:
                place = f"only at {position}"
            default = parameter.default
            described[name] = [place, REQUIRED if default is parameter.empty else repr(default)]
    return described


def _options_of(function):
    """What `**options` stands for, so that a function may come to list them by name."""
    if function is v.falsify:
        return {}
    refused = {
        "compare_methods": {"method"},
        "simulate": {"method", "cluster", "weights", "observed"},
    }.get(function.__name__, set())
    return {
        name: [KEYWORD, None]
        for name, (_, default) in arguments(v.falsify).items()
        if default != REQUIRED and name not in refused
    }


def _flags(command):
    """Each flag's form and default. An argument goes by its position."""
    flags = {}
    positional = [p for p in command.params if p.param_type_name == "argument"]
    for parameter in command.params:
        default = REQUIRED if parameter.required else json.dumps(parameter.default, default=str)
        if parameter in positional:
            flags[f"argument {positional.index(parameter)}"] = ["value", default]
            continue
        form = "switch" if parameter.is_flag else "values" if parameter.multiple else "value"
        flags |= {flag: [form, default] for flag in parameter.opts + parameter.secondary_opts}
    return flags


def losses(released, current, path=""):
    """Each way in which a program written for `released` could fail on `current`."""
    for name, before in released.items():
        where = f"{path}/{name}"
        if name not in current:
            yield f"{where} is gone"
        elif isinstance(before, dict):
            yield from losses(before, current[name], where)
        elif not _accepts(before, current[name]):
            yield f"{where} was {before}, and is {current[name]}"
    for name, added in current.items():
        if name not in released and isinstance(added, list) and added[1] == REQUIRED:
            yield f"{path}/{name} is new, and is required"


def _accepts(before, now):
    (old_form, old_default), (form, default) = before, now
    widened = (old_form, form) == ("value", "values") or (
        old_form == KEYWORD and isinstance(form, int)
    )
    # A default of None here is that of an option within `**options`, which no signature showed.
    same_default = old_default in (default, REQUIRED) or (
        old_default is None and default != REQUIRED
    )
    return (form == old_form or widened) and same_default
