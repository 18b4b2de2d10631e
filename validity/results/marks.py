"""What the plots share: colours, safe labels, legends, lines by group, and the forest plot."""

import math
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from validity.data.table import as_list
from validity.results.base import Result
from validity.results.finishing import add_legend, font_for
from validity.results.summary import is_withheld
from validity.runtime.text import level, printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes
else:  # Matplotlib is slow to import, and only a drawing needs it.
    Axes = Any

Look = dict[str, Any]  # Keywords for Matplotlib.

# Okabe and Ito's palette. Markers differ too, so that no meaning rests on colour alone.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_MARKERS = "os^Dv<>P"
GREY = "#666666"
VERDICTS: dict[str, Look] = {
    "pass": {"color": COLOURS[0], "marker": "o"},
    "pass, not clean": {"color": COLOURS[1], "marker": "s"},
    "no pass": {"color": GREY, "marker": "o", "markerfacecolor": "white"},
    "not tested": {"color": GREY, "marker": "x"},
}
_MOST_LABELS = 60
_LETTERS_AN_INCH = 5  # Of the axes, for a line of a row's label.
_MOST_IN_LEGEND = 14
IN_REPORT: ContextVar[Sequence[Result]] = ContextVar("in_report", default=())


def text(label: object, most: int = 48) -> str:
    """A user's label, shortened in the middle if long, and never read as mathematics."""
    shown = printable(label)
    if len(shown) > most:
        shown = f"{shown[: most // 2]}…{shown[1 - most // 2 :]}"
    # A letter that no installed font has would be a box, and shows as its code point.
    letters = (x if x.isascii() or font_for(x) else f"[U+{ord(x):04X}]" for x in shown)
    return "".join(letters).replace("$", r"\$")


def style(position: int) -> Look:
    return {"color": COLOURS[position % len(COLOURS)], "marker": _MARKERS[position % len(_MARKERS)]}


def outcomes_of(result: Result) -> list[str]:
    roles = (result.settings.get(role) or [] for role in ("impermissible", "permissible"))
    return [str(name) for role in roles for name in as_list(role)]


def positions(names: Sequence[str]) -> dict[str, int]:
    """Each name's `style`, the same throughout a report. One result's differ while colours last."""
    sets, taken = [*map(outcomes_of, IN_REPORT.get()), names], dict[str, int]()
    for name in dict.fromkeys(x for among in sets for x in among):
        beside = {taken[x] % len(COLOURS) for xs in sets if name in xs for x in xs if x in taken}
        free = range(len(taken), len(taken) + len(COLOURS))
        taken[name] = next((x for x in free if x % len(COLOURS) not in beside), len(taken))
    return taken


def by_group(table: pd.DataFrame, key: str) -> Iterator[tuple[object, pd.DataFrame, Look]]:
    for position, (name, rows) in enumerate(table.groupby(key, sort=False)):
        yield name, rows, style(rows["style"].iloc[0] if "style" in rows else position)


def legend(ax: Axes, styles: dict[Any, Look], title: str | None = None) -> None:
    from matplotlib.lines import Line2D

    shown = list(styles.items())[:_MOST_IN_LEGEND]
    if len(shown) < len(styles):
        title = f"first {len(shown)} of {len(styles)}"
    no_line: Look = {"linestyle": ""}
    handles = [Line2D([], [], **no_line | look) for _, look in shown]
    labels = [text(name, 34) for name, _ in shown]
    add_legend(ax, handles, labels, title and text(title))


def group_legend(ax: Axes, table: pd.DataFrame, key: str, title: str | None = None) -> None:
    legend(ax, {name: look for name, _, look in by_group(table, key)}, title)


def reference(line: Callable[..., object], at: float, dashed: bool = True) -> None:
    line(at, color=GREY, linewidth=0.8, linestyle="--" if dashed else ":", zorder=0)


def interval_label(
    what: str, result: Result, lower: pd.Series | None = None, kind: str = ""
) -> str:
    """`lower` has the intervals' lower ends, if some may be absent."""
    label = f"{what}, with {level(result.settings['alpha'])} {kind}interval"
    if lower is None or lower.notna().all():
        return label
    return f"{label} where there is one" if lower.notna().any() else what


def verdicts(table: pd.DataFrame) -> np.ndarray:
    clean, cautioned, inconclusive, untested = VERDICTS
    kinds = [table["clean_pass"], table["verdict"] == "DISCRIMINANT", is_withheld(table)]
    return np.select(kinds, [clean, cautioned, untested], inconclusive)


def label_rows(ax: Axes, labels: Iterable[object]) -> None:
    """Label rows from the top down, or every few of them where there are too many to read."""
    width = int(_LETTERS_AN_INCH * ax.bbox.width / ax.figure.dpi)
    shown = [textwrap.fill(text(label), width, break_long_words=False) for label in labels]
    step = math.ceil(len(shown) / _MOST_LABELS)
    ax.set_yticks(range(0, len(shown), step), shown[::step])
    ax.set_ylim(len(shown) - 0.5, -0.5)
    ax.locator_params(axis="x", nbins=5 if width > 20 else 3)  # Long labels leave the axis narrow.


def intervals(ax: Axes, y: np.ndarray | pd.Series, rows: pd.DataFrame, look: Look) -> None:
    ax.hlines(y, rows["lower"], rows["upper"], color=look["color"], linewidth=1.5)
    ax.plot(rows["estimate"], y, linestyle="", markersize=5, **look)


def forest(ax: Axes, table: pd.DataFrame, labels: Iterable[object]) -> None:
    """A row for each `estimate`, with its `lower` and `upper`, marked by its verdict."""
    row_verdicts = verdicts(table)
    present = {name: look for name, look in VERDICTS.items() if name in row_verdicts}
    for name, look in present.items():
        intervals(ax, np.flatnonzero(row_verdicts == name), table[row_verdicts == name], look)
    label_rows(ax, labels)
    legend(ax, present)


def dodged_forest(ax: Axes, table: pd.DataFrame, row: str, series: str) -> None:
    """A row for each value of `row`, with an interval for each value of `series` side by side."""
    y, labels = pd.factorize(table[row])
    count = table[series].nunique()
    for position, (_, rows, look) in enumerate(by_group(table.assign(_y=y), series)):
        intervals(ax, rows["_y"] + 0.55 * (position - (count - 1) / 2) / count, rows, look)
    label_rows(ax, labels)
    group_legend(ax, table, series)


def zero_and_margin(result: Result, line: Callable[..., object]) -> None:
    reference(line, 0)
    if result.settings["margin"]:
        reference(line, result.settings["margin"], dashed=False)


def with_bars(table: pd.DataFrame, rate: str) -> pd.DataFrame:
    reach = 2 * table[f"{rate}_error"]
    lower, upper = ((table[rate] + sign * reach).clip(0, 1) for sign in (-1, 1))
    return table.assign(estimate=table[rate], lower=lower, upper=upper)
