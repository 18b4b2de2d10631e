"""The disparate impact audit, from a table to a result."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress, pairwise
from typing import Any, Literal, Unpack, get_args

import numpy as np
import pandas as pd

from validity.data.columns import Labels, numbers_of_labels
from validity.data.kinds import OutcomeSpec
from validity.data.rules import as_stored
from validity.data.scores import cut_of
from validity.data.table import Table, TableLike, as_list, as_table, distinct_list, positions
from validity.errors import InputError, finite_number, listing, one_of, whole_number
from validity.results.study import study
from validity.runtime import limits
from validity.runtime.caution import Caution, in_order
from validity.scoring.sample import Sample
from validity.stats.arrays import Array
from validity.stats.design import Design
from validity.studies.audit import rates
from validity.studies.audit.bins import Bins
from validity.studies.audit.cells import Cells, tabulate
from validity.studies.audit.disparity_result import DisparateImpact
from validity.studies.audit.distributions import (
    OWN_BINS,
    effect_sizes,
    group_calibration,
    total_variation,
)
from validity.studies.audit.groups import Group, Groups, Levels, simultaneous
from validity.studies.audit.plots import DISPARITY_PLOTS
from validity.studies.audit.privacy import (
    FEWEST,
    has_thin_margin,
    heads,
    hidden_strata,
    is_thin,
    together,
    who,
)
from validity.studies.audit.proportions import proportions
from validity.studies.audit.reading import Sampling, few_units, seen_rows
from validity.studies.audit.stratified import mantel_haenszel
from validity.studies.falsification.options import Direction, SampleOptions, checked_alpha
from validity.studies.falsification.tables import rule_counts
from validity.studies.falsification.tallying import tallies_dask

Side = Literal["above", "below"]

_THRESHOLDS = 200
_UNDEFINED = {"fpr": "row without the outcome", "fnr": "row with it", "ppv": "high-risk row"}
_CLAIMS = 3  # Of each group, the headline may name the FPR, the FNR and the odds at equal score.


@study(plots=DISPARITY_PLOTS)
@tallies_dask
def disparate_impact(
    data: TableLike,
    *,
    score: str,
    outcome: OutcomeSpec,
    group: Group,
    threshold: float | None = None,
    high_risk: Side | None = None,
    direction: Direction | None = None,
    reference: object = None,
    penalty: tuple[float, float] | Sequence[float] = (0, 1),
    by: str | None = None,
    by_cuts: Sequence[float] | None = None,
    bins: int | None = None,
    alpha: float = 0.05,
    **options: Unpack[SampleOptions],
) -> DisparateImpact:
    """Compare error rates, calibration and expected penalties between groups.

    Args:
        data: As in `falsify`.
        score: As in `falsify`.
        outcome: A binary column, a rule, or a `Survival`.
        group: A column of groups, a rule that makes two, or several of those to cross.
        threshold: The score past which a row is high risk. A decision needs none: a rule, or a
            column of 0 and 1 or of Yes and No.
        high_risk: Whether high risk is a score `"above"` the threshold or `"below"` it, as with a
            credit score. A score at the threshold is low risk. `None` follows `direction`.
        direction: Whether a `"higher"` score, as by default, or a `"lower"` one goes with the
            outcome. A score that clearly points the other way is refused, unless this is `"any"`.
            `None` follows `high_risk`.
        reference: The group to compare the others with. `None` takes the largest.
        penalty: The penalties for low risk and for high risk.
        by: A covariate within whose strata to repeat the rates.
        by_cuts: For a numeric `by`, the highest value of each band but the last.
        bins: The most bins of the score, for its tables, plots and total variation. `None` keeps
            up to 30 distinct values apart, and otherwise takes deciles. No test depends on it.
        alpha: Intervals are two-sided at 1 − alpha.
        **options: [Those of `falsify`](api.md#options) that choose the rows and give their design.
            With `observed`, the rows that have an outcome are weighted to stand for all.

    Examples:
        >>> data = v.datasets.rand()
        >>> result = v.disparate_impact(
        ...     data, score="disea", outcome="poor_health", group="free_care", threshold=15,
        ... )
        >>> result.rates["fpr"].round(2).to_dict()
        {False: 0.14, True: 0.13}

    References:
        Chouldechova (2017); Wilson (1927); Newcombe (1998); Mantel and Haenszel (1959).
    """
    alpha, penalties, table = checked_alpha(alpha), _penalties(penalty), as_table(data)
    side = _side(high_risk, direction)
    if by_cuts is not None and (by is None or not positions(by, table.names)):
        raise InputError("`by_cuts` cuts a numeric column. Name one in `by`.")
    sampling = Sampling(options)
    band = partial(_banded, by_cuts, table)
    everyone, grouping = sampling.read_groups(table, score, [outcome], group, by, band)
    base, names = grouping.position(reference, everyone.design), grouping.labels.values
    sample = seen_rows(everyone, event := everyone.outcomes[0])
    y, groups, sign = event.values[event.seen], sample.groups["group"], 1 if side == "above" else -1
    cut = cut_of(table, score, threshold, "Give a `threshold`, to say who is high risk.")
    high = sign * sample.score > sign * cut
    if high.all() or not high.any():
        raise InputError(
            f"The threshold {cut:g} leaves every row on one side, and high risk is a score {side} "
            f"it. Choose one inside the range of {score!r}."
        )
    if direction != "any":
        _refuse_reversed(tabulate(sample.design, [high, y], (2, 2)), event.name, side, alpha)
    levels = alpha, simultaneous(alpha, _CLAIMS * (len(names) - 1))
    cells = tabulate(sample.design, [groups.codes, y, high], (len(names), 2, 2))
    hidden = has_thin_margin(who(sample, [groups.codes, y, high], cells.rows.shape))
    of_all = _of_all(everyone, sign * everyone.score > sign * cut, len(names))
    tidy = rates.tidy_rates(cells, hidden, grouping, base, levels, of_all)
    wide = rates.wide_rates(cells, hidden, names, tidy)
    binned = Bins.of(sample, sign, [_bin_count(sample, bins, len(names)), _THRESHOLDS], cut)
    binned = replace(binned, kept=binned.kept & ~hidden[:, None])
    rows, shape = Design(sample.n, sample.design.weights), (len(names), 2, len(binned.edges) + 1)
    mass = tabulate(rows, [groups.codes, y, binned.codes], shape).mass
    # With the threshold among the edges, the bound on the penalty gap holds for the binned score.
    starts = np.flatnonzero(np.append(True, (binned.rank == 0) | (binned.edges == sign * cut)))
    shown = cells.without(hidden)
    sizes = [proportions(shown, *rates.RATES[x], alpha).size for x in ("fpr", "fnr", "high_risk")]
    distance = total_variation(np.add.reduceat(mass, starts, axis=2), np.column_stack(sizes), base)
    calibration = group_calibration(binned, y, hidden, base, levels)
    withheld = _withheld(wide, hidden, calibration.tests, sample.design)
    settings: dict[str, object] = {"score": score, "outcome": str(outcome), "group": group}
    settings |= {"threshold": cut if threshold is None else threshold, "high_risk": side}
    settings |= {"direction": direction, "reference": names[base], "penalty": penalties}
    settings |= {"by": by, "by_cuts": by_cuts, "bins": bins, "alpha": alpha}
    return DisparateImpact(
        table=tidy,
        rates=wide,
        reference=names[base],
        calibration=calibration,
        tradeoff=rates.tradeoff(wide, base, mass, sign * binned.edges + 0.0, binned.kept),
        impact=rates.impact(wide, base, penalties, distance),
        penalty_gaps=rates.penalty_gaps(shown, names, base, penalties, alpha),
        effect_sizes=effect_sizes(sample, y, hidden, base, distance),
        rules=rule_counts(sample),
        **({} if by is None else _within(sample, grouping, y, high, base, levels)),
        cautions=in_order([*withheld, *grouping.cautions(), *everyone.all_cautions]),
        settings=sampling.described(settings),
    )


def _side(high_risk: object, direction: object) -> str:
    if direction is not None:
        direction = one_of("setting for `direction`", direction, get_args(Direction))
    implied = "below" if direction == "lower" else "above"
    side = implied if high_risk is None else high_risk
    side = one_of("setting for `high_risk`", side, get_args(Side))
    if side != implied and direction in ("higher", "lower"):
        raise InputError(
            f'direction="{direction}" puts high risk {implied} the threshold, and `high_risk` says '
            "otherwise. Give one of them."
        )
    return side


def _refuse_reversed(cells: Cells, outcome: str, side: str, alpha: float) -> None:
    if mantel_haenszel(cells[:, None]).interval(alpha)[0] > 1:
        other = "lower" if side == "above" else "higher"
        raise InputError(
            f"{outcome!r} is rarer {side} the threshold than elsewhere, so the error rates would "
            f'be back to front. If a {other} score means more risk, pass direction="{other}" '
            f"(--direction {other}). Otherwise check how the outcome is coded. To audit the score "
            'as it is, pass direction="any".'
        )


def _of_all(everyone: Sample, high: Array, count: int) -> Cells | None:
    """Who is high risk is known of every row, whether or not its outcome is.

    Not where a group has so few unseen people that the two counts would give them away.
    """
    groups, seen = everyone.groups["group"].codes, everyone.outcomes[0].seen
    if seen.all() or is_thin(heads(who(everyone, [groups, seen], (count, 2)))[:, 0]).any():
        return None
    return tabulate(everyone.design, [groups, np.zeros(everyone.n, np.intp), high], (count, 2, 2))


def _withheld(
    wide: pd.DataFrame, hidden: Array, tests: pd.DataFrame, design: Design
) -> Iterator[Caution]:
    names = wide.index.tolist()
    if hidden.any():
        yield Caution(
            "few_events",
            f"The error rates of {listing(compress(names, hidden))} are withheld, and the scores "
            f"form one bin: under {FEWEST} of those people have the outcome, or lack it, or are on "
            "one side of the threshold. Merge groups, or get more rows.",
        )
    for name, lacks in _UNDEFINED.items():
        if (empty := wide[name].isna().to_numpy() & ~hidden).any():
            message = f"The {name.upper()} of {listing(compress(names, empty))} is undefined"
            yield Caution("few_events", f"{message}: there is no {lacks}.")
    bare = [wide[x].notna().to_numpy() & wide[f"{x}_lower"].isna().to_numpy() for x in rates.RATES]
    few = tests["group"][tests["odds_ratio"].notna() & tests["df"].isna()]
    yield from few_units(names, np.any(bare, axis=0) | wide.index.isin(few), design)
    if len(apart := tests["group"][tests["odds_ratio"].isna() & tests["lower"].isna()]):
        yield Caution(
            "no_overlap",
            f"Test fairness is withheld for {listing(apart)}: too few people there share a score "
            "with the reference group and differ from it in the outcome.",
        )


def _penalties(penalty: object) -> tuple[float, float]:
    values = [finite_number("A penalty", value) for value in as_list(penalty)]
    if len(values) != 2 or values[0] > values[1]:
        raise InputError(f"`penalty` must be (low, high), with low at most high, not {penalty!r}.")
    return values[0], values[1]


def _bin_count(sample: Sample, bins: int | None, groups: int) -> int:
    most = limits.AUDIT_CELLS // groups
    if bins is not None:
        return whole_number(f"With {groups} groups, bins", bins, 2, most)
    return min(OWN_BINS if len(pd.unique(sample.score)) <= OWN_BINS else 10, most)


def _banded(by_cuts: object, table: Table, strata: Labels) -> Labels:
    if by_cuts is not None:
        cuts = sorted(finite_number("A cut", cut) for cut in distinct_list(by_cuts, "by_cuts"))
        between = [f"over {a:g} to {b:g}" for a, b in pairwise(cuts)]
        bands = [f"up to {cuts[0]:g}", *between, f"over {cuts[-1]:g}"]
        column = table[strata.name]
        number = numbers_of_labels(column)
        stored = [as_stored(cut, column) for cut in cuts]
        codes = np.searchsorted(stored, [number[value] for value in strata.values])[strata.codes]
        strata = Labels(strata.name, codes, bands).of_rows(np.arange(len(codes)))
    remedy = "Band them with `by_cuts` (--by-cut)."
    limits.at_most(limits.STRATA, len(strata.values), f"strata in {strata.name!r}", remedy)
    return strata.distinct()


def _within(
    sample: Sample, grouping: Groups, y: Array, high: Array, reference: int, levels: Levels
) -> dict[str, Any]:
    groups, strata = sample.groups["group"], sample.groups["by"]
    shape, what = (len(groups.values), len(strata.values)), f"groups × strata in {strata.name!r}"
    limits.at_most(limits.AUDIT_CELLS, shape[0] * shape[1], what, "Merge some of them.")
    table = [groups.codes, strata.codes, y, high], (*shape, 2, 2)
    cells, people = tabulate(sample.design, *table), who(sample, *table)
    shown = cells.without(np.array([*map(hidden_strata, people, cells.rows)]))
    tables = {
        value: rates.tidy_rates(shown[:, s], np.zeros(shape[0], bool), grouping, reference, levels)[
            np.tile(shown.rows[:, s].any(axis=(1, 2)), len(rates.RATES))
        ]
        for s, value in enumerate(strata.values)
    }
    cells = cells.without(has_thin_margin(together(people, 1)))
    return {
        "strata": pd.concat(tables, names=["stratum"]).reset_index(0).reset_index(drop=True),
        "adjusted": rates.adjusted_gaps(cells, groups.values, reference, levels[0]),
    }
