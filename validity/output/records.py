"""The dataclasses that a saved result may hold. Annotations say which, and what is in them."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from numbers import Real
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import pandas as pd

from validity.inference.method import Evidence
from validity.results.base import Result
from validity.results.study import VALUE_TAGS

Records = Mapping[str, type]


def _annotations(record: type) -> dict[str, Any]:
    try:
        hints = get_type_hints(record)
    except NameError:  # A name that only type checkers import.
        hints = {}
    return {field.name: hints.get(field.name, field.type) for field in fields(record)}


def records_in(result: type[Result]) -> Records:
    """The dataclasses that the result's fields name, at any depth, by their names in snake case."""
    records: dict[str, type] = {}
    pending = [*_annotations(result).values(), Evidence]
    while pending:
        annotation = pending.pop()
        pending += get_args(annotation)
        if isinstance(annotation, type) and is_dataclass(annotation):
            tag = re.sub(r"(?<=.)(?=[A-Z])", "_", annotation.__name__).lower()
            if not issubclass(annotation, Result) and tag not in (*records, *VALUE_TAGS):
                records[tag] = annotation
                pending += _annotations(annotation).values()
    return records


def descendants(record: type) -> Iterator[type]:
    """The subclasses that this process has defined, the latest first. Nothing is imported."""
    subclasses: list[type] = record.__subclasses__()
    for subclass in reversed(subclasses):
        yield from (subclass, *descendants(subclass))


def check_fields(record: Any) -> None:
    """Raise `TypeError` for a field, at any depth, that does not hold what its class declares."""
    for name, annotation in _annotations(type(record)).items():
        if not _fits(getattr(record, name), annotation):
            raise TypeError(f"the field {name!r} holds a null or a value of the wrong type")


def _fits(value: object, annotation: Any) -> bool:
    outer, inner = get_origin(annotation) or annotation, get_args(annotation)
    if outer in (Union, UnionType):
        return any(_fits(value, option) for option in inner)
    if outer is dict and inner:
        return isinstance(value, dict) and all(_fits(item, inner[1]) for item in value.values())
    if outer is tuple and inner[1:] == (...,):
        return isinstance(value, tuple | list) and all(_fits(item, inner[0]) for item in value)
    if isinstance(outer, type) and is_dataclass(outer):
        if isinstance(value, outer):
            check_fields(value)
        return isinstance(value, outer)
    if outer in (int, float):
        return isinstance(value, Real)
    if outer in (NoneType, bool, str, pd.DataFrame):
        return isinstance(value, outer)
    return value is not None or outer in (Any, object) or isinstance(outer, str)
