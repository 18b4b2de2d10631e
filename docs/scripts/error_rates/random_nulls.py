"""Nulls drawn at random: a screen of all, and fresh data sets for the worst."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, cast

import numpy as np
import pandas as pd
from joblib import delayed
from scipy.stats import binom

import validity as v
from docs.scripts.error_rates.running import N, Run, Tables, in_parallel
from tests.simulations import trials
from tests.simulations.populations import Study
from tests.simulations.trials import ALPHA
from validity.runtime.caution import reason_to_withhold
from validity.studies.falsification.grounds import of_the_data
from validity.studies.falsification.judgement import judge
from validity.studies.simulation.curves import Binning
from validity.studies.simulation.scenario import Recording

RECORDINGS = {None: 150, "survey": 30, "censored": 25, "mislabelled": 25, "unseen": 20}
RECORDINGS |= {"ordinal": 20, "age": 20, "combined": 10}
SLOW, MOST_SLOW_ROWS = ("age", "combined"), 3_000
SCREEN, SLOW_SCREEN, SUSPECTS, WORST = 150, 40, 15, 5
SLOW_CONFIRMATION = 500
# The numbers before those with a covariate served to build their test.
SKIPPED = 30
HIGHEST = 0.075


def first_number(run: Run) -> int:
    return 100_000 * run.block


@lru_cache(8)
def scenario(number: int, recording: Recording | None = None, gap: float = 0.0) -> v.Scenario:
    drawn = v.Scenario.random(number, recording=recording, gap=gap)
    return replace(drawn, n=min(drawn.n, MOST_SLOW_ROWS)) if recording in SLOW else drawn


def study_of(drawn: v.Scenario, n: int, rng: np.random.Generator) -> Study:
    proxies = list(cast("Sequence[str]", drawn.permissible))
    return Study(drawn.generate(n, rng), proxies, drawn.impermissible, dict(drawn.options))


def _trial(number: int, recording: Recording | None, rng: np.random.Generator) -> dict[str, float]:
    """With the true contrast in this data set's bins, unless there is a covariate."""
    drawn = scenario(number, recording)
    study = study_of(drawn, drawn.n, rng)
    if recording in SLOW:  # A pass needs the default test, which is much the quicker of the two.
        scorer, analysis = trials.scored(study, rng)
        tests = scorer.default_tests(analysis)
        if max(test.contrast.p_values().max() for test in tests) > ALPHA:
            return {
                "passes": False,
                "withheld": bool(reason_to_withhold(of_the_data(scorer, analysis))),
            }
        found = judge(scorer, analysis)
        return {"passes": found.passes, "withheld": found.withheld is not None}
    _, found = trials.judged(study, rng)
    truth: Any = drawn.truth
    return {"passes": found.passes, "withheld": found.withheld is not None} | {
        "truth": truth.in_bins(Binning(found.default.bins, found.default.runs)).min()
    }


def design_of(options: Mapping[str, Any]) -> str:
    named = {"design": "a survey", "cluster": "clusters", "weights": "weights"}
    return " and ".join(said for key, said in named.items() if key in options) or "independent rows"


def _described(number: int, recording: Recording | None) -> dict[str, Any]:
    drawn = scenario(number, recording)
    return {
        "name": drawn.name,
        "number": number,
        "recording": recording or "plain",
        "design": design_of(drawn.options),
        "n": drawn.n,
        "screen": SLOW_SCREEN if recording in SLOW else SCREEN,
    }


def _stage(run: Run, nulls: pd.DataFrame, stage: str, replicates: Iterable[int]) -> pd.DataFrame:
    jobs = []
    for x, count in zip(nulls.itertuples(), replicates, strict=True):
        trial = partial(_trial, x.number, None if x.recording == "plain" else x.recording)
        jobs.append((f"{x.Index}, {stage}", trial, count))
    return run.shares(jobs).set_axis(nulls.index)


def _worst_first(*stages: pd.DataFrame) -> pd.Series:
    """By the chance of so many passes at a rate of α, since they differ in their data sets."""
    count = pd.Series(sum(x["replicates"] for x in stages)).dropna()
    passes = pd.Series(sum(x["passes"] * x["replicates"] for x in stages)).dropna().round()
    chance = pd.Series(binom.sf(passes - 1, count, ALPHA), count.index)
    return (passes / count)[chance.sort_values(kind="stable").index]


def measure(run: Run) -> Tables:
    recordings = [how for how, count in RECORDINGS.items() for _ in range(count)]
    numbers = (k + SKIPPED * (how in SLOW) for k, how in enumerate(recordings, first_number(run)))
    calls = (delayed(_described)(*x) for x in zip(numbers, recordings, strict=True))
    nulls = pd.DataFrame(in_parallel(calls)).set_index("name")
    first = _stage(run, nulls, "screen", nulls["screen"])
    suspects = nulls.loc[_worst_first(first).index[:SUSPECTS]]
    second = _stage(run, suspects, "second screen", 2 * suspects["screen"])
    order = _worst_first(first, second).index
    high = (second["passes"][order] > HIGHEST) & (run.share == 1)
    worst = nulls.loc[order[:WORST].union(order[high], sort=False)]
    counts = [SLOW_CONFIRMATION if x in SLOW else N for x in worst["recording"]]
    confirmed = worst.join(_stage(run, worst, "confirmation", counts))
    tables = {"random-screen": nulls.join(first), "random-worst": confirmed}
    return {
        name: x.assign(truth=x["truth"].mask(x["recording"].isin(SLOW)))
        .drop(columns=["screen", "number"])
        .reset_index()
        for name, x in tables.items()
    }
