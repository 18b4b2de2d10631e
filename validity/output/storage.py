"""Saving and loading results: one JSON file, with no pickle. docs/formats.md gives the format."""

import json
import os
from pathlib import Path

from validity.atomic import write_whole
from validity.errors import InputError
from validity.output.json_codec import tagged, untagged
from validity.results.base import Result
from validity.version import FORMAT_VERSION, __version__

_FORMAT = "validity result"


def save(result: Result, path: str | os.PathLike[str], *, rows: bool = False) -> Path:
    """Write a result to a file that this and every later version can load.

    The file is written whole or not at all. Posterior draws are included.

    Args:
        result: Any result.
        path: The file to write, usually ending in `.json`.
        rows: Whether to keep the per-row `differences`, with the data's index.
    """
    if not isinstance(result, Result):
        raise InputError(f"Only a result can be saved, not {type(result).__name__}.")
    stored = {"format": _FORMAT, "format_version": FORMAT_VERSION, "result": tagged(result, rows)}
    path = Path(path).expanduser()
    write_whole(path, json.dumps(stored, allow_nan=False).encode() + b"\n")
    return path


def load(path: str | os.PathLike[str]) -> Result:
    """Read a result that `save` wrote. Loading runs no code from the file, and needs no PyMC.

    Raises:
        InputError: If the file is cut off, is not a saved result, or is from a newer format.
    """
    path = Path(path).expanduser()
    try:
        stored = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {str(path)!r}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path.name!r} is cut off, or is not a saved result ({error})."
        ) from error
    if not isinstance(stored, dict) or stored.get("format") != _FORMAT:
        raise InputError(
            f"{path.name!r} is not a saved result. Write one with validity.save or --save: the "
            "output of to_dict and --json cannot be loaded."
        )
    version = stored.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"{path.name!r} has the newer format version {version}, and validity {__version__} "
            f"reads up to {FORMAT_VERSION}. Upgrade validity."
        )
    try:
        result = untagged(stored["result"])
        if not isinstance(result, Result):
            raise TypeError("it holds no result")
        repr(result)  # A part that is missing shows now, and not when the result is first used.
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
        raise InputError(f"{path.name!r} is damaged ({type(error).__name__}: {error}).") from error
    return result
