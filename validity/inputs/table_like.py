"""The type of a function's `data`."""

from collections.abc import Mapping
from typing import Any, Protocol, TypeAlias

import pandas as pd

from validity.inputs.table import Table


class ArrowTable(Protocol):
    """An Arrow or Polars table."""

    def __arrow_c_stream__(self) -> object: ...


class DaskFrame(Protocol):
    def __dask_graph__(self) -> object: ...


TableLike: TypeAlias = pd.DataFrame | Mapping[Any, Any] | ArrowTable | DaskFrame | Table
