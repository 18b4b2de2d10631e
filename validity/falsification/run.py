"""The falsification test, from a table to a result."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from validity.falsification.analysis import Analysis, Scorer, analysis_of
from validity.falsification.binned import binned
from validity.falsification.cross_checks import margin_on
from validity.falsification.data_cautions import effective_rows
from validity.falsification.judgement import Judgement, judge
from validity.falsification.result import FalsificationResult
from validity.inference.method import Method, versions_with
from validity.inference.t import t_evidence
from validity.inputs.outcomes import OutcomeSpec
from validity.inputs.sample import ordered_outcomes, take
from validity.results.study import study
from validity.scoring.differences import mean
from validity.scoring.held_out import HeldOut
from validity.scoring.losses import Loss
from validity.scoring.scales import differences


@study
def falsify(
    data: Any,
    *,
    score: str,
    permissible: OutcomeSpec | Sequence[OutcomeSpec],
    impermissible: OutcomeSpec,
    method: str | Method = "t",
    scale: str = "loss",
    loss: str | Loss = "log",
    calibration: Any = "platt",
    split: Any = None,
    alpha: float = 0.05,
    margin: float = 0.0,
    cluster: str | None = None,
    weights: str | None = None,
    observed: Mapping[Any, str] | None = None,
    missing: str = "raise",
    seed: int = 0,
) -> FalsificationResult:
    """Test whether a score predicts every permissible proxy better than an impermissible outcome.

    The score is calibrated to each outcome, and each held-out row's losses are compared. A pass is
    necessary for a valid score, never sufficient, and a failure is inconclusive. The data must not
    include rows that trained the score.

    Args:
        data: A DataFrame, a mapping of arrays, or a Polars or Arrow table. It is never changed.
        score: The column that holds the score.
        permissible: What the score should predict: one or more outcomes. Each is a binary column,
            a rule such as `"age < 25"`, a `Continuous` or a `Categorical`.
        impermissible: The one outcome that it should not predict.
        method: `"t"`, `"published"`, `"wilcoxon"`, `"rank"`, `"bootstrap"`, `"bayes-bootstrap"`,
            `"bayes"`, a plug-in's name, or a method object with options.
        scale: `"loss"` compares mean losses. `"skill"` compares the shares of each outcome's
            base-rate loss that the score removes.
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
            probability of having it.
        missing: `"raise"`, or `"drop"` to leave incomplete rows out and report how many.
        seed: Fixes the split, the resampling and the sampler.

    Raises:
        InputError: If the data or the arguments cannot be analysed.
    """
    analysis = analysis_of(
        {
            "method": method,
            "scale": scale,
            "loss": loss,
            "calibration": calibration,
            "split": split,
            "alpha": alpha,
            "margin": margin,
            "cluster": cluster,
            "weights": weights,
            "observed": observed,
            "missing": missing,
            "seed": seed,
        }
    )
    outcomes = ordered_outcomes(permissible, impermissible)
    held_out = Scorer(analysis.read(data, [score], outcomes).prepared()).held_out(analysis)
    judged = judge(held_out, analysis)
    found, sample = judged.differences, held_out.sample
    rows = {"used": sample.n, "evaluated": found.n, "dropped": sample.dropped}
    return FalsificationResult(
        **judged.headline(),
        contrasts=pd.DataFrame(judged.contrasts()).set_index("permissible"),
        outcomes=_outcomes(held_out),
        table=_both_scales(held_out, analysis, judged),
        rows=rows if found.clusters is None else rows | {"clusters": found.df + 1},
        binned=binned(held_out, found),
        differences=pd.DataFrame(
            found.values, sample.index[held_out.calibrated.evaluated], list(found.names)
        ),
        settings=analysis.described(score, outcomes),
        versions=versions_with(analysis.method),
    )


def _both_scales(held_out: HeldOut, analysis: Analysis, judged: Judgement) -> pd.DataFrame:
    tests = {(analysis.method.name, analysis.scale): judged}
    for scale in held_out.scales:
        found = differences(held_out, scale)
        evidence = t_evidence(found, analysis.alpha, margin_on(scale, analysis))
        tests.setdefault(("t", scale), Judgement(found, evidence, analysis.alpha, ()))
    tables = [
        pd.DataFrame({"method": method, "scale": scale} | test.contrasts())
        for (method, scale), test in tests.items()
    ]
    return pd.concat(tables, ignore_index=True)


def _outcomes(held_out: HeldOut) -> pd.DataFrame:
    rows, evaluated = [], held_out.calibrated.evaluated
    for k, losses in enumerate(held_out.losses):
        outcome = losses.outcome
        weights = take(held_out.sample.weights_of(outcome), evaluated)
        binary = outcome.kind == "binary"
        rows.append(
            {
                "outcome": outcome.name,
                "role": "permissible" if k else "impermissible",
                "kind": outcome.kind,
                "cut": np.nan if outcome.cut is None else outcome.cut,
                "base_rate": mean(outcome.values[evaluated] == 1, weights) if binary else np.nan,
                "loss": losses.mean,
                "base_loss": losses.base_mean,
                "skill": losses.skill,
                "effective_n": effective_rows(held_out, losses),
            }
        )
    return pd.DataFrame(rows).set_index("outcome")
