"""Excel workbooks. Cells become text first, so that a number typed as text reads the same."""

import datetime
import re
import zipfile
from collections.abc import Iterator
from functools import reduce
from pathlib import Path
from typing import Any

import pandas as pd

from validity import limits
from validity.errors import InputError
from validity.inputs.files import cells, footer, layout
from validity.inputs.files.footer import TAIL_ROWS
from validity.inputs.files.layout import Layout, Row
from validity.inputs.files.request import HEAD_ROWS, Request

_GROUPED = re.compile(r"\s*[+-]?[1-9]\d{0,2}\.\d{3}\s*")
# A formula with no stored value. One that gave empty text has t="str".
_UNCALCULATED = re.compile(
    rb'<c r="([A-Z]+)(\d+)"(?![^>]*t="str")[^>]*><f[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)


def read(path: Path, request: Request) -> pd.DataFrame:
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
    limits.at_most(limits.FILE_BYTES, size, "bytes in the workbook, unpacked", "Save it as CSV.")
    sheet = _sheet(path, request)
    grid = sheet.to_python(skip_empty_area=False)
    where = layout.locate(_texts(grid[:HEAD_ROWS], request), request)
    rows = [i for i in range(where.start, len(grid)) if any(str(x).strip() for x in grid[i])]
    rows = rows[: max(0, len(rows) - (request.skip_footer or 0))]
    if not rows:
        return pd.DataFrame()
    tail = _texts([grid[i] for i in rows[-TAIL_ROWS:]], request)
    notes = footer.evident(where, tail, request)
    rows = rows[: len(rows) - len(notes)]

    def every_column() -> list[Any]:
        return _columns([[grid[i][place] for i in rows] for place in range(len(grid[0]))], request)

    seen = [*_texts([grid[i] for i in rows[:HEAD_ROWS]], request), *tail]
    dropped = set(footer.rows_to_drop(every_column, seen, notes, request))
    rows = [row for i, row in enumerate(rows) if i not in dropped]
    _unmerge(grid, sheet.merged_cell_ranges or [], where, rows[-1], request.merged_cells)
    stored = [[grid[i][place] for i in rows] for place in where.chosen]
    _refuse_uncalculated(path, grid, where, rows[-1])

    def may_group(i: int) -> bool:
        """A number's point is a decimal one, but in a cell typed as text it may mark thousands."""
        return any(isinstance(value, str) and _GROUPED.fullmatch(value) for value in stored[i])

    table = cells.frame(where, _columns(stored, request), request, may_group)
    footer.refuse_sums(table, tail[-1], request)
    return table


def _columns(stored: list[list[Any]], request: Request) -> list[Any]:
    import pyarrow as pa

    return [pa.chunked_array([texts], pa.large_string()) for texts in _texts(stored, request)]


def _sheet(path: Path, request: Request) -> Any:
    from python_calamine import CalamineWorkbook, SheetTypeEnum

    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
        names = [s.name for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
        if request.sheet is not None:
            return book.get_sheet_by_name(request.named_sheet(names))
        sheets = {name: book.get_sheet_by_name(name) for name in names}
    heads = {name: _texts(s.to_python(nrows=HEAD_ROWS), request) for name, s in sheets.items()}
    used = {name: head for name, head in heads.items() if any(map(any, head))}
    return sheets[request.fitting_sheet(used, "on any of the sheets") if used else names[0]]


def _texts(rows: list[list[Any]], request: Request) -> list[Row]:
    decimal = request.marks.decimal or "."

    def text(value: Any) -> str:
        if isinstance(value, float):
            return repr(value).removesuffix(".0").replace(".", decimal)
        if type(value) is datetime.date:  # As the cells beside it that have a time of day.
            return f"{value} 00:00:00"
        return str(value).strip()

    return [[text(value) for value in row] for row in rows]


def _unmerge(
    grid: list[list[Any]], ranges: list[Any], where: Layout, last: int, setting: str | None
) -> None:
    """Only the first of some merged cells holds their value. Fill the others in, if asked to."""
    for (top, left), (bottom, right) in ranges:
        places = [place for place in where.chosen if left <= place <= right]
        if not places or not where.start <= top <= last or grid[top][left] == "":
            continue
        if setting is None and (bottom > top or places != [left]):
            raise InputError(
                f"The column {where.names[places[-1]]!r} has merged cells, first in row "
                f"{top + 1:,}. Use --merged-cells fill to give each of them the value that they "
                "show, or --merged-cells empty to take all but the first as missing."
            )
        if setting == "fill":
            for row in grid[top : bottom + 1]:
                for place in places:
                    row[place] = grid[top][left]


def _refuse_uncalculated(path: Path, grid: list[list[Any]], where: Layout, last: int) -> None:
    for row, place in _uncalculated(path):
        if place in where.chosen and where.start <= row <= last and grid[row][place] == "":
            raise InputError(
                f"The column {where.names[place]!r} has formulas that were never calculated, first "
                f"in row {row + 1:,}. Open the workbook in a spreadsheet program, and save it."
            )


def _uncalculated(path: Path) -> Iterator[tuple[int, int]]:
    """The rows and columns of such cells, on any sheet. Calamine reads them as empty."""
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            if name.startswith("xl/worksheets/"):
                for cell in _UNCALCULATED.finditer(archive.read(name)):
                    yield int(cell[2]) - 1, reduce(lambda n, x: 26 * n + x - 64, cell[1], 0) - 1
