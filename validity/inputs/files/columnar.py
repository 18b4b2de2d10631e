"""Parquet and Feather."""

from pathlib import Path
from typing import Any

import pandas as pd

from validity.inputs import arrow
from validity.inputs.files.request import Request, check_rows


def read_parquet(path: Path, request: Request) -> pd.DataFrame:
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path) as file:
        check_rows(file.metadata.num_rows)
        names = file.schema_arrow.names
        wanted = dict.fromkeys(names[i] for i in request.chosen(names))
        return _frame(file.read(list(wanted)), request)


def read_feather(path: Path, request: Request) -> pd.DataFrame:
    from pyarrow import feather

    table = feather.read_table(path)
    check_rows(table.num_rows)
    return _frame(table.select(request.chosen(table.column_names)), request)


def _frame(table: Any, request: Request) -> pd.DataFrame:
    import pyarrow as pa

    def stored(column: Any) -> Any:
        if request.raw_dates and pa.types.is_temporal(column.type):
            return column.cast(f"int{column.type.bit_width}")
        return column

    return arrow.frame(table.column_names, [stored(column) for column in table.columns])
