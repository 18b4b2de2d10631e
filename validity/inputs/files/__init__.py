"""Reading a table from a file, by its suffix."""

import os
import warnings
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from validity.errors import InputError
from validity.inputs.files import delimited, typed, workbook
from validity.inputs.files.request import Request
from validity.inputs.table import as_list

_READERS = {
    ".xlsx": workbook.read,
    ".xlsm": workbook.read,
    ".parquet": typed.read_parquet,
    ".pq": typed.read_parquet,
    ".dta": typed.read_labelled,
    ".sav": typed.read_labelled,
    ".zsav": typed.read_labelled,
}
_OTHER_FORMATS = (
    ".xls",
    ".xlsb",
    ".ods",
    ".numbers",
    ".json",
    ".rds",
    ".rdata",
    ".sas7bdat",
    ".pkl",
)


def read_table(
    path: str | os.PathLike[str],
    *,
    columns: Sequence[str] | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    thousands: str | None = None,
    header_row: int | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV, Excel, Parquet, Stata or SPSS file.

    Text files may be compressed (`.gz`, `.bz2`, `.xz` or `.zip`). Titles above the header, empty
    rows, trailing separators and spaces around values are ignored. Text such as "NA" or "None"
    stays a label, except that "NA" among numbers is a missing number.

    Args:
        path: A local file. Its suffix gives the format, and an unknown one means delimited text.
        columns: The columns to read, by name or by a rule on them. `None` reads all.
        sheet: A workbook's sheet, by name or by position from 1.
        encoding: A text file's encoding. `None` is UTF-8, and nothing is guessed.
        separator: A text file's separator. `None` finds a comma, semicolon, tab or bar.
        decimal: The decimal mark, `"."` or `","`. `None` takes the one that each column shows.
        thousands: The mark between thousands, if there is one.
        header_row: The header's line or row, counted from 1. `None` finds it.

    Raises:
        InputError: If the file cannot be read, or can be read in more than one way.
    """
    path = Path(path).expanduser()
    wanted = None if columns is None else as_list(columns)
    request = Request(wanted, sheet, encoding, separator, decimal, thousands, header_row)
    suffix = path.suffix.lower()
    if not path.is_file():
        raise InputError(f"There is no file {str(path)!r}." + " It is a folder." * path.is_dir())
    if suffix in _OTHER_FORMATS:
        raise InputError(f"Cannot read {suffix} files. Save {path.name!r} as .xlsx or .csv.")
    reader = _READERS.get(suffix, delimited.read)
    if sheet is not None and reader is not workbook.read:
        raise InputError(f"{path.name!r} is not a workbook, so it has no sheet. Leave --sheet out.")
    try:
        with warnings.catch_warnings(action="ignore"):
            table = reader(path, request)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # Each library has errors of its own for a damaged file.
        raise InputError(
            f"Cannot read {path.name!r}: {error}. Check that the file is whole, and that its "
            "suffix matches its format."
        ) from error
    if table.empty:
        raise InputError(f"{path.name!r} has no rows of data.")
    return _without_equal_copies(table)


def _without_equal_copies(table: pd.DataFrame) -> pd.DataFrame:
    first: dict[str, int] = {}
    kept = [
        i
        for i, name in enumerate(table.columns)
        if first.setdefault(name, i) == i or not table.iloc[:, i].equals(table.iloc[:, first[name]])
    ]
    return table.iloc[:, kept]
