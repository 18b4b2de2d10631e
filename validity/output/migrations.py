"""Bringing a stored document up to today's format, before any object is built from it."""

from collections.abc import Callable, Mapping
from typing import Any

from validity.errors import InputError, whole_number
from validity.version import __version__

Document = dict[str, Any]
# Each is listed under the version that it reads, and gives the next.
Migrations = Mapping[int, Callable[[Document], Document]]


def migrated(
    document: Document, version: object, newest: int, migrations: Migrations, name: str
) -> Document:
    version = whole_number(f"The format_version of {name!r}", version, 1, 10**9)
    if version > newest:
        raise InputError(
            f"{name!r} has the newer format version {version}, and validity {__version__} "
            f"reads up to {newest}. Upgrade validity."
        )
    for older in range(version, newest):
        document = migrations[older](document)
    return document


def _name_the_variance(result: Document) -> Document:
    """Format 1 had one estimator of the variance, for each analysis that calibrates."""
    settings = result.get("settings")
    if isinstance(settings, dict) and isinstance(settings.get("calibration"), dict):
        return result | {"settings": settings | {"variance": "sandwich"}}
    return result


RESULT_MIGRATIONS: Migrations = {1: _name_the_variance}
