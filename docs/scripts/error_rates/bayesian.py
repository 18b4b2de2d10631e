"""The Bayesian methods on random populations, beside the t-test."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd

import validity as v
from docs.scripts.error_rates.random_nulls import first_number, scenario
from docs.scripts.error_rates.running import Run, Tables, generator
from tests.simulations import dependent
from tests.simulations.trials import ALPHA
from validity.methods.bayes.curves import skills
from validity.methods.method import reads_finely
from validity.studies.falsification.analysis import analysis_of
from validity.studies.falsification.judgement import Judgement, judge
from validity.studies.falsification.scorer import Scorer
from validity.studies.simulation.curves import Binning

NULLS, SCREEN, SUSPECTS, CONFIRMATION = 100, 40, 2, 400
POWERS, GAPS, SIZES, POWER_REPLICATES = 200, (0.05, 0.1, 0.2), (200, 500, 3_000), 2
AGREEMENTS, TWINS, TWIN_ROWS = 24, 600, 1_000
DRAWS, DECISIONS = 1_000, ("own", "verdict")
CURVES = "bayes-curves"
METHODS: dict[str, Any] = {
    "t": "t",
    "bayes-exact": v.Bayes(sampler="exact", draws=DRAWS // 4).without_checks(),
    "bayes-bootstrap": v.BayesBootstrap(DRAWS),
    CURVES: v.BayesCurves(DRAWS // 4, sampler="laplace").without_checks(),
}
DESIGNS = {True: "independent rows", False: "weights or clusters"}


def methods_for(drawn: v.Scenario) -> list[str]:
    return [name for name in METHODS if name != CURVES or not drawn.options]


def judged(
    drawn: v.Scenario, n: int, methods: Iterable[Any], rng: np.random.Generator
) -> list[Judgement]:
    """One data set, by each method."""
    analysis = analysis_of({**drawn.options, "seed": int(rng.integers(2**31))})
    scorer = Scorer(drawn._sample(n, rng, analysis))
    chosen = (analysis_of({"method": method}).method for method in methods)
    return [judge(scorer, replace(analysis, method=method)) for method in chosen]


@lru_cache(256)
def _truth(number: int, gap: float, binning: Binning) -> np.ndarray:
    curves: Any = scenario(number, gap=gap).truth
    return curves.in_bins(binning)


def _trial(
    number: int, gap: float, n: int, names: list[str], rng: np.random.Generator
) -> dict[str, Any]:
    """Coverage is of the smallest true contrast, in the bins that the method read."""
    found = judged(scenario(number, gap=gap), n, (METHODS[name] for name in names), rng)
    row: dict[str, Any] = {}
    for name, one in zip(names, found, strict=True):
        runs = () if reads_finely(one.analysis.method) else tuple(map(tuple, one.default.runs))
        truth = _truth(number, gap, Binning(one.default.bins, runs))
        j, (lower, upper), tested = truth.argmin(), one.interval, one.withheld is None
        cells: dict[str, Any] = {"own": one.own_passes, "verdict": one.passes, "tested": tested}
        cells |= {"covers": tested and lower[j] <= truth[j] <= upper[j], "truth": truth[j]}
        cells["unconverged"] = any(x.code == "convergence" for x in one.cautions)
        if tested and len(truth) == 1 and one.analysis.method.bayesian:
            apart = abs(one.evidence.probability - (1 - one.default_p))  # type: ignore[operator]
            cells |= {"one proxy": 1, "apart": apart, "far": apart > 0.1}
        row |= {f"{name} {key}": value for key, value in cells.items()}
    return row


def _measured(run: Run, jobs: Iterable[tuple[int, float, int | None, int]]) -> pd.DataFrame:
    """A row for each population, gap, size and number of data sets."""
    trials, about = [], []
    for number, gap, n, replicates in jobs:
        drawn = scenario(number, gap=gap)
        trial = partial(_trial, number, gap, n or drawn.n, methods_for(drawn))
        trials.append((f"{drawn.name}, {n or drawn.n} rows", trial, replicates))
        about.append({"number": number, "n": n or drawn.n, "plain": not drawn.options})
    table = run.shares(trials)
    return table.join(pd.DataFrame(about, table.index))


def _by_design(table: pd.DataFrame) -> Iterable[tuple[dict[str, Any], str, pd.DataFrame]]:
    for is_plain, design in DESIGNS.items():
        part = table[table["plain"] == is_plain]
        counts = {"populations": part["number"].nunique(), "data sets": part["replicates"].sum()}
        for name in (name for name in METHODS if is_plain or name != CURVES):
            yield {"design": design, "method": name} | counts, name, part


def _coverage(part: pd.DataFrame, name: str) -> float:
    return part[f"{name} covers"].sum() / part[f"{name} tested"].sum()


def _worst(run: Run, nulls: pd.DataFrame) -> pd.DataFrame:
    """Each method's highest rates in the screen, again in fresh data sets."""
    suspects: dict[str, list[str]] = {}
    for name in (name for name in METHODS if name != "t"):
        taken = nulls[nulls["plain"] | (name != CURVES)]
        highest = taken[f"{name} own"].nlargest(SUSPECTS).index
        for label in highest.union(taken[f"{name} verdict"].nlargest(1).index):
            suspects.setdefault(label, []).append(name)
    jobs = [
        (
            f"{x}, again",
            partial(_trial, int(nulls["number"][x]), 0.0, int(nulls["n"][x]), names),
            CONFIRMATION,
        )
        for x, names in suspects.items()
    ]
    again = run.shares(jobs).set_axis([*suspects])
    rows = []
    for name in (name for name in METHODS if name != "t"):
        for label in (label for label, names in suspects.items() if name in names):
            rows.append(
                {"method": name, "null": f"random-{nulls['number'][label]}"}
                | {"design": DESIGNS[nulls["plain"][label]], "n": nulls["n"][label]}
                | {"data sets": again["replicates"][label]}
                | {x: again[f"{name} {x}"][label] for x in ("truth", "own", "verdict")}
            )
    return pd.DataFrame(rows)


def false_passes(run: Run) -> Tables:
    """The distance is that of the probability from the default test's 1 − p, with one proxy."""
    numbers = range(first_number(run), first_number(run) + NULLS)
    nulls, rows = _measured(run, [(number, 0.0, None, SCREEN) for number in numbers]), []
    for about, name, part in _by_design(nulls):
        means = part.filter(regex=f"^{name} ").mean().rename(lambda x: x.split(" ", 1)[1])
        row = about | means[["own", "verdict", "unconverged"]].to_dict()
        row |= {"withheld": 1 - means["tested"], "coverage": _coverage(part, name)}
        if name != "t":
            row["mean distance"] = means["apart"] / means["one proxy"]
            row["distance over .1"] = means["far"] / means["one proxy"]
        rows.append(row)
    return {"bayes-nulls": pd.DataFrame(rows), "bayes-worst": _worst(run, nulls)}


def power(run: Run) -> pd.DataFrame:
    numbers = range(first := first_number(run) + 1_000, first + run.count(POWERS))
    jobs = [(x, GAPS[x % len(GAPS)], n, POWER_REPLICATES) for x in numbers for n in SIZES]
    return pd.DataFrame(
        about
        | {f"{x}, {n}": y[f"{name} {x}"].mean() for n, y in part.groupby("n") for x in DECISIONS}
        | {"coverage": _coverage(part, name)}
        for about, name, part in _by_design(_measured(replace(run, share=1), jobs))
    )


def _twins(case: Callable[..., Any], rng: np.random.Generator) -> dict[str, float]:
    data, roles = case(TWIN_ROWS, rng)
    differences = v.differences(data, **roles)

    def found(label: str) -> dict[str, float]:
        evidence = METHODS[CURVES].test(differences, alpha=ALPHA, margin=0.0, rng=rng)
        lower, upper = (evidence.per_proxy[x][0] for x in ("lower", "upper"))
        return {f"passes{label}": evidence.passes(ALPHA), f"coverage{label}": lower <= 0 <= upper}

    with patch.object(skills, "correlation", lambda counts, *_: np.eye(len(counts.questions))):
        unpaired = found(", unpaired")
    return found("") | unpaired


def dependence(run: Run) -> pd.DataFrame:
    """Of `bayes-curves` on twins, as it is and with the questions' draws left unpaired."""
    found = run.shares([(k, partial(_twins, x), TWINS) for k, x in dependent.CASES.items()])
    return found.reset_index(names="given the score, they are")


def agreement(run: Run) -> pd.DataFrame:
    """The gaps between NUTS and Laplace's approximation. With several proxies, the largest."""
    samplers, failed = (v.BayesCurves(), v.BayesCurves(sampler="laplace")), np.zeros(2)
    rows: list[dict[str, float]] = []
    number = first_number(run) + 2_000
    while len(rows) < run.count(AGREEMENTS):
        if (drawn := scenario(number := number + 1)).options:
            continue
        try:
            both = judged(drawn, drawn.n, samplers, generator(run.block, drawn.name, 0))
        except v.InputError:
            continue
        failed += [any(x.code == "convergence" for x in one.cautions) for one in both]
        if any(one.withheld for one in both):
            continue
        exact, near = (one.evidence for one in both)
        sd = exact.per_proxy["std_error"]
        moved = {x: abs(near.per_proxy[x] - exact.per_proxy[x]) / sd for x in near.per_proxy}
        rows.append(
            {
                "the probability": abs(near.probability - exact.probability),  # type: ignore[operator]
                "its Monte Carlo error, for comparison": np.hypot(
                    *(x.details["monte_carlo_error"] for x in (exact, near))
                ),
                "a contrast's mean, in standard deviations": moved["estimate"].max(),
                "its standard deviation, as a share": moved["std_error"].max(),
            }
        )
    table = pd.DataFrame(rows).agg(["mean", "max"]).T.reset_index(names="the gap in")
    counts = {"data sets": len(rows), "NUTS failed": failed[0], "Laplace failed": failed[1]}
    return table.assign(**counts)


def measure(run: Run) -> Tables:
    others = {"bayes-power": power, "bayes-dependence": dependence, "bayes-laplace": agreement}
    return false_passes(run) | {name: table(run) for name, table in others.items()}
