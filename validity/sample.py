"""The rows of one analysis as checked arrays: scores, outcomes, weights and clusters."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Literal, get_args

import numpy as np
import pandas as pd

from validity import limits
from validity.arrays import Array, take
from validity.covariates import Covariate, Known, read_covariates
from validity.design import Design
from validity.errors import InputError, listing, one_of, unknown
from validity.given import refuse_circular
from validity.inputs.columns import MISSING, Labels, labels, numbers
from validity.inputs.non_response import non_response
from validity.inputs.outcomes import OutcomeSpec, source_columns
from validity.inputs.table import Table, as_list, as_table, not_a_column, positions
from validity.observation import Observed, with_observation
from validity.outcomes import read_binary, read_outcome
from validity.outcomes.estimated import with_estimated_chance
from validity.outcomes.outcome import Outcome
from validity.results.caution import Caution
from validity.results.summary import counted, joined
from validity.survey import Survey

Missing = Literal["raise", "drop"]
Outcomes = OutcomeSpec | Sequence[OutcomeSpec]

_SELECTED = (
    " If an outcome is seen only for selected rows, dropping the rest can give a false pass, and "
    "falsify has observed= for that."
)


@dataclass(frozen=True, eq=False)
class Sample:
    """Complete rows. In a falsification test the first outcome is the impermissible one.

    `calibrates` is the user's own split, and `test_fold` is each row's fold in scikit-learn's
    `PredefinedSplit`. `groups` holds any columns of labels, by their role. `rule_counts` has the
    true, false and missing rows of each binary outcome or group, as read. The first of the `scores`
    is the one in use, and `impermissible` has the positions of the outcomes in that role.
    """

    scores: dict[str, Array]
    outcomes: tuple[Outcome, ...]
    index: pd.Index
    design: Design
    calibrates: Array | None = None
    groups: dict[str, Labels] = field(default_factory=dict)
    dropped: int = 0
    cautions: tuple[Caution, ...] = ()
    rule_counts: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    test_fold: Array | None = None
    given: tuple[Covariate, ...] = ()
    impermissible: Sequence[int] = (0,)

    @property
    def n(self) -> int:
        return len(self.index)

    @property
    def score(self) -> Array:
        return next(iter(self.scores.values()))

    @property
    def score_name(self) -> str:
        return next(iter(self.scores))

    @property
    def all_cautions(self) -> tuple[Caution, ...]:
        """The cautions from reading the rows, with those from reading each outcome."""
        of_outcomes = (caution for outcome in self.outcomes for caution in outcome.cautions)
        return tuple(dict.fromkeys([*of_outcomes, *self.cautions]))

    def with_score(self, name: str) -> "Sample":
        return replace(self, scores={name: self.scores[name]} | self.scores)

    def weights_of(self, outcome: Outcome) -> Array | None:
        """The sampling weights, times the outcome's own weights if it is not always seen."""
        if outcome.observation is None:
            return self.design.weights
        return self.design.row_weights * outcome.observation

    def of_rows(self, rows: Array) -> "Sample":
        return replace(
            self,
            scores={name: score[rows] for name, score in self.scores.items()},
            outcomes=tuple((o.source or o).of_rows(rows) for o in self.outcomes),
            given=tuple(covariate.of_rows(rows) for covariate in self.given),
            index=self.index[rows],
            design=self.design.take(rows),
            calibrates=take(self.calibrates, rows),
            test_fold=take(self.test_fold, rows),
            groups={role: group.of_rows(rows) for role, group in self.groups.items()},
        )

    def prepared(self, fewest: int = limits.FEWEST_ROWS) -> "Sample":
        """The sample checked and normalised on its final rows."""
        if self.n < fewest:
            raise InputError(
                f"There are too few rows: {self.n:,}, and the analysis needs at least {fewest}."
            )
        design = self.design.prepared()
        for outcome in self.outcomes:
            if not outcome.seen.any():
                raise InputError(f"The outcome {outcome.name!r} is missing in every row.")
        outcomes = tuple((o.source or o).prepared() for o in self.outcomes)
        refuse_circular(self.given, self.scores, outcomes)
        return replace(self, outcomes=outcomes, design=design)

    def completed(self, seed: int | None) -> "Sample":
        """A prepared sample, corrected for censoring, for wrong labels and for unseen outcomes."""
        if not any(o.features or o.seen_by is not None for o in self.outcomes):
            return self
        covariates = (
            *(Covariate(name, self.scores[name]) for name in sorted(self.scores)),
            *self.given,
            *filter(None, (self.outcomes[k].as_covariate() for k in self.impermissible)),
        )
        known = Known(covariates, self.design, seed)
        outcomes = (
            o.completed(known) if o.seen_by is None else with_estimated_chance(o, known)
            for o in self.outcomes
        )
        return replace(self, outcomes=tuple(outcomes))


def ordered_outcomes(permissible: object, impermissible: object) -> list[OutcomeSpec]:
    """The outcomes of one falsification test, the impermissible one first."""
    proxies = as_list(not_a_column(permissible))
    impermissible = not_a_column(impermissible)
    if not proxies:
        raise InputError("`permissible` is empty. Name at least one permissible proxy.")
    limits.at_most(limits.PROXIES, len(proxies), "permissible proxies", "Test fewer at a time.")
    if len(as_list(impermissible)) != 1:
        raise InputError(
            "`impermissible` must be one outcome. To test several, use falsify_family."
        )
    return [*as_list(impermissible), *proxies]


def position_of(outcome: object, outcomes: Sequence[OutcomeSpec], columns: Sequence[str]) -> int:
    """Which of the outcomes a user means, by its name or by its column."""
    names = [str(spec) for spec in outcomes]
    if str(outcome) in names:
        return names.index(str(outcome))
    sources = [source_columns(spec, columns)[0] for spec in outcomes]
    if str(outcome) not in sources:
        raise unknown("outcome", str(outcome), names)
    return sources.index(str(outcome))


def read_sample(
    data: object,
    scores: Sequence[str],
    outcomes: Sequence[OutcomeSpec],
    *,
    weights: str | None = None,
    cluster: str | None = None,
    split: object = None,
    design: Survey | None = None,
    observed: Observed | None = None,
    given: Sequence[str] = (),
    groups: Mapping[str, str] | None = None,
    missing: str = "raise",
    reader: Callable[[Table, object], Outcome] = read_outcome,
    may_be_missing: str | None = None,
) -> Sample:
    """Read the named columns and keep the complete rows. Call `prepared` on the final rows."""
    one_of("setting for `missing`", missing, get_args(Missing))
    table = as_table(data)
    score_values = {str(name): numbers(table[name]) for name in scores}
    if len(score_values) < len(scores):
        raise InputError(f"A score is given twice: {listing(scores)}. Name each once.")
    read = [reader(table, spec) for spec in outcomes]
    _refuse_repeats(read)
    gaps = {name: np.isnan(values) for name, values in score_values.items()}
    if observed is not None:
        read = with_observation(read, observed, table, gaps)
    in_full = (o for o in read if o.observation is None and o.seen_by is None)
    gaps |= {o.name: ~o.seen for o in in_full if o.name != may_be_missing}
    cautions = [caution for name in scores for caution in non_response(table[name])]
    covariates = read_covariates(table, given)
    for covariate in (*covariates, *(x for outcome in read for x in outcome.covariates)):
        gaps[covariate.name] = gaps.get(covariate.name, False) | np.isnan(covariate.values)
        cautions += covariate.cautions

    drawn, calibrates = _design(table, weights, cluster, design, gaps, cautions), None
    if isinstance(split, str):
        sides = read_binary(table, split)
        calibrates, gaps[split] = sides.values == 1, ~sides.seen
    grouping = {role: _grouping(table, name, cautions) for role, name in (groups or {}).items()}
    gaps |= {group.name: group.codes == MISSING for group in grouping.values()}

    sample = Sample(score_values, tuple(read), table.index, drawn, calibrates, grouping)
    sample = replace(sample, test_fold=_test_fold(split, sample.n), given=covariates)
    sample = _complete_rows(sample, gaps, missing)
    ruled = {label: codes for outcome in read for label, codes in outcome.counted().items()}
    ruled |= {g.name: _sides(g) for g in grouping.values() if not positions(g.name, table.names)}
    counts = {
        name: tuple(int(np.count_nonzero(codes == side)) for side in (1, 0, MISSING))
        for name, codes in ruled.items()
    }
    cautions = [*sample.cautions, *dict.fromkeys(cautions)]
    return replace(sample, cautions=tuple(cautions), rule_counts=counts)


def _design(
    table: Table,
    weights: str | None,
    cluster: str | None,
    survey: Survey | None,
    gaps: dict[str, Array],
    cautions: list[Caution],
) -> Design:
    """It adds where its columns are missing, and any doubts."""
    weights = weights if survey is None else survey.weights
    weight_values = clusters = None
    if weights is not None:
        weight_values = _weights(table[weights])
        gaps[weights] = np.isnan(weight_values)
    if survey is not None:
        return survey._read(table, weight_values, gaps, cautions)
    if cluster is not None:
        clusters = (names := labels(table[cluster])).codes
        cautions += names.cautions(serious=False)
        gaps[cluster] = clusters == MISSING
    return Design(len(table.index), weight_values, clusters)


def _sides(group: Labels) -> Array:
    return np.array([*group.values, MISSING], dtype=np.int8)[group.codes]


def _grouping(table: Table, name: str, cautions: list[Caution]) -> Labels:
    """A column's labels, or the two sides of a rule. Any cautions about them are added."""
    if not isinstance(name, str) or positions(name, table.names):
        cautions += (group := labels(table[name])).cautions(serious=False)
        return group
    cautions += (sides := read_binary(table, name)).cautions
    codes = sides.values.astype(np.intp)
    if not (codes == 0).any():
        return Labels(name, np.minimum(codes, 0), [True])
    return Labels(name, codes, [False, True][: codes.max() + 1])


def _test_fold(split: object, rows: int) -> Array | None:
    test_fold = getattr(split, "test_fold", None)
    if test_fold is not None and len(test_fold) != rows:
        raise InputError(
            f"The predefined split has {len(test_fold):,} rows, and the data have {rows:,}. Give "
            "a fold for every row, even those that are to be dropped."
        )
    return None if test_fold is None else np.asarray(test_fold)


def _complete_rows(sample: Sample, gaps: dict[str, Array], missing: str) -> Sample:
    if "survey" in sample.design.features:  # A row outside the subpopulation needs no values.
        gaps = {name: gap & (sample.design.row_weights != 0) for name, gap in gaps.items()}
    gaps = {name: gap for name, gap in gaps.items() if gap.any()}
    where = [f"{name!r} in {counted(int(gap.sum()), 'row')}" for name, gap in gaps.items()]
    if gaps and missing == "raise":
        first = int(next(iter(gaps.values())).argmax()) + 1
        selected = len(sample.outcomes) > 1 and any(o.name in gaps for o in sample.outcomes)
        raise InputError(
            f"Values are missing (empty, NaN or an error such as #REF!): {joined(where)}, first in "
            f"data row {first:,}. "
            'Fill them in, or pass missing="drop" (--missing drop) to leave those rows out.'
            + (_SELECTED if selected else "")
        )
    reasons = [f"missing values ({joined(where)})"] if gaps else []
    unusable = list(gaps.values())
    if (weights := sample.design.weights) is not None and (weightless := weights == 0).any():
        reasons.append(f"a weight of 0 ({counted(int(weightless.sum()), 'row')})")
        unusable.append(weightless)
    if not unusable:
        return sample
    keep = np.flatnonzero(~np.logical_or.reduce(unusable))
    dropped = sample.n - len(keep)
    message = f"Left out {dropped:,} of {sample.n:,} rows, for {joined(reasons)}."
    if not len(keep):
        raise InputError(f"{message} No row is left to analyse.")
    caution = Caution("dropped_rows", message, serious=False)
    return replace(sample.of_rows(keep), dropped=dropped, cautions=(caution,))


def _weights(column: pd.Series) -> Array:
    values = numbers(column)
    if negative := int((values < 0).sum()):
        raise InputError(
            f"The weights {column.name!r} are negative in {counted(negative, 'row')}. "
            "Sampling weights must be 0 or more."
        )
    if not (values > 0).any():
        raise InputError(
            f"The weights {column.name!r} are all zero or missing. Give positive sampling weights."
        )
    return values


def _refuse_repeats(outcomes: list[Outcome]) -> None:
    for first, second in combinations(outcomes, 2):
        alike = first.column == second.column and type(first) is type(second)
        relabelled = first.rule is not None and first.rule == second.rule
        if relabelled or (alike and (first.repeats(second) or first.name == second.name)):
            raise InputError(
                f"The same outcome is given twice, as {first.name!r} and {second.name!r}. An "
                "outcome cannot be both permissible and impermissible, nor count twice: remove one."
            )
