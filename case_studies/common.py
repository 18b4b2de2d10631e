"""What the two studies of Coston (2026) share."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

import validity as v
from case_studies.page import Page

ABLATIONS: dict[str, dict[str, Any]] = {
    "log loss": {},
    "Brier loss": {"loss": "brier"},
    "uncalibrated": {"calibration": "none"},
}
SEED = 42
SOURCE = "We rebuild her split from R's `set.seed(42)`, and quote her preprint, arXiv:2601.17146v1."
CORRELATIONS = (
    "The published version adds correlations. Ours are on her evaluation rows, and have not been "
    "checked against hers."
)
PRINTED_P = {True: "≈0", False: "≈1"}  # By whether her test passes.


def flat(rows: Mapping[str, list[float]], columns: list[str]) -> dict[str, float]:
    """A table's cells, each by its row and column."""
    return {
        f"{row}: {column}": value
        for row, values in rows.items()
        for column, value in zip(columns, values, strict=True)
    }


def metrics(result: v.BaselineMetrics, columns: list[str]) -> dict[str, float]:
    table = result.table.set_index("outcome")[columns]
    return flat(dict(zip(table.index, table.to_numpy().tolist(), strict=True)), columns)


def matching(paper: Mapping[str, list[float]], ours: Mapping[str, float], columns: list) -> str:
    printed = flat(paper, columns)
    return f"{sum(round(ours[cell], 4) == x for cell, x in printed.items())} of {len(printed)}"


def published(data: pd.DataFrame, **question: Any) -> v.FalsificationResult:
    """The author's procedure, on her split."""
    return v.falsify(data, method="published", split="calibrates", **question)


def ablations(
    page: Page,
    paper: Mapping[str, tuple[float, bool]],
    results: Mapping[str, v.FalsificationResult],
) -> None:
    page.table(
        {"test": label, "her contrast": f"{contrast:.2f}", "ours": results[label].estimate}
        | {"her p": PRINTED_P[passes], "our p_value": results[label].p_value}
        for label, (contrast, passes) in paper.items()
    )


def beside_curves(data: pd.DataFrame, curves: Any, **question: Any) -> pd.DataFrame:
    """The default test's row, then that of a model that does not start from its estimates."""
    table = v.compare_methods(data, **question, methods={"t": "t", "curves": curves}).table
    assert table["verdict"].nunique() == 1
    return table.set_index("method")[["estimate", "lower", "upper"]]
