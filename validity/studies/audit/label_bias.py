"""Whether equal scores mean equal outcomes in every group."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal, Unpack

import numpy as np
import pandas as pd

from validity.data.columns import levels, numbers
from validity.data.kinds import OutcomeSpec
from validity.data.table import Table, TableLike, positions
from validity.data.value_labels import label_of_code
from validity.errors import InputError, listing, one_of, proportion
from validity.results import marks
from validity.results.base import Result
from validity.results.marks import Axes
from validity.results.plot import Plot
from validity.results.references import cite
from validity.results.study import study
from validity.results.summary import Section, Summary, drop_empty_columns
from validity.runtime.caution import Caution, in_order
from validity.runtime.text import joined, level, number
from validity.scoring.outcomes import read_outcome
from validity.scoring.outcomes.continuous import Continuous
from validity.scoring.outcomes.outcome import Outcome
from validity.scoring.sample import Sample
from validity.stats.arrays import Array
from validity.stats.design import Design
from validity.stats.estimate import FEWEST_ROWS, Estimate
from validity.studies.audit.bins import Bins, strata_phrase
from validity.studies.audit.cells import leverage, tabulate
from validity.studies.audit.gaps import Gaps, cleary_tests, gaps_at_equal_score
from validity.studies.audit.groups import Group, Groups, Levels, called, groups_phrase, simultaneous
from validity.studies.audit.plots import ByGroup, bands
from validity.studies.audit.privacy import FEWEST, heads, who
from validity.studies.audit.proportions import share_of_second
from validity.studies.audit.reading import Sampling, design_sentence, few_units, seen_rows
from validity.studies.falsification import findings
from validity.studies.falsification.options import SampleOptions, checked_alpha
from validity.studies.falsification.tables import rule_counts, rule_sections
from validity.studies.falsification.tallying import tallies_dask

_MOST_NAMED = 4


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class LabelBias(Result):
    """What `label_bias` returns.

    Its `table` is indexed by group. It has `n`, the outcome's `mean`, and the `gap` to the
    reference at equal score, with `gap_lower`, `gap_upper` and a two-sided `p_value`. The intervals
    from `simultaneous_lower` to `simultaneous_upper` hold for all the gaps at once. `pooled_gap` is
    partially pooled among three groups or more, and `overlap` is the share of a gap's information
    that is left at equal score. `share` and `top_share` are the group's share of all rows, and of
    the top by the score, if that has five people.

    For a `Categorical` outcome, every table has those rows for each `class`.

    Attributes:
        curves: For each `group` and bin of the score, at its middle `percentile`: the mean `score`,
            `n`, and the outcome's mean as `estimate`, `lower` and `upper`.
        cleary: If asked for, each group's difference from the reference in `intercept` and in
            `slope`, each with `_lower`, `_upper` and `_p_value`.
        reference: The group that the others are compared with.
        rules: For each `rule`: the rows that it made `true`, `false` and `missing`.
        by_spline: Whether the score entered as a spline, as in a result saved by version 0.1.0.
        binning: The strata of equal score.
    """

    curves: pd.DataFrame
    cleary: pd.DataFrame | None
    reference: str | float
    rules: pd.DataFrame
    by_spline: bool = True
    binning: str | None = None

    def summary(self) -> Summary:
        settings, confidence = self.settings, level(self._alpha)
        table = self.table.reset_index()
        keys, several = [x for x in ("class", "group") if x in table], table["group"].nunique() > 2
        shown = [*keys, "n", "mean", "gap", "gap_lower", "gap_upper", "p_value"]
        shown += ["simultaneous_lower", "simultaneous_upper", "pooled_gap"] if several else []
        gaps = table[shown].rename(columns=lambda x: x.removeprefix("gap_"))
        gaps.loc[table["group"] == self.reference, "lower":] = np.nan
        setup = (
            f"Score: {settings['score']!r}. Outcome: {settings['outcome']!r}. Groups: "
            f"{settings['group']!r}, against {self.reference!r}. {design_sentence(settings)}"
        )
        shares = [x for x in table if x.startswith(("share", "top_share"))]
        side = ", from the lowest score" if settings.get("direction") == "lower" else ""
        sections = [
            Section("Gaps at equal score", drop_empty_columns(gaps)),
            Section(
                f"The top {100 * settings['top']:g}%{side}",
                table[[*keys, *shares]],
                f"Each group's share of all rows, and of the top by the score, if that has "
                f"{FEWEST} people.",
            ),
        ]
        lines = ""
        if self.cleary is not None:
            tests = self.cleary.reset_index()
            tests = tests[[x for x in tests if not x.endswith(("_lower", "_upper"))]]
            note = (
                "These compare straight lines, which also differ where an unbiased score is curved."
            )
            sections.append(Section("Cleary's tests", tests, note))
            lines = f"Tests of intercepts and slopes follow {cite('cleary1968', by_name=True)}. "
        curve = "a cubic spline in the score" if self.by_spline else "a term for each score"
        floors = ""
        if self.binning is not None:
            curve = f"strata of the score ({self.binning})"
            floors = (
                ", no smaller than with residuals pooled across the groups, and allowed for skew"
            )
        return Summary(
            "Label bias",
            self._headline(table),
            (f"{setup}Intervals are two-sided {confidence}.",),
            (*sections, *rule_sections(self.rules)),
            f"We compared {settings['outcome']!r} at equal values of {settings['score']!r} across "
            f"{groups_phrase(settings['group'], self.reference)}, following "
            f"{cite('obermeyer2019', by_name=True)}. "
            f"We regressed the outcome on the groups and {curve}, by least squares. "
            f"Standard errors were robust ({cite('mackinnon1985')}){floors}. "
            f"The {confidence} t intervals were also made simultaneous ({cite('sidak1967')}). "
            f"{lines}{design_sentence(settings)}We "
            f"used validity {self.versions['validity']}.",
            "A gap says that the score means different things in these groups, and not why. It is "
            "an average over the scores, so look at the curves too.",
            results=" ".join(self._findings()),
        )

    def _findings(self) -> Iterator[str]:
        table, column = self.table.reset_index(), self.settings["group"]
        yield self._headline(table)
        others = table[table["group"] != self.reference].dropna(subset="gap").sort_values("p_value")
        if gaps := findings.listed(
            f"{number(x['gap'])} for {called(column, x['group'])}"
            + (f" in {x['class']}" if "class" in x else "")
            + findings.bracketed(
                findings.interval(x, self._alpha, "simultaneous_", "simultaneous CI")
            )
            for x in others.to_dict("records")
        ):
            yield (
                f"At equal values of {self.settings['score']!r}, a group's mean less that of "
                f"{called(column, self.reference)} was {gaps}."
            )

    def _headline(self, table: pd.DataFrame) -> str:
        """It names only the gaps that hold up under the correction for their number."""
        outcome, column = repr(self.settings["outcome"]), self.settings["group"]
        clear = table[(table["simultaneous_lower"] > 0) | (table["simultaneous_upper"] < 0)]
        if table.loc[table["group"] != self.reference, "p_value"].isna().all():
            return f"No gap in {outcome} could be tested."
        if clear.empty:
            return (
                f"No gap in {outcome} is shown at equal score, which is not evidence that there is "
                "none."
            )
        clear = clear.sort_values("gap", key=abs, ascending=False)
        phrases = [
            f"{number(abs(row['gap']))} {'higher' if row['gap'] > 0 else 'lower'} for "
            f"{called(column, row['group'])}" + (f" in {row['class']}" if "class" in row else "")
            for row in clear.head(_MOST_NAMED).to_dict("records")
        ]
        more = f" There are {rest} more gaps." if (rest := len(clear) - len(phrases)) else ""
        reference = called(column, self.reference)
        return f"At equal score, and against {reference}, {outcome} is {joined(phrases)}.{more}"


def _gaps(result: LabelBias, ax: Axes) -> None:
    table = result.table.reset_index().rename(columns={"gap": "estimate"})
    table = table.assign(lower=table["simultaneous_lower"], upper=table["simultaneous_upper"])
    table["of"] = table.get("class", result.settings["outcome"])
    marks.dodged_forest(ax, table, "group", "of")
    marks.reference(ax.axvline, 0)
    ax.set_xlabel(marks.interval_label("Gap at equal score", result, kind="simultaneous "))


_PLOTS: dict[str, Plot[LabelBias]] = {
    "curves": Plot(
        ByGroup(lambda result: result.curves, bands),
        "The outcome's mean in bins of the score, with pointwise bands where they have rows "
        "enough. Of unordered classes, it is the first's share.",
    ),
    "gaps": Plot(_gaps, "Each gap to the reference, with simultaneous intervals.", row_height=0.45),
}


@study(plots=_PLOTS)
@tallies_dask
def label_bias(
    data: TableLike,
    *,
    score: str,
    outcome: OutcomeSpec,
    group: Group,
    reference: object = None,
    top: float = 0.03,
    direction: Literal["higher", "lower"] = "higher",
    cleary: bool = False,
    alpha: float = 0.05,
    **options: Unpack[SampleOptions],
) -> LabelBias:
    """Compare an outcome between groups at equal scores.

    A score trained on a biased label can pass `falsify`, and still ask more of one group for the
    same score. Give an outcome that measures the target better than that label does.

    Args:
        data: As in `falsify`.
        score: As in `falsify`.
        outcome: An outcome of any kind. A column of numbers that is not binary is `Continuous`.
        group: A column of groups, a rule that makes two, or several of those to cross.
        reference: The group to compare the others with. `None` takes the largest.
        top: The share of the rows, from the highest score down, whose make-up to show.
        direction: With `"lower"`, as for a credit score, the top is that of the lowest scores.
        cleary: Whether to add Cleary's tests of the groups' straight lines. Those lines differ
            wherever the outcome is curved in the score, even if the score is unbiased.
        alpha: Intervals are two-sided at 1 − alpha.
        **options: [Those of `falsify`](api.md#options) that choose the rows and give their design.
            With `observed`, the rows that have an outcome are weighted to stand for all.

    Examples:
        >>> data = v.datasets.rand()
        >>> result = v.label_bias(
        ...     data, score="predicted_visits", outcome="poor_health", group="free_care",
        ... )
        >>> result.table["gap"].round(2).to_dict()
        {False: 0.0, True: -0.06}

    References:
        Obermeyer et al. (2019); Cleary (1968); MacKinnon and White (1985); Šidák (1967); Fay and
        Herriot (1979).
    """
    alpha, top = checked_alpha(alpha), proportion("top", top)
    one_of("setting for `direction`", direction, ["higher", "lower"])
    sign = 1 if direction == "higher" else -1
    if not isinstance(cleary, bool):
        raise InputError(f"`cleary` must be true or false, not {cleary!r}.")
    sampling = Sampling(options)
    everyone, groups = sampling.read_groups(data, score, [outcome], group, reader=_any_outcome)
    base, measured = groups.position(reference, everyone.design), everyone.outcomes[0]
    sample, amounts = seen_rows(everyone, measured), _amounts(measured, everyone.design)
    labels = sample.groups["group"]
    count = int(np.clip(sample.design.people / len(labels.values) / 100, 4, 20))
    bins = Bins.of(sample, 1, [count])
    (place, places), strata = bins.joined(), bins.strata()
    tables, curves, tests, tops = {}, {}, {}, _top_shares(sample, sign, top)
    for name, amount in amounts.items():
        y = amount[measured.seen]
        gaps = gaps_at_equal_score(bins, *strata, y, base)
        claims = len(amounts) * (int(np.isfinite(gaps.estimate.values).sum()) - 1)
        alphas = alpha, simultaneous(alpha, claims)
        tables[name] = _table(gaps, sample, groups, base, y, alphas).assign(top_share=tops)
        curves[name] = _curves(sample, place, places, y, gaps.residuals, alpha)
        if cleary:
            tests[name] = cleary_tests(sample.score, y, labels, sample.design, base, alpha)
    settings = {"score": score, "outcome": measured.name, "group": group, "top": top}
    settings |= {"direction": direction, "reference": labels.values[base], "alpha": alpha}
    withheld = _withheld(gaps, sample, base)
    return LabelBias(
        table=_by_class(tables),
        curves=_by_class(curves),
        cleary=_by_class(tests) if cleary else None,
        reference=labels.values[base],
        rules=rule_counts(everyone),
        by_spline=False,
        binning=strata_phrase(*strata),
        cautions=in_order([*withheld, *groups.cautions(), *everyone.all_cautions]),
        settings=sampling.described(settings),
    )


def _amounts(outcome: Outcome, design: Design) -> dict[str, Array]:
    """Ordered classes count as their positions, so that a gap is in steps."""
    measures = outcome.measures(design)
    if outcome.ordered and len(measures) > 1:
        measures = {outcome.name: outcome.values}
    return {name: y.astype(np.float64) for name, y in measures.items()}


def _any_outcome(table: Table, spec: object) -> Outcome:
    """A gap is in the outcome's own units, so a column of numbers needs no kind."""
    is_amount = False
    if isinstance(spec, str) and positions(spec, table.names):
        column = table[spec]
        if column.dtype.kind in "iuf" or not (levels(column) or label_of_code(column)):
            with suppress(InputError):
                is_amount = not np.isin(np.nan_to_num(numbers(column)), (0, 1)).all()
    if is_amount:
        return replace(read_outcome(table, Continuous(str(spec))), name=str(spec))
    return read_outcome(table, spec)


def _table(
    gaps: Gaps, sample: Sample, groups: Groups, reference: int, y: Array, alphas: Levels
) -> pd.DataFrame:
    labels, w, gap = sample.groups["group"], sample.design.row_weights, gaps.estimate
    mass = np.bincount(labels.codes, w)
    (lower, upper), at_once = (gap.interval(alpha) for alpha in alphas)
    # The reference's own error is in every gap, so each group's level is pooled with its own.
    spread = np.average(gaps.residuals**2, weights=w)
    alone = spread * np.bincount(labels.codes, sample.design.squared_weights) / mass**2
    pooled = groups.pooled(gap.values, np.maximum(alone, gap.variance - alone[reference]))
    columns = {
        "n": sample.design.count(labels.codes),
        "mean": np.bincount(labels.codes, w * y) / mass,
        "gap": gap.values,
        "gap_lower": lower,
        "gap_upper": upper,
        "p_value": gap.two_sided_p_values(),
        "simultaneous_lower": at_once[0],
        "simultaneous_upper": at_once[1],
        "pooled_gap": pooled - pooled[reference],
        "overlap": gaps.overlap,
        "share": mass / mass.sum(),
    }
    return pd.DataFrame(columns, index=pd.Index(labels.values, name="group"))


def _top_shares(sample: Sample, sign: int, share: float) -> Array | float:
    """Each group's part of the top. The rows tied at its cut share what room is left."""
    values, weights = sign * sample.score, sample.design.row_weights
    order, room = np.argsort(-values), share * weights.sum()
    cut = values[order[np.searchsorted(np.cumsum(weights[order]), room)]]
    sides = who(sample, [np.sign(values - cut).astype(np.intp) + 1], (3,))
    people = min(share, 1 - share) * sample.design.people
    if np.min([people, heads(sides[:2], 0), heads(sides[1:], 0)]) < FEWEST:
        return np.nan
    above, tied = weights * (values > cut), weights * (values == cut)
    parts = above + tied * (room - above.sum()) / tied.sum()
    return np.bincount(sample.groups["group"].codes, parts / room)


def _curves(
    sample: Sample, place: Array, places: pd.DataFrame, y: Array, residuals: Array, alpha: float
) -> pd.DataFrame:
    design, w = sample.design, sample.design.row_weights
    mass = np.bincount(place, w)
    mean = np.bincount(place, w * y) / mass
    if ((y == 0) | (y == 1)).all():
        cells = tabulate(design, [place, y == 1], (len(mass), 2))
        lower, upper = share_of_second(cells, alpha).interval
    else:
        factors, df = leverage(design, place, w)
        variance = design.variances_by(place, factors * (y - mean[place])) / mass**2
        # Cochran's rule: a t interval needs 25 rows times the squared skewness.
        second, third = (float(design.mean((residuals / np.ptp(y)) ** k)) for k in (2, 3))
        fewest = max(FEWEST_ROWS, 25 * third**2 / max(second**3, 1e-300))
        variance[mass**2 < fewest * np.bincount(place, design.squared_weights)] = np.nan
        lower, upper = Estimate(mean, None, df, variance).interval(alpha)
    columns = {"n": design.count(place), "estimate": mean, "lower": lower, "upper": upper}
    return places[["group", "percentile", "score"]].join(pd.DataFrame(columns))


def _by_class(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """Unordered classes have a table each."""
    if len(tables) == 1:
        return next(iter(tables.values()))
    stacked = pd.concat(tables, names=["class"]).reset_index(0)
    return stacked if stacked.index.name else stacked.reset_index(drop=True)


def _withheld(gaps: Gaps, sample: Sample, reference: int) -> Iterator[Caution]:
    labels, apart = sample.groups["group"], np.isnan(gaps.estimate.values)
    names, against = np.array(labels.values, dtype=object), repr(labels.values[reference])
    message = (
        f"The scores of {listing(names[apart])} hardly overlap those of {against}, so a gap at "
        "equal score has no meaning. The score alone tells those groups apart: test it against "
        "the group with falsify, or audit it with adverse_impact."
    )
    if apart.sum() == len(apart) - 1:
        raise InputError(message)
    if apart.any():
        yield Caution("no_overlap", message)
    yield from few_units(labels.values, ~apart & np.isnan(gaps.estimate.df), sample.design)
