"""Excel workbooks. Cells become text first, so that a number typed as text reads the same."""

import re
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from validity import limits
from validity.errors import InputError, listing, unknown
from validity.inputs.files.cells import frame
from validity.inputs.files.request import HEAD_ROWS, Request
from validity.inputs.table import positions

_GROUPED = re.compile(r"\s*[+-]?[1-9]\d{0,2}\.\d{3}\s*")


def read(path: Path, request: Request) -> pd.DataFrame:
    import pyarrow as pa
    from openpyxl import load_workbook

    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
    limits.at_most(limits.FILE_BYTES, size, "bytes in the workbook, unpacked", "Save it as CSV.")
    with path.open("rb") as file:
        sheets = {
            s.title: s for s in load_workbook(file, read_only=True, data_only=True).worksheets
        }
        for sheet in sheets.values():
            sheet.reset_dimensions()  # Some programs record a wrong size, which would cut rows off.
        heads = {
            name: [
                _texts(row, request) for row in sheet.iter_rows(max_row=HEAD_ROWS, values_only=True)
            ]
            for name, sheet in sheets.items()
        }
        name = _sheet(sheets, heads, request)
        at = request.header(heads[name])
        names = heads[name][at]
        chosen = request.chosen_in_header(names, at)
        rows = sheets[name].iter_rows(at + 2, values_only=True)
        cells = [
            [row[i] if i < len(row) else None for i in chosen]
            for row in rows
            if any(_texts(row, request))
        ]
    kept = [_texts(row, request) for row in cells]
    # A number's point is a decimal one, but in a cell typed as text it may mark thousands.
    doubtful = any(isinstance(x, str) and _GROUPED.fullmatch(x) for row in cells for x in row)
    if not kept:
        return pd.DataFrame()
    columns = [pa.chunked_array([column], pa.large_string()) for column in zip(*kept, strict=True)]
    return frame([names[i] for i in chosen], columns, request, continental=doubtful)


def _texts(row: Sequence[Any], request: Request) -> list[str]:
    def text(value: Any) -> str:
        if isinstance(value, float):
            return repr(value).removesuffix(".0").replace(".", request.decimal_mark or ".")
        return "" if value is None else str(value).strip()

    return [text(value) for value in row]


def _sheet(sheets: dict[str, Any], heads: dict[str, list[list[str]]], request: Request) -> str:
    names = list(sheets)
    if request.sheet is not None:
        wanted = str(request.sheet)
        numbered = [i for i in range(len(names)) if str(i + 1) == wanted]
        named = positions(wanted, names) if isinstance(request.sheet, str) else []
        if not (found := named or numbered):
            raise unknown("sheet", request.sheet, names)
        return names[found[0]]
    used = [name for name in names if any(map(any, heads[name]))]
    fitting = [name for name in used if any(map(request.answered_by, heads[name]))] or used
    if len(fitting) > 1:
        raise InputError(
            f"The table could be on any of the sheets {listing(fitting)}. Choose one with --sheet."
        )
    return (fitting or names)[0]
