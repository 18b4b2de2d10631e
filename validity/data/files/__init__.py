"""Reading a table from a file, by its suffix."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from validity.data import dates, value_labels
from validity.data.files import columnar, r, statistical, text, workbook
from validity.data.files.folder import read_folder
from validity.data.files.request import Request
from validity.data.spelling import plain
from validity.data.table import as_list
from validity.errors import InputError, one_of
from validity.runtime.quiet import no_warnings


class _Format(NamedTuple):
    name: str
    suffixes: str
    signature: bytes
    read: Callable[[Path, Request], pd.DataFrame]
    options: str


_GRID = "decimal thousands header_row no_header skip_rows skip_footer summary_rows"
_SHEETS, _LINES = f"{_GRID} sheet merged_cells", f"{_GRID} encoding separator quote row_names"
_SAS, _LABELLED = "encoding raw_dates", "encoding raw_dates number_labels"
_PRINTED = rb"\xff\xfe|[^\0-\x08]*\n[^\0-\x08]*\Z"
_TEXT = _Format("text", "csv gz bz2 xz zst zip", _PRINTED, text.read, _LINES)
_FORMATS = (
    _Format("a workbook", "xlsx xlsm xlsb xls ods", workbook.SIGNATURE, workbook.read, _SHEETS),
    _Format("a Parquet file", "parquet pq", rb"PAR1\x15", columnar.read_parquet, "raw_dates"),
    _Format("a Feather file", "feather arrow ipc", b"ARROW1\0", columnar.read_feather, "raw_dates"),
    _Format("a Stata file", "dta", b"<stata_dta>|[i-s][\1\2]\1", statistical.read_dta, _LABELLED),
    _Format("an SPSS file", "sav zsav", rb"\$FL[23]@", statistical.read_sav, _LABELLED),
    _Format("a SAS transport file", "xpt", rb"HEADER RECORD\*{7}LIB", statistical.read_xpt, _SAS),
    _Format("a SAS file", "sas7bdat", rb"\0{12}\xc2\xea\x81\x60", statistical.read_sas, _SAS),
    _Format("an R file", "rds rda rdata", rb"RD[XA][23]\n|X\n\0", r.read, f"{_LABELLED} sheet"),
    _TEXT,
)
_BY_SUFFIX = {suffix: known for known in _FORMATS for suffix in known.suffixes.split()}
_NOT_READ = re.compile("arff|jsonl?|html?|xml|pdf|pkl|por|db|sqlite|h5|mat|numbers")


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
    no_header: bool = False,
    row_names: bool | None = None,
    skip_rows: int | None = None,
    skip_footer: int | None = None,
    summary_rows: str | None = None,
    quote: str | None = None,
    na_values: Sequence[str | float] | None = None,
    merged_cells: str | None = None,
    number_labels: str | None = None,
    raw_dates: bool = False,
    date_order: str | None = None,
    file_format: str | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV, Excel, ODS, Parquet, Feather, Stata, SPSS, SAS or R file.

    Text files may be compressed (`.gz`, `.bz2`, `.xz`, `.zst` or `.zip`). Titles above the header,
    empty rows, trailing separators and spaces around values are ignored. An error such as
    "#REF!" is missing, as are SPSS's user-missing values, and "NA" among numbers. Among labels "NA"
    stays in the table, and an analysis takes it as [no answer](formats.md#no-answer).

    A workbook gives the values that its formulas last had. R's times that record no zone are in
    this computer's, as they are in R.

    Args:
        path: A local file. Its suffix gives the format, and an unknown one means delimited text.
            A folder of Parquet files gives a Dask DataFrame, and takes no option. Every file in it
            is a part, but for documents and names that start with `.` or `_`. A folder inside it
            such as `month=01` gives its files that column.
        columns: The columns to read, by name or by a rule on them. `None` reads all.
        sheet: A workbook's sheet or an R file's data frame, by name or by position from 1.
        encoding: The text's encoding. `None` takes what the file records, or its one reading.
        separator: A character, `"tab"` or `"space"`. `None` finds a comma, semicolon, tab or bar.
        decimal: The decimal mark, `"."` or `","`. `None` takes the one that each column shows.
        thousands: The mark between thousands. `None` takes the one that each column shows.
        header_row: The header's line or row, counted from 1. `None` finds it.
        no_header: Whether the file has no header. Its columns are then V1, V2 and so on.
        row_names: Whether each row starts with a field that the header does not name, as in R.
        skip_rows: The rows to skip below the header, or at the top if there is none.
        skip_footer: The rows to skip at the end, not counting empty ones.
        summary_rows: Whether to `"drop"` or `"keep"` rows with a name such as "Subtotal".
        quote: The quotation mark, `'"'` or `"'"`, or `"none"` if such marks are plain text.
        na_values: More values that are missing in every column, such as -99 or "Refused".
        merged_cells: `"fill"` gives each the value that they show, and `"empty"` only the first.
            They cannot be found in `.ods`, nor in `.xlsb` before python-calamine 0.12, and there
            all but the first are empty.
        number_labels: Where value labels are other numbers than their codes, use the `"labels"`
            or the `"codes"`.
        raw_dates: Whether to leave dates as the numbers that the file stores.
        date_order: `"dmy"` or `"mdy"`, for rules on dates such as 01/02/2024.
        file_format: The suffix to go by, such as `"xlsx"`, in place of the file's own.

    Raises:
        InputError: If the file cannot be read, can be read in more than one way, or has no use for
            an option that was given.

    Examples:
        >>> v.datasets.rand().to_csv("rand.csv", sep=";", decimal=",", index=False)
        >>> v.read_table("rand.csv", columns=["disea", "free_care"]).shape
        (20190, 2)
    """
    columns = None if columns is None else as_list(columns)
    na_values = None if na_values is None else [plain(str(x)) for x in as_list(na_values)]
    request = Request(**{name: value for name, value in locals().items() if name != "path"})
    path = Path(path).expanduser()
    if path.is_dir():
        return read_folder(path, request.given, columns)[0]
    if not path.is_file():
        raise InputError(f"There is no file {str(path)!r}.")
    if not path.stat().st_size:
        raise InputError(f"The file {path.name!r} is empty.")
    expected = _format(path, request)
    try:
        with no_warnings():
            table = expected.read(path, request)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # Each library has errors of its own for a damaged file.
        raise _explained(error, path, expected) from error
    if table.empty:
        raise InputError(f"{path.name!r} has no rows of data.")
    table = _without_equal_copies(table)
    if request.na_values:
        for i in range(table.shape[1]):
            table.isetitem(i, value_labels.without(table.iloc[:, i], request.na_values))
    if date_order is not None:
        table.attrs[dates.ORDER] = date_order
    return table


def _format(path: Path, request: Request) -> _Format:
    suffix = path.suffix.lower()[1:]
    if request.file_format is not None:
        suffix = one_of("file format", str(request.file_format).lower().lstrip("."), _BY_SUFFIX)
    if _NOT_READ.fullmatch(suffix):
        raise InputError(
            f"{path.name!r} is a .{suffix} file, which is not a format that can be read. Save it "
            "as .csv or .xlsx. If it is delimited text already, use --file-format csv."
        )
    expected = _BY_SUFFIX.get(suffix, _TEXT)
    for option in request.given:
        if option not in f"na_values date_order file_format {expected.options}".split():
            raise InputError(
                f"{path.name!r} is read as {expected.name}, which has no use for "
                f"--{option.replace('_', '-')}. Leave it out."
            )
    return expected


def _explained(error: Exception, path: Path, expected: _Format) -> InputError:
    """A library's error, with its remedy."""
    failure, words = f"Cannot read {path.name!r}: {str(error).rstrip('.')}.", str(error).lower()
    if isinstance(error, PermissionError):
        return InputError(f"{failure} Close any program that has it open, or check your rights.")
    with path.open("rb") as file:
        start = file.read(2_000)
    actual = next((x for x in _FORMATS if re.match(x.signature, start, re.DOTALL)), expected)
    undecoded = isinstance(error, UnicodeError) or re.search("encoding|character set|utf8", words)
    too_far = isinstance(error, OverflowError | pd.errors.OutOfBoundsDatetime)
    remedy = "Check that the file is whole, and that its suffix matches its format."
    if actual is not expected:
        failure = f"{path.name!r} is {actual.name}, whatever its name says."
        remedy = f"Give it the right suffix, or use --file-format {actual.suffixes.split()[0]}."
    elif undecoded and "encoding" in expected.options:
        remedy = (
            "Save it as UTF-8, or name its encoding: --encoding cp1252 for Western European "
            "languages, cp1250 for Central European, cp1251 for Cyrillic, cp932 for Japanese..."
        )
    elif (too_far or words.startswith("year ")) and "raw_dates" in expected.options:
        remedy = "A date is too far off to convert. Use --raw-dates to keep dates as numbers."
    elif "cell limit" in words:
        remedy = workbook.STRAY_CELL
    return InputError(f"{failure} {remedy}")


def _without_equal_copies(table: pd.DataFrame) -> pd.DataFrame:
    first: dict[str, int] = {}
    kept = [
        i
        for i, name in enumerate(table.columns)
        if first.setdefault(name, i) == i or not table.iloc[:, i].equals(table.iloc[:, first[name]])
    ]
    return table if len(kept) == table.shape[1] else table.take(kept, axis=1)
