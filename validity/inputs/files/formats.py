"""The formats: the suffixes, first bytes, reader and options of each."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from validity.errors import InputError
from validity.inputs.files import columnar, delimited, r, statistical, text, workbook
from validity.inputs.files.request import Request

START_BYTES = 2_000


@dataclass(frozen=True)
class Format:
    """`signature` matches the start of a file. A format with no `read` is known only by name."""

    name: str
    suffixes: tuple[str, ...]
    signature: bytes | None = None
    read: Callable[[Path, Request], pd.DataFrame] | None = None
    options: tuple[str, ...] = ()


def _read_text(suffix: str, path: Path, request: Request) -> pd.DataFrame:
    data = text.uncompressed(path, suffix)
    if (actual := format_of(bytes(data[:START_BYTES]))) is None:
        return delimited.read(data, request)
    if suffix in text.OPENERS:
        raise InputError(f"{path.name!r} holds {actual.name}, not text. Unpack it first.")
    raise mistaken(path, actual)


_ROWS = ("header_row", "no_header", "skip_rows", "skip_footer", "summary_rows")
_GRID = ("decimal", "thousands", *_ROWS)
_TEXT = (*_GRID, "encoding", "separator", "quote", "row_names")
_LABELLED = ("encoding", "number_labels", "raw_dates")
_SAS = ("encoding", "raw_dates")


def _text(name: str, suffix: str, signature: bytes | None) -> Format:
    return Format(name, (suffix,), signature, partial(_read_text, suffix), _TEXT)


def _readstat(function: str) -> Callable[[Path, Request], pd.DataFrame]:
    return partial(statistical.read, function)


TEXT = _text("text", ".csv", None)
# Where two signatures match, the first wins. Each has bytes that a header of names would not.
FORMATS = (
    TEXT,
    Format("an OpenDocument spreadsheet", (".ods",), rb"PK\x03\x04.{26}mimetype"),
    Format("a binary Excel workbook", (".xlsb",), rb"PK\x03\x04.*workbook\.bin"),
    Format("a Numbers document", (".numbers",), rb"PK\x03\x04.*\.iwa"),
    Format(
        "an Excel workbook",
        (".xlsx", ".xlsm"),
        rb"PK\x03\x04.{26}(\[Content_Types\]|_rels/|docProps/|xl/)",
        workbook.read,
        (*_GRID, "sheet", "merged_cells"),
    ),
    Format(
        "a Parquet file", (".parquet", ".pq"), rb"PAR1\x15", columnar.read_parquet, ("raw_dates",)
    ),
    Format(
        "a Feather file",
        (".feather", ".arrow", ".ipc"),
        rb"ARROW1\0|FEA1\0",
        columnar.read_feather,
        ("raw_dates",),
    ),
    Format(
        "a Stata file",
        (".dta",),
        rb"<stata_dta>|[\x69-\x73][\x01\x02]\x01",
        _readstat("read_dta"),
        _LABELLED,
    ),
    Format("an SPSS file", (".sav", ".zsav"), rb"\$FL[23]@", _readstat("read_sav"), _LABELLED),
    Format(
        "a SAS transport file",
        (".xpt",),
        rb"HEADER RECORD\*{7}LIB",
        statistical.read_transport,
        _SAS,
    ),
    Format(
        "a SAS file", (".sas7bdat",), rb"\0{12}\xc2\xea\x81\x60", _readstat("read_sas7bdat"), _SAS
    ),
    Format(
        "an R file",
        (".rds", ".rda", ".rdata"),
        rb"RD[XA][23]\n[XA]\n|X\n\0",
        r.read,
        (*_LABELLED, "sheet"),
    ),
    _text("a gzip archive", ".gz", rb"\x1f\x8b"),
    _text("a bzip2 archive", ".bz2", rb"BZh\d1AY&SY"),
    _text("an xz archive", ".xz", rb"\xfd7zXZ"),
    _text("a zip archive", ".zip", rb"PK\x03\x04"),
    Format("an old or password-protected Excel workbook", (".xls",), rb"\xd0\xcf\x11\xe0"),
    Format("a SAS CPORT file", (), rb"\*\*COMPRESSED\*\*"),
    Format("an SPSS portable file", (".por",), rb".{40}ASCII SPSS PORT FILE"),
    Format("an SQLite database", (), rb"SQLite format 3\0"),
    Format("a DuckDB database", (), rb".{8}DUCK.\0"),
    Format("an Access database", (), rb"\0\x01\0\0Standard "),
    Format("an HDF5 file", (), rb"\x89HDF"),
    Format("a MATLAB file", (), rb"MATLAB \d\.\d MAT-file"),
    Format("a NumPy file", (), rb"\x93NUMPY"),
    Format("a Python pickle", (".pkl",), rb"\x80[\x02-\x05]"),
    Format("an Arrow stream", (), rb"\xff{4}"),
    Format("an Avro file", (), rb"Obj\x01"),
    Format("a Zstandard, 7-Zip or RAR archive", (), rb"\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a"),
    Format("a PDF document", (), rb"%PDF-"),
    Format("a web page or XML", (), rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|table)"),
    Format("JSON", (".json",), rb'\s*(\[\s*)?\{\s*"[^"]*"\s*:'),
)
BY_SUFFIX = {suffix: known for known in FORMATS for suffix in known.suffixes}


def format_of(start: bytes) -> Format | None:
    """The format that a file with these first bytes has, if it is not plain text."""
    matching = (f for f in FORMATS if f.signature and re.match(f.signature, start, re.DOTALL))
    return next(matching, None)


def mistaken(path: Path, actual: Format) -> InputError:
    if actual.read is None:
        return InputError(
            f"Cannot read {path.name!r}, which is {actual.name}. Save it as .xlsx or .csv."
        )
    suffix = actual.suffixes[0]
    return InputError(
        f"{path.name!r} is {actual.name}, whatever its name says. Give it the suffix {suffix}, or "
        f"use --file-format {suffix[1:]}."
    )
