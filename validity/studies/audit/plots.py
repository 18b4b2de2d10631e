"""The plots of a disparate impact audit, and the curves by group that `label_bias` shares."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
import pandas as pd

from validity.data.columns import Labels
from validity.data.table import distinct_list
from validity.results import marks
from validity.results.base import Result
from validity.results.labels import Renaming
from validity.results.marks import Axes
from validity.results.plot import Plot
from validity.studies.audit.disparity_result import DisparateImpact
from validity.studies.audit.groups import cell_name

_MOST_CURVES = 4
_NAMES = {
    "base_rate": "Base rate",
    "high_risk": "Selection rate",
    "fpr": "FPR",
    "fnr": "FNR",
    "ppv": "PPV",
}


def _error_rates(result: DisparateImpact, ax: Axes) -> None:
    table = result.table.assign(rate=result.table["rate"].map(_NAMES)).dropna(subset="rate")
    marks.dodged_forest(ax, table, "rate", "group")
    ax.set(xlabel=marks.interval_label("Rate", result, table["lower"]), xlim=(-0.02, 1.02))


@dataclass(frozen=True)
class ByGroup:
    """Draws some groups' rows of a table, against the score or its percentile."""

    table: Callable[[Any], pd.DataFrame]
    draw: Callable[[Any, Axes, pd.DataFrame], None]
    groups: list[Any] | None = None

    def of_groups(self, groups: object, renaming: Renaming) -> "ByGroup":
        shown = [renaming.group(cell_name(x)) for x in distinct_list(groups, "groups")]
        return replace(self, groups=shown)

    def __call__(self, result: Any, ax: Axes) -> None:
        rates = result.rates if isinstance(result, DisparateImpact) else result.table
        sizes, table = rates["n"][~rates.index.duplicated()], self.table(result)
        known = Labels(str(result.settings["group"]), np.empty(0), sizes.index.tolist())
        shown = list(sizes.nlargest(_MOST_CURVES).index)
        if self.groups is not None:
            shown = [known.values[known.find(group)] for group in self.groups]
        table = table[table["group"].isin(shown)]
        if len(sizes) <= len(marks.COLOURS):  # A group has one colour in all of an audit's plots.
            table = table.assign(style=sizes.index.get_indexer(pd.Index(table["group"])))
        self.draw(result, ax, table)
        some = f"{len(shown)} of {len(sizes)} groups" if len(shown) < len(sizes) else None
        marks.group_legend(ax, table, "group", some)
        if "percentile" in table:
            ax.set(xlabel=f"Percentile of {marks.text(result.settings['score'])}", xlim=(0, 100))


def _by_percentile(result: DisparateImpact) -> pd.DataFrame:
    """A result saved in the first format has only its own bins."""
    if (table := result.calibration.by_percentile) is not None:
        return table
    table = result.calibration.table
    share = table.groupby("score_low")["total"].sum() / table["total"].sum()
    return table.assign(percentile=table["score_low"].map(100 * (share.cumsum() - share / 2)))


def bands(result: Result, ax: Axes, table: pd.DataFrame) -> None:
    if "class" in table:
        table = table[table["class"] == (label := table["class"].iloc[0])]
    else:
        label = result.settings["outcome"]
    for _, rows, look in marks.by_group(table, "group"):
        rows = rows.dropna(subset="estimate")
        ax.plot(rows["percentile"], rows["estimate"], markersize=4, **look)
        band = rows["percentile"], rows["lower"], rows["upper"]
        ax.fill_between(*band, color=look["color"], alpha=0.15, linewidth=0)
    ax.set_ylabel(f"Mean of {marks.text(label, 30)}")


def _shares(result: Result, ax: Axes, table: pd.DataFrame) -> None:
    for _, rows, look in marks.by_group(table, "group"):
        for y, curve in rows.groupby("outcome"):
            ax.plot(
                curve["percentile"],
                curve["share"],
                linestyle="--" if y else "-",
                markersize=4,
                **look,
            )
    ax.set_ylabel("Share, without the outcome (solid)\nand with it (dashed)")


def _thresholds(result: DisparateImpact, ax: Axes, table: pd.DataFrame) -> None:
    for _, rows, look in marks.by_group(table, "group"):
        sparse: marks.Look = {"markersize": 4, "markevery": max(1, len(rows) // 12)}
        ax.plot(rows["threshold"], rows["fpr"], **look, **sparse)
        ax.plot(rows["threshold"], rows["fnr"], linestyle="--", **look, **sparse)
    marks.reference(ax.axvline, result.settings["threshold"], dashed=False)
    ax.set(xlabel="Threshold", ylabel="FPR (solid) and FNR (dashed)")


def _by_stratum(rate: str) -> Plot[DisparateImpact]:
    def draw(result: DisparateImpact, ax: Axes) -> None:
        strata = cast("pd.DataFrame", result.strata)
        rows, groups = strata[strata["rate"] == rate], pd.Index(result.table["group"].unique())
        rows = rows.assign(style=groups.get_indexer(pd.Index(rows["group"])))
        marks.dodged_forest(ax, rows, "stratum", "group")
        ax.set(xlabel=marks.interval_label(_NAMES[rate], result, rows["lower"]), xlim=(-0.02, 1.02))
        ax.set_ylabel(marks.text(result.settings["by"], 30))

    caption = f"Each group's {_NAMES[rate]} within strata."
    return Plot(
        draw,
        caption,
        lambda result: result.strata is not None and len(result.strata) > 0,
        row_height=0.55,
    )


DISPARITY_PLOTS: dict[str, Plot[DisparateImpact]] = {
    "error-rates": Plot(_error_rates, "Each group's rates.", row_height=0.7),
    "calibration": Plot(
        ByGroup(_by_percentile, bands),
        "Test fairness: the outcome's rate at each score, with pointwise bands.",
    ),
    "scores": Plot(
        ByGroup(lambda result: result.calibration.shares, _shares),
        "How each group's scores are spread, given the outcome. Total variation is half the "
        "summed distance between two such curves.",
        lambda result: result.calibration.shares is not None,
    ),
    "thresholds": Plot(
        ByGroup(lambda result: result.tradeoff.thresholds, _thresholds),
        "Error rates at each threshold. The dotted line is the one in use.",
    ),
    "fpr-by-stratum": _by_stratum("fpr"),
    "fnr-by-stratum": _by_stratum("fnr"),
}
