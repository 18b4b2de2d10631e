"""A figure for every result. Each kind of plot draws on one Matplotlib axes."""

from typing import TYPE_CHECKING, Any

from validity.errors import InputError, one_of
from validity.output.plots import audits, falsification, studies
from validity.output.plots.marks import Plot
from validity.results.base import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_PLOTS = falsification.PLOTS | studies.PLOTS | audits.PLOTS


def plots_of(result: Result) -> dict[str, Plot]:
    """The plots that this result has the data for, the default one first."""
    if not isinstance(result, Result):
        raise InputError(f"Expected a result, not {type(result).__name__}.")
    return {kind: found for kind, found in _PLOTS[result.kind].items() if found.applies(result)}


def plot(result: Result, kind: str | None = None, *, ax: "Axes | None" = None) -> "Figure":
    """Draw a result, in colours that colour-blind readers can tell apart.

    Args:
        result: Any result.
        kind: Which plot. `None` takes the result's main one, and an unknown kind lists the others.
        ax: The axes to draw on. `None` makes a new figure. No global style is changed.
    """
    available = plots_of(result)
    chosen = available[next(iter(available)) if kind is None else one_of("plot", kind, available)]
    if ax is None:
        from matplotlib import pyplot

        return drawn(chosen, result, pyplot.figure)
    chosen.draw(result, ax)
    figure: Any = ax.get_figure(root=True)
    return figure


def drawn(chosen: Plot, result: Result, new_figure: Any) -> "Figure":
    """The plot on a figure of its own, as tall as its labelled rows need."""
    figure = new_figure(figsize=(7, 3.8), layout="constrained")
    ax = figure.add_subplot()
    chosen.draw(result, ax)
    ax.spines[["top", "right"]].set_visible(False)
    if ax.yaxis_inverted():
        figure.set_figheight(1.5 + chosen.row_height * len(ax.get_yticks()))
    return figure
