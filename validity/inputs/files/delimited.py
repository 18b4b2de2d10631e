"""CSV and other delimited text: finding its separator, and the lines that hold its rows."""

import csv
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import islice
from re import Match

import numpy as np
import pandas as pd

from validity import limits
from validity.errors import InputError, listing
from validity.inputs.files import cells, footer, layout, text
from validity.inputs.files.body import Body
from validity.inputs.files.footer import TAIL_ROWS
from validity.inputs.files.layout import Row
from validity.inputs.files.request import HEAD_ROWS, Request, check_rows
from validity.inputs.files.text import Bytes
from validity.inputs.files.uneven import dialect, evened
from validity.inputs.numerals import numeral

_SEPARATORS = ",;\t|"
_NAMED_SEPARATORS = {"tab": "\t", r"\t": "\t", "space": " "}


def read(data: Bytes, request: Request) -> pd.DataFrame:
    data = text.utf8(data, request.encoding)
    quote = None if request.quote == "none" else request.quote or '"'
    separator = _separator(data, quote, request)
    head, ends = _rows(text.lines(data), separator, quote)
    where = layout.locate(head, request)
    lines_above = [0, *ends][min(where.start, len(ends))]
    start = text.end_of(lines_above, data)
    end, tail = _end(data, start, separator, quote, request.skip_footer or 0)
    if notes := footer.evident(where, tail, request):
        end, tail = _end(data, start, separator, quote, len(notes))
    body = Body(data, start, end, separator, quote, len(where.names), where.chosen)
    if len(body.text) > limits.ROWS * body.width:
        check_rows(body.lines, "lines")
    columns = body.columns_if_even(lambda probe: cells.kinds(probe, request))
    if columns is None:
        check_rows(body.lines, "lines")
        body = evened(body, where.names, lines_above, trust_quotes=request.quote is not None)
        if not body.data:
            return pd.DataFrame()
        columns = body.columns()
    every = replace(body, chosen=list(range(body.width)))
    seen = [*head[where.start :], *tail]
    if dropped := footer.rows_to_drop(every.columns, seen, notes, request):
        kept = np.delete(np.arange(len(columns[0])), dropped)
        columns = [column.take(kept) for column in columns]

    @cache
    def is_continental() -> bool:
        """Judged from every column, so that the choice of columns never changes a number."""
        return separator == ";" or any(map(cells.has_decimal_commas, every.columns()))

    table = cells.frame(where, columns, request, lambda _: is_continental())
    if tail:
        footer.refuse_sums(table, tail[-1], request)
    return table


def _rows(
    lines: Iterable[Match[bytes]], separator: str, quote: str | None, errors: str = "strict"
) -> tuple[list[Row], list[int]]:
    """The first rows, and the line on which each ends."""
    texts = (line[0].rstrip(b"\r\n").decode(errors=errors) for line in lines)
    trimmed = (line.strip(" ") if separator == " " else line for line in texts)
    reader = csv.reader((line + "\n" for line in trimmed), **dialect(separator, quote))
    rows, ends = [], []
    with suppress(csv.Error):  # The full parse reports it, if this is the right separator.
        for row in islice(reader, HEAD_ROWS):
            rows.append([cell.strip() for cell in row])
            ends.append(reader.line_num)
    return rows, ends


def _end(
    data: Bytes, start: int, separator: str, quote: str | None, skipped: int
) -> tuple[int, list[Row]]:
    """Where the data end, short of `skipped` lines that are not empty, and their last rows."""
    end = len(data)
    tail: list[Row] = []
    for line in reversed(text.last_lines(data, start)):
        row = next(iter(_rows([line], separator, quote, errors="replace")[0]), [])
        if not any(row):
            continue
        if skipped:
            end, skipped = line.start(), skipped - 1
        elif len(tail) == TAIL_ROWS or (quote and line[0].count(quote.encode()) % 2):
            break  # A line with an odd quote may be the end of a longer value.
        else:
            tail.insert(0, row)
    if skipped:
        raise InputError("--skip-footer is more than the rows that could be found at the end.")
    return end, tail


def _separator(data: Bytes, quote: str | None, request: Request) -> str:
    if request.separator is not None:
        separator = _NAMED_SEPARATORS.get(request.separator, request.separator)
        if len(separator) != 1 or not separator.isascii() or separator in f"\r\n{quote or ''}":
            raise InputError(
                f'The separator must be one character, "tab" or "space", not {separator!r}.'
            )
        return separator

    @cache
    def divided(separator: str) -> list[Row]:
        return [row for row in _rows(text.lines(data), separator, quote)[0] if any(row)]

    fits = {}
    start = bytes(data[: text.end_of(HEAD_ROWS, data)])
    for separator in [mark for mark in _SEPARATORS if mark.encode() in start]:
        rows = divided(separator)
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
    separator = best[0] if best else ","
    first = next(iter(divided(separator)), [])
    if len(first) == 1 and not request.answered_by(first) and _is_table(divided(" "), bool(best)):
        raise InputError(
            "The columns seem to be separated by spaces. If they are, use --separator space. If "
            f"not, use --separator {separator!r}."
        )
    return separator


def _is_table(rows: list[Row], has_rival: bool) -> bool:
    """Whether these rows, divided at spaces, are a header above rows that have numbers in them."""
    header, *data = rows
    extra = [len(row) - len(header) for row in data]
    # A label with a space in it widens some rows, which only matters if another separator fits.
    fit = set(extra) <= {0, 1} if has_rival else min(extra, default=0) >= 0
    return len(header) > 1 and bool(data) and fit and all(any(map(numeral, row)) for row in data)
