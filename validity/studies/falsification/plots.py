"""The plots of one falsification test, and of a posterior."""

from collections.abc import Callable
from typing import cast

import numpy as np
import pandas as pd

from validity.methods.draws import Draws
from validity.methods.method import Evidence
from validity.results import marks
from validity.results.base import Result
from validity.results.marks import Axes, Look, zero_and_margin
from validity.results.plot import Plot
from validity.studies.falsification.result import FalsificationResult

_FURTHEST = 5


def _against(result: Result) -> str:
    return f"against {marks.text(result.settings['impermissible'], 30)}"


def _on_its_scale(result: Result) -> str:
    what = "gain in the contrast" if result.kind == "compare_scores" else "contrast"
    return f"{what} on the {result.settings['scale']} scale"


def coloured(result: Result, table: pd.DataFrame, key: str = "outcome") -> pd.DataFrame:
    """The table with each outcome's `style`, which is the same in every plot.

    Where each outcome has one series, a cut or a class stands for it. Otherwise those take
    colours that no outcome has.
    """
    names, series = marks.outcomes_of(result), [*table[key].unique()]
    outcome = dict(zip(series, names if len(series) == len(names) else series, strict=True))
    return table.assign(style=table[key].map(outcome).map(marks.positions([*names, *series])))


def proxy_intervals(result: Result, ax: Axes, table: pd.DataFrame) -> None:
    """A row for each `permissible` proxy, in its colour."""
    table = coloured(result, table, "permissible")
    for y, (_, rows, look) in enumerate(marks.by_group(table, "permissible")):
        marks.intervals(ax, np.array([y]), rows, look)
    marks.label_rows(ax, table["permissible"])


def _shares(result: FalsificationResult, ax: Axes) -> None:
    table = coloured(result, result.binned["shares"])
    for _, rows, look in marks.by_group(table, "outcome"):
        edges = np.append(rows["left"], rows["right"].iloc[-1])
        ax.stairs(rows["relative"], edges, baseline=None, color=look["color"], linewidth=1.5)
        ax.plot((edges[1:] + edges[:-1]) / 2, rows["relative"], linestyle="", markersize=3, **look)
    marks.reference(ax.axhline, 1)
    marks.group_legend(ax, table, "outcome")
    label = f"Percentile of {marks.text(result.settings['score'])}"
    ax.set(xlabel=label, ylabel="Share, relative to the base rate", xlim=(0, 100))


def _contrasts(result: FalsificationResult, ax: Axes) -> None:
    scale = result.settings["scale"]  # The first two saved formats have every scale.
    table = coloured(result, result.table[result.table["scale"] == scale], "permissible")
    tests, looks = table.groupby("method", sort=False), {}
    for position, (method, of_test) in enumerate(tests):
        mark: Look = {"marker": "o", "markerfacecolor": "white"} if position else {"marker": "o"}
        shift = 0.3 * (position - (tests.ngroups - 1) / 2)
        for y, (_, rows, look) in enumerate(marks.by_group(of_test, "permissible")):
            marks.intervals(ax, np.array([y + shift]), rows, look | mark)
        looks[f"{scale} scale, {method}"] = mark | {"color": marks.GREY}
    marks.label_rows(ax, table["permissible"].unique())
    marks.legend(ax, looks)
    zero_and_margin(result, ax.axvline)
    ax.set_xlabel(marks.interval_label(f"Contrast {_against(result)}", result, table["lower"]))


def _outline(ax: Axes, density: np.ndarray | pd.Series, edges: np.ndarray, colour: str) -> None:
    ax.stairs(density, edges, color=colour, fill=True, alpha=0.25)
    ax.stairs(density, edges, color=colour, linewidth=1.2)


def _differences(result: FalsificationResult, ax: Axes) -> None:
    table, rows_in = result.binned["histograms"], result.rows["evaluated"]
    middle, shown = result.binned.get("middle_histograms", table), ""
    if np.ptp(middle["left"]) < np.ptp(table["left"]) / 2:  # A few far rows would hide the rest.
        table, shown = middle, ", in the middle 98% of rows"
    table = coloured(result, table, "permissible")
    for _, rows, look in marks.by_group(table, "permissible"):
        edges = np.append(rows["left"], rows["right"].iloc[-1])
        _outline(ax, rows["rows"] / rows_in / np.diff(edges), edges, look["color"])
    marks.reference(ax.axvline, 0)
    marks.group_legend(ax, table, "permissible")
    against = f"Difference on the {result.settings['scale']} scale {_against(result)}"
    ax.set(xlabel=against + shown, ylabel="Density of rows")


def _ranks(result: FalsificationResult, ax: Axes) -> None:
    shares = result.evidence.details["rank_shares"]
    bars = ax.bar(shares["rank"], shares["share"], color=marks.COLOURS[0])
    if len(shares) <= 10:
        ax.bar_label(bars, fmt="{:.3f}")
        ax.set_xticks(shares["rank"])
    marks.reference(ax.axhline, 1 / len(shares))
    ax.margins(y=0.1)
    ax.set(xlabel="Rank of the impermissible loss (1 is best predicted)", ylabel="Share of rows")


def _calibration(result: FalsificationResult, ax: Axes) -> None:
    seen, outcomes = coloured(result, result.binned["deciles"]), result.outcomes
    curves = result.binned.get("curves", seen)  # With no fitted curve, a line joins the points.
    units = dict.fromkeys(seen["outcome"], "Share")
    for name, kind in outcomes["kind"][outcomes["base_rate"].isna()].items():
        if name in units:
            is_standard = kind == "continuous" and "curves" in result.binned
            units[name] = "Standardised mean" if is_standard else f"Mean {marks.text(name, 24)}"
    panels = _panels(ax, [*dict.fromkeys(units.values())])
    for name, rows, look in marks.by_group(seen, "outcome"):
        panel, curve = panels[units[name]], curves[curves["outcome"] == name]
        panel.plot(curve["score"], curve["mean"], color=look["color"])
        panel.plot(rows["score"], rows["mean"], linestyle="", markersize=5, **look)
        if "lower" in rows:  # The first saved format has no intervals.
            ends = rows["lower"], rows["upper"]
            panel.vlines(rows["score"], *ends, color=look["color"], alpha=0.6)
        panel.set(xlabel=marks.text(result.settings["score"]), ylabel=units[name])
    marks.group_legend(ax, seen, "outcome")


def _panels(ax: Axes, units: list[str]) -> dict[str, Axes]:
    """Axes for each unit, side by side in the place of these."""
    if len(units) == 1:
        return {units[0]: ax}
    ax.set_axis_off()
    width = 1 / (len(units) - 0.3)
    panels = {  # In the data's coordinates, so that they make room for the legend.
        unit: ax.inset_axes((i * width, 0, 0.7 * width, 1), transform=ax.transData)
        for i, unit in enumerate(units)
    }
    for panel in panels.values():
        panel.spines[["top", "right"]].set_visible(False)
    return panels


def _qq(result: FalsificationResult, ax: Axes) -> None:
    table = coloured(result, result.binned["quantiles"], "permissible")
    for _, rows, look in marks.by_group(table, "permissible"):
        ax.plot(rows["normal"], rows["difference"], linestyle="", markersize=3, **look)
    ax.axline((0, 0), slope=1, color=marks.GREY, linewidth=0.8, linestyle="--", zorder=0)
    marks.group_legend(ax, table, "permissible")
    ax.set(xlabel="Quantile of the fitted normal", ylabel="Quantile of the differences")


def prior_beside(ax: Axes, prior: np.ndarray, posterior: np.ndarray, margin: float) -> Look:
    """The prior's density where the posterior and the margin are, and as far as its own middle."""
    first, third = np.quantile(prior, [0.25, 0.75])
    low, high = min(posterior.min(), 0, third), max(posterior.max(), margin, first)
    pad = (high - low) / 10
    edges = np.linspace(low - pad, high + pad, 13 if third - first > high - low else 41)
    density = np.histogram(prior, edges)[0] / prior.size / np.diff(edges)
    look: Look = {"color": marks.GREY, "linestyle": "-."}
    ax.plot((edges[1:] + edges[:-1]) / 2, density, **look)
    return look


def _posterior(result: Result, ax: Axes) -> None:
    draws = cast(Draws, _evidence(result).draws)
    axes = draws.dims.get("delta", ())
    names = draws.coords[axes[0]] if axes else ("delta",)
    delta, looks = draws.groups["posterior"]["delta"].reshape(-1, len(names)), {}
    places = coloured(result, pd.DataFrame({"outcome": names}))["style"]
    for position, column in enumerate(delta.T):
        colour = marks.style(places[position])["color"]
        _outline(ax, *np.histogram(column, 50, density=True), colour)
        looks[names[position]] = {"color": colour, "linestyle": "-"}
    of, first = "", {}
    if len(names) > 1:
        of = " of the smallest"
        look: Look = {"color": "black", "linestyle": "--"}
        ax.stairs(*np.histogram(delta.min(axis=1), 50, density=True), baseline=None, **look)
        first["the smallest"] = look
    if (prior := draws.groups.get("prior", {}).get("delta")) is not None:
        least = prior.reshape(-1, len(names)).min(axis=1)
        first[f"the prior{of}"] = prior_beside(ax, least, delta, result.settings["margin"])
    zero_and_margin(result, ax.axvline)
    marks.legend(ax, first | looks)
    ax.set(xlabel=_on_its_scale(result).capitalize(), ylabel="Density")


def _contrast_check(under: str) -> Plot[Result]:
    def replicates(result: Result) -> np.ndarray | None:
        draws = _evidence(result).draws
        if not isinstance(draws, Draws) or not _has("predictive_checks")(result):
            return None
        return draws.groups.get(f"{under}_predictive", {}).get("contrast")

    def draw(result: Result, ax: Axes) -> None:
        table = _evidence(result).details["predictive_checks"]
        replicated = cast(np.ndarray, replicates(result)).reshape(-1, len(table))
        _against_replicates(ax, replicated, table["observed"], under)
        names = table.filter(["stratum", "permissible"]).astype(str)
        marks.label_rows(ax, map(": ".join, names.to_numpy()))
        ax.set_xlabel(f"Estimated {_on_its_scale(result)}")

    return Plot(
        draw,
        f"The {under} predictive check. The data's contrast should lie among those that the "
        f"{under} would give.",
        lambda result: replicates(result) is not None,
        0.45,
    )


def _against_replicates(ax: Axes, replicated: np.ndarray, observed: pd.Series, under: str) -> None:
    y, looks = np.arange(len(observed)), {}
    for share, width in {0.95: 1.5, 0.5: 5}.items():
        look: Look = {"color": "darkgrey", "linestyle": "-", "linewidth": width}
        lower, upper = np.quantile(replicated, [0.5 - share / 2, 0.5 + share / 2], axis=0)
        ax.hlines(y, lower, upper, **look)
        looks[f"{share:.0%} of {under} replicates"] = look | {"solid_capstyle": "butt"}
    point: Look = {"color": "black", "marker": "s"}
    ax.plot(observed, y, linestyle="", **point)
    marks.legend(ax, {"observed": point} | looks)


def _likelihood_checks(result: Result, ax: Axes) -> None:
    table = _evidence(result).details["likelihood_checks"]
    middle, reach = (table["upper"] + table["lower"]) / 2, (table["upper"] - table["lower"]) / 2
    place = ((table["observed"] - middle) / reach).fillna(0).clip(-_FURTHEST, _FURTHEST)
    y, labels = pd.factorize(table["check"] + " of " + table["of"])
    ax.axvspan(-1, 1, color=marks.GREY, alpha=0.2, linewidth=0)
    for _, rows, look in marks.by_group(table.assign(place=place, y=y), "under"):
        ax.plot(rows["place"], rows["y"], linestyle="", alpha=0.8, **look)
    marks.label_rows(ax, labels)
    marks.group_legend(ax, table, "under")
    ax.set_xlabel("Observed, in half-widths of the replicates' 95% interval")


def _prior_sensitivity(result: Result, ax: Axes) -> None:
    details = _evidence(result).details
    table = details["prior_sensitivity"]
    column = "prior_scale" if "prior_scale" in table else "factor"
    label = "Prior scale" if column == "prior_scale" else "Factor that stretches the priors"
    ax.plot(table[column], table["probability"], **marks.style(0))
    marks.reference(ax.axhline, 1 - result.settings["alpha"])
    marks.reference(ax.axvline, details.get("prior_scale", 1), dashed=False)
    ax.set(xscale="log", xlabel=label, ylabel="Probability", ylim=(-0.03, 1.03))
    ax.set_xticks(table[column], [f"{scale:.2g}" for scale in table[column]])
    ax.set_xticks([], minor=True)


def _evidence(result: Result) -> Evidence:
    return getattr(result, "evidence", None) or Evidence()


def _has(detail: str) -> Callable[[Result], bool]:
    return lambda result: detail in _evidence(result).details


def _has_draws(result: Result) -> bool:
    draws = _evidence(result).draws
    delta = draws.groups.get("posterior", {}).get("delta") if isinstance(draws, Draws) else None
    return delta is not None and delta.ndim <= 3


BAYESIAN: dict[str, Plot[Result]] = {
    "posterior": Plot(
        _posterior,
        "The posterior of each proxy's overall contrast. A pass turns on the smallest, beside "
        "which is any prior, drawn only over this range.",
        _has_draws,
    ),
    "prior-check": _contrast_check("prior"),
    "posterior-check": _contrast_check("posterior"),
    "likelihood-checks": Plot(
        _likelihood_checks,
        "The predictive checks of the model's own likelihood. A point outside the band is outside "
        f"the middle 95% of its replicates, and none is drawn further than {_FURTHEST}.",
        _has("likelihood_checks"),
    ),
    "prior-sensitivity": Plot(
        _prior_sensitivity,
        "The probability of discriminance under other prior scales. The dashed line is the "
        "threshold for a pass, and the dotted line is the scale that was used.",
        _has("prior_sensitivity"),
    ),
}

PLOTS: dict[str, Plot[FalsificationResult]] = {
    "shares": Plot(
        _shares,
        "Each outcome's share in the default test's bins of the score, relative to its base "
        "rate. The score tells nothing of an outcome that stays on the dashed line.",
        lambda result: "shares" in result.binned,
    ),
    "contrasts": Plot(
        _contrasts,
        "Each proxy's contrast. Positive favours discriminance.",
        row_height=0.6,
        reported=lambda result: not result.withheld,
    ),
    "differences": Plot(
        _differences,
        "The rows' differences. Positive favours discriminance.",
        reported=lambda x: _has("normality_test")(x) or x.evidence.tests == "signed ranks",
    ),
    "ranks": Plot(
        _ranks,
        "Where the impermissible loss ranks in each row. The dashed line is the null's share.",
        _has("rank_shares"),
    ),
    "calibration": Plot(
        _calibration,
        "Each outcome's mean in the score's deciles, with intervals, and any fitted curve.",
    ),
    "qq": Plot(
        _qq,
        "The differences against a normal distribution. Algorithm 1 chooses its test by this; "
        "a test of means on many rows does not need normality.",
        reported=_has("normality_test"),
    ),
    **BAYESIAN,
}


def forest_plot(label: str, caption: str) -> Plot[Result]:
    """`label` is a row's label, with the names of its columns in braces."""

    def draw(result: Result, ax: Axes) -> None:
        marks.forest(ax, result.table, map(label.format_map, result.table.to_dict("records")))
        zero_and_margin(result, ax.axvline)
        ax.set_xlabel(marks.interval_label("Smallest contrast", result, result.table["lower"]))
        ax.set_ylabel(marks.text(result.settings.get("by", ""), 20))

    return Plot(draw, f"{caption} Positive favours discriminance.")


def evidence_plot(name: str, label: str) -> Plot[Result]:
    def draw(result: Result, ax: Axes) -> None:
        alpha, bayesian = result.settings["alpha"], result.table["probability"].notna().any()
        evidence = result.table["probability" if bayesian else "p_value"]
        ax.plot(result.table[name], evidence, **marks.style(0))
        marks.reference(ax.axhline, 1 - alpha if bayesian else alpha)
        if (tipping := getattr(result, name)) is not None:
            marks.reference(ax.axvline, tipping, dashed=False)
        ax.set(xlabel=label, ylabel="Probability" if bayesian else "p-value", ylim=(-0.03, 1.03))

    return Plot(
        draw,
        f"The evidence at each {name}. The dashed line is the threshold for a pass, and a dotted "
        "one marks where it is lost.",
    )
