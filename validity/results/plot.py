"""A kind of plot, and the plots that each class of result has."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from validity.errors import InputError
from validity.results.base import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes

R = TypeVar("R", bound=Result)
R_contra = TypeVar("R_contra", bound=Result, contravariant=True)


@dataclass(frozen=True)
class Plot(Generic[R_contra]):
    """One way to draw a result, for `plot` and for reports.

    Attributes:
        draw: Draws the result on the Matplotlib axes that it is given.
        caption: What a report says under the figure.
        applies: Whether a result has the data for this plot.
        row_height: Inches for each labelled row, in a plot whose y-axis runs downwards.
    """

    draw: Callable[[R_contra, "Axes"], object]
    caption: str
    applies: Callable[[R_contra], bool] = lambda result: True
    row_height: float = 0.3


_PLOTS: dict[type, dict[str, Plot[Any]]] = {}


def add_plots(result: type[R], plots: Mapping[str, Plot[R]]) -> None:
    for kind, plot in plots.items():
        # A report names each figure's file after its kind.
        if not re.fullmatch(r"[\w-]+", kind, re.ASCII) or not isinstance(plot, Plot):
            raise InputError(f"The plot {kind!r} must be a Plot, named by letters, digits and -.")
    _PLOTS.setdefault(result, {}).update(plots)


def plots_of(result: R) -> dict[str, Plot[R]]:
    """The plots that this result has the data for: its class's first, then those it inherits."""
    if not isinstance(result, Result):
        raise InputError(f"Expected a result, not {type(result).__name__}.")
    plots: dict[str, Plot[R]] = {}
    for ancestor in type(result).__mro__:
        plots |= {k: plot for k, plot in _PLOTS.get(ancestor, {}).items() if k not in plots}
    return {kind: plot for kind, plot in plots.items() if plot.applies(result)}
