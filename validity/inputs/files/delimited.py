"""CSV and other delimited text: finding its separator and header, and checking uneven rows."""

import csv
import io
import re
from collections import Counter
from contextlib import suppress
from itertools import islice
from pathlib import Path

import pandas as pd

from validity import limits
from validity.errors import InputError, listing
from validity.inputs.files import cells, text
from validity.inputs.files.body import Body
from validity.inputs.files.request import HEAD_ROWS, Request
from validity.inputs.files.text import Bytes
from validity.results.summary import counted

_SEPARATORS = ",;\t|"


def read(path: Path, request: Request) -> pd.DataFrame:
    try:
        return _table(text.utf8(path, request.encoding), request)
    except UnicodeError as error:
        raise InputError(f"Cannot decode {path.name!r}: {error}. {text.ENCODING_REMEDY}") from error


def _table(data: Bytes, request: Request) -> pd.DataFrame:
    separator = _separator(data, request)
    head, ends = _head(data, separator)
    at = request.header(head)
    names = head[at]
    chosen = request.chosen_in_header(names, at)
    body = Body(data, text.end_of(ends[at], data), separator, len(names), chosen)
    continental = separator == ";"
    if len(body.text) > limits.ROWS * len(names):
        body.check_length()
    columns = body.columns_if_even(lambda probe: cells.kinds(probe, request, continental))
    if columns is None:
        body.check_length()
        unix = str(body.text, "utf-8").replace("\r\n", "\n").replace("\r", "\n")
        even = _evened(unix, separator, names, ends[at]).encode()
        if not even:
            return pd.DataFrame()
        columns = Body(even, 0, separator, len(names), chosen).columns(newlines=True)
    return cells.frame([names[i] for i in chosen], columns, request, continental)


def _head(data: Bytes, separator: str) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the line on which each ends."""
    lines = (line[0].rstrip(b"\r\n").decode() + "\n" for line in text.lines(data))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, ends = [], []
    with suppress(csv.Error):  # The full parse reports it, if this is the right separator.
        for row in islice(reader, HEAD_ROWS):
            rows.append([cell.strip() for cell in row])
            ends.append(reader.line_num)
    return rows, ends


def _separator(data: Bytes, request: Request) -> str:
    if request.separator is not None:
        separator = "\t" if request.separator in ("tab", r"\t") else request.separator
        if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
            raise InputError(f'The separator must be one character or "tab", not {separator!r}.')
        return separator
    fits = {}
    for separator in _SEPARATORS:
        rows = [row for row in _head(data, separator)[0] if any(row)]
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


def _evened(body: str, separator: str, names: list[str], first_line: int) -> str:
    """The text without blank rows, and with trailing separators as in the header."""
    named = max(i for i, name in enumerate(names) if name) + 1
    # Spaces after a closing quote are harmless, but the strict reader would refuse them.
    spaced = re.sub(f'" +(?={re.escape(separator)}|$)', '"', body, flags=re.MULTILINE)
    reader = csv.reader(
        io.StringIO(spaced), delimiter=separator, skipinitialspace=True, strict=True
    )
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
