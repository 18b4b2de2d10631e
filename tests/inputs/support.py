"""Writing small files, and reading what a rule or a column makes of them."""

import csv

from openpyxl import Workbook

import validity as v
from validity.inputs import rules
from validity.inputs.table import as_table


def read(folder, text, name="data.csv", **options):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return v.read_table(folder / name, **options)


def workbook(folder, rows, merged=()):
    book = Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(folder / "data.xlsx")
    return folder / "data.xlsx"


def grid(folder, suffix, rows):
    """The same rows as a workbook or as text."""
    if suffix == "xlsx":
        return workbook(folder, rows)
    with (folder / "data.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    return folder / "data.csv"


def _applied(data, rule):
    table = as_table(data)
    return rules.apply(rules.parse(rule, table.names), table)


def holds(data, rule):
    return _applied(data, rule)[0].tolist()


def doubts(data, rule):
    """Whether each of a rule's cautions is serious, by code."""
    return {caution.code: caution.serious for caution in _applied(data, rule)[2]}
