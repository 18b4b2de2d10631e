"""The negative control: each permissible proxy treated as if it were impermissible."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, permutations
from typing import ClassVar, Unpack

import pandas as pd

from validity.calibration.splits import CrossFit, Holdout
from validity.errors import InputError
from validity.falsification import prose
from validity.falsification.analysis import Analysis, analysis_of
from validity.falsification.judgement import Verdict, judge
from validity.falsification.options import (
    Options,
    Settings,
)
from validity.falsification.scorer import score_rows
from validity.falsification.signatures import lists_options
from validity.falsification.tallying import tallies_dask
from validity.inference.method import versions_with
from validity.inputs.outcomes import OutcomeSpec, parse_spec
from validity.inputs.table import Table, as_table
from validity.inputs.table_like import TableLike
from validity.observation import estimated_outcomes
from validity.outcomes.survival import Survival
from validity.results.base import Result
from validity.results.caution import gathered
from validity.results.study import study
from validity.results.summary import PASS_IS_NOT_PROOF, Section, Summary, drop_empty_columns
from validity.sample import ordered_outcomes
from validity.scoring.held_out import HeldOut


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class NegativeControl(Result):
    """What `negative_control` returns.

    Its `table` has a row for each ordered pair: the proxy treated as `impermissible`, the
    `permissible` one, `n`, `estimate`, `lower`, `upper`, `p_value`, `probability`, `verdict`,
    `clean_pass` and `cautions`.
    """

    kind: ClassVar[str] = "negative_control"
    settings: Settings

    def summary(self) -> Summary:
        passes = int((self.table["verdict"] == Verdict.DISCRIMINANT).sum())
        shown = drop_empty_columns(self.table.drop(columns=["n", "lower", "upper", "clean_pass"]))
        return Summary(
            "Negative control",
            f"The test tells one permissible proxy from another in {passes} of {len(shown)} "
            "ordered pairs.",
            (prose.question(self.settings), prose.setup(self.settings)),
            (Section("Pairs", shown, "The pairs are not corrected for their number."),),
            prose.methods_paragraph(self.settings, self.versions)
            + " As a negative control (Lipsitch et al., 2010), each permissible proxy took the "
            "impermissible role against each other one.",
            "A pass here shows how large a contrast can be between outcomes that are both "
            f"permissible, for instance from their base rates alone. {PASS_IS_NOT_PROOF}",
        )


@study
@tallies_dask
@lists_options
def negative_control(
    data: TableLike, *, score: str, permissible: Sequence[OutcomeSpec], **options: Unpack[Options]
) -> NegativeControl:
    """Test each ordered pair of permissible proxies, with the first treated as impermissible.

    Args:
        data: As in `falsify`.
        score: As in `falsify`.
        permissible: Two or more permissible proxies.
        **options: The other arguments of `falsify`.

    Examples:
        >>> data = v.datasets.rand()
        >>> result = v.negative_control(
        ...     data, score="disea", permissible=["poor_health", "physlm > 0.5"],
        ... )
        >>> result.table["verdict"].tolist()
        ['INDISCRIMINANT', 'DISCRIMINANT']

    References:
        Coston (2026); Lipsitch et al. (2010).
    """
    analysis, table = analysis_of(options), as_table(data)
    proxies = ordered_outcomes(permissible, "")[1:]
    if len(proxies) < 2:
        raise InputError("A negative control needs at least two permissible proxies.")
    rows, cautions = {}, {}
    for pair, held_out in _scored_pairs(table, score, proxies, analysis):
        control, proxy = (str(proxies[j]) for j in pair)
        judgement = judge(held_out, analysis)
        rows[pair] = {"impermissible": control, "permissible": proxy} | judgement.row()
        cautions[pair] = (f"{control} against {proxy}", judgement.cautions)
    return NegativeControl(
        table=pd.DataFrame(rows[pair] for pair in sorted(rows)),
        cautions=gathered(cautions[pair] for pair in sorted(rows)),
        settings=analysis.described(score, ["", *proxies], impermissible=None),
        versions=versions_with(analysis.method),
    )


def _scored_pairs(
    table: Table, score: str, proxies: list[OutcomeSpec], analysis: Analysis
) -> Iterator[tuple[tuple[int, int], HeldOut]]:
    """Each ordered pair, on the rows and folds of its lone call. Those that agree share fits."""
    split, positions = analysis.split, range(len(proxies))
    # A model of who has an outcome depends on which one is impermissible.
    timed = any(isinstance(parse_spec(proxy, table.names), Survival) for proxy in proxies)
    shares = not timed and not estimated_outcomes(analysis.observed)
    if shares and isinstance(split, Holdout | str) and analysis.missing == "raise":
        whole = score_rows(table, score, proxies, analysis)
        for j, k in permutations(positions, 2):
            yield (j, k), whole.select([j, k])
        return

    def scored(j: int, k: int) -> HeldOut:
        return score_rows(table, score, [proxies[j], proxies[k]], analysis, proxies)

    # Our folds are stratified by both outcomes, in either order. A splitter's may follow the order.
    either_order = shares and isinstance(split, CrossFit | Holdout | str)
    for j, k in combinations(positions, 2):
        held_out = scored(j, k)
        yield (j, k), held_out
        yield (k, j), held_out.select([1, 0]) if either_order else scored(k, j)
