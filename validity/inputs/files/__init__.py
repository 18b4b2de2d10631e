"""Reading a table from a file, by its suffix."""

import os
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from validity.errors import InputError, one_of
from validity.inputs import value_labels
from validity.inputs.arrow import EXACT_FLOATS
from validity.inputs.files import formats
from validity.inputs.files.failures import explained, unreadable
from validity.inputs.files.formats import Format
from validity.inputs.files.request import Request
from validity.inputs.numerals import as_number
from validity.inputs.spelling import plain
from validity.inputs.table import as_list
from validity.quiet import no_warnings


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
    file_format: str | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV, Excel, Parquet, Feather, Stata, SPSS, SAS or R file.

    Text files may be compressed (`.gz`, `.bz2`, `.xz` or `.zip`). Titles above the header, empty
    rows, trailing separators and spaces around values are ignored. Text such as "NA" or "None"
    stays a label, except that "NA" among numbers is a missing number. An error such as "#REF!" is
    always missing.

    Args:
        path: A local file. Its suffix gives the format, and an unknown one means delimited text.
        columns: The columns to read, by name or by a rule on them. `None` reads all.
        sheet: A workbook's sheet or an R file's data frame, by name or by position from 1.
        encoding: The text's encoding. `None` is UTF-8 or what the file records, and is no guess.
        separator: A character, `"tab"` or `"space"`. `None` finds a comma, semicolon, tab or bar.
        decimal: The decimal mark, `"."` or `","`. `None` takes the one that each column shows.
        thousands: The mark between thousands, if there is one.
        header_row: The header's line or row, counted from 1. `None` finds it.
        no_header: Whether the file has no header. Its columns are then V1, V2 and so on.
        row_names: Whether each row starts with a field that the header does not name, as in R.
        skip_rows: The rows to skip below the header, or at the top if there is none.
        skip_footer: The rows to skip at the end, not counting empty ones.
        summary_rows: Whether to `"drop"` or `"keep"` subtotals, and other rows that name a
            statistic and hold that statistic of the rows above them.
        quote: The quotation mark, `'"'` or `"'"`, or `"none"` if such marks are plain text.
        na_values: More values that are missing in every column, such as -99 or "Refused".
        merged_cells: `"fill"` gives each the value that they show, and `"empty"` only the first.
        number_labels: Where value labels are other numbers than their codes, use the `"labels"`
            or the `"codes"`.
        raw_dates: Whether to leave dates as the numbers that the file stores.
        file_format: The suffix to go by, such as `"xlsx"`, in place of the file's own.

    Raises:
        InputError: If the file cannot be read, can be read in more than one way, or has no use for
            an option that was given.

    Examples:
        >>> v.datasets.rand().to_csv("rand.csv", sep=";", decimal=",", index=False)
        >>> v.read_table("rand.csv", columns=["disea", "free_care"]).shape
        (20190, 2)
    """
    path = Path(path).expanduser()
    request = Request(
        columns=None if columns is None else as_list(columns),
        na_values=[] if na_values is None else [plain(str(x)) for x in as_list(na_values)],
        sheet=sheet,
        encoding=encoding,
        separator=separator,
        quote=quote,
        decimal=decimal,
        thousands=thousands,
        header_row=header_row,
        no_header=no_header,
        row_names=row_names,
        skip_rows=skip_rows,
        skip_footer=skip_footer,
        summary_rows=summary_rows,
        merged_cells=merged_cells,
        number_labels=number_labels,
        raw_dates=raw_dates,
    )
    if path.is_dir():
        raise InputError(f"There is no file {str(path)!r}. It is a folder.")
    if not path.is_file():
        raise InputError(f"There is no file {str(path)!r}.")
    if not path.stat().st_size:
        raise InputError(f"The file {path.name!r} is empty.")
    expected = _format(path, file_format)
    if expected.read is None:
        raise unreadable(path, expected)
    _check_options(path, expected, request)
    try:
        with no_warnings():
            table = expected.read(path, request)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # Each library has errors of its own for a damaged file.
        raise explained(error, path, expected) from error
    if table.empty:
        raise InputError(f"{path.name!r} has no rows of data.")
    table = _without_equal_copies(table)
    if request.na_values:
        for i in range(table.shape[1]):
            table.isetitem(i, _without(table.iloc[:, i], request.na_values))
    return table


def _format(path: Path, file_format: str | None) -> Format:
    if file_format is None:
        return formats.BY_SUFFIX.get(path.suffix.lower(), formats.TEXT)
    readable = {suffix[1:]: known for suffix, known in formats.BY_SUFFIX.items() if known.read}
    return readable[one_of("file format", str(file_format).lower().lstrip("."), readable)]


def _check_options(path: Path, expected: Format, request: Request) -> None:
    for option in request.options:
        if option == "sheet" and option not in expected.options:
            raise InputError(
                f"{path.name!r} is not a workbook, so it has no sheet. Leave --sheet out."
            )
        if option not in expected.options:
            raise InputError(
                f"{path.name!r} is read as {expected.name}, which has no use for "
                f"--{option.replace('_', '-')}. Leave it out."
            )


def _without_equal_copies(table: pd.DataFrame) -> pd.DataFrame:
    first: dict[str, int] = {}
    kept = [
        i
        for i, name in enumerate(table.columns)
        if first.setdefault(name, i) == i or not table.iloc[:, i].equals(table.iloc[:, first[name]])
    ]
    return table if len(kept) == table.shape[1] else table.take(kept, axis=1)


def _without(column: pd.Series, na_values: list[str]) -> pd.Series:
    """The column with these values missing, whether each names a code or a label."""
    named = {*na_values, *(x for x in map(as_number, na_values) if x is not None)}
    aliases = value_labels.aliases(column)
    shown = {value for value in aliases if value in named}
    hidden = {value for value, alias in aliases.items() if alias in named}
    if shown and hidden and shown != hidden:
        value_labels.refuse_number_labels(column)
    named |= hidden
    if column.dtype.kind in "iu" and (column.abs() > EXACT_FLOATS).any():
        column = column.convert_dtypes()  # With a gap, plain integers would become floats.
    if column.dtype.kind in "iuf":
        return column.mask(column.isin([x for x in named if not isinstance(x, str)]))
    texts = {value for value in column if isinstance(value, str)}
    missing = [text for text in texts if plain(text) in named]
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.remove_categories(missing)
    return column.mask(column.isin(missing))
