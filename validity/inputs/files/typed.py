"""Formats that record their columns' types: Parquet, Stata and SPSS."""

from pathlib import Path

import numpy as np
import pandas as pd

from validity import limits
from validity.inputs.columns import CODES
from validity.inputs.files.request import Request


def _wanted(names: list[str], rows: int | None, request: Request) -> list[str]:
    limits.at_most(limits.ROWS, rows or 0, "rows", "Analyse a random sample of them.")
    return list(dict.fromkeys(names[i] for i in request.chosen(names)))


def read_parquet(path: Path, request: Request) -> pd.DataFrame:
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path) as file:
        columns = _wanted(file.schema_arrow.names, file.metadata.num_rows, request)
        return file.read(columns).to_pandas(ignore_metadata=True)


def read_labelled(path: Path, request: Request) -> pd.DataFrame:
    """A column whose values all have labels shows those, and keeps its numbers in `attrs`."""
    import pyreadstat

    reader = pyreadstat.read_dta if path.suffix.lower() == ".dta" else pyreadstat.read_sav
    _, about = reader(path, metadataonly=True, encoding=request.encoding)
    columns = _wanted(about.column_names, about.number_rows, request)
    table = pd.DataFrame(
        reader(path, usecols=columns, encoding=request.encoding)[0]
    ).infer_objects()
    codes = {}
    for name in table.columns:
        column, labels = table[name], about.variable_value_labels.get(name, {})
        if column.dtype.kind not in "iuf":
            continue
        used = {float(value): labels.get(value) for value in np.sort(column.dropna().unique())}
        if labels and None not in used.values() and len(set(used.values())) == len(used):
            table[name] = pd.Categorical(column.map(used), list(used.values()), ordered=True)
            codes[name] = {label: value for value, label in used.items()}
        elif about.readstat_variable_types[name] == "float":
            table[name] = column.astype(np.float32)  # So that a stored 0.1 does not exceed 0.1.
    table.attrs = {CODES: codes} if codes else {}
    return table
