"""Columns of text as numbers, where they can be read in only one way."""

import re
from typing import Any

import numpy as np
import pandas as pd

from validity.errors import InputError
from validity.inputs.columns import NO_VALUE
from validity.inputs.files.request import Request

PROBE = 1_000
_DECIMAL_COMMA = r"^\s*[+-]?\d+,(\d{1,2}|\d{4,})\s*$"
# As numbers, 007 and 7 would be one id, and so would two ids with 16 digits or more.
_ID = r"^(0[0-9xX]\w*|\d{16,})$"


def frame(
    names: list[str], columns: list[Any], request: Request, continental: bool
) -> pd.DataFrame:
    """A table from Arrow columns. `continental` says that a point may mark thousands."""
    import pyarrow as pa

    continental = continental or _has_decimal_commas(columns)
    typed = [_typed(n, c, request, continental) for n, c in zip(names, columns, strict=True)]
    kept = [i for i, name in enumerate(names) if name or typed[i].null_count < len(typed[i])]
    table = pa.table({str(i): typed[i] for i in kept}).to_pandas()
    return table.set_axis([names[i] or f"Unnamed: {i}" for i in kept], axis=1)


def kinds(probe: list[Any], request: Request, continental: bool) -> list[Any]:
    """The type to parse each column as: a number's, only if its first cells leave no doubt."""
    if continental or not request.plain_numbers or _has_decimal_commas(probe):
        return [cells.type for cells in probe]
    found = (_cast(cells) if len(cells) == PROBE else None for cells in probe)
    return [(c if n is None else n).type for c, n in zip(probe, found, strict=True)]


def _has_decimal_commas(columns: list[Any]) -> bool:
    import pyarrow as pa
    import pyarrow.compute as pc

    texts = (cells[:PROBE] for cells in columns if pa.types.is_large_string(cells.type))
    return any(pc.any(pc.match_substring_regex(t, _DECIMAL_COMMA)).as_py() for t in texts)


def _typed(name: str, cells: Any, request: Request, continental: bool) -> Any:
    import pyarrow as pa
    import pyarrow.compute as pc

    if not pa.types.is_large_string(cells.type):
        return cells
    plain = request.plain_numbers
    numbers = _cast(cells) if plain else None
    if numbers is None and _may_have_spaces(cells):
        cells = pc.utf8_trim_whitespace(cells)
    if numbers is None and not _has_words(cells[:PROBE]):
        present = pc.if_else(pc.is_in(cells, pa.array(NO_VALUE)), None, cells)
        if present.null_count < len(present):
            present = pc.replace_substring(present, "−", "-")
            numbers = _cast(present) if plain else None
            numbers = _cast(_with_points(name, present, request)) if numbers is None else numbers
    if numbers is None:
        empty = pc.equal(pc.binary_length(cells), 0)
        return pc.if_else(empty, None, cells) if pc.any(empty).as_py() else cells
    if continental and plain and request.decimal is None and _could_be_thousands(cells, "."):
        raise InputError(
            f"In the column {name!r}, a point could mark decimals or thousands. Settle it with "
            "--decimal '.' or --thousands '.'."
        )
    return numbers


def _may_have_spaces(cells: Any) -> bool:
    """Far quicker than trimming. As signed bytes, spaces and all that is not ASCII are under 33."""
    texts = (chunk.buffers()[2] or b"" for chunk in cells.chunks)
    return any(np.frombuffer(text, np.int8).min(initial=33) < 33 for text in texts)


def _has_words(cells: Any) -> bool:
    """Whether some cell is no number, however it were marked."""
    import pyarrow as pa
    import pyarrow.compute as pc

    present = cells.filter(pc.invert(pc.is_in(cells, pa.array(NO_VALUE))))
    return len(present) > 0 and not _all_match(present, r"(?i)\d|inf|nan")


def _cast(cells: Any) -> Any:
    """The cells as whole numbers or as floats, or `None` if they are text or ids."""
    import pyarrow as pa
    import pyarrow.compute as pc

    # A cast that fails is slow, so the first few cells are tried first.
    probe = cells.drop_null()[:PROBE]
    if _has_words(probe):
        return None
    if pc.any(pc.match_substring_regex(probe, _ID)).as_py() and _all_match(probe, r"^\w+$"):
        return None
    for kind in (pa.int64(), pa.float64()):
        try:
            probe.cast(kind)
            return cells.cast(kind)
        except pa.ArrowInvalid:
            continue
    return None


def _with_points(name: str, cells: Any, request: Request) -> Any:
    """The cells with a decimal point and no thousands mark, if they are numbers marked so."""
    import pyarrow.compute as pc

    decimal, thousands = request.decimal_mark, request.thousands
    if thousands is not None:
        marks = "[ \u00a0\u202f]" if thousands == " " else re.escape(thousands)
        if _all_match(
            cells, rf"^[+-]?(\d+|[1-9]\d{{0,2}}({marks}\d{{3}})+)?([{decimal or '.,'}]\d+)?$"
        ):
            cells = pc.replace_substring_regex(cells, marks, "")
    pointed = pc.any(pc.match_substring(cells, ".")).as_py()
    if decimal == "," and pointed and _all_match(cells, r"^[-+\d.,]+$"):
        raise InputError(
            f"The decimal mark is a comma, but the column {name!r} has points in it. If they "
            "separate thousands, add --thousands '.'."
        )
    if decimal == "." or pointed or (decimal is None and _could_be_thousands(cells, ",")):
        return cells
    return pc.replace_substring(cells, ",", ".")


def _could_be_thousands(cells: Any, mark: str) -> bool:
    import pyarrow.compute as pc

    marked = cells.filter(pc.match_substring(cells, mark))
    return len(marked) > 0 and _all_match(marked, rf"^\s*[+-]?[1-9]\d{{0,2}}[{mark}]\d{{3}}\s*$")


def _all_match(cells: Any, pattern: str) -> bool:
    import pyarrow.compute as pc

    return bool(pc.all(pc.match_substring_regex(cells, pattern)).as_py())
