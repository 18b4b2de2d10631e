"""What a caller asks of a file, and finding the header and the columns that answer it."""

from dataclasses import dataclass
from typing import Any

from validity import limits
from validity.errors import InputError, one_of, unknown, whole_number
from validity.inputs.columns import as_number
from validity.inputs.outcomes import source_columns
from validity.inputs.table import positions

HEAD_ROWS = 200


@dataclass(frozen=True)
class Request:
    columns: list[Any] | None
    sheet: str | int | None
    encoding: str | None
    separator: str | None
    decimal: str | None
    thousands: str | None
    header_row: int | None

    def __post_init__(self) -> None:
        if self.decimal is not None:
            one_of("decimal mark", self.decimal, (".", ","))
        if self.thousands is not None:
            one_of("thousands mark", self.thousands, [m for m in ",.' " if m != self.decimal])
        if self.header_row is not None:
            whole_number("header_row", self.header_row, 1, HEAD_ROWS)

    @property
    def decimal_mark(self) -> str | None:
        """The mark that was given, or that the thousands mark implies."""
        return self.decimal or {",": ".", ".": ","}.get(self.thousands or "")

    @property
    def plain_numbers(self) -> bool:
        return self.thousands is None and self.decimal != ","

    def chosen(self, names: list[str]) -> list[int]:
        """The positions of the columns to read, with every copy of a repeated name."""
        limits.at_most(limits.COLUMNS, len(names), "columns", "Save only those that you need.")
        if self.columns is None:
            return list(range(len(names)))
        wanted = [name for spec in self.columns for name in source_columns(spec, names)]
        found = [positions(name, names) for name in wanted]
        for name, places in zip(wanted, found, strict=True):
            if not places:
                raise unknown("column", name, names)
        return sorted({i for places in found for i in places})

    def answered_by(self, row: list[str]) -> bool:
        try:
            return self.columns is not None and bool(self.chosen(row))
        except InputError:
            return False

    def header(self, head: list[list[str]]) -> int:
        """The header's position among the first rows, whose cells have no spaces around them."""
        if self.header_row is not None:
            if self.header_row > len(head) or not any(head[self.header_row - 1]):
                raise InputError(f"Row {self.header_row} is empty, so it cannot be the header.")
            return self.header_row - 1
        filled = [sum(map(bool, row)) for row in head]
        if not any(filled):
            raise InputError(f"The file is empty, or its first {HEAD_ROWS} rows are.")
        # A title fills few cells, or is followed by a wider row of names.
        full = [i for i, count in enumerate(filled) if count > max(filled) / 2]
        named = next((i for i in full if self.answered_by(head[i])), None)
        if named is not None:
            return named
        at = full[0]
        for i in full[1:]:
            if filled[i] <= filled[at] + (not head[at][0]) or any(map(_is_number, head[i])):
                break
            at = i
        return at

    def chosen_in_header(self, names: list[str], row: int) -> list[int]:
        try:
            return self.chosen(names)
        except InputError as error:
            hint = f" The header was taken from row {row + 1}; --header-row chooses another."
            doubtful = row > 0 or len(names) == 1 or any(map(_is_number, names))
            raise InputError(f"{error}{hint * doubtful}") from None


def _is_number(cell: str) -> bool:
    return as_number(cell.replace(",", ".")) is not None
