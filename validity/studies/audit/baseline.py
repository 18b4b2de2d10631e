"""The usual metrics of a score against each outcome, with intervals."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Unpack

import numpy as np
import pandas as pd

from validity.data.kinds import OutcomeSpec
from validity.data.table import TableLike, distinct_list, not_a_column
from validity.errors import InputError, proportion
from validity.results import marks
from validity.results.base import Result
from validity.results.marks import Axes
from validity.results.plot import Plot
from validity.results.references import cite
from validity.results.study import study
from validity.results.summary import Section, Summary, drop_empty_columns
from validity.runtime import limits
from validity.runtime.caution import Caution, in_order
from validity.runtime.text import joined, level, number
from validity.scoring.outcomes.outcome import Outcome
from validity.scoring.sample import Sample
from validity.stats.arrays import Array, ratio
from validity.stats.estimate import FEWEST_ROWS, critical, is_few
from validity.stats.multiplicity import adjusted
from validity.studies.audit.cells import Cells, tabulate
from validity.studies.audit.privacy import FEWEST, heads, kept_edges, who
from validity.studies.audit.proportions import proportions
from validity.studies.audit.ranking import Metric, Ranking, effective_rows, top_cut
from validity.studies.audit.rates import HIGH, OUTCOME
from validity.studies.audit.reading import Sampling, design_sentence, few_units, seen_rows
from validity.studies.falsification import findings
from validity.studies.falsification.options import SampleOptions, checked_alpha
from validity.studies.falsification.tables import rule_counts, rule_sections
from validity.studies.falsification.tallying import tallies_dask

_AT_TOP = {"tnr": (~HIGH, ~OUTCOME), "ppv": (OUTCOME, HIGH)}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class BaselineMetrics(Result):
    """What `baseline_metrics` returns.

    Its `table` has a row for each `score` and `outcome`: `n`, `base_rate`, and `auc`,
    `average_precision` and `mse`, each with `_lower` and `_upper`; `auc_std_error`; for each top
    fraction, columns such as `share_top_10`, `tnr_top_10` and `ppv_top_10`; and with a bar,
    `bar_p_value`, and `below_bar` under Holm's correction. An AUC that was not tested has an
    undefined `bar_p_value`, and is not `below_bar`.
    `mse` is undefined unless the score lies in [0, 1].
    `pr_area` is the area under Davis and Goadrich's precision-recall curve, with no interval.
    Nor have the correlations `pearson`, `spearman` and `kendall`, which is tau-b.

    Attributes:
        top: For each `score`, `outcome` and `top` fraction: the `cut`, the `share` of rows at or
            above it, and `tnr` and `ppv`, each with `_lower` and `_upper`.
        differences: Paired differences in AUC, `first` less `second`, `within` one score for two
            outcomes, or one outcome for two scores: `estimate`, `std_error`, `lower`, `upper` and
            a two-sided `p_value`.
        rules: For each outcome, as `rule`: the rows that it made `true`, `false` and
            `missing`, before any was left out.
        widened: Whether the intervals allow for skew, and for the noise in a cut. Those saved by
            version 0.1.0 do not.
    """

    top: pd.DataFrame
    differences: pd.DataFrame
    rules: pd.DataFrame | None = None
    widened: bool = False

    @property
    def _keys(self) -> list[str]:
        """The columns that tell the table's rows apart."""
        return ["score", "outcome"] if len(self.settings["score"]) > 1 else ["outcome"]

    def summary(self) -> Summary:
        table, settings, confidence = self.table, self.settings, level(self._alpha)
        keys = self._keys

        def shown(rows: pd.DataFrame, *columns: str) -> pd.DataFrame:
            ends = {f"{c}_{end}": end for c in columns for end in ("lower", "upper")}
            kept = [c for c in rows if c in (*keys, *columns, *ends)]
            return drop_empty_columns(rows[kept]).rename(columns=ends)

        best = table.loc[table["auc"].idxmax()]
        headline = f"The highest AUC is {number(best['auc'])}, for "
        headline += " on ".join(repr(best[key]) for key in keys) + "."
        no_mse = "MSE needs a score in [0, 1]." if table["mse"].isna().any() else ""
        ties = "A top fraction takes in the rows tied at its cut, and share is what it took."
        if self.top["tnr"].hasnans:
            ties += f" Its rates need {FEWEST} people apart from the next."
        sections = [
            Section("AUC", shown(table, "n", "base_rate", "auc")),
            Section(
                "Precision and error", shown(table, "average_precision", "pr_area", "mse"), no_mse
            ),
            Section("Top fractions", shown(self.top, "top", "share", "tnr", "ppv"), ties),
            Section("Paired differences in AUC", self.differences, "The p-values are two-sided."),
        ]
        if "pearson" in table:
            correlations = shown(table, "pearson", "spearman", "kendall")
            sections.insert(2, Section("Correlations", correlations, "Kendall's is tau-b."))
        if (bar := settings["bar"]) is not None:
            headline += self._below(bar)
            p = table["bar_p_value"]
            tests = table[keys].assign(p_value=p, below_bar=table["below_bar"].where(p.notna()))
            sections.append(Section(f"The bar of {bar:g}", tests, blank="not tested"))
        sections += rule_sections(self.rules)
        scores = joined(map(repr, settings["score"]))
        return Summary(
            "Baseline metrics",
            headline,
            (f"Score: {scores}. {design_sentence(settings)}Intervals are two-sided {confidence}.",),
            tuple(section for section in sections if len(section.table)),
            self._methods(),
            "These metrics describe a score. They are not a test of discriminance: use falsify.",
            results=" ".join(self._findings()),
        )

    def _findings(self) -> Iterator[str]:
        alpha = self._alpha
        aucs = (
            f"{number(x['auc'])} for {x['score']!r} on {x['outcome']!r}"
            + findings.bracketed(findings.interval(x, alpha, "auc_"))
            for x in self.table.to_dict("records")
        )
        yield f"The AUC was {findings.listed(aucs)}."
        if gaps := findings.listed(
            f"{number(x['estimate'])} for {x['first']!r} less {x['second']!r} with {x['within']!r}"
            + findings.bracketed(findings.interval(x, alpha), findings.p_is(x["p_value"], alpha))
            for x in self.differences.to_dict("records")
            if pd.notna(x["p_value"])
        ):
            yield f"The paired difference in AUC was {gaps}."
        if (bar := self.settings["bar"]) is not None:
            yield self._below(bar).strip()
        if correlations := findings.listed(
            f"{number(x['pearson'])} for {x['score']!r} with {x['outcome']!r} (Spearman's "
            f"{number(x['spearman'])}; Kendall's tau-b {number(x['kendall'])})"
            for x in self.table.to_dict("records")
            if pd.notna(x.get("pearson"))
        ):
            yield f"Pearson's correlation was {correlations}."

    def _below(self, bar: float) -> str:
        names = self.table[self._keys].agg(" on ".join, axis=1)
        below, untested = names[self.table["below_bar"]], names[self.table["bar_p_value"].isna()]
        text = ""
        if len(below):
            text = f" The AUC is significantly below {bar:g} for {joined(map(repr, below))}."
        elif len(untested) < len(names):
            text = f" No {'tested ' if len(untested) else ''}AUC is significantly below {bar:g}."
        if len(untested):
            text += f" The bar of {bar:g} could not be tested for {joined(map(repr, untested))}."
        return text

    def _methods(self) -> str:
        table, settings = self.table, self.settings
        mse = ["mean squared error"] if table["mse"].notna().any() else []
        text = (
            f"We computed the {joined(['AUC', 'average precision', *mse])} of "
            f"{joined(map(repr, settings['score']))} against "
            f"{joined(map(repr, settings['outcomes']))}, and its TNR and PPV in the top fractions. "
            + design_sentence(settings)
        )
        if table["auc_lower"].notna().any():
            text += f"The AUC has DeLong's standard error, with a {level(self._alpha)} interval "
            text += f"on the logit scale ({cite('delong1988')}). "
        if "pr_area" in table:
            text += (
                f"The precision-recall area interpolates as in {cite('davis2006', by_name=True)}. "
            )
        if "pearson" in table:
            text += "The correlations are Pearson's, Spearman's and Kendall's tau-b. "
        if len(bare := table.loc[table["auc_lower"].isna(), "outcome"].unique()):
            text += f"No interval or test could be given for an AUC on {joined(map(repr, bare))}. "
        if self.top[["tnr_lower", "ppv_lower"]].notna().any(axis=None):
            text += f"The rates have Wilson intervals ({cite('wilson1927')}). "
        if self.widened:
            text += "Any intervals were widened for skew, and for the noise in a cut. "
        return f"{text}We used validity {self.versions['validity']}."


def _auc(result: BaselineMetrics, ax: Axes) -> None:
    names = {"auc": "estimate", "auc_lower": "lower", "auc_upper": "upper"}
    marks.dodged_forest(ax, result.table.rename(columns=names), "outcome", "score")
    marks.reference(ax.axvline, 0.5)
    if result.settings["bar"] is not None:
        marks.reference(ax.axvline, result.settings["bar"], dashed=False)
    ax.set_xlabel(marks.interval_label("AUC", result, result.table["auc_lower"]))


_AUC = "The AUC on each outcome. The dashed line is chance, and a dotted one is the bar."


@study(plots={"auc": Plot(_auc, _AUC, row_height=0.45)})
@tallies_dask
def baseline_metrics(
    data: TableLike,
    *,
    score: str | Sequence[str],
    outcomes: OutcomeSpec | Sequence[OutcomeSpec],
    top: float | Sequence[float] = (0.1, 0.25),
    bar: float | None = None,
    alpha: float = 0.05,
    **options: Unpack[SampleOptions],
) -> BaselineMetrics:
    """Give each outcome's AUC, average precision, MSE, correlations, and top TNR and PPV.

    Args:
        data: As in `falsify`.
        score: One score, or several to compare.
        outcomes: Binary columns, rules, or `Survival` outcomes.
        top: The fractions of rows to flag, from the highest score down.
        bar: An AUC fixed in advance. Each AUC gets a one-sided test of being below it, unless it is
            clearly under ½.
        alpha: The level of that test. Intervals are two-sided at 1 − alpha.
        **options: [Those of `falsify`](api.md#options) that choose the rows and give their design.
            With `observed`, the rows that have an outcome are weighted to stand for all.

    Examples:
        >>> data = v.datasets.rand()
        >>> result = v.baseline_metrics(data, score="disea", outcomes=["poor_health", "free_care"])
        >>> result.table["auc"].round(2).tolist()
        [0.62, 0.49]

    References:
        DeLong et al. (1988); Davis and Goadrich (2006).
    """
    scores = distinct_list(not_a_column(score), "score")
    specs = distinct_list(not_a_column(outcomes), "outcomes")
    tops = [proportion("A top fraction", share) for share in distinct_list(top, "top")]
    alpha, bar = checked_alpha(alpha), None if bar is None else proportion("bar", bar)
    limits.at_most(limits.METRIC_ROWS, len(scores) * len(specs), "scores × outcomes", "Take fewer.")
    limits.at_most(limits.METRIC_ROWS, len(tops), "top fractions", "Take fewer.")
    sampling = Sampling(options)
    sample = sampling.read(data, scores, specs)
    for outcome in sample.outcomes:
        if heads(who(sample, [outcome.values + 1], (3,)))[1:].min() < FEWEST:
            raise InputError(
                f"A class of {outcome.name!r} has under {FEWEST} people, whose scores the metrics "
                "would give away. Get more rows, or choose a commoner outcome."
            )
    rows, at_top, aucs = [], [], {}
    for name in sample.scores:
        scored = sample.with_score(name)
        ranking = Ranking(scored)
        cuts = {share: top_cut(scored, share) for share in tops}
        for outcome in sample.outcomes:
            seen, keys = seen_rows(scored, outcome), {"score": name, "outcome": outcome.name}
            aucs[name, outcome.name] = auc = ranking.auc(outcome)
            y = outcome.values[outcome.seen]
            row = keys | {"n": seen.design.people, "base_rate": seen.design.mean(y)}
            precision, mse = ranking.average_precision(outcome), ranking.squared_error(outcome)
            row |= _overall(auc, precision, mse, alpha) | {"pr_area": ranking.pr_area(outcome)}
            row |= ranking.correlations(outcome)
            at_cuts = _flagged(seen, ranking, outcome, np.array([*cuts.values()])[:, 0], alpha)
            for (share, (cut, taken)), rates in zip(cuts.items(), at_cuts, strict=True):
                known = np.nan if np.isnan([*rates.values()]).all() else 1
                flagged = {"share": known * taken} | rates
                at_top.append(keys | {"top": share, "cut": known * cut} | flagged)
                row |= {f"{k}_top_{100 * share:.10g}": flagged[k] for k in ("share", *_AT_TOP)}
            if bar is not None:
                backwards = auc.share_interval(alpha)[1] < 0.5
                row["bar_p_value"] = np.nan if backwards else auc.p_below(bar)
            rows.append(row)
    table = pd.DataFrame(rows)
    if bar is not None:
        p_values = table["bar_p_value"].fillna(1).to_numpy()
        table["below_bar"] = adjusted(p_values, "holm", alpha) <= alpha
    settings = {"score": scores, "outcomes": [*map(str, specs)], "top": tops, "bar": bar}
    return BaselineMetrics(
        table=table,
        top=pd.DataFrame(at_top),
        rules=rule_counts(sample),
        widened=True,
        differences=_differences(aucs, alpha),
        cautions=in_order([*_withheld(sample, table, aucs), *sample.all_cautions]),
        settings=sampling.described(settings | {"alpha": alpha}),
    )


def _overall(auc: Metric, precision: Metric, mse: Metric, alpha: float) -> dict[str, float]:
    row: dict[str, float] = {}
    for name, metric in {"auc": auc, "average_precision": precision, "mse": mse}.items():
        lower, upper = metric.share_interval(alpha)
        row |= {name: metric.value, f"{name}_lower": lower, f"{name}_upper": upper}
    return row | {"auc_std_error": auc.std_error}


def _flagged(
    sample: Sample, ranking: Ranking, outcome: Outcome, cuts: Array, alpha: float
) -> Iterator[dict[str, float]]:
    """Nothing for a cut with too few people between it and another, or beyond it."""
    rising, y = np.unique(cuts), outcome.values[outcome.seen]
    people = who(sample, [np.searchsorted(rising, sample.score, "right")], (len(rising) + 1,))
    for cut, shown in zip(cuts, np.isin(cuts, rising[kept_edges(people)]), strict=True):
        codes = [np.zeros(sample.n, np.intp), y, sample.score >= cut]
        cells = tabulate(sample.design, codes, (1, 2, 2)).without(np.array([not shown]))
        row: dict[str, float] = {}
        for name, masks in _AT_TOP.items():
            metric = proportions(cells, *masks, alpha)
            added = _cut_variance(cells, *masks, ranking.near(outcome, cut))
            noise = critical(alpha, metric.df) * added**0.5
            reach = np.hypot(metric.interval - metric.estimate, noise)
            [lower], [upper] = np.clip(metric.estimate + [[-1], [1]] * reach, 0, 1)
            row |= {name: metric.estimate[0], f"{name}_lower": lower, f"{name}_upper": upper}
        yield row


def _cut_variance(cells: Cells, event: Array, among: Array, near: Array) -> float:
    """What a top share's cut adds to a rate's variance, as the rows `near` it cross over."""
    mass, whole = cells.mass[0], ratio(1, cells.mass.sum())
    total = mass[among].sum()
    pull = ratio((event - ratio(mass[event & among].sum(), total)) * among, total)
    slope = ratio(near @ (pull[:, 1] - pull[:, 0]), near.sum())
    pulls = pull, pull - slope * (HIGH - mass[HIGH].sum() * whole)
    if cells.design.independent:
        fixed, moving = ((cells.squares * x**2).sum() for x in pulls)
    else:
        totals = (cells.jackknifed(cells.totals(x), cells.totals(whole))[0] for x in pulls)
        fixed, moving = (cells.variance(x)[0] for x in totals)
    return np.fmax(moving - fixed, 0)


def _differences(aucs: dict[tuple[str, str], Metric], alpha: float) -> pd.DataFrame:
    rows = []
    for first, second in combinations(aucs, 2):
        for same, other in ((0, 1), (1, 0)):
            if first[same] == second[same]:
                gap = aucs[first].less(aucs[second], same_outcome=same == 1)
                skewed = gap.skewed(least=0)
                test = *skewed.interval(alpha), skewed.two_sided_p_values()
                rows.append(
                    (first[same], first[other], second[other], gap.value, gap.std_error, *test)
                )
    columns = ["within", "first", "second", "estimate", "std_error", "lower", "upper", "p_value"]
    return pd.DataFrame(rows, columns=columns)


def _withheld(
    sample: Sample, table: pd.DataFrame, aucs: dict[tuple[str, str], Metric]
) -> Iterator[Caution]:
    for outcome in sample.outcomes:
        if is_few(rows := effective_rows(sample, outcome).min(), FEWEST_ROWS):
            yield Caution(
                "few_events",
                f"A class of {outcome.name!r} counts as {np.floor(10 * rows) / 10:g} rows. Under "
                f"{FEWEST_ROWS}, its AUC, average precision and MSE have no intervals or tests.",
            )
        else:
            df = aucs[sample.score_name, outcome.name].df
            yield from few_units([outcome.name], np.isnan([df]), sample.design)
    for row, auc in zip(table.to_dict("records"), aucs.values(), strict=True):
        where = f"The AUC of {row['score']!r} on {row['outcome']!r} is {number(row['auc'])}"
        if auc.df > 0 and np.isnan(auc.std_error):
            yield Caution("no_variation", f"{where}, and the rows give it no standard error.")
        if row["auc_upper"] < 0.5:
            untested = " So it is not tested against the bar." if "bar_p_value" in row else ""
            yield Caution(
                "reversed",
                f"{where}: the score predicts the outcome's absence, with an AUC of "
                f"{number(1 - row['auc'])}.{untested}",
                serious=bool(untested),
            )
