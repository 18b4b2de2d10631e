"""The falsification test, from a table to a result."""

from dataclasses import replace

import numpy as np
import pandas as pd

from validity.arrays import people_in, take
from validity.calibration.splits import Split
from validity.covariates import Covariates
from validity.falsification.analysis import DEFAULTS, Analysis, analysis_of
from validity.falsification.binned import binned
from validity.falsification.checks.advice import spline_passes
from validity.falsification.judgement import Judgement, judge
from validity.falsification.options import CalibrationChoice, LossChoice
from validity.falsification.result import FalsificationResult
from validity.falsification.rule_counts import rule_counts
from validity.falsification.scorer import score_rows
from validity.falsification.tallying import tallies_dask
from validity.inference.method import versions_with
from validity.inference.registry import MethodChoice
from validity.inference.t import t_evidence
from validity.inputs.outcomes import OutcomeSpec
from validity.inputs.table_like import TableLike
from validity.losses import described_loss
from validity.observation import Observed
from validity.reading import Where
from validity.results.study import study
from validity.sample import Missing, Outcomes, ordered_outcomes
from validity.scoring.contrast_rows import concordance_of
from validity.scoring.flexible import by_class
from validity.scoring.held_out import HeldOut
from validity.scoring.scales import Scale, Variance, differences_on
from validity.survey import Survey


@study
@tallies_dask
def falsify(
    data: TableLike,
    *,
    score: str,
    permissible: Outcomes,
    impermissible: OutcomeSpec,
    method: MethodChoice = "t",
    scale: Scale = "loss",
    loss: LossChoice = "log",
    calibration: CalibrationChoice = "platt",
    split: Split | None = None,
    alpha: float = 0.05,
    margin: float = 0.0,
    cluster: str | None = None,
    weights: str | None = None,
    observed: Observed | None = None,
    missing: Missing = "raise",
    seed: int = 0,
    variance: Variance | None = None,
    design: Survey | None = None,
    given: Covariates | None = None,
    where: Where = None,
    counts: str | None = None,
) -> FalsificationResult:
    """Test whether a score predicts every permissible proxy better than an impermissible outcome.

    The score is calibrated to each outcome, and each held-out row's losses are compared. A pass is
    necessary for a valid score, never sufficient, and a failure is inconclusive. The data must not
    include rows that trained the score.

    Args:
        data: A DataFrame, a mapping of arrays, or a Polars or Arrow table. It is never changed. A
            Dask DataFrame is tallied into `counts`, on fine bins of the score.
        score: The column that holds the score.
        permissible: What the score should predict: one or more outcomes. Each is a binary column,
            a rule such as `"age < 25"`, or a `Continuous`, `Categorical`, `Ordinal`, `Survival` or
            `Mislabelled`.
        impermissible: The one outcome that it should not predict.
        method: `"t"`, `"published"`, `"wilcoxon"`, `"rank"`, `"bootstrap"`, `"bayes-bootstrap"`,
            `"bayes"`, `"bayes-exact"`, a plug-in's name, or a method object with options.
        scale: `"loss"` compares mean losses. `"skill"` compares the shares of each outcome's
            base-rate loss that the score removes. `"concordance"` compares how well it ranks them.
        loss: `"log"`, `"brier"` (or `"squared"`), a `LogLoss`, or a function `f(y, p)` of arrays
            that gives each row's loss.
        calibration: `"platt"` (or `"linear"`), `"isotonic"`, `"spline"`, `"none"`, a `Calibrator`
            or a scikit-learn estimator.
        split: A `CrossFit`, a `Holdout`, a scikit-learn splitter, or a column or rule that is true
            in the rows that calibrate. `None` takes the method's default.
        alpha: The level of the one-sided test. Intervals are two-sided at 1 − alpha.
        margin: How far above 0 every contrast must be, on the chosen scale.
        cluster: A column whose rows are dependent within each value.
        weights: A column of sampling weights.
        observed: For each outcome that only some rows have, the column with each row's
            probability of having it, or `Estimated` with the covariates that it depends on.
        missing: `"raise"`, or `"drop"` to leave incomplete rows out and report how many.
        seed: Fixes the split, the resampling and the sampler.
        variance: `"jackknife"` refits without each cluster, or each group of rows. `"sandwich"` is
            a formula. `None` takes the jackknife with clusters, a `Survey` or `Estimated`, and
            otherwise the sandwich.
        design: A `Survey`, in place of `weights` and `cluster`.
        given: Covariates: columns, rules or `Categorical` columns. Skill is then what the score
            adds to them. It needs `scale="skill"`.
        where: A rule such as `"age >= 18"`, or several, that the rows to keep must meet. The result
            is that of those rows alone, except that a `Survey` keeps its whole design.
        counts: A column of whole numbers, with how many people each row stands for. The result is
            that of a row for each person. Over a million people, not every option can be had.

    Raises:
        InputError: If the data or the arguments cannot be analysed.

    Examples:
        >>> data = v.datasets.rand()
        >>> result = v.falsify(
        ...     data, score="disea", permissible="poor_health", impermissible="free_care",
        ... )
        >>> result.clean_pass
        True
        >>> result.contrasts["estimate"].round(2).to_dict()
        {'poor_health': 0.4}

    References:
        Coston (2026); Platt (1999); Berger (1982).
    """
    analysis = analysis_of({name: value for name, value in locals().items() if name in DEFAULTS})
    outcomes = ordered_outcomes(permissible, impermissible)
    held_out = score_rows(data, score, outcomes, analysis)
    judgement = judge(held_out, analysis)
    judgement = replace(
        judgement, others=(*spline_passes(held_out, analysis, judgement), *judgement.others)
    )
    differences, sample = judgement.differences, held_out.sample
    rows = {
        "used": sample.design.people,
        "evaluated": held_out.design.people,
        "dropped": sample.dropped,
    }
    return FalsificationResult(
        **judgement.headline(),
        contrasts=pd.DataFrame(judgement.contrasts()).set_index("permissible"),
        outcomes=_outcomes(held_out, analysis.scale),
        classes=_classes(held_out),
        rules=rule_counts(sample),
        table=_both_scales(held_out, analysis, judgement),
        rows=rows | held_out.design.counts,
        binned=binned(held_out, differences, analysis.alpha),
        differences=None
        if sample.design.frequencies is not None
        else pd.DataFrame(
            differences.values, sample.index[held_out.fold_fits.evaluated], list(differences.names)
        ),
        settings=analysis.described(score, outcomes, loss=described_loss(held_out.loss)),
        versions=versions_with(analysis.method),
    )


def _both_scales(held_out: HeldOut, analysis: Analysis, judgement: Judgement) -> pd.DataFrame:
    tests = {(analysis.method.name, analysis.scale): judgement}
    for scale in dict.fromkeys([*held_out.scales, analysis.scale]):
        differences = differences_on(held_out, scale, analysis.variance)
        evidence = t_evidence(differences.contrast, analysis.alpha, analysis.margin_on(scale))
        tests.setdefault(("t", scale), Judgement(differences, evidence, analysis.alpha))
    tables = [
        pd.DataFrame({"method": method, "scale": scale} | test.contrasts())
        for (method, scale), test in tests.items()
    ]
    return pd.concat(tables, ignore_index=True)


def _classes(held_out: HeldOut) -> pd.DataFrame | None:
    rows = [
        {
            "class": first.outcome.name,
            "rows": people_in(first.outcome.target(), held_out.sample.design.frequencies),
            "skill": first.skill,
        }
        for first in (alone.losses[0] for alone in by_class(held_out))
    ]
    return pd.DataFrame(rows) if rows else None


def _outcomes(held_out: HeldOut, scale: str) -> pd.DataFrame:
    rows, evaluated = [], held_out.fold_fits.evaluated
    for k, losses in enumerate(held_out.losses):
        outcome = losses.outcome
        weights = take(held_out.sample.weights_of(outcome), evaluated)
        rows.append(
            {
                "outcome": outcome.name,
                "role": "permissible" if k else "impermissible",
                "kind": outcome.kind,
                "cut": np.nan,
                "base_rate": np.nan,
                "loss": losses.mean,
                "base_loss": losses.base_mean,
                "skill": losses.skill,
                "effective_n": replace(held_out.design, weights=weights).effective_rows
                / outcome.inflation,
            }
            | outcome.facts(evaluated, weights)
        )
        if scale == "concordance":
            rows[-1]["concordance"] = concordance_of(held_out, outcome).value
    return pd.DataFrame(rows).set_index("outcome")
