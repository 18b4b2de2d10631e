"""One of a result's tables, with its headings and numbers as a journal prints them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, fields, is_dataclass
from typing import Any

import numpy as np
import pandas as pd

from validity.errors import unknown, whole_number
from validity.results.labels import Labels, Renaming
from validity.results.summary import Section, drop_empty_columns
from validity.runtime.text import joined, p_text, printable

_WORDS = {"p_value": "p", "p_adjusted": "adjusted p", "std_error": "SE", "cohens": "Cohen's"}
_CAPITALS = {"auc", "mse", "rmse", "sd", "se", "fpr", "fnr", "ppv", "tnr", "pr"}
_CAPITALS |= {"tp", "fp", "fn", "tn"}
_SYMBOLS = ("p", "n", "df")


@dataclass(frozen=True)
class JournalTable(Section):
    digits: int | None = 3  # `None` keeps the numbers as they print.
    headings: tuple[str, ...] = ()

    def header(self) -> list[str]:
        return [*map(printable, self.headings)]

    def _cell(self, column: str, value: object, alpha: float) -> str:
        if column in ("rate", "equalised") and isinstance(value, str):
            return printable(_heading(value))
        if column in ("group", "stratum") and pd.notna(value):  # As paragraphs and figures name it.
            return f"{value:g}" if isinstance(value, float) else printable(value)
        as_printed = "probability" in column or column == "df"
        if not isinstance(value, float) or not np.isfinite(value) or as_printed:
            return super()._cell(column, value, alpha)
        if column.endswith(("p_value", "p_adjusted")):
            return journal_p(value, alpha)
        if column == "effective_n":
            return f"{value:,.0f}"
        if self.digits is None:
            return super()._cell(column, value, alpha)
        return f"{round(value, self.digits) + 0.0:,.{self.digits}f}"


def journal_p(p: float, alpha: float) -> str:
    """Three decimals with no leading zero, or more if it would otherwise round across alpha."""
    if p < 0.001:
        return "<.001" if alpha >= 0.001 else p_text(p, alpha)
    if p > 0.999 > alpha:
        return ">.999"
    texts = (f"{p:.{digits}f}" for digits in range(3, 20))
    return next(x for x in texts if (float(x) <= alpha) == (p <= alpha)).removeprefix("0")


def journal_table(
    result: Any, name: str | None, labels: Labels | None, digits: int
) -> JournalTable:
    renaming = Renaming(labels)
    sections = (summary := renaming.summary(result)).sections
    tables = {x.title: x for x in sections} | dict(_fields(renaming.of(result)))
    if name is None:
        name = result._main_table if result._main_table in tables else next(iter(tables))
    spellings = {title.casefold(): title for title in tables}
    if name not in tables and str(name).casefold() not in spellings:
        raise unknown("table", name, list(tables))
    section = tables.get(name) or tables[spellings[name.casefold()]]
    columns = [*map(str, section.table.columns)]
    renaming.check(others=columns)
    own = {x: x for x in section.names} | {str(k): str(x) for k, x in (labels or {}).items()}
    serious = dict.fromkeys(caution.code for caution in result.cautions if caution.serious)
    doubts = f" Serious cautions: {joined(serious)}." if serious else ""
    # A table's p-values can all be small where the verdict is no pass.
    if "estimate" in columns and hasattr(result, "withheld") and not result.clean_pass:
        doubts = f" {summary.results if result.withheld else summary.headline}{doubts}"
    return JournalTable(
        section.title,
        section.table,
        (section.note + doubts).strip(),
        section.blank,
        digits=whole_number("digits", digits, 0, 15),
        headings=tuple(own.get(x) or _heading(x) for x in columns),
    )


def in_words(section: Section) -> JournalTable:
    """A report's table. Its note calls the columns what its header does."""
    columns = [*map(str, section.table.columns)]
    words = {x: x if x in section.names else _heading(x) for x in columns}
    note = re.sub(r"\b[a-z]+(_[a-z]+)+\b", lambda x: words.get(x[0], x[0]), section.note)
    headings = tuple(words[x] for x in columns)
    return JournalTable(
        section.title, section.table, note, section.blank, digits=None, headings=headings
    )


def _fields(record: Any, prefix: str = "") -> Iterator[tuple[str, Section]]:
    """The tables among the fields, and among theirs, but none that holds the user's rows."""
    for field in (field for field in fields(record) if "bulk" not in field.metadata):
        value, name = getattr(record, field.name), prefix + field.name
        if isinstance(value, pd.DataFrame):
            table = value.reset_index() if value.index.name else value
            names = (*map(str, value),) if field.name == "skills" else ()
            yield (
                name,
                Section(name, drop_empty_columns(table) if len(table) else table, names=names),
            )
        elif is_dataclass(value):
            yield from _fields(value, f"{name}.")


def _heading(column: str) -> str:
    for word, written in _WORDS.items():
        column = column.replace(word, written)
    first, *rest = (word.upper() if word in _CAPITALS else word for word in column.split("_"))
    return " ".join([first if first in _SYMBOLS else first[:1].upper() + first[1:], *rest])
