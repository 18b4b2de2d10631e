"""The cautions of a disparate impact audit."""

from collections.abc import Iterator
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from validity.audit import rates
from validity.audit.cells import Cells, tabulate
from validity.audit.distributions import (
    sparse_share,
)
from validity.audit.gaps import overlaps
from validity.audit.proportions import proportions
from validity.audit.weights import FEWEST_EFFECTIVE, extreme_weights
from validity.errors import listing
from validity.results.caution import Caution
from validity.results.summary import joined
from validity.sample import Sample

_SMALL = 30
_EMPTY = {"fpr": "no row without the outcome", "fnr": "no row with it", "ppv": "no high-risk row"}


def thin_rates(tidy: pd.DataFrame) -> Iterator[Caution]:
    rows = tidy[tidy["rate"].isin(_EMPTY)]
    for group, rate in rows.loc[rows["total"] == 0, ["group", "rate"]].to_numpy():
        message = f"The {rate.upper()} of {group!r} is undefined: the group has {_EMPTY[rate]}."
        yield Caution("undefined_rate", message, serious=False)
    least = rows[rows["total"].between(1, _SMALL - 1)].groupby("group")["total"].min()
    if len(least):
        yield Caution(
            "small_group",
            f"Some rates rest on under {_SMALL} rows: "
            f"{joined(f'{group!r} ({n})' for group, n in least.items())}. Read their intervals, "
            "not their estimates.",
        )


def no_overlap(sample: Sample, reference: int) -> Iterator[Caution]:
    groups = sample.groups["group"]
    if apart := list(
        compress(groups.values, ~overlaps(sample.score, groups, sample.design, reference))
    ):
        yield Caution(
            "no_overlap",
            f"The scores of {listing(apart)} do not overlap those of {groups.values[reference]!r}, "
            "so test fairness, which compares equal scores, has no meaning there.",
        )


def of_bins(calibration: pd.DataFrame) -> Iterator[Caution]:
    """For the user's own bins. Both doubts are always noted beside the test."""
    if (sparse := sparse_share(calibration)) > 0.2:
        yield Caution(
            "sparse_cells",
            f"In {sparse:.0%} of the cells of group, score and outcome, under 5 rows are expected, "
            "so the likelihood-ratio p-value for all groups is unreliable. Use fewer `bins`, or "
            "leave the small groups out.",
        )
    elif (calibration["score_low"] < calibration["score_high"]).any():
        yield Caution(
            "binned_score",
            "The score is binned. Within a bin one group may still score higher, which can look "
            "like unfair calibration: check that a finding stays with more `bins`.",
            serious=False,
        )


def reversed_risk(sample: Sample, high: np.ndarray, side: str, alpha: float) -> Iterator[Caution]:
    outcome, event = sample.outcomes[0], np.array([False, True])
    cells = tabulate(sample.design, [high, outcome.values], (2, 2))
    rate = proportions(cells, event, event | True, alpha)
    if rate.gaps(reference=0)["difference_upper"][1] < 0:
        other = "below" if side == "above" else "above"
        yield Caution(
            "reversed",
            f"{outcome.name!r} is rarer among the high-risk rows ({rate.estimate[1]:.1%}) than "
            f"among the rest ({rate.estimate[0]:.1%}), so the error rates are back to front. If "
            f'risk is {other} the threshold, pass high_risk="{other}" (--high-risk {other}). '
            "Otherwise check how the outcome is coded.",
        )


def lopsided_weights(cells: Cells, groups: list[Any]) -> Iterator[Caution]:
    denominators = {
        "": rates.ANY,
        " without the outcome": ~rates.OUTCOME,
        " with the outcome": rates.OUTCOME,
        " at high risk": rates.HIGH,
    }
    sets = []
    for which, among in denominators.items():
        sums = cells.weight_sums(among)
        sets.append(([f"of {group!r}{which}" for group in groups], sums, sums.extreme_in_strata))
    return extreme_weights(
        sets,
        "An odds ratio or likelihood ratio on those rows has no interval or test, and where they "
        f"count as under {FEWEST_EFFECTIVE}, a rate has the interval of that many rows.",
    )
