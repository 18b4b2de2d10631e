"""A reading library's error, as its cause and its remedy."""

import codecs
from contextlib import suppress
from pathlib import Path

import pandas as pd

from validity.errors import InputError
from validity.inputs.files import formats
from validity.inputs.files.formats import Format
from validity.inputs.files.text import ENCODING_REMEDY, OPENERS

_ENCODING_WORDS = ("encoding", "character set", "byte sequence", "utf8")


def explained(error: Exception, path: Path, expected: Format) -> InputError:
    failure, words = f"Cannot read {path.name!r}: {str(error).rstrip('.')}.", str(error).lower()
    if isinstance(error, PermissionError):
        return InputError(f"{failure} Close any program that has it open, or check your rights.")
    if (actual := _other_format(path, expected)) is not None:
        return formats.mistaken(path, actual)
    undecoded = isinstance(error, UnicodeError) or any(word in words for word in _ENCODING_WORDS)
    if undecoded and "encoding" in expected.options:
        return InputError(f"Cannot decode {path.name!r}: {error}. {ENCODING_REMEDY}")
    too_far = isinstance(error, OverflowError | pd.errors.OutOfBoundsDatetime)
    if (too_far or words.startswith("year ")) and "raw_dates" in expected.options:
        remedy = "A date is too far off to convert. Use --raw-dates to keep dates as numbers."
    elif "cell limit" in words:
        remedy = "Delete any stray cell far from the table, or save the sheet as CSV."
    else:
        remedy = "Check that the file is whole, and that its suffix matches its format."
    return InputError(f"{failure} {remedy}")


def unreadable(path: Path, expected: Format) -> InputError:
    """For a suffix that has no reader. Many programs export text or a web page as `.xls`."""
    actual = None
    if ".xls" in expected.suffixes:
        with suppress(OSError):
            actual = _other_format(path, expected)
    return formats.mistaken(path, actual or expected)


def _other_format(path: Path, expected: Format) -> Format | None:
    with path.open("rb") as file:
        start = file.read(formats.START_BYTES)
    actual = formats.format_of(start)
    is_text = b"\0" not in start or start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if actual is None and is_text and start.count(b"\n") > 1:
        actual = formats.TEXT
    if actual is None or actual is expected:
        return None
    # R compresses its own files, and a workbook is a zip archive.
    is_archive = not OPENERS.keys().isdisjoint(actual.suffixes)
    return None if is_archive and {".rds", ".xlsx"} & set(expected.suffixes) else actual
