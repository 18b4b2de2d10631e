"""R's .rds and .rda files. Nothing in them is run."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from validity.errors import InputError, listing
from validity.inputs import arrow, value_labels
from validity.inputs.files.request import Request, check_rows

_SAVE_ALONE = "In R, save the data frame alone with saveRDS."
_DATE_UNITS = {"Date": "D", "POSIXct": "s"}


class _Frame(NamedTuple):
    columns: Mapping[str, Any]
    names: list[str]


class _Classed(NamedTuple):
    """A vector whose class changes what its numbers mean."""

    values: Any
    attributes: Mapping[str, Any]


def read(path: Path, request: Request) -> pd.DataFrame:
    frame = _chosen_frame(_objects(path, request), request)
    names = [frame.names[i] for i in request.chosen(frame.names)]
    if repeated := sorted({name for name in names if frame.names.count(name) > 1}):
        raise InputError(f"The column {listing(repeated)} stands twice in the data. Rename one.")
    vectors = {name: frame.columns[name] for name in names}
    table = pd.DataFrame({name: _column(v, request.raw_dates) for name, v in vectors.items()})
    check_rows(len(table))
    labels = {name: _labels(v.attributes) for name, v in vectors.items() if isinstance(v, _Classed)}
    return value_labels.attach(table, labels, request.number_labels)


def _objects(path: Path, request: Request) -> Any:
    import rdata

    constructors: dict[Any, Any] = {
        **rdata.conversion.DEFAULT_CLASS_MAP,
        **dict.fromkeys(("haven_labelled", "integer64", *_DATE_UNITS), _Classed),
        "data.frame": lambda columns, about: _Frame(columns, [*map(str, about["names"])]),
    }
    try:
        return rdata.read_rds(
            path,
            constructor_dict=constructors,
            default_encoding=request.encoding,
            force_default_encoding=request.encoding is not None,
        )
    except (AssertionError, NotImplementedError) as error:
        raise InputError(
            f"{path.name!r} is damaged, or holds an object that only R can read, such as a "
            f"function or a model. {_SAVE_ALONE}"
        ) from error


def _chosen_frame(objects: Any, request: Request) -> _Frame:
    named = objects if isinstance(objects, Mapping) else {"": objects}
    frames = {str(name): value for name, value in named.items() if isinstance(value, _Frame)}
    if not frames:
        raise InputError(f"The file holds no data frame. {_SAVE_ALONE}")
    if request.sheet is not None:
        return frames[request.named_sheet(list(frames))]
    heads = {name: [frame.names] for name, frame in frames.items()}
    return frames[request.fitting_sheet(heads, "any of the data frames")]


def _column(vector: Any, raw_dates: bool) -> pd.Series:
    import pyarrow as pa

    values, about = vector if isinstance(vector, _Classed) else (vector, {})
    if isinstance(values, pd.Categorical):
        _refuse_bytes(values.categories)
        return pd.Series(values.rename_categories(str))
    if isinstance(values, _Frame):
        values = list(zip(*values.columns.values(), strict=True))
    if isinstance(values, Mapping | list) or np.ndim(values) != 1:
        items = values.values() if isinstance(values, Mapping) else values
        return pd.Series(list(items), dtype=object)
    missing, values = np.ma.getmaskarray(values), np.asarray(values)
    values = values.astype(values.dtype.newbyteorder("="))
    if values.dtype.kind in "OS":
        _refuse_bytes(values)
    classes = set(about.get("class", ()))
    if "integer64" in classes:  # bit64 keeps an integer's bits in a double.
        values = values.view(np.int64)
        missing = values == np.iinfo(np.int64).min
    missing = missing | np.isin(values, about.get("na_values", []))
    if "na_range" in about:
        missing |= (about["na_range"][0] <= values) & (values <= about["na_range"][1])
    column = arrow.from_arrow(pa.chunked_array([pa.array(values, mask=missing)]))
    for name, unit in _DATE_UNITS.items():
        if name in classes and not raw_dates:
            return pd.to_datetime(column, unit=unit)
    return column


def _refuse_bytes(texts: Iterable[object]) -> None:
    """rdata leaves as bytes the text that it cannot decode."""
    if any(isinstance(text, bytes) for text in texts):
        raise UnicodeError("some of its text is in another encoding")


def _labels(attributes: Mapping[str, Any]) -> dict[Any, str]:
    codes: Any = attributes.get("labels")
    if codes is None or not hasattr(codes, "coords"):
        return {}
    return dict(zip(codes.values.tolist(), codes[codes.dims[0]].values.tolist(), strict=True))
