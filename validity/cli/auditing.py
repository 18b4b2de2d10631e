"""The commands that describe a score: its usual metrics, and its impact on groups."""

from typing import Annotated

from typer import Option

import validity as v
from validity.cli.options import Design, File, Output, Reading, Score, Scores, given
from validity.cli.runner import analyse, command


@command
def baseline_metrics(
    file: File,
    score: Scores,
    outcome: Annotated[
        list[str], Option(help="A binary column, a rule or survival(...). Repeat it.")
    ],
    design: Design,
    reading: Reading,
    output: Output,
    top: Annotated[
        list[float] | None, Option(help="A top fraction to flag. Default: 0.1 and 0.25.")
    ] = None,
    bar: Annotated[float | None, Option(help="Test whether each AUC is below this.")] = None,
) -> None:
    """Give AUC, average precision, MSE, TNR and PPV for each outcome, with intervals."""
    arguments = given(score=score, outcomes=outcome, top=top, bar=bar)
    analyse(v.baseline_metrics, file, reading, output, design, **arguments)


@command
def disparate_impact(
    file: File,
    score: Score,
    outcome: Annotated[str, Option(help="A binary column, a rule or survival(...).")],
    group: Annotated[str, Option(help="The column of groups, or a rule that makes two.")],
    threshold: Annotated[float, Option(help="The score past which a row is high risk.")],
    design: Design,
    reading: Reading,
    output: Output,
    high_risk: Annotated[
        str, Option(help="Whether high risk is above or below the threshold.")
    ] = "above",
    reference: Annotated[
        str | None, Option(help="The group to compare with. Default: the largest.")
    ] = None,
    penalty: Annotated[
        tuple[float, float], Option(help="The penalties for low and for high risk.")
    ] = (0, 1),
    by: Annotated[str | None, Option(help="A covariate to stratify by.")] = None,
    by_cut: Annotated[
        list[float] | None, Option(help="The highest value in a band of --by. Repeat it.")
    ] = None,
    bins: Annotated[int | None, Option(help="The most bins of the score.")] = None,
) -> None:
    """Compare error rates, calibration and expected penalties between groups."""
    arguments = given(
        score=score, outcome=outcome, group=group, threshold=threshold, penalty=penalty
    )
    arguments |= given(high_risk=high_risk, reference=reference, by=by, by_cuts=by_cut, bins=bins)
    analyse(v.disparate_impact, file, reading, output, design, **arguments)
