"""The falsification test, from a table to a result."""

from dataclasses import replace
from typing import Unpack

import pandas as pd

from validity.data.kinds import OutcomeSpec
from validity.data.table import TableLike
from validity.methods.method import versions_with
from validity.methods.registry import is_published
from validity.methods.t import TTest, t_evidence
from validity.results.study import study
from validity.runtime.option import with_options
from validity.scoring.differences import Differences
from validity.scoring.losses import described_loss
from validity.scoring.sample import Outcomes, ordered_outcomes
from validity.studies.falsification.analysis import analysis_of
from validity.studies.falsification.binned import binned
from validity.studies.falsification.curve_plots import CURVE_PLOTS
from validity.studies.falsification.judgement import Judgement, judge, mirrored_p_values
from validity.studies.falsification.options import DifferenceOptions, Options
from validity.studies.falsification.plots import PLOTS
from validity.studies.falsification.result import FalsificationResult
from validity.studies.falsification.scorer import scorer_of
from validity.studies.falsification.tables import classes_table, outcomes_table, rule_counts
from validity.studies.falsification.tallying import tallies_dask


@study(plots=PLOTS | CURVE_PLOTS)
@tallies_dask
def falsify(
    data: TableLike,
    *,
    score: str,
    permissible: Outcomes,
    impermissible: OutcomeSpec,
    **options: Unpack[Options],
) -> FalsificationResult:
    """Test whether a score predicts every permissible proxy better than an impermissible outcome.

    The default test calibrates the score to each outcome in bins of its ranks, and compares the
    rows' losses with each outcome's classes weighted alike. Any analysis that you name must pass as
    well as that test. A pass is about the score's whole range. It is necessary for a valid score,
    never sufficient, and a failure is inconclusive. The data must not include rows that trained
    the score.

    Args:
        data: A DataFrame, a mapping of arrays, or a Polars or Arrow table. It is never changed. A
            Dask DataFrame is tallied into `counts`, on fine bins of the score.
        score: The column that holds the score, or a rule such as `"risk > p97"` to test a decision.
        permissible: What the score should predict: one or more outcomes. Each is a binary column,
            a rule such as `"age < 25"`, or a `Continuous`, `Categorical`, `Ordinal`, `Survival` or
            `Mislabelled`.
        impermissible: The one outcome that it should not predict.
        **options: Any of [the options](api.md#options).

    Raises:
        InputError: If the data or the arguments cannot be analysed.

    Examples:
        >>> data = v.datasets.rand()
        >>> result = v.falsify(
        ...     data, score="disea", permissible="poor_health", impermissible="free_care",
        ... )
        >>> print(result.verdict)
        DISCRIMINANT
        >>> result.contrasts["estimate"].round(2).to_dict()
        {'poor_health': 0.1}

    References:
        Coston (2026); Platt (1999); Berger (1982).
    """
    analysis = analysis_of(options)
    outcomes = ordered_outcomes(permissible, impermissible)
    scorer = scorer_of(data, score, outcomes, analysis)
    judgement, sample = judge(scorer, analysis), scorer.sample
    differences, mirrored = judgement.differences, mirrored_p_values(scorer, judgement)
    index, loss = sample.index, analysis.loss
    if analysis.is_fitted:
        held_out = scorer.held_out(analysis)
        index, loss = held_out.sample.index[held_out.fold_fits.evaluated], held_out.loss
    rows = {
        "used": sample.design.people,
        "evaluated": differences.design.people,
        "dropped": sample.dropped,
    }
    default_test = pd.DataFrame(judgement.default_contrasts() | {"mirrored_p_value": mirrored})
    return FalsificationResult(
        **judgement.headline(),
        contrasts=pd.DataFrame(judgement.contrasts()).set_index("permissible"),
        default_test=default_test.set_index("permissible"),
        bins=judgement.default.bins,
        outcomes=outcomes_table(scorer, analysis),
        classes=classes_table(scorer, analysis),
        rules=rule_counts(sample),
        table=_with_t_test(judgement),
        rows=rows | differences.design.counts,
        binned=binned(scorer, analysis),
        differences=None
        if sample.design.is_counted
        else pd.DataFrame(differences.values, index, list(differences.names), copy=False),
        settings=analysis.described(score, outcomes, loss=described_loss(loss)),
        versions=versions_with(analysis.method),
    )


def _with_t_test(judgement: Judgement) -> pd.DataFrame:
    analysis = judgement.analysis
    evidence = t_evidence(judgement.differences.contrast, analysis.alpha, analysis.margin)
    by_t = replace(judgement, found=evidence)
    if not is_published(analysis.method):
        by_t = replace(by_t, analysis=replace(analysis, method=TTest()))
    tests = {analysis.method.name: judgement}
    tests.setdefault("t", by_t)
    tables = [
        pd.DataFrame({"method": method, "scale": analysis.scale} | test.contrasts())
        for method, test in tests.items()
    ]
    return pd.concat(tables, ignore_index=True)


@with_options
def differences(
    data: TableLike,
    *,
    score: str,
    permissible: Outcomes,
    impermissible: OutcomeSpec,
    **options: Unpack[DifferenceOptions],
) -> Differences:
    """The `Differences` that `falsify` hands to its method, for a model or a test of your own.

    They come with no verdict, and even where `falsify` would withhold one. The method only sets
    the default scale and split.

    Args:
        data: As in `falsify`.
        score: As in `falsify`.
        permissible: As in `falsify`.
        impermissible: As in `falsify`.
        **options: The other arguments of `falsify`, but for `alpha` and `margin`.

    Examples:
        >>> data = v.datasets.rand()
        >>> rows = v.differences(
        ...     data, score="disea", permissible="poor_health", impermissible="free_care",
        ... )
        >>> rows.values.shape
        (20190, 1)

    References:
        Coston (2026).
    """
    analysis = analysis_of(options)
    scorer = scorer_of(data, score, ordered_outcomes(permissible, impermissible), analysis)
    return scorer.differences(analysis)
