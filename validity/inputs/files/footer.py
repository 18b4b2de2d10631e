"""Refusing the rows below and among the data that are not data: totals, subtotals and notes."""

import re
from collections.abc import Callable
from itertools import takewhile
from typing import Any

import numpy as np
import pandas as pd

from validity.errors import InputError, listing
from validity.inputs.files import summaries
from validity.inputs.files.layout import Layout, Row, cells_of, has_value, holds_numbers, is_number
from validity.inputs.files.request import Request
from validity.results.summary import counted

TAIL_ROWS = 10
_TOTAL = re.compile(r"(?i)((grand|sub)[ -]?)?(totals?|totale|totaal|sum|summe|gesamt\w*)\b.{0,20}")
_STATISTIC = re.compile(r"(?i)(all|average|mean|median|count|overall):?")


def evident(layout: Layout, tail: list[Row], request: Request) -> list[Row]:
    """The rows at the end of `tail` whose shape shows them to be totals or notes."""
    if request.skip_footer is not None:
        return []
    above = [row for row in layout.sample if row not in tail] or layout.sample[: len(tail) // 2]

    def is_footer(row: Row) -> bool:
        (i, first), *others = [(i, cell) for i, cell in enumerate(row) if cell]
        is_usual = first in cells_of(above, i) or cells_of(tail, i).count(first) > 1
        if is_usual or first in request.na_values or len(layout.names) < 2:
            return False
        misplaced = holds_numbers(above, i) and has_value(first) and not is_number(first)
        has_gap = len(others) + 1 < min((sum(map(bool, other)) for other in above), default=0)
        if _TOTAL.fullmatch(first) or _STATISTIC.fullmatch(first):
            return misplaced or has_gap or first.casefold() in ("total", "totals", "grand total")
        return not others and i == 0 and has_gap and (misplaced or ": " in first)

    return list(takewhile(is_footer, reversed(tail)))[::-1]


def rows_to_drop(
    columns: Callable[[], list[Any]], seen: list[Row], footer: list[Row], request: Request
) -> list[int]:
    """The summaries that the caller asked to drop. Any others, and the `footer`, are refused.

    `columns` gives all the cells above the footer as text, and `seen` is some of their rows.
    """
    found: dict[int, str] = {}
    rows, skipped = 0, request.skip_footer or len(footer)
    if request.summary_rows != "keep" and (skipped or summaries.suspected(seen)):
        cells = columns()
        found, rows = summaries.find(cells, request.marks), len(cells[0])
    notes = [next(filter(None, row)) for row in footer]
    if request.summary_rows is None and found:
        if min(found) < rows - len(found):
            also = f" --skip-footer {len(footer)}" if footer else ""
            raise InputError(
                f"Among the data, there are subtotals or other summaries in "
                f"{counted(len(found), 'row')}: {listing(found.values(), 4)}. Leave them out with "
                f"--summary-rows drop{also}, or keep them as data with --summary-rows keep."
            )
        if request.skip_footer:
            raise InputError(
                f"--skip-footer {skipped} leaves {counted(len(found), 'row')} of totals at the end "
                f"({listing(found.values(), 4)}). Use --skip-footer {skipped + len(found)}, or "
                "keep them as data with --summary-rows keep."
            )
        if request.skip_footer == 0:
            return []
        notes = [*found.values(), *notes]
    if notes:
        raise _footer_error(f"totals or notes ({listing(notes, 4)})", len(notes))
    return list(found)


def refuse_sums(table: pd.DataFrame, last: Row, request: Request) -> None:
    """Refuse a last row that has no label, but has a gap and the sum of a column."""
    if request.skip_footer is not None or all(last) or len(table) < 6:
        return
    for name, column in table.select_dtypes("number").items():
        values = column.to_numpy(np.float64, na_value=0)
        above = values[:-1]
        is_sum = np.isclose(values[-1], above.sum(), rtol=1e-4, atol=0)
        if is_sum and np.count_nonzero(above) >= 5 and above.min() >= 0:
            raise _footer_error(f"the total of {name!r}", 1)


def _footer_error(what: str, rows: int) -> InputError:
    return InputError(
        f"The table ends in {counted(rows, 'row')} with {what}. Leave that out with "
        f"--skip-footer {rows}, or keep it as data with --skip-footer 0."
    )
