"""A result's parts as JSON values. What JSON lacks is an object whose key "$" names its type."""

import base64
import math
from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd

from validity.audit.baseline import BaselineMetrics
from validity.audit.disparity_result import DisparateImpact
from validity.audit.distributions import GroupCalibration
from validity.audit.rates import Tradeoff
from validity.errors import InputError
from validity.falsification.judgement import Verdict
from validity.falsification.result import FalsificationResult
from validity.inference.draws import Draws
from validity.inference.method import Evidence
from validity.results.base import PER_ROW
from validity.results.caution import Caution
from validity.studies.by_group import StrataResult
from validity.studies.family import FamilyResult
from validity.studies.method_comparison import MethodComparison
from validity.studies.multiverse import MultiverseResult
from validity.studies.negative_control import NegativeControl
from validity.studies.score_comparison import ScoreComparison
from validity.studies.simulation.error_rates import SimulationResult
from validity.studies.simulation.power import PowerResult
from validity.studies.tipping import SelectionSensitivity, TippingPoint

RESULTS = (
    *(FalsificationResult, FamilyResult, StrataResult, MethodComparison, ScoreComparison),
    *(NegativeControl, MultiverseResult, TippingPoint, SelectionSensitivity),
    *(SimulationResult, PowerResult, BaselineMetrics, DisparateImpact),
)
# Loading builds only these. Their tags and their fields' names are part of the stored format.
_RECORDS: dict[str, Any] = {result.kind: result for result in RESULTS} | {
    "evidence": Evidence,
    "draws": Draws,
    "caution": Caution,
    "tradeoff": Tradeoff,
    "group_calibration": GroupCalibration,
}
_NUMBERS = "biuf"


def tagged(value: Any, rows: bool = False) -> Any:
    if isinstance(value, Verdict):
        return {"$": "verdict", "value": value.value}
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"$": "float", "value": str(value)}
    if value is None or isinstance(value, int | float | str):
        return value
    if isinstance(value, list):
        return [tagged(item) for item in value]
    if isinstance(value, tuple):
        return {"$": "tuple", "items": tagged(list(value))}
    if isinstance(value, dict):
        if all(isinstance(key, str) and key != "$" for key in value):
            return {key: tagged(item) for key, item in value.items()}
        return {"$": "dict", "items": tagged([list(pair) for pair in value.items()])}
    if isinstance(value, np.ndarray):
        return _array(value)
    if isinstance(value, pd.Series):
        return _table(value.to_frame(name=value.name)) | {"$": "series"}
    if isinstance(value, pd.DataFrame):
        return _table(value)
    for tag, record in _RECORDS.items():
        if isinstance(value, record):
            kept = [f.name for f in fields(record) if rows or f.metadata != PER_ROW]
            return {"$": tag} | {name: tagged(getattr(value, name)) for name in kept}
    raise InputError(
        f"The result holds a {type(value).__name__}, which cannot be saved. A method's details and "
        "the data's index may hold numbers, text, lists, dicts, arrays and DataFrames."
    )


def _array(values: np.ndarray) -> dict[str, Any]:
    if values.dtype.kind not in _NUMBERS:
        return {"$": "objects", "items": tagged(values.tolist())}
    little = values.astype(values.dtype.newbyteorder("<"))
    content = base64.b64encode(little.tobytes()).decode()
    return {"$": "array", "dtype": little.dtype.str, "shape": list(values.shape), "base64": content}


def _table(table: pd.DataFrame) -> dict[str, Any]:
    numbered = table.index.name is None and table.index.equals(pd.RangeIndex(len(table)))
    levels = range(0 if numbered else table.index.nlevels)
    return {
        "$": "table",
        "index": [_column(table.index.get_level_values(level)) for level in levels],
        "columns": [_column(column) for _, column in table.items()],
    }


def _column(column: Any) -> dict[str, Any]:
    timed = column.dtype.kind in "mM" or isinstance(column.dtype, pd.PeriodDtype)
    values = (column.astype(str) if timed else column).tolist()
    values = [None if x is pd.NA or (isinstance(x, float) and math.isnan(x)) else x for x in values]
    return {"name": tagged(column.name), "dtype": str(column.dtype), "values": tagged(values)}


def untagged(value: Any) -> Any:
    if isinstance(value, list):
        return [untagged(item) for item in value]
    if not isinstance(value, dict):
        return value
    parts = {key: untagged(item) for key, item in value.items() if key != "$"}
    match value.get("$"):
        case None:
            return parts
        case "verdict":
            return Verdict(parts["value"])
        case "float":
            return float(parts["value"])
        case "tuple":
            return tuple(parts["items"])
        case "dict":
            return dict(parts["items"])
        case "objects":
            return np.array(parts["items"], dtype=object)
        case "array":
            content = bytearray(base64.b64decode(parts["base64"], validate=True))
            return np.frombuffer(content, parts["dtype"]).reshape(parts["shape"])
        case "table":
            return _frame(**parts)
        case "series":
            return _frame(**parts).iloc[:, 0].rename(parts["columns"][0]["name"])
        case tag:
            return _RECORDS[tag](**parts)


def _frame(index: list[dict[str, Any]], columns: list[dict[str, Any]]) -> pd.DataFrame:
    def series(column: dict[str, Any]) -> pd.Series:
        return pd.Series(column["values"], dtype=column["dtype"], name=column["name"])

    table = pd.DataFrame(dict(enumerate(map(series, columns))))
    table.columns = pd.Index([column["name"] for column in columns])
    if index:
        levels = [series(level) for level in index]
        table.index = pd.MultiIndex.from_arrays(levels) if len(levels) > 1 else pd.Index(levels[0])
    return table
