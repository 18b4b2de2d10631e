"""The audits, on the cases of `tests/simulations/audit_trials.py` and `audit_hard_cases.py`."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd

from docs.scripts.error_rates.running import Run, Tables, error_row, generator
from tests.simulations.audit_hard_cases import HARD
from tests.simulations.audit_trials import RATES, Case, audited, permuted
from tests.simulations.real_data import SCORES

NULLS, POWERS, HARD_NULLS = 300, 60, 400
CASES = {
    "2 × 1,000": Case((1_000, 1_000)),
    "5,000 and 8 × 60": Case((5_000, *[60] * 8), skew=0.5),
    "300, 30 and 15": Case((300, 30, 15), skew=1.0),
    "2 × 1,000, 2 SD apart": Case((1_000, 1_000), apart=2, level=-1.5, slope=1.5, cut=1),
    "2 × 15,000, 1 SD apart": Case((15_000, 15_000), apart=1, skew=0.5),
    "2,000 and 3 × 150, 4% events": Case((2_000, *[150] * 3), level=-3.8, cut=1.3),
    "weights, σ = 1": Case((800, 200, 80), apart=0.5, weights=1, skew=1.0),
    "weights, σ = 2": Case((500, 500), weights=2),
    "one weight of 100": Case((500, 500), heavy=100, skew=0.5),
    "a quarter of non-events sampled": Case((2_000, 600), apart=0.5, level=-2, kept=0.25),
    "12 unequal clusters": Case((700, 300), clusters=12, evenness=1),
    "40 clusters, each in one group": Case((1_200, 400, 200), clusters=40, nested=True, skew=1.0),
    "100 clusters, 6% events": Case((1_500, 300), level=-3.3, cut=1.3, clusters=100, nested=True),
    "a survey of 15 × 2 PSUs": Case(
        (1_000, 400, 100), apart=0.5, weights=0.6, clusters=30, evenness=2, survey="strata"
    ),
    "20 replicate weights": Case(
        (800, 300), weights=0.6, clusters=20, evenness=2, skew=0.5, survey="replicates"
    ),
} | {f"at random: {x}": x for x in ("rows", "weights", "clusters", "a survey")}

# Each finding has its keys in a trial: when it errs, and when it finds a true gap.
CLAIMS = {
    "`disparate_impact`": ("headline", "names a gap"),
    "test fairness": ("calibration", "calibration"),
    "`label_bias`": ("gaps' headline", "gaps' headline"),
    "`adverse_impact`": ("ratios' headline", "four fifths"),
    "any `p_adjusted`": ("adjusted p", "any p"),
}
OF_METRICS = {"`baseline_metrics`": ("bar", "bar"), "paired AUCs": ("paired", "paired")}
INTERVALS = {
    f"{x}, {rate}": f"{x} {rate}" for x in ("rate", "difference", "ratio") for rate in RATES
}
INTERVALS |= {x: x for x in ("odds ratio", "band", "gap", "impact ratio", "AUC", "MSE")}
INTERVALS |= {"the gap's curve": "curve", "average precision": "average precision"}
INTERVALS |= {"TNR at the top": "top tnr", "PPV at the top": "top ppv"}
WITHHELD = {"FNR gap": "no FNR", "odds ratio": "no odds ratio", "`label_bias` gap": "no gap"}
WITHHELD |= {"AUC": "no AUC", "PPV at the top": "no top", "a whole group": "left out"}
Rows = Iterator[dict[str, Any]]


def generated(nulls: pd.DataFrame, unfair: pd.DataFrame) -> Rows:
    for name, case in CASES.items():
        null, valid = nulls.loc[name], unfair.loc[name]
        for finding, (errs, finds) in (CLAIMS | OF_METRICS).items():
            yield error_row("audits", name, finding, null, errs, power=valid[finds])
        adjusted = {} if isinstance(case, Case) else {"adjusted by `by`": "adjusted"}
        for finding, key in (INTERVALS | adjusted).items():
            yield error_row("audits' intervals", name, finding, null, key)


def real(run: Run) -> Rows:
    """In groups that are drawn by lot."""
    nulls = run.shares([(x[0].upper(), partial(permuted, x), NULLS) for x in SCORES])
    for name, null in nulls.iterrows():
        for finding, (errs, _) in CLAIMS.items():
            yield error_row("audits of real scores", str(name), finding, null, errs)


def hard(run: Run) -> Rows:
    nulls, unfair = (
        run.shares([(x, partial(trial, unfair=gap), count) for x, trial in HARD.items()])
        for gap, count in ((False, HARD_NULLS), (True, POWERS))
    )
    for name, trial in HARD.items():
        for key in trial(generator(run.block, name, 0), unfair=False):
            yield error_row("hard audits", name, key, nulls.loc[name], key, power=unfair[key][name])


def withheld(nulls: pd.DataFrame) -> pd.DataFrame:
    table = nulls.reindex(columns=list(WITHHELD.values()), fill_value=0)
    table = table.set_axis(list(WITHHELD), axis=1)
    table["refused"] = nulls.filter(like="refused").max(axis=1).fillna(0)
    given = nulls["distance given"]
    table["total variation"] = 1 - given
    table["its mean error"] = (nulls["distance over"] / given).where(given >= 0.05)
    return table.reset_index(names="case")


def measure(run: Run) -> Tables:
    nulls, unfair = (
        run.shares([(x, partial(audited, case, unfair=gap), count) for x, case in CASES.items()])
        for gap, count in ((False, NULLS), (True, POWERS))
    )
    rows = [*generated(nulls, unfair), *real(run), *hard(run)]
    return {"audits": pd.DataFrame(rows), "audits-withheld": withheld(nulls)}
