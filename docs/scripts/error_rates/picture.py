"""The picture that leads docs/error-rates.md."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from docs.scripts.error_rates.power import OLD
from docs.scripts.error_rates.wording import read
from tests.simulations.trials import ALPHA
from validity.results.marks import COLOURS, GREY


def draw(path: Path) -> None:
    nulls, confirmed = (read(x).set_index("name") for x in ("random-screen", "random-worst"))
    figure = Figure(figsize=(10, 4), layout="constrained")
    left, right = figure.subplots(1, 2, width_ratios=[1.4, 1])
    ordered = nulls["passes"].sort_values(kind="stable")
    left.plot(ordered.to_numpy(), "o", color=COLOURS[0], markersize=2.5, label="in the screen")
    places = ordered.index.get_indexer(confirmed.index)
    looks = {"color": COLOURS[1], "markerfacecolor": "none"}
    left.plot(places, confirmed["passes"], "s", label="the worst, in fresh data sets", **looks)
    left.axhline(ALPHA, color=GREY, linestyle="--", linewidth=0.8, label="α")
    left.set(title=f"False passes in {len(nulls)} random nulls", ylabel="Share of data sets")
    left.set_xlabel("Populations, in order of their rate")

    names = {"passes": "the verdict"} | {x: f"version {x}" for x in OLD}
    means = read("power").query("by == 'n'").set_index("level")[[*names]].rename(columns=names)
    places = np.arange(len(means))
    for name, colour, marker in zip(means, COLOURS, "os^", strict=False):
        right.plot(places, means[name], marker=marker, color=colour, label=name)
    right.set_xticks(places, [f"{int(n):,}" for n in means.index])
    right.set(title="Power in random populations", xlabel="Rows", ylim=(0, 1))
    for ax in (left, right):
        ax.spines[["top", "right"]].set_visible(False)
        ax.legend(frameon=False, loc="upper left")
    figure.savefig(path, dpi=110, metadata={"Software": None})
