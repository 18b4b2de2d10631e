"""The plots of the latent-construct test."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from validity.output.plots import marks
from validity.output.plots.falsification import BAYESIAN
from validity.results.plot import Plot, add_plots
from validity.studies.latent.result import LatentConstruct, by_quantity

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def _curves(result: LatentConstruct, ax: Axes) -> None:
    for position, (_, bins, look) in enumerate(marks.by_group(result.curves, "outcome")):
        width = 2.5 if position < 2 else 0.8  # The contrast is between the first two.
        ax.plot(bins["score"], bins["fitted"], color=look["color"], linewidth=width)
        area = 24 * bins["rows"] / bins["rows"].max()
        ax.scatter(bins["score"], bins["observed"], area, linewidths=0, alpha=0.7, **look)
    marks.group_legend(ax, result.curves, "outcome")
    ax.set(xlabel=marks.text(result.settings["score"]), ylabel="Share true", ylim=(-0.03, 1.03))


def _of_proxies(result: LatentConstruct, ax: Axes, quantities: list[str], label: str) -> None:
    table = by_quantity(result.table)
    marks.dodged_forest(ax, table[table["quantity"].isin(quantities)], "permissible", "quantity")
    ax.set_xlabel(marks.interval_label(label, result))


def _accuracy(result: LatentConstruct, ax: Axes) -> None:
    _of_proxies(result, ax, ["sensitivity", "specificity"], "Share")


def _bias(result: LatentConstruct, ax: Axes) -> None:
    _of_proxies(result, ax, ["false positive bias", "true positive bias"], "Log odds ratio")
    marks.reference(ax.axvline, 0)


add_plots(
    LatentConstruct,
    {
        "curves": Plot(
            _curves,
            "The model's curves, with the shares seen in each bin of the score. A point's area "
            "follows its rows. The construct is never seen, so it has no points.",
        ),
        "posterior": replace(
            BAYESIAN["posterior"],
            caption="The posterior of the skill on the construct, less that on the impermissible "
            "outcome.",
        ),
        "accuracy": Plot(_accuracy, "How well each proxy measures the construct.", row_height=0.6),
        "bias": Plot(
            _bias,
            "Each proxy's bias. Positive means that it is true more often with the impermissible "
            "outcome, given the construct.",
            row_height=0.6,
        ),
    },
)
