"""A simulation's figures. All but the first are in panels, which fit the width of a page."""

import math
from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from validity.errors import InputError
from validity.results import marks
from validity.results.finishing import with_fonts
from validity.results.marks import Axes, Look, with_bars
from validity.results.plot import Plot
from validity.stats.arrays import Array
from validity.studies.simulation.layout import Layout, level_text
from validity.studies.simulation.result import SimulationResult

_MOST_COLUMNS, _MOST_PANELS, _MOST_ZIP_ROWS, _MOST_FOREST_CELLS = 4, 24, 4, 12
_FEWEST_REPLICATES = 20
_MOST_INTERVALS, _MOST_POINTS = 200, 600  # In a panel, so that a figure's file stays small.
_LETTERS_AN_INCH = 14
_LINES = ("-", "--", "-.", ":")


def _pass_rates(result: SimulationResult, ax: Axes) -> None:
    layout = result._layout
    rows = layout.rows
    names = [", ".join(map(level_text, x)) for x in layout.levels.itertuples(index=False)]
    if rows["scale"].nunique() > 1:
        names = [f"{name}, {scale}" for name, scale in zip(names, rows["scale"], strict=True)]
    names = [name + " (null)" * null for name, null in zip(names, rows["null"], strict=True)]
    table = with_bars(rows.assign(row=names), "pass_rate")
    if (differs := rows[layout.rate] != rows["pass_rate"]).any():
        own = with_bars(table, layout.rate).assign(method=table["method"] + ", own decision")
        table = pd.concat([table, own[differs]])
    marks.dodged_forest(ax, table, "row", "method")
    marks.reference(ax.axvline, result.settings["alpha"])
    ax.set_xlabel("Pass rate, ± 2 Monte Carlo errors")
    if layout.keys[0] != "scenario":
        keys = [*layout.keys, "scale"] if rows["scale"].nunique() > 1 else layout.keys
        ax.set_ylabel(marks.text(", ".join(keys).replace("_", " "), 60))


def _has_few_rows(result: SimulationResult) -> bool:
    """A large factorial study is left to its panels."""
    layout = result._layout
    return not (layout.factors and _along(layout) and layout.cell[-1] >= _MOST_FOREST_CELLS)


def _panels(
    ax: Axes, titles: Sequence[Sequence[str]], columns: int, legend: dict[Any, Look], of: int = 0
) -> list[Axes]:
    """Panels in the place of `ax`, which becomes the strip for their legend.

    Each title is a list of phrases. `of` is how many panels there would be with no limit.
    """
    if (place := ax.get_subplotspec()) is None:
        raise InputError("This plot has panels, so `ax` must be a subplot, as from `add_subplot`.")
    rows, inches = math.ceil(len(titles) / columns), ax.bbox.width / ax.figure.dpi
    labels = [marks.text(name, 34) for name in legend]
    letters, across = int(_LETTERS_AN_INCH * inches), len(labels)
    if sum(len(label) + 7 for label in labels) > letters:
        across = max(1, letters // (max(map(len, labels)) + 7))
    heading = f"{len(titles)} of {of:,} panels" if of > len(titles) else None
    strip = 0.13 * (math.ceil(len(labels) / across) + bool(heading))
    grid = place.subgridspec(rows + 1, columns, height_ratios=[strip, *[1] * rows])
    ax.set_subplotspec(grid[0, :])
    handles = [ax.plot([], [], **look)[0] for look in legend.values()]
    ax.legend(
        handles, labels, title=heading, ncols=across, loc="center", frameon=False,
        fontsize="small", title_fontsize="small",
    )  # fmt: skip
    # A figure of our own is as tall as the ticks of a downward axis need.
    ax.set(yticks=range(rows), ylim=(rows, -1))
    ax.set_axis_off()
    panels = []
    for i, title in enumerate(_wrapped(titles, letters // columns + 2)):
        panel = ax.figure.add_subplot(grid[1 + i // columns, i % columns])
        panel.set_title(title, fontsize=8)
        panel.spines[["top", "right"]].set_visible(False)
        panel.tick_params(labelsize=8, length=2, which="major")
        panels.append(panel)
    return panels


def _wrapped(titles: Sequence[Sequence[str]], width: int) -> list[str]:
    """Every title breaks at the same phrases, so that they can be read across."""
    wrapped, used = [""] * len(titles), 0
    for phrases in zip(*titles, strict=True):
        longest = max(map(len, phrases))
        joint = "" if not used else ", " if used + 2 + longest <= width else "\n"
        used = longest + (used + 2 if joint == ", " else 0)
        wrapped = [a + joint + marks.text(b, width) for a, b in zip(wrapped, phrases, strict=True)]
    return wrapped


def _label_edges(panels: Sequence[Axes], columns: int, x: str, y: str) -> None:
    for i, panel in enumerate(panels):
        if i + columns >= len(panels):
            panel.set_xlabel(x, fontsize=9)
        if i % columns:
            panel.tick_params(labelleft=False)
        else:
            panel.set_ylabel(y, fontsize=9)
        with_fonts(panel)


def _columns_for(levels: pd.DataFrame) -> int:
    """As many as keep the last factors' levels in step down each column."""
    columns = 1
    for key in levels.columns[::-1]:
        if columns * levels[key].nunique() > _MOST_COLUMNS:
            break
        columns *= levels[key].nunique()
    return (
        columns if columns > 1 and len(levels) <= 4 * columns else min(len(levels), _MOST_COLUMNS)
    )


def _looks(layout: Layout, markers: bool = True) -> dict[str, Look]:
    """Methods often agree, so each has its own line, and a marker through which others show."""
    hollow: Look = {"markerfacecolor": "none", "markersize": 4} if markers else {"marker": ""}
    return {
        name: marks.style(i) | hollow | {"linestyle": _LINES[i % len(_LINES)], "linewidth": 1.1}
        for i, name in enumerate(layout.series.unique())
    }


def _along(layout: Layout) -> str | None:
    """The numeric factor with the most levels. Ties go to the gap, and then to the size."""
    rows = layout.rows
    numeric = [x for x in layout.keys[:-1] if rows[x].dtype.kind in "iuf"]
    counts = {x: rows[x].nunique() for x in numeric}
    counts["n"] = rows.groupby("scenario")["n"].nunique().max()
    best = max(counts, key=lambda x: (counts[x], x == "gap", x == "n"))
    return best if counts[best] > 1 else None


def _power(result: SimulationResult, ax: Axes) -> None:
    layout = result._layout
    x, looks = str(_along(layout)), _looks(layout)
    rows, ticks = layout.rows, np.unique(layout.rows[x])
    keys = [key for key in layout.keys if key != x and rows[key].nunique() > 1]
    cells = [cell for _, cell in rows.groupby(keys, sort=False)] if keys else [rows]
    firsts = [cell.index[0] for cell in cells[:_MOST_PANELS]]
    titles = [layout.label(first, keys) if keys else [] for first in firsts]
    columns = _columns_for(rows.loc[firsts, keys])
    panels = _panels(ax, titles, columns, looks, len(cells))
    for panel, cell in zip(panels, cells, strict=False):
        for name, line in cell.sort_values(x).groupby(layout.series, sort=False):
            bars, look = with_bars(line, layout.rate), looks[str(name)]
            panel.plot(line[x], bars["estimate"], **look)
            panel.vlines(line[x], bars["lower"], bars["upper"], color=look["color"], linewidth=0.7)
        marks.reference(panel.axhline, result.settings["alpha"])
        if x == "n":
            panel.set_xscale("log")
            panel.minorticks_off()
        shown = ticks[:: math.ceil(len(ticks) / (12 // columns + 1))]
        panel.set_xticks(shown, map(level_text, shown))
        panel.update_datalim([(ticks[0], 0), (ticks[-1], 1)])
        panel.set(ylim=(-0.04, 1.04), yticks=[0, 0.5, 1], xmargin=0.08)
    name = "Rows" if x == "n" else x[:1].upper() + x[1:].replace("_", " ")
    _label_edges(panels, columns, marks.text(name, 24), "Pass rate")


def _worst_cells(layout: Layout, badness: pd.Series, most: int) -> tuple[list[int], int]:
    """At most so many of the cells that have a value, in their order, and how many have one."""
    worst = badness.groupby(layout.cell).max().dropna()
    return sorted(worst.nlargest(most).index), len(worst)


def _thinned(values: Array, most: int) -> Array:
    return values[np.linspace(0, len(values) - 1, min(most, len(values))).round().astype(np.intp)]


def _zip(result: SimulationResult, ax: Axes) -> None:
    layout, drawn = result._layout, result._columns
    rows, has_intervals = layout.rows, layout.rows["coverage"].notna()
    count = layout.series[has_intervals].nunique()
    columns = count if 1 < count <= _MOST_COLUMNS else min(has_intervals.sum(), _MOST_COLUMNS)
    most = max(1, _MOST_ZIP_ROWS * columns // count)
    shortfall = (1 - rows["alpha"] - rows["coverage"]) * np.sqrt(rows["tested"])
    cells, _ = _worst_cells(layout, shortfall, most)
    shown = rows.index[has_intervals & np.isin(layout.cell, cells)][:_MOST_PANELS]
    titles = [[layout.series[i], *layout.label(i)] for i in shown]
    looks = {
        "covers the truth": {"color": marks.COLOURS[5]},
        "misses it": {"color": marks.COLOURS[1]},
    }
    panels = _panels(ax, titles, columns, looks, has_intervals.sum())
    first_of: dict[tuple[int, str], Axes] = {}
    for panel, i in zip(panels, shown, strict=True):
        estimate, lower, upper = (
            drawn[x][i] - rows["truth"][i] for x in ("estimate", "lower", "upper")
        )
        # The share of the interval's arm that it takes to reach the truth is over 1 in a miss.
        arm = np.where(estimate > 0, estimate - lower, upper - estimate)
        order = np.argsort(np.abs(estimate) / np.maximum(arm, 1e-12))
        order = _thinned(order[~np.isnan(lower + upper)[order]], _MOST_INTERVALS)
        misses = (lower[order] > 0) | (upper[order] < 0)
        colours = np.where(misses, *(x["color"] for x in reversed(looks.values())))
        centiles = 100 * (np.arange(len(order)) + 0.5) / len(order)
        panel.hlines(centiles, lower[order], upper[order], colors=colours.tolist(), linewidth=0.6)
        panel.axvline(0, color="black", linewidth=0.7)
        panel.axhline(100 * (1 - result.settings["alpha"]), color="black", linewidth=0.7, ls="--")
        panel.set(ylim=(0, 101), yticks=[0, 50, 100])
        panel.locator_params(axis="x", nbins=4)
        if (first := first_of.setdefault((layout.cell[i], rows["scale"][i]), panel)) is not panel:
            panel.sharex(first)
            panel.autoscale(axis="x")
    _label_edges(panels, columns, "Interval − truth", "Centile")


def _tail(result: SimulationResult, rows: Any) -> Array:
    """The p-value, or 1 less the probability. It is NaN where there was no test."""
    p_value, probability = (result._columns[x][rows] for x in ("p_value", "probability"))
    return np.where(np.isnan(p_value), 1 - probability, p_value)


def _p_values(result: SimulationResult, ax: Axes) -> None:
    layout, alpha = result._layout, result.settings["alpha"]
    rows, looks = layout.rows, _looks(layout, markers=False)
    for_all = rows["null"].groupby(layout.cell).transform("all")
    among = next(x for x in (for_all, rows["null"], ~rows["null"]) if x.any())
    cells, count = _worst_cells(layout, rows[layout.rate].where(among), 4 * _MOST_COLUMNS)
    firsts = np.searchsorted(layout.cell, cells)
    columns = _columns_for(rows.loc[firsts, layout.keys])
    panels = _panels(ax, [layout.label(i) for i in firsts], columns, looks, count)
    levels = np.union1d(np.linspace(0, 1, 101)[:-1] ** 2, [alpha, 0.999])
    for panel, cell in zip(panels, cells, strict=True):
        for i in np.flatnonzero(among & (layout.cell == cell)):
            tail = np.sort(_tail(result, i))
            shares = np.searchsorted(tail, levels, side="right") / len(tail)
            panel.plot(np.sqrt(levels), np.sqrt(shares), **looks[layout.series[i]])
        panel.plot([0, 1], [0, 1], color=marks.GREY, linewidth=0.8, zorder=0)
        marks.reference(panel.axvline, alpha**0.5, dashed=False)
        for axis in (panel.xaxis, panel.yaxis):
            axis.set_ticks(np.sqrt(ticks := [0, alpha, 0.5, 1]), map(level_text, ticks))
        panel.set(xlim=(0, 1), ylim=(-0.02, 1.02))
    _label_edges(panels, columns, "Level", "Share at or under it")


def _pairs(result: SimulationResult, ax: Axes) -> None:
    from scipy.special import ndtri

    layout = result._layout
    row_of = pd.DataFrame({"cell": layout.cell, "series": layout.series}).reset_index()
    row_of = row_of.pivot(index="cell", columns="series", values="index")
    pairs = (row_of[[*pair]].dropna() for pair in combinations(layout.series.unique(), 2))
    shared = [pair.astype(int) for pair in pairs if len(pair)]
    shown, passes = shared[: _MOST_PANELS // 2], result._columns["passes"]
    agree = (np.equal(*passes[pair.to_numpy().T]).mean() for pair in shown)
    dot: Look = {"linestyle": "", "marker": "o", "markeredgewidth": 0}
    looks: dict[str, Look] = {
        "the same decision": dot | {"color": marks.COLOURS[0]},
        "different decisions": dot | {"color": marks.COLOURS[1], "marker": "s"},
    }
    titles = [[f"{share:.1%} agree"] for share in agree]
    panels = _panels(ax, titles, min(len(shown), 3), looks, len(shared))
    ticks = np.array([0.999, 0.5, result.settings["alpha"]])
    line = -ndtri(ticks[-1])
    for panel, pair in zip(panels, shown, strict=True):
        rows = pair.to_numpy().T
        tails, differ = _tail(result, rows).reshape(2, -1), np.not_equal(*passes[rows]).ravel()
        points = _thinned(np.flatnonzero(~np.isnan(tails).any(axis=0)), _MOST_POINTS)
        x, y = -ndtri(tails[:, points].clip(1e-4, 1 - 1e-4))
        for kind, look in zip((~differ[points], differ[points]), looks.values(), strict=True):
            panel.plot(x[kind], y[kind], **look, markersize=2.5, alpha=0.6)
        panel.axline((0, 0), slope=1, color=marks.GREY, linewidth=0.8, zorder=0)
        marks.reference(panel.axhline, line)
        marks.reference(panel.axvline, line)
        for axis, name in zip((panel.xaxis, panel.yaxis), pair.columns, strict=True):
            axis.set_ticks(-ndtri(ticks), map(level_text, ticks))
            axis.set_label_text(marks.text(name, 26), fontsize=8)
        panel.set(xlim=(-4, 4), ylim=(-4, 4), box_aspect=1)
        with_fonts(panel)


def _with_replicates(has_data: Callable[[Layout], object]) -> Callable[[SimulationResult], bool]:
    def applies(result: SimulationResult) -> bool:
        enough = result._columns and result.settings["replicates"] >= _FEWEST_REPLICATES
        return bool(enough and has_data(result._layout))

    return applies


PLOTS: dict[str, Plot[SimulationResult]] = {
    "power": Plot(
        _power,
        "The pass rate of each method's own decision, on its own scale, ± 2 Monte Carlo errors. "
        "The line is alpha.",
        lambda result: _along(result._layout) is not None,
        row_height=1.45,
    ),
    "pass-rates": Plot(
        _pass_rates,
        "The verdict's pass rates by scenario, scale and size, with those of a method's own "
        "decision where they differ. The line is alpha.",
        _has_few_rows,
        row_height=0.5,
    ),
    "zip": Plot(
        _zip,
        "The replicates' intervals, ranked by how nearly they miss the truth. With the stated "
        "coverage, the misses begin at the dashed line. Of many cells, it shows those that fall "
        "furthest short.",
        _with_replicates(lambda layout: layout.rows["coverage"].notna().any()),
        row_height=1.65,
    ),
    "p-values": Plot(
        _p_values,
        "The share of replicates with a p-value, or 1 less a probability, at or under each level, "
        "on square-root axes. The cells are the nulls, if there are any, where a valid test stays "
        "on or under the diagonal. Where there are many, these pass most often.",
        _with_replicates(lambda layout: layout.rows["tested"].any()),
        row_height=1.55,
    ),
    "agreement": Plot(
        _pairs,
        "One method's p-value, or 1 less its probability, against another's on the same data "
        "sets, over all cells and on normal-quantile axes. The dashed lines are alpha.",
        _with_replicates(lambda layout: len(set(layout.cell)) < len(layout.cell)),
        row_height=1.7,
    ),
}
