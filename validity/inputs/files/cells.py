"""Columns of text as numbers, where they can be read in only one way."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from validity.inputs import arrow
from validity.inputs.files.layout import Layout
from validity.inputs.files.request import Request
from validity.inputs.numerals import (
    MARKS,
    Marks,
    all_match,
    could_be_thousands,
    doubtful_point,
    with_points,
)
from validity.inputs.spelling import MARKER, MARKER_BYTES, NO_VALUE

PROBE = 1_000
_COMMA_DECIMALS = r"^\W*(\d+,(\d{1,2}|\d{4,})|0,\d+|\d{1,3}(\.\d{3})+,\d+|\d{1,3}(\.\d{3}){2,})\W*$"
_OTHER_MARKS = r"^\d+,\d{1,2},\d|^\d{1,3}\.\d{1,2}\.\d"  # A list of choices, or an address.
# As numbers, 007 and 7 would be one identifier, and so would two with 16 digits or more.
_ID = r"^(0[0-9xX]\w*|-?\d{16,})$"
# Codes such as 1.1 and 1.10, or 1E2 and 10E1, are identifiers if two of them are one number.
_CODE = r"^(0*[1-9]\d*\.\d+|\d+[eE]\d+)$"
_MEASURE = r"^-|^0\.|\.\d{7}"


def frame(
    layout: Layout, columns: list[Any], request: Request, may_group: Callable[[int], bool]
) -> pd.DataFrame:
    """A table from Arrow columns. `may_group` says whether a column's points may mark thousands."""
    names, kept = [], []
    for i, (place, cells) in enumerate(zip(layout.chosen, columns, strict=True)):
        name = layout.names[place]
        typed, doubtful = _typed(name, cells, request)
        if doubtful and may_group(i):
            raise doubtful_point(name)
        if name or typed.null_count < len(typed):
            names.append(name or f"Unnamed: {i}")
            kept.append(typed)
    table = arrow.frame(names, kept)
    if request.marks != Marks():  # For the numbers that stay text, since they have signs.
        table.attrs = {MARKS: asdict(request.marks)}
    return table


def kinds(probe: list[Any], request: Request) -> list[Any]:
    """The type to parse each column as: a number's, only if its spelling cannot matter."""
    import pyarrow.compute as pc

    def kind(cells: Any) -> Any:
        present = _without(cells, NO_VALUE)
        numbers = _cast(present) if len(cells) == PROBE and request.marks.are_plain else None
        if numbers is None or could_be_thousands(present, "."):
            return cells.type
        measured = pc.any(pc.match_substring_regex(present, _MEASURE)).as_py()
        if numbers.type == "double":
            return numbers.type if measured else cells.type
        return numbers.type if all_match(present, "^[01]$") else cells.type

    return [kind(cells) for cells in probe]


def has_decimal_commas(cells: Any) -> bool:
    """Whether a column of text shows that its file's points mark thousands."""
    import pyarrow.compute as pc

    def has(pattern: str) -> bool:
        return bool(pc.any(pc.match_substring_regex(cells, pattern)).as_py())

    return has(_COMMA_DECIMALS) and not has(_OTHER_MARKS)


def _typed(name: str, cells: Any, request: Request) -> tuple[Any, bool]:
    """The column as numbers or as text, and whether its points could also mark thousands."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if not pa.types.is_large_string(cells.type):
        return cells, False
    marks = request.marks
    numbers = _cast(cells) if marks.are_plain else None
    if numbers is None:
        cells = _tidied(cells, request.na_values)
        if _has_words(cells[:PROBE]):
            return cells, False
        present = _without(cells, NO_VALUE)
        if present.null_count == len(present):
            return cells, False
        present = pc.replace_substring(present, "−", "-")
        numbers = _cast(present) if marks.are_plain else None
        if numbers is None:
            pointed = with_points(name, present, marks)
            numbers = _cast(pointed)
            return cells if numbers is None or _are_ids(pointed) else numbers, False
        cells = present
    doubtful = numbers.type == "double" and marks == Marks() and could_be_thousands(cells, ".")
    return cells if _are_codes(cells, numbers) else numbers, doubtful


def _without(cells: Any, values: Any) -> Any:
    import pyarrow as pa
    import pyarrow.compute as pc

    return pc.if_else(pc.is_in(cells, pa.array(list(values), cells.type)), None, cells)


def _tidied(cells: Any, na_values: list[str]) -> Any:
    """Without spaces around the text, and null where it is empty or marks an error."""
    import pyarrow.compute as pc

    # Looking at the bytes is far quicker. Signed, spaces and all that is not ASCII are under 33.
    blocks = [bytes(chunk.buffers()[2] or b"") for chunk in cells.chunks]
    if any(np.frombuffer(block, np.int8).min(initial=33) < 33 for block in blocks):
        cells = pc.utf8_trim_whitespace(cells)
    if any(sign in block for block in blocks for sign in MARKER_BYTES):
        cells = pc.if_else(pc.match_substring_regex(cells, MARKER), None, cells)
    if na_values or pc.min(pc.binary_length(cells)).as_py() == 0:
        cells = _without(cells, ["", *na_values])
    return cells


def _has_words(cells: Any) -> bool:
    """Whether some cell is no number, however it were marked."""
    present = _without(cells, NO_VALUE).drop_null()
    return len(present) > 0 and not all_match(present, r"(?i)\d|inf|nan")


def _cast(cells: Any) -> Any:
    """The cells as whole numbers or as floats, or `None` if they are text."""
    import pyarrow as pa
    import pyarrow.compute as pc

    # A cast that fails is slow, so the first few cells are tried first.
    probe = cells[:PROBE]
    if _has_words(probe):
        return None
    is_pointed = pc.any(pc.match_substring(probe, ".")).as_py()
    for kind in [pa.float64()] if is_pointed else [pa.int64(), pa.float64()]:
        try:
            probe.cast(kind)
            return cells.cast(kind)
        except pa.ArrowInvalid:
            continue
    return None


def _are_codes(cells: Any, numbers: Any) -> bool:
    """Whether reading the cells as these numbers could make one identifier of two."""
    import pyarrow.compute as pc

    if numbers.type == "int64":
        if all(map(_are_plain_integers, cells.chunks)):
            return False
    elif not all_match(cells[:PROBE].fill_null("0"), r"^-?\w+$|^\d+\.\d{1,6}$"):
        return False
    spellings = pc.unique(cells).drop_null()
    if _are_ids(spellings):
        return True
    codes = spellings.filter(pc.match_substring_regex(spellings, _CODE))
    return pc.count_distinct(codes.cast("double")).as_py() < len(codes)


def _are_plain_integers(chunk: Any) -> bool:
    """Whether no cell has a leading zero or 16 characters. Its bytes show that far quicker."""
    _, offsets, text = chunk.buffers()
    if not text:
        return True
    ends = np.frombuffer(offsets, np.int64, len(chunk) + 1, 8 * chunk.offset)
    lengths, firsts = np.diff(ends), np.frombuffer(text, np.uint8).take(ends[:-1], mode="clip")
    return lengths.max(initial=0) < 16 and not ((firsts == ord("0")) & (lengths > 1)).any()


def _are_ids(cells: Any) -> bool:
    import pyarrow.compute as pc

    return all_match(cells, r"^-?\w+$") and pc.any(pc.match_substring_regex(cells, _ID)).as_py()
