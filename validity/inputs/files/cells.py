"""Columns of text as numbers, where they can be read in only one way."""

import re
from typing import Any

import pandas as pd

from validity.errors import InputError
from validity.inputs.columns import NO_VALUE
from validity.inputs.files.request import Request

_PROBE = 1_000
_DECIMAL_COMMA = r"^\s*[+-]?\d+,(\d{1,2}|\d{4,})\s*$"
# As numbers, 007 and 7 would be one id, and so would two ids with 16 digits or more.
_ID = r"^(0[0-9xX]\w*|\d{16,})$"


def frame(
    names: list[str], columns: list[Any], request: Request, continental: bool
) -> pd.DataFrame:
    """A table from Arrow text columns. `continental` says that a point may mark thousands."""
    import pyarrow.compute as pc

    commas = (pc.match_substring_regex(c[:_PROBE], _DECIMAL_COMMA) for c in columns)
    continental = continental or any(pc.any(found).as_py() for found in commas)
    typed = [_typed(n, c, request, continental) for n, c in zip(names, columns, strict=True)]
    kept = [i for i, name in enumerate(names) if name or typed[i].null_count < len(typed[i])]
    table = pd.DataFrame({i: typed[i].to_pandas() for i in kept}, copy=False)
    return table.set_axis([names[i] or f"Unnamed: {i}" for i in kept], axis=1)


def _typed(name: str, cells: Any, request: Request, continental: bool) -> Any:
    import pyarrow as pa
    import pyarrow.compute as pc

    plain = request.thousands is None and request.decimal != ","
    numbers = _cast(cells) if plain else None
    if numbers is None:
        cells = pc.utf8_trim_whitespace(cells)
        present = pc.if_else(pc.is_in(cells, pa.array(NO_VALUE)), None, cells)
        if present.null_count < len(present):
            present = pc.replace_substring(present, "−", "-")
            numbers = _cast(present) if plain else None
            numbers = _cast(_with_points(name, present, request)) if numbers is None else numbers
    if numbers is None:
        return pc.if_else(pc.equal(cells, ""), None, cells)
    if continental and plain and request.decimal is None and _could_be_thousands(cells, "."):
        raise InputError(
            f"In the column {name!r}, a point could mark decimals or thousands. Settle it with "
            "--decimal '.' or --thousands '.'."
        )
    return numbers


def _cast(cells: Any) -> Any:
    """The cells as whole numbers or as floats, or `None` if they are text or ids."""
    import pyarrow as pa
    import pyarrow.compute as pc

    # A cast that fails is slow, so the first few cells are tried first.
    probe = cells.drop_null()[:_PROBE]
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
