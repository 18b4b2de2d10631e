"""The plots of the baseline metrics and of the disparate impact audit."""

from __future__ import annotations

from typing import TYPE_CHECKING, cast

from validity.audit.baseline import BaselineMetrics
from validity.audit.disparity_result import DisparateImpact
from validity.output.plots import marks
from validity.results.plot import Plot, add_plots

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_NAMES = {"base_rate": "Base rate", "fpr": "FPR", "fnr": "FNR", "ppv": "PPV"}


def _auc(result: BaselineMetrics, ax: Axes) -> None:
    names = {"auc": "estimate", "auc_lower": "lower", "auc_upper": "upper"}
    marks.dodged_forest(ax, result.table.rename(columns=names), "outcome", "score")
    marks.reference(ax.axvline, 0.5)
    if result.settings["bar"] is not None:
        marks.reference(ax.axvline, result.settings["bar"], dashed=False)
    ax.set_xlabel(marks.interval_label("AUC", result, result.table["auc_lower"]))


def _error_rates(result: DisparateImpact, ax: Axes) -> None:
    table = result.table.assign(rate=result.table["rate"].map(_NAMES)).dropna(subset="rate")
    marks.dodged_forest(ax, table, "rate", "group")
    ax.set(xlabel=marks.interval_label("Rate", result, table["lower"]), xlim=(-0.02, 1.02))


def _calibration(result: DisparateImpact, ax: Axes) -> None:
    marks.curves(ax, result.calibration.table, "group", "score")
    outcome = marks.text(result.settings["outcome"], 30)
    ax.set(xlabel=marks.text(result.settings["score"]), ylabel=f"Rate of {outcome}")


def _thresholds(result: DisparateImpact, ax: Axes) -> None:
    table = result.tradeoff.thresholds
    looks = {}
    for name, rows, look in marks.by_group(table, "group"):
        sparse: marks.Look = {"markersize": 4, "markevery": max(1, len(rows) // 12)}
        ax.plot(rows["threshold"], rows["fpr"], **look, **sparse)
        ax.plot(rows["threshold"], rows["fnr"], linestyle="--", **look, **sparse)
        looks[name] = look
    marks.reference(ax.axvline, result.settings["threshold"], dashed=False)
    marks.legend(ax, looks)
    ax.set(xlabel="Threshold", ylabel="FPR (solid) and FNR (dashed)")


def _by_stratum(rate: str) -> Plot[DisparateImpact]:
    def draw(result: DisparateImpact, ax: Axes) -> None:
        strata = cast("pd.DataFrame", result.strata)
        rows = strata[strata["rate"] == rate]
        marks.dodged_forest(ax, rows, "stratum", "group")
        ax.set(xlabel=marks.interval_label(_NAMES[rate], result, rows["lower"]), xlim=(-0.02, 1.02))
        ax.set_ylabel(marks.text(result.settings["by"], 30))

    caption = f"Each group's {_NAMES[rate]} within strata."
    return Plot(draw, caption, lambda result: result.strata is not None, row_height=0.55)


add_plots(
    BaselineMetrics,
    {"auc": Plot(_auc, "The AUC on each outcome. The dashed line is chance.", row_height=0.45)},
)
add_plots(
    DisparateImpact,
    {
        "error-rates": Plot(_error_rates, "Each group's rates.", row_height=0.7),
        "calibration": Plot(
            _calibration, "Test fairness: the outcome's rate at each score, with Wilson intervals."
        ),
        "thresholds": Plot(
            _thresholds, "Error rates at each threshold. The dotted line is the one in use."
        ),
        "fpr-by-stratum": _by_stratum("fpr"),
        "fnr-by-stratum": _by_stratum("fnr"),
    },
)
