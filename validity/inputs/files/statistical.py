"""Stata, SPSS and SAS files."""

from pathlib import Path

import numpy as np
import pandas as pd

from validity.errors import InputError
from validity.inputs import value_labels
from validity.inputs.files import text
from validity.inputs.files.request import Request, check_rows

_RECORD = 80
_MEMBER = b"HEADER RECORD*******MEMB"


def read(function: str, path: Path, request: Request) -> pd.DataFrame:
    """`function` names pyreadstat's reader."""
    import pyreadstat

    reader = getattr(pyreadstat, function)
    _, about = reader(path, metadataonly=True, encoding=request.encoding)
    check_rows(about.number_rows or 0)
    names = [about.column_names[i] for i in request.chosen(about.column_names)]
    stored, _ = reader(
        path,
        usecols=names,
        encoding=request.encoding,
        disable_datetime_conversion=request.raw_dates,
    )
    table = value_labels.attach(
        stored.infer_objects(), about.variable_value_labels, request.number_labels
    )
    for name in names:
        if about.readstat_variable_types[name] == "float" and table[name].dtype.kind == "f":
            table[name] = table[name].astype(np.float32)  # So that a stored 0.1 is not above 0.1.
    return table


def read_transport(path: Path, request: Request) -> pd.DataFrame:
    """A SAS transport file does not count its rows, so the reader would miss these faults."""
    data = text.uncompressed(path, ".xpt")
    if len(data) % _RECORD:
        raise ValueError("it ends inside a record")
    if data.find(_MEMBER, data.find(_MEMBER) + 1) >= 0:
        raise InputError(f"{path.name!r} holds several data sets. Export the one that you need.")
    return read("read_xport", path, request)
