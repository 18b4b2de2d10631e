"""What is done to a drawn plot: fonts for its letters, and room inside it for its legend."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.legend import Legend

OUR_LEGEND = "validity-legend"
_MOST_ROOM = 0.55


@cache
def _letters_of(file: str) -> frozenset[int]:
    from matplotlib.font_manager import get_font

    try:
        return frozenset(get_font(file).get_charmap())
    except (OSError, RuntimeError):  # Such as a font of bitmaps.
        return frozenset()


@cache
def font_for(letter: str) -> str | None:
    """The family of an installed font that has this letter, Matplotlib's own before any other."""
    from matplotlib.font_manager import FontProperties, findfont, fontManager

    # Last Resort has a box for every letter.
    names = {x.name for x in fontManager.ttflist if "Last" not in x.name and x.style == "normal"}
    for name in sorted(names, key=lambda name: (name != "DejaVu Sans", "Sans" not in name, name)):
        if ord(letter) in _letters_of(findfont(FontProperties(family=[name]))):
            return name
    return None


def with_fonts(ax: Axes) -> None:
    from matplotlib.text import Text

    for text in [*ax.get_xticklabels(), *ax.get_yticklabels(), *ax.findobj(Text)]:
        needed = (font_for(letter) for letter in text.get_text() if not letter.isascii())
        text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *filter(None, needed)])))


def make_room_for_legend(ax: Axes) -> None:
    """As many columns as fit, in a strip added above the data."""
    if (legend := ax.get_legend()) is None or legend.get_gid() != OUR_LEGEND:
        return
    figure = ax.get_figure(root=True)
    assert figure is not None
    if engine := figure.get_layout_engine():
        engine.execute(figure)
    handles, labels = legend.legend_handles, [text.get_text() for text in legend.get_texts()]
    title = legend.get_title().get_text()
    for columns in range(min(len(labels), 4), 0, -1):
        legend = add_legend(ax, handles, labels, title, columns)
        with_fonts(ax)
        if legend.get_window_extent().width <= ax.bbox.width:
            break
    share = min(legend.get_window_extent().height / ax.bbox.height + 0.02, _MOST_ROOM)
    bottom, top = ax.get_ylim()
    if not ax.yaxis_inverted():  # The strip is no part of the scale.
        ax.set_yticks([tick for tick in ax.get_yticks() if bottom <= tick <= top])
    ax.set_ylim(bottom, bottom + (top - bottom) / (1 - share))


def add_legend(
    ax: Axes, handles: list[Any], labels: list[str], title: str | None, columns: int = 1
) -> Legend:
    legend = ax.legend(
        handles,
        labels,
        title=title or None,
        ncols=columns,
        loc="upper left",
        alignment="left",
        fontsize="small",
        title_fontsize="small",
        borderaxespad=0.2,
        handletextpad=0.4,
        columnspacing=0.8,
        labelspacing=0.25,
        facecolor="white",
        edgecolor="none",
    )
    legend.set(gid=OUR_LEGEND, in_layout=False)
    return legend
