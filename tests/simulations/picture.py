"""The picture that leads docs/error-rates.md."""

import numpy as np
from matplotlib.figure import Figure

from validity.output.plots.marks import COLOURS, GREY

LOOKS = {
    "pass_rate": {"label": "passes", "color": COLOURS[1], "marker": "s", "markerfacecolor": "none"},
    "clean_pass_rate": {"label": "clean passes", "color": COLOURS[0], "marker": "o"},
}


def draw(named, random, path):
    figure = Figure(figsize=(10, 4.2), layout="constrained")
    left, right = figure.subplots(1, 2, width_ratios=[1, 1.15])
    ordered = random.sort_values(["pass_rate", "clean_pass_rate"])
    for column, look in LOOKS.items():
        left.plot(named[column], np.arange(len(named)), linestyle="", markersize=6, **look)
        right.plot(np.arange(len(ordered)), ordered[column], linestyle="", markersize=3, **look)
    left.set_yticks(np.arange(len(named)), named["scenario"])
    left.invert_yaxis()
    left.axvline(0.05, color=GREY, linestyle="--", linewidth=0.8)
    right.axhline(0.05, color=GREY, linestyle="--", linewidth=0.8)
    left.set(title="Named nulls", xlabel="Share of data sets; the line is α")
    right.set(title=f"{len(random)} nulls drawn at random", ylabel="Share of data sets")
    right.set_xlabel("Populations, in order of their pass rate")
    right.legend(frameon=False)
    for ax in (left, right):
        ax.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110, metadata={"Software": None})
