"""The lines below a delimited file's header, parsed by Arrow where it can be trusted with them."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any

import numpy as np

from validity.inputs.files.cells import PROBE
from validity.inputs.files.text import Bytes, end_of

_BLOCK = 1 << 22
# A longer list slows Arrow down. With any other missing value, the columns are read as text first.
_USUAL_GAPS = ("", "NA", "N/A", "NaN", "nan", "NULL", "#N/A", ".")


@dataclass(frozen=True)
class Body:
    data: Bytes
    start: int
    end: int
    separator: str
    quote: str | None
    width: int
    chosen: list[int]
    newlines: bool = False  # Whether a value may have line breaks in it.

    @property
    def text(self) -> memoryview:
        return memoryview(self.data)[self.start : self.end]

    @cached_property
    def lines(self) -> int:
        tail = bytes(self.text[-1_000:])
        text = self.text[: len(self.text) - len(tail) + len(tail.rstrip(b"\r\n"))]
        return 1 + (_count(text, "\n") or _count(text, "\r"))

    @cached_property
    def quoted(self) -> bool:
        return self.quote is not None and self._has(self.quote)

    def _has(self, text: str) -> bool:
        return self.data.find(text.encode(), self.start, self.end) >= 0

    def columns_if_even(self, kinds: Callable[[list[Any]], list[Any]]) -> list[Any] | None:
        """The columns, if each line is one row of the header's width, and none may be blank.

        `kinds` gives their types from their first cells. If a later cell differs, all are text.
        """
        # Arrow reads a quote after a space as text, and lets an unclosed one swallow lines.
        if self.quote is not None and self.quoted:
            spaced = self._has(" ") and self._has(f"{self.separator} {self.quote}")
            if spaced or _count(self.text, self.quote) % 2:
                return None
        first = replace(self, end=min(self.end, end_of(PROBE, self.data, self.start)))
        columns = None
        with suppress(ValueError):
            columns = self.columns(kinds(first.columns()))
        with suppress(ValueError):
            columns = columns or self.columns()
        if columns is None or (self.quoted and len(columns[0]) != self.lines):
            return None
        return None if _has_blank_row(columns) else columns

    def columns(self, kinds: list[Any] | None = None) -> list[Any]:
        """The chosen columns, as text or as these types."""
        import pyarrow as pa
        from pyarrow import csv

        wanted = list(map(str, self.chosen))
        types = dict(zip(wanted, kinds or [pa.large_string()] * len(wanted), strict=True))
        return csv.read_csv(
            pa.BufferReader(self.text),
            csv.ReadOptions(column_names=list(map(str, range(self.width))), block_size=_BLOCK),
            csv.ParseOptions(
                delimiter=self.separator,
                quote_char=self.quoted and self.quote,
                newlines_in_values=self.newlines,
            ),
            csv.ConvertOptions(column_types=types, include_columns=wanted, null_values=_USUAL_GAPS),
        ).columns


def _count(text: memoryview, character: str) -> int:
    blocks = (np.frombuffer(text[at : at + _BLOCK], np.uint8) for at in range(0, len(text), _BLOCK))
    return sum(int(np.count_nonzero(block == ord(character))) for block in blocks)


def _has_blank_row(columns: list[Any]) -> bool:
    """Whether some row has no value in any of these columns, and so may have none at all."""
    import pyarrow as pa
    import pyarrow.compute as pc

    def blank_in(rows: Any, column: Any) -> Any:
        cells = column if rows is None else column.take(rows)
        is_text = pa.types.is_large_string(cells.type)
        blank = pc.equal(pc.utf8_trim_whitespace(cells), "") if is_text else cells.is_null()
        places = pc.indices_nonzero(blank.combine_chunks())
        return places if rows is None else rows.take(places)

    if any(column.type != pa.large_string() and not column.null_count for column in columns):
        return False
    return len(reduce(blank_in, columns, None)) > 0
