"""A result's fields, columns and numbers as JSON-ready values, and what a version has changed."""

import dataclasses
import math
from collections import Counter
from collections.abc import Mapping

import numpy as np
import pandas as pd

TOLERANCE = 1e-9

# These must exist, and may hold anything: prose, provenance, and whatever follows the cautions.
FREE = {
    *("cautions", "caution_rates", "codes", "serious", "settings", "versions", "source"),
    *("description", "reason", "error", "note", "skipped", "failures", "draws", "binning"),
}
# The columns that say which row is which, so that a table may gain rows.
LABELS = (
    *("scenario", "method", "scale", "score", "impermissible", "permissible", "outcome"),
    *("group", "stratum", "metric", "choice", "value", "parameter"),
    *("loss", "calibration", "split"),
)
MOST_ROWS = 24
MOST_ITEMS = 8


def snapshot(value, free=frozenset()):
    """All that is pinned of `value`. The names in `free` are pinned without their values."""
    if isinstance(value, pd.Series):
        value = value.to_frame("values")
    if isinstance(value, pd.DataFrame):
        return _table(value, free)
    if dataclasses.is_dataclass(value):
        value = {f.name: getattr(value, f.name) for f in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return {
            str(name): {} if _is_free(str(name), free) else snapshot(item, free)
            for name, item in value.items()
            if not str(name).startswith("_")
        }
    if isinstance(value, np.ndarray | list | tuple):
        return [snapshot(item, free) for item in _spread(value, MOST_ITEMS)]
    plain = _plain(value)
    return float(f"{plain:.12g}") if isinstance(plain, float) else plain


def _is_free(name, free):
    return name in FREE or name in free or "clean" in name


def _spread(items, most):
    """At most `most` of the items, evenly spaced."""
    return list(items[:: max(1, math.ceil(len(items) / most))])


def _plain(value):
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or value is pd.NA or (isinstance(value, float) and math.isnan(value)):
        return None
    if isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    return str(value)


def _flat(table):
    """The table with its index among its columns, unless the index only counts the rows."""
    counts = table.index.name is None and table.index.equals(pd.RangeIndex(len(table)))
    return (table if counts else table.reset_index(allow_duplicates=True)).rename(columns=str)


def _row_names(table, labels):
    seen, names = Counter(), []
    for row in table[labels].to_numpy():
        name = "|".join(str(_plain(cell)) for cell in row)
        names.append(f"{name}#{seen[name]}" if seen[name] or not name else name)
        seen[name] += 1
    return names


def _table(table, free):
    index = [name for name in table.index.names if name is not None]
    table = _flat(table)
    labels = [c for c in LABELS if c in table and not pd.api.types.is_numeric_dtype(table[c])]
    kept = _spread(range(len(table)), MOST_ROWS if labels else MOST_ITEMS)
    names = _row_names(table, labels)
    columns = {
        column: {} if _is_free(column, free) else [snapshot(x) for x in table[column].iloc[kept]]
        for column in table
        if column not in labels
    }
    return {"@index": index, "@labels": labels, "@rows": [names[i] for i in kept]} | columns


def changes(pinned, value, path=""):
    """Each part of the snapshot `pinned` that `value` lacks or has changed."""
    if pinned == {}:
        return
    if isinstance(pinned, dict) and "@rows" in pinned:
        yield from _table_changes(pinned, value, path)
    elif isinstance(pinned, dict):
        is_mapping = isinstance(value, Mapping)
        items = {str(name): item for name, item in value.items()} if is_mapping else {}
        for name, part in pinned.items():
            if name in items:
                yield from changes(part, items[name], f"{path}/{name}")
            elif not is_mapping and hasattr(value, name):
                yield from changes(part, getattr(value, name), f"{path}/{name}")
            else:
                yield f"{path}/{name} is gone"
    elif isinstance(pinned, list):
        is_sequence = isinstance(value, np.ndarray | list | tuple)
        if not is_sequence or len(items := _spread(value, MOST_ITEMS)) != len(pinned):
            yield f"{path} has changed its length"
            return
        for position, (part, item) in enumerate(zip(pinned, items, strict=True)):
            yield from changes(part, item, f"{path}/{position}")
    elif not _equal(pinned, _plain(value)):
        yield f"{path} was {pinned!r}, and is {_plain(value)!r}"


def _equal(pinned, value):
    if isinstance(pinned, int | float) and isinstance(value, int | float):
        return math.isclose(pinned, value, rel_tol=TOLERANCE, abs_tol=TOLERANCE)
    return pinned == value


def _table_changes(pinned, table, path):
    if isinstance(table, pd.Series):
        table = table.to_frame("values")
    if not isinstance(table, pd.DataFrame):
        yield f"{path} is no longer a table"
        return
    if [name for name in table.index.names if name is not None] != pinned["@index"]:
        yield f"{path} is no longer indexed by {pinned['@index']}"
    table = _flat(table)
    columns = [name for name in pinned if not name.startswith("@")]
    if lacking := [name for name in pinned["@labels"] + columns if name not in table]:
        yield f"{path} has lost the columns {lacking}"
        return
    positions = {name: i for i, name in enumerate(_row_names(table, pinned["@labels"]))}
    for i, row in enumerate(pinned["@rows"]):
        if row not in positions:
            yield f"{path} has lost the row {row}"
            continue
        for column in columns:
            if pinned[column] != {}:
                cell = table[column].iloc[positions[row]]
                yield from changes(pinned[column][i], cell, f"{path}/{column}[{row}]")
