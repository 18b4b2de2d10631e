"""The plots of the latent-construct test."""

from validity.results import marks
from validity.results.marks import Axes, zero_and_margin
from validity.results.plot import Plot
from validity.studies.falsification.plots import coloured, prior_beside
from validity.studies.latent.result import LatentConstruct, by_quantity

_BIAS = (
    "Each proxy's bias. Positive means that it is true more often with the impermissible outcome, "
    "given the construct."
)


def _curves(result: LatentConstruct, ax: Axes) -> None:
    curves = coloured(result, result.curves.dropna(how="all", subset=["fitted", "observed"]))
    for position, (_, bins, look) in enumerate(marks.by_group(curves, "outcome")):
        width = 2.5 if position < 2 else 0.8  # The contrast is between the first two.
        ax.plot(bins["score"], bins["fitted"], color=look["color"], linewidth=width)
        area = 24 * bins["rows"] / bins["rows"].max()
        ax.scatter(bins["score"], bins["observed"], area, linewidths=0, alpha=0.7, **look)
    marks.group_legend(ax, curves, "outcome")
    ax.set(xlabel=marks.text(result.settings["score"]), ylabel="Share true", ylim=(-0.03, 1.03))


def _posterior(result: LatentConstruct, ax: Axes) -> None:
    groups, looks = result.evidence.draws.groups if result.evidence.draws else {}, {}
    draws = groups["posterior"]
    for k, (name, label) in enumerate({"delta": "without", "direct_delta": "with"}.items()):
        if name in draws:
            look = {"color": marks.style(k)["color"], "linestyle": "-"}
            ax.hist(draws[name].ravel(), 50, density=True, histtype="step", **look)
            looks[f"{label} direct effects"] = look
    prior, margin = groups["prior"]["delta"].ravel(), result.settings["margin"]
    marks.legend(ax, looks | {"the prior": prior_beside(ax, prior, draws["delta"], margin)})
    zero_and_margin(result, ax.axvline)
    ax.set(xlabel="Contrast on the skill scale", ylabel="Density")


def _is_estimated(result: LatentConstruct) -> bool:
    return result.withheld is None


def _of_proxies(result: LatentConstruct, ax: Axes, quantities: list[str], label: str) -> None:
    table = by_quantity(result.table)
    marks.dodged_forest(ax, table[table["quantity"].isin(quantities)], "permissible", "quantity")
    ax.set_xlabel(marks.interval_label(label, result))


def _accuracy(result: LatentConstruct, ax: Axes) -> None:
    _of_proxies(result, ax, ["sensitivity", "specificity"], "Share")


def _bias(result: LatentConstruct, ax: Axes) -> None:
    _of_proxies(result, ax, ["false positive bias", "true positive bias"], "Log odds ratio")
    marks.reference(ax.axvline, 0)


PLOTS: dict[str, Plot[LatentConstruct]] = {
    "curves": Plot(
        _curves,
        "The shares seen in each bin of the score, with the model's curves unless they are "
        "withheld. A point's area follows its rows. The construct is never seen.",
    ),
    "posterior": Plot(
        _posterior,
        "The posterior of the skill on the construct, less that on the impermissible outcome.",
        _is_estimated,
    ),
    "accuracy": Plot(_accuracy, "Each proxy's accuracy for the construct.", _is_estimated, 0.6),
    "bias": Plot(_bias, _BIAS, _is_estimated, 0.6),
}
