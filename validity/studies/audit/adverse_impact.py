"""How often a score selects each group, which needs no outcome."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar, Literal, Unpack, get_args

import numpy as np
import pandas as pd

from validity.data.scores import cut_of
from validity.data.table import TableLike, as_table
from validity.errors import InputError, one_of, proportion
from validity.results import marks
from validity.results.base import Result
from validity.results.marks import Axes
from validity.results.plot import Plot
from validity.results.references import cite
from validity.results.study import study
from validity.results.summary import Section, Summary, drop_empty_columns
from validity.runtime.caution import in_order
from validity.runtime.text import joined, level, number
from validity.scoring.sample import Sample
from validity.stats.arrays import Array
from validity.studies.audit.cells import Cells, tabulate
from validity.studies.audit.disparity import Side
from validity.studies.audit.groups import Group, called, groups_phrase
from validity.studies.audit.privacy import FEWEST, heads, who
from validity.studies.audit.proportions import Proportions, share_of_second
from validity.studies.audit.ranking import top_cut
from validity.studies.audit.reading import Sampling, design_sentence, few_units
from validity.studies.audit.stratified import mantel_haenszel
from validity.studies.falsification import findings
from validity.studies.falsification.options import RowOptions, checked_alpha
from validity.studies.falsification.tables import rule_counts, rule_sections
from validity.studies.falsification.tallying import tallies_dask

FOUR_FIFTHS = 0.8
_MOST_FOR_FISHER = 10**9  # SciPy's test overflows some way past this.
_MOST_OVERSHOOT = 0.1  # Of `top`, or of the rest if that is less.


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class AdverseImpact(Result):
    """What `adverse_impact` returns.

    Its `table` is indexed by group. It has the unweighted `n` and `selected`; the `selection_rate`
    and its `impact_ratio` to the highest group's, each with `_lower` and `_upper`; the ratio's
    `simultaneous_lower` and `simultaneous_upper`, which hold for all groups at once; a
    `pooled_rate` among three groups or more; the two-sided `p_value` against the highest group; and
    `p_adjusted`, which allows for every pair that could have been compared.

    Attributes:
        highest: The group with the highest selection rate.
        cut: The threshold, the median, the cut that `top` came to, or 0.5 for a decision.
        selected_share: The share of all rows that is selected.
        rules: For each `rule`: the rows that it made `true`, `false` and `missing`.
        test: The test under a design. A result saved by version 0.1.0 has Rao and Scott's.
    """

    _main_table: ClassVar[str | None] = "Impact ratios"
    highest: str | float
    cut: float
    selected_share: float
    rules: pd.DataFrame
    test: str | None = None

    def summary(self) -> Summary:
        settings, table = self.settings, self.table.reset_index()
        side = settings["selected"] if settings["top"] is None else f"at or {settings['selected']}"
        rule = f"{side} {self.cut:.10g}"
        if settings["top"] is None and settings["threshold"] is None:
            rule = "true" if side == "above" else "false"
        setup = (
            f"Selected is {settings['score']!r} {rule}: {self.selected_share:.1%} "
            f"of the rows. Groups: {settings['group']!r}. {design_sentence(settings)}"
        )
        exact = not any(settings[key] for key in ("weights", "cluster", "design"))
        old = f"Rao and Scott's likelihood-ratio test ({cite('rao1984')})"
        test = "Fisher's exact test" if exact else self.test or old
        if exact and table["n"].nlargest(2).sum() > _MOST_FOR_FISHER:
            test += ", or its large-sample form for over a billion rows"
        names = ("selection_rate", "impact_ratio")
        ends = {f"{x}_{end}": end for x in names for end in ("lower", "upper")}
        rates = table[[*table.columns[:6], "pooled_rate"]]
        ratios = table[["group"]].join(table.loc[:, "impact_ratio":]).drop(columns="pooled_rate")
        if len(table) == 2:
            ratios = ratios.drop(columns=["simultaneous_lower", "simultaneous_upper", "p_adjusted"])
        return Summary(
            "Adverse impact",
            self._headline(),
            (f"{setup}Intervals are two-sided {level(self._alpha)}.",),
            (
                Section("Selection rates", drop_empty_columns(rates).rename(columns=ends)),
                Section(
                    "Impact ratios",
                    ratios.rename(columns=ends),
                    "The intervals allow for any group to be the truly highest. The p-values "
                    f"compare with the highest in these rows alone. The test is {test}.",
                ),
                *rule_sections(self.rules),
            ),
            f"We compared selection rates across {groups_phrase(settings['group'])}, where a row "
            f"was selected if {settings['score']!r} was {rule}. Each rate has a "
            f"Wilson interval ({cite('wilson1927')}), and was divided by the highest group's, with "
            f"intervals that allow for that choice ({cite('hsu1984')}). The test against "
            "that group was "
            f"{test}. {design_sentence(settings)}We "
            f"used validity {self.versions['validity']}.",
            "Four fifths is a rule of thumb. A ratio below it need not be unlawful, nor one above "
            "it lawful, and this is no legal finding.",
            results=" ".join(self._findings()),
        )

    def _findings(self) -> Iterator[str]:
        rates = (
            f"{number(x['selection_rate'])} for {called(self.settings['group'], x['group'])}"
            + findings.bracketed(findings.interval(x, self._alpha, "selection_rate_"))
            for x in self.table.sort_values("selection_rate").reset_index().to_dict("records")
        )
        yield f"The rate of selection by {self.settings['score']!r} was {findings.listed(rates)}."
        yield self._headline()

    def _headline(self) -> str:
        table, column = self.table, self.settings["group"]
        lowest = table.iloc[int(table["impact_ratio"].to_numpy().argmin())]
        if lowest["impact_ratio"] == 1:
            return "Every group is selected at the same rate."
        if pd.isna(lowest["simultaneous_upper"]):
            return f"The lowest impact ratio, {number(lowest['impact_ratio'])}, has no interval."
        which = ""
        finding = "The data leave open whether every impact ratio is above four fifths."
        if len(below := table.index[table["simultaneous_upper"] < FOUR_FIFTHS]):
            names = joined(called(column, name) for name in below)
            finding = f"The impact ratio's interval lies below four fifths for {names}."
            lowest = table[table.index.isin(below)].nsmallest(1, "impact_ratio").iloc[0]
            which = "such "
        elif (table["simultaneous_lower"] > FOUR_FIFTHS).all():
            finding = "Every impact ratio's interval lies above four fifths."
        return (
            f"{finding} The lowest {which}ratio is {number(lowest['impact_ratio'])} "
            f"({'simultaneous interval ' if len(table) > 2 else ''}"
            f"{number(lowest['simultaneous_lower'])} to {number(lowest['simultaneous_upper'])}), "
            f"for {called(column, lowest.name)} against {called(column, self.highest)}."
        )


def _impact_ratios(result: AdverseImpact, ax: Axes) -> None:
    ends = {"simultaneous_lower": "lower", "simultaneous_upper": "upper"}
    table = result.table.rename(columns={"impact_ratio": "estimate"} | ends)
    marks.intervals(ax, np.arange(len(table)), table, marks.style(0))
    marks.label_rows(ax, table.index)
    marks.reference(ax.axvline, FOUR_FIFTHS)
    label = marks.interval_label("Impact ratio", result, kind="simultaneous ")
    ax.set(xlabel=label, xlim=(0, 1.02))


@study(plots={"ratios": Plot(_impact_ratios, "Impact ratios. The dashed line is four fifths.")})
@tallies_dask
def adverse_impact(
    data: TableLike,
    *,
    score: str,
    group: Group,
    threshold: float | Literal["median"] | None = None,
    top: float | None = None,
    selected: Side = "above",
    alpha: float = 0.05,
    **options: Unpack[RowOptions],
) -> AdverseImpact:
    """Compare how often each group is selected, as in hiring or lending.

    Args:
        data: As in `falsify`.
        score: The column that holds the score. Or a decision, which needs no threshold: a rule such
            as `"decision == Approved"`, or a column of 0 and 1 or of Yes and No.
        group: A column of groups, a rule that makes two, or several of those to cross.
        threshold: The score past which a row is selected, or `"median"`. A score at it is not.
        top: In place of `threshold`, the share to select. It takes in the rows tied at its cut,
            and is refused if they add over a tenth to it.
        selected: Whether the scores `"above"` the cut are selected, or those `"below"` it.
        alpha: Intervals are two-sided at 1 − alpha.
        **options: [Those of `falsify`](api.md#options) that choose the rows and give their design.

    Examples:
        >>> data = v.datasets.rand()
        >>> result = v.adverse_impact(data, score="disea", group="poor_health", top=0.2)
        >>> result.table["impact_ratio"].round(2).to_dict()
        {False: 0.46, True: 1.0}

    References:
        Wilson (1927); Hsu (1984); Korn and Graubard (1998).
    """
    alpha, table = checked_alpha(alpha), as_table(data)
    sign = 1 if one_of("setting for `selected`", selected, get_args(Side)) == "above" else -1
    either = "Give either a `threshold` or a `top` share, to say who is selected."
    if threshold is not None and top is not None:
        raise InputError(either)
    sampling = Sampling(options)
    sample, groups = sampling.read_groups(table, score, [], group)
    if top is not None:
        cut = _top(sample, proportion("top", top), sign)
    elif isinstance(threshold, str):
        if threshold != "median":
            raise InputError(
                f'`threshold` must be a number or "median", not {threshold!r}. For a percentile, '
                "give the share to select as `top`."
            )
        cut = top_cut(sample, 0.5, -sign)[0]
    else:
        cut = cut_of(table, score, threshold, either)
    chosen = (np.greater if top is None else np.greater_equal)(sign * sample.score, sign * cut)
    if (people := heads(who(sample, [chosen], (2,)))).min() < FEWEST:
        raise InputError(
            f"{'Nobody' if people[1] < FEWEST else 'Everybody'} is selected, give or take under "
            f"{FEWEST} people. Choose a cut inside the range of {score!r}, and check `selected`."
        )
    names = groups.labels.values
    cells = tabulate(sample.design, [groups.labels.codes, chosen], (len(names), 2))
    rate = share_of_second(cells, alpha)
    highest, pairs = int(rate.estimate.argmax()), len(names) * (len(names) - 1) / 2
    p_values = np.array([_p_value(cells, g, highest) for g in range(len(names))])
    columns = {"n": rate.total, "selected": rate.events, "selection_rate": rate.estimate}
    columns["selection_rate_lower"], columns["selection_rate_upper"] = rate.interval
    columns["impact_ratio"] = rate.estimate / rate.estimate[highest]
    columns |= _ratio_limits(rate)
    columns["pooled_rate"] = groups.pooled_rates(rate.estimate, rate.size)
    columns |= {"p_value": p_values, "p_adjusted": np.minimum(p_values * pairs, 1)}
    settings = {"score": score, "group": group, "threshold": threshold, "top": top}
    settings |= {"selected": selected, "alpha": alpha}
    bare = few_units(names, np.isnan(rate.interval[0]), sample.design)
    return AdverseImpact(
        table=pd.DataFrame(columns, index=pd.Index(names, name="group")),
        highest=names[highest],
        cut=float(cut),
        selected_share=float(sample.design.mean(chosen)),
        rules=rule_counts(sample),
        test="that of the odds ratio, at the design's effective size",
        cautions=in_order([*bare, *groups.cautions(), *sample.all_cautions]),
        settings=sampling.described(settings),
    )


def _top(sample: Sample, top: float, sign: int) -> float:
    cut, taken = top_cut(sample, top, sign)
    last = np.min((sign * sample.score)[sign * sample.score >= sign * cut])
    if taken - top > _MOST_OVERSHOOT * min(top, 1 - top):
        tied = sample.design.count((sign * sample.score == last).astype(np.intp))[1]
        if tied > 1:
            raise InputError(
                f"So many rows tie on {sample.score_name!r} that top={top:g} would select "
                f'{taken:.0%} of them. Give a `threshold`: a number, or "median".'
            )
    return cut


def _ratio_limits(rate: Proportions) -> dict[str, Array]:
    """A ratio to the highest rate is the least of the ratios to every group.

    So its limits are the least of theirs. Only the truly highest group can put the lower one too
    high, but any of the K − 1 others can put the upper one too low.
    """
    others = len(rate.estimate) - 1

    def least(end: int, tests: int) -> Array:
        corrected = replace(rate, alpha=rate.alpha / tests)
        limits = np.array([corrected.ratio_interval(j)[end] for j in range(others + 1)])
        np.fill_diagonal(limits, 1)
        # A group with no interval may be the highest, by any amount.
        unknown = np.isnan(corrected.interval[0])
        lowest = 0 if end == 0 and unknown.any() else np.inf
        return np.where(unknown, np.nan, np.minimum(np.nanmin(limits, axis=0), lowest))

    return {
        "impact_ratio_lower": least(0, 1),
        "impact_ratio_upper": least(1, others),
        "simultaneous_lower": least(0, others),
        "simultaneous_upper": least(1, max(1, others * (others + 1) // 2)),
    }


def _p_value(cells: Cells, group: int, highest: int) -> float:
    from scipy.stats import fisher_exact

    if group == highest:
        return np.nan
    pair = cells[[group, highest]]
    if cells.parts is None and pair.rows.sum() <= _MOST_FOR_FISHER:
        return float(fisher_exact(pair.rows).pvalue)
    return mantel_haenszel(pair[:, None]).p_value
