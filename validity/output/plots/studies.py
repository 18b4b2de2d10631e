"""The plots of many analyses: forests, the specification curve, and rates by simulation."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from validity.output.plots import marks
from validity.output.plots.falsification import BAYESIAN, zero_and_margin
from validity.output.plots.marks import Plot


def _forest(label: Callable[[Any], object], caption: str) -> Plot:
    def draw(result: Any, ax: Any) -> None:
        marks.forest(ax, result.table, map(label, result.table.itertuples()))
        zero_and_margin(result, ax.axvline)
        ax.set_xlabel(marks.interval_label("Smallest contrast", result))

    return Plot(draw, f"{caption} Positive favours discriminance.")


def _gains(result: Any, ax: Any) -> None:
    marks.intervals(ax, np.arange(len(result.table)), result.table, marks.style(0))
    marks.label_rows(ax, result.table["permissible"])
    zero_and_margin(result, ax.axvline)
    ax.set_xlabel(marks.interval_label("Gain in the contrast", result))


def _specification_curve(result: Any, ax: Any) -> None:
    """The curve above, and below it a row of ticks for each value of each choice."""
    ran = result.table[result.table["reason"] == ""].sort_values("estimate", ignore_index=True)
    found = marks.verdicts(ran)
    rows = {
        f"{key}: {value}": (ran[key] == value).to_numpy()
        for key in result.settings["vary"]
        for value in result.table[key].unique()
    }
    above = max(7, len(rows) // 2)
    top = ax.inset_axes([0, -above - 1, 1, above], transform=ax.get_yaxis_transform(), sharex=ax)
    present = {name: look for name, look in marks.VERDICTS.items() if name in found}
    for name, look in present.items():
        own = ran[found == name]
        top.vlines(own.index, own["lower"], own["upper"], color=look["color"], alpha=0.4)
        top.plot(own.index, own["estimate"], linestyle="", markersize=3, **look)
        y, x = np.nonzero(np.array(list(rows.values())) & (found == name))
        ax.plot(x, y, linestyle="", marker="|", markersize=7, color=look["color"])
    marks.reference(top.axhline, 0)
    top.tick_params(labelbottom=False)
    top.set_ylabel("Smallest contrast")
    marks.label_rows(ax, rows)
    ax.set_ylim(len(rows) - 0.5, -above - 1)
    ax.spines["left"].set_bounds(len(rows) - 0.5, -0.5)
    ax.tick_params(axis="y", labelsize="small")
    ax.set_xlabel("Analyses, in order of their estimate")
    marks.legend(ax, present)


def _evidence_along(name: str, label: str) -> Callable[[Any, Any], None]:
    def draw(result: Any, ax: Any) -> None:
        alpha, bayesian = result.settings["alpha"], result.table["p_value"].isna().all()
        evidence = result.table["probability" if bayesian else "p_value"]
        ax.plot(result.table[name], evidence, **marks.style(0))
        marks.reference(ax.axhline, 1 - alpha if bayesian else alpha)
        if (tipping := getattr(result, name)) is not None:
            marks.reference(ax.axvline, tipping, dashed=False)
        ax.set(xlabel=label, ylabel="Probability" if bayesian else "p-value", ylim=(-0.03, 1.03))

    return draw


def _with_bars(table: pd.DataFrame, rate: str) -> pd.DataFrame:
    reach = 2 * table[f"{rate}_error"]
    return table.assign(estimate=table[rate], lower=table[rate] - reach, upper=table[rate] + reach)


def _pass_rates(result: Any, ax: Any) -> None:
    table = _with_bars(result.table[result.table["reason"] == ""], "pass_rate")
    kinds = np.where(table["null"], " (null)", "")
    table["row"] = table["scenario"] + ", " + table["scale"] + ", " + table["n"].astype(str) + kinds
    marks.dodged_forest(ax, table, "row", "method")
    marks.reference(ax.axvline, result.settings["alpha"])
    ax.set_xlabel("Pass rate, ± 2 Monte Carlo errors")


def _power(result: Any, ax: Any) -> None:
    table, rates = result.table, {"any pass": "power", "a clean pass": "clean_power"}
    lines = pd.concat(_with_bars(table, rate).assign(of=name) for name, rate in rates.items())
    marks.curves(ax, lines, "of", "n")
    ax.fill_between(
        table["n"], table["pilot_lower"], table["pilot_upper"], color="#DDDDDD", zorder=-1
    )
    if result.settings["target"] is not None:
        marks.reference(ax.axhline, result.settings["target"])
    if result.sample_size is not None:
        marks.reference(ax.axvline, result.sample_size, dashed=False)
    ax.set(xlabel="Rows", ylabel="Power, ± 2 Monte Carlo errors", ylim=(-0.03, 1.03))


_TIPS = "The dashed line is the threshold for a pass, and a dotted one marks where it is lost."

PLOTS = {
    "falsify_family": {
        "forest": _forest(
            lambda row: f"{row.score}: {row.impermissible}",
            "Each hypothesis. The verdicts are corrected for their number, and the intervals not.",
        )
    },
    "falsify_by": {"forest": _forest(lambda row: row.stratum, "Each stratum.")} | BAYESIAN,
    "compare_methods": {
        "forest": _forest(lambda row: f"{row.method}, {row.scale}", "Each method, on each scale.")
    },
    "negative_control": {
        "forest": _forest(
            lambda row: f"{row.impermissible} | {row.permissible}",
            "Each pair of proxies, with the first treated as impermissible.",
        )
    },
    "compare_scores": {
        "contrasts": Plot(_gains, "The second score's contrasts less the first's."),
    }
    | BAYESIAN,
    "multiverse": {
        "specification-curve": Plot(
            _specification_curve,
            "Each analysis's smallest contrast, above the choices that made it.",
            row_height=0.33,
        )
    },
    "tipping_point": {
        "curve": Plot(_evidence_along("margin", "Margin"), f"The evidence at each margin. {_TIPS}")
    },
    "selection_sensitivity": {
        "curve": Plot(
            _evidence_along("ratio", "Ratio of the unseen rows' loss"),
            f"The evidence at each ratio. {_TIPS}",
        )
    },
    "simulate": {
        "pass-rates": Plot(
            _pass_rates,
            "Pass rates by scenario, scale and size. The line is alpha.",
            row_height=0.5,
        )
    },
    "power": {
        "power": Plot(
            _power,
            "Power by size. Any lines mark the target and the size that reaches it, and any band "
            "shows the doubt that the pilot data leave.",
        )
    },
}
