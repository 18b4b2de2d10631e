"""The rows of one analysis as checked arrays: scores, outcomes, weights and clusters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd

from validity import limits
from validity.arrays import Array, take
from validity.design import Design
from validity.errors import InputError, listing, one_of
from validity.inputs.columns import MISSING, Labels, labels, numbers
from validity.inputs.non_response import non_response
from validity.inputs.outcomes import OutcomeSpec
from validity.inputs.table import Table, as_list, as_table, not_a_column, positions
from validity.outcomes import read_binary, read_outcome
from validity.outcomes.binary import BinaryOutcome
from validity.outcomes.outcome import Outcome
from validity.results.caution import Caution
from validity.results.summary import counted, joined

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
    true, false and missing rows of each binary outcome or group, as read.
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
        return replace(self, scores={name: self.scores[name]})

    def weights_of(self, outcome: Outcome) -> Array | None:
        """The sampling weights, times the outcome's own weights if it is not always seen."""
        if outcome.observation is None:
            return self.design.weights
        return self.design.row_weights * outcome.observation

    def of_rows(self, rows: Array) -> "Sample":
        return replace(
            self,
            scores={name: score[rows] for name, score in self.scores.items()},
            outcomes=tuple(outcome.of_rows(rows) for outcome in self.outcomes),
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
        return replace(self, outcomes=tuple(o.prepared() for o in self.outcomes), design=design)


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


def read_sample(
    data: object,
    scores: Sequence[str],
    outcomes: Sequence[OutcomeSpec],
    *,
    weights: str | None = None,
    cluster: str | None = None,
    split: object = None,
    observed: Mapping[Any, str] | None = None,
    groups: Mapping[str, str] | None = None,
    missing: str = "raise",
    binary_only: bool = False,
    may_be_missing: str | None = None,
) -> Sample:
    """Read the named columns and keep the complete rows. Call `prepared` on the final rows."""
    one_of("setting for `missing`", missing, get_args(Missing))
    table = as_table(data)
    score_values = {str(name): numbers(table[name]) for name in scores}
    if len(score_values) < len(scores):
        raise InputError(f"A score is given twice: {listing(scores)}. Name each once.")
    read = [(read_binary if binary_only else read_outcome)(table, spec) for spec in outcomes]
    _refuse_repeats(read)
    gaps = {name: np.isnan(values) for name, values in score_values.items()}
    if observed is not None:
        read = _with_observation(read, observed, table, gaps)
    gaps |= {o.name: ~o.seen for o in read if o.observation is None and o.name != may_be_missing}

    weight_values = clusters = calibrates = None
    if weights is not None:
        weight_values = _weights(table[weights])
        gaps[weights] = np.isnan(weight_values)
    cautions = [caution for name in scores for caution in non_response(table[name])]
    if cluster is not None:
        clusters = (names := labels(table[cluster])).codes
        cautions += names.cautions(serious=False)
        gaps[cluster] = clusters == MISSING
    if isinstance(split, str):
        sides = read_binary(table, split)
        calibrates, gaps[split] = sides.values == 1, ~sides.seen
    grouping = {role: _grouping(table, name, cautions) for role, name in (groups or {}).items()}
    gaps |= {group.name: group.codes == MISSING for group in grouping.values()}

    design = Design(len(table.index), weight_values, clusters)
    sample = Sample(score_values, tuple(read), table.index, design, calibrates, grouping)
    sample = _complete_rows(replace(sample, test_fold=_test_fold(split, sample.n)), gaps, missing)
    ruled = {o.name: o.values for o in read if isinstance(o, BinaryOutcome)}
    ruled |= {g.name: _sides(g) for g in grouping.values() if not positions(g.name, table.names)}
    counts = {
        name: tuple(int(np.count_nonzero(codes == side)) for side in (1, 0, MISSING))
        for name, codes in ruled.items()
    }
    cautions = [*sample.cautions, *dict.fromkeys(cautions)]
    return replace(sample, cautions=tuple(cautions), rule_counts=counts)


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
        if alike and (first.repeats(second) or first.name == second.name):
            raise InputError(
                f"The same outcome is given twice, as {first.name!r} and {second.name!r}. An "
                "outcome cannot be both permissible and impermissible, nor count twice: remove one."
            )


def _with_observation(
    outcomes: list[Outcome], observed: object, table: Table, gaps: dict[str, Array]
) -> list[Outcome]:
    if not isinstance(observed, Mapping) or any(isinstance(x, float) for x in observed.values()):
        raise InputError(
            "`observed` must map an outcome to the column with its probability of being seen, "
            'as in {"rearrest": "p_released"}.'
        )
    columns = {str(name): column for name, column in observed.items()}
    if stray := set(columns) - {key for o in outcomes for key in (o.name, o.column)}:
        raise InputError(
            f"`observed` names {listing(sorted(stray))}, which is not an outcome of this analysis. "
            f"The outcomes are {listing(o.name for o in outcomes)}."
        )
    weighted = []
    for outcome in outcomes:
        column = columns.get(outcome.name, columns.get(outcome.column))
        if column is not None:
            probability = numbers(table[column])
            if outside := int(((probability <= 0) | (probability > 1)).sum()):
                raise InputError(
                    f"The probability of being seen, {column!r}, is outside (0, 1] in "
                    f"{counted(outside, 'row')}. Divide percentages by 100. Rows that can never "
                    "be seen cannot be weighted for: leave them out, or use selection_sensitivity."
                )
            # Only a row that was seen needs its probability.
            gaps[column] = gaps.get(column, False) | (np.isnan(probability) & outcome.seen)
            outcome = replace(outcome, observation=np.where(outcome.seen, 1 / probability, 0.0))
        weighted.append(outcome)
    return weighted
