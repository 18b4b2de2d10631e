"""CSV and other delimited text. Arrow parses it, after any uneven rows have been checked."""

import bz2
import csv
import gzip
import io
import lzma
import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from validity import limits
from validity.errors import InputError, listing
from validity.inputs.files.cells import frame
from validity.inputs.files.request import HEAD_ROWS, Request
from validity.results.summary import counted

_SEPARATORS = ",;\t|"
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_TOO_LARGE = "Save the columns that you need as Parquet."


def read(path: Path, request: Request) -> pd.DataFrame:
    text = _text(path, request.encoding)
    separator = _separator(text, request)
    head, ends = _head(text, separator)
    at = request.header(head)
    names = head[at]
    chosen = request.chosen_in_header(names, at)
    skipped = sum(map(len, islice(_lines(text), ends[at])))
    body = text[skipped:].rstrip("\n")
    del text
    lines = body.count("\n") + 1
    limits.at_most(limits.ROWS, lines, "lines", "Analyse a random sample of them.")
    columns = _if_even(body, lines, separator, len(names), chosen)
    if columns is None:
        body = _evened(body, separator, names, ends[at])
        columns = _parsed(body, separator, len(names), chosen) if body else []
    if not columns:
        return pd.DataFrame()
    return frame([names[i] for i in chosen], columns, request, continental=separator == ";")


def _zip_member(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX/" not in n]
        if len(names) != 1:
            raise InputError(f"{path.name!r} must hold one file, not {len(names)}. Unzip it.")
        return archive.open(names[0])


def _text(path: Path, encoding: str | None) -> str:
    openers: dict[str, Any] = {
        ".gz": gzip.open,
        ".bz2": bz2.open,
        ".xz": lzma.open,
        ".zip": _zip_member,
    }
    limits.at_most(limits.FILE_BYTES, path.stat().st_size, "bytes in the file", _TOO_LARGE)
    raw = bytearray()
    with openers.get(path.suffix.lower(), lambda p: p.open("rb"))(path) as file:
        while block := file.read(1 << 22):
            raw += block
            limits.at_most(limits.FILE_BYTES, len(raw), "or more bytes of text", _TOO_LARGE)
    remedy = "Name its encoding with --encoding, such as cp1252 or utf-16, or save it as UTF-8."
    try:
        text = raw.decode(encoding or "utf-8").removeprefix("\ufeff")
    except (UnicodeError, LookupError) as error:
        raise InputError(f"Cannot decode {path.name!r}: {error}. {remedy}") from error
    if "\0" in text:
        raise InputError(
            f"{path.name!r} has null bytes, so it is not {encoding or 'UTF-8'} text. {remedy}"
        )
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _lines(text: str) -> Iterator[str]:
    return (found.group() for found in _LINE.finditer(text))


def _head(text: str, separator: str) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the line on which each ends."""
    reader = csv.reader(_lines(text), delimiter=separator, skipinitialspace=True)
    rows, ends = [], []
    with suppress(csv.Error):  # The full parse reports it, if this is the right separator.
        for row in islice(reader, HEAD_ROWS):
            rows.append([cell.strip() for cell in row])
            ends.append(reader.line_num)
    return rows, ends


def _separator(text: str, request: Request) -> str:
    if request.separator is not None:
        separator = "\t" if request.separator in ("tab", r"\t") else request.separator
        if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
            raise InputError(f'The separator must be one character or "tab", not {separator!r}.')
        return separator
    fits = {}
    for separator in _SEPARATORS:
        rows = [row for row in _head(text, separator)[0] if any(row)]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        # The right separator divides the most rows, and divides them alike.
        if widths.total() > len(rows) / 2 or (widths and len(rows) < 4):
            named = any(len(row) > 1 and request.answered_by(row) for row in rows[:20])
            fits[separator] = (named, widths.total(), max(widths.values()))
    best = [separator for separator, fit in fits.items() if fit == max(fits.values())]
    if len(best) > 1:
        raise InputError(
            f"The separator could be any of {listing(best)}. Name it with --separator."
        )
    return best[0] if best else ","


def _parsed(body: str, separator: str, width: int, chosen: list[int]) -> list[Any]:
    import pyarrow as pa
    from pyarrow import csv as arrow

    names = [str(i) for i in range(width)]
    return arrow.read_csv(
        pa.BufferReader((body + "\n").encode()),
        arrow.ReadOptions(column_names=names, block_size=1 << 23),
        arrow.ParseOptions(delimiter=separator, newlines_in_values='"' in body),
        arrow.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            include_columns=[names[i] for i in chosen],
        ),
    ).columns


def _if_even(
    body: str, lines: int, separator: str, width: int, chosen: list[int]
) -> list[Any] | None:
    """The columns, if each line is one row of the header's width, and none may be blank."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if '"' in body and (f'{separator} "' in body or body.count('"') % 2):
        return None
    try:
        columns = _parsed(body, separator, width, chosen)
    except pa.ArrowInvalid:
        return None

    def blank_in(rows: Any, column: Any) -> Any:
        cells = pc.utf8_trim_whitespace(column if rows is None else column.take(rows))
        found = pc.indices_nonzero(pc.equal(cells, "").combine_chunks())
        return found if rows is None else rows.take(found)

    return None if len(columns[0]) != lines or len(reduce(blank_in, columns, None)) else columns


def _evened(body: str, separator: str, names: list[str], first_line: int) -> str:
    """The text without blank rows, and with trailing separators as in the header."""
    named = max(i for i, name in enumerate(names) if name) + 1
    # Spaces after a closing quote are harmless, but the strict reader would refuse them.
    spaced = re.sub(f'" +(?={re.escape(separator)}|$)', '"', body, flags=re.MULTILINE)
    reader = csv.reader(_lines(spaced), delimiter=separator, skipinitialspace=True, strict=True)
    out, line = io.StringIO(), first_line + 1
    writer = csv.writer(out, delimiter=separator, lineterminator="\n")
    try:
        for row in reader:
            if "".join(row).strip():
                if len(row) < named or "".join(row[len(names) :]).strip():
                    raise InputError(
                        f"Line {line:,} has {counted(len(row), 'field')}, and the header has "
                        f"{named}, so its values cannot be placed. Put quotes around any value "
                        f"with {separator!r} in it, remove notes below the table, or check that "
                        "the file is whole."
                    )
                writer.writerow((row + [""] * len(names))[: len(names)])
            line = first_line + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"A quotation mark on line {line:,} is not closed ({error}).") from error
    return out.getvalue()
