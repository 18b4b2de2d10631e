"""The long runs behind docs/method-rates.md. Finished work is kept in `.simulations`."""

import hashlib
import inspect
from dataclasses import replace
from pathlib import Path

import pandas as pd
from joblib import Memory

import validity as v
from tests.simulations import remedies, studies
from validity.studies.simulation.catalogue import SCENARIOS, resolve_scenario
from validity.studies.simulation.hard_cases import BUILDERS

REPLICATES = 2_000
FOLDER = Path(".simulations")
RUNNING = {"n_jobs": -1, "resume": FOLDER / "batches"}
SCALES = ["loss", "skill"]
FREQUENTIST = {
    "published": "published",
    "wilcoxon": "wilcoxon",
    "rank": "rank",
    "t": "t",
    "bootstrap": v.Bootstrap(resamples=499),
    "bayes-bootstrap": v.BayesBootstrap(draws=500),
}
BAYES = {"bayes-exact": v.Bayes(sampler="exact", draws=1_000, chains=2, sensitivity=())}
NAMES = [name for name in SCENARIOS.names() if name not in BUILDERS]
FIRST_NINE = NAMES[:9]


def kept_shares(trial, replicates=REPLICATES, **design):
    """`studies.shares`, kept on disk for as long as no source file changes."""
    files = [*Path(v.__file__).parent.rglob("*.py"), Path(inspect.getfile(trial))]
    source = hashlib.sha256(b"".join(file.read_bytes() for file in sorted(files))).hexdigest()
    kept = Memory(FOLDER / source[:12], verbose=0).cache(studies.shares)
    return kept(trial, replicates, -1, **design)


def _simulate(*arguments, replicates=REPLICATES, **options):
    return v.simulate(*arguments, replicates=replicates, variance="sandwich", **options, **RUNNING)


def every_method():
    return _simulate(NAMES, FREQUENTIST, scale=SCALES)


def bayes():
    return _simulate(NAMES, BAYES, scale=SCALES)


def small_samples():
    return _simulate(FIRST_NINE, ["published", "t"], n=300, scale=SCALES)


def hard_cases():
    skewed = resolve_scenario("lognormal_twins")
    transformed = [
        replace(
            skewed,
            name=f"lognormal_twins, {transform}",
            permissible=v.Continuous("permissible", transform),
            impermissible=v.Continuous("impermissible", transform),
        )
        for transform in ("log", "rank")
    ]
    twins = [(0.5, 1)] * 2
    few = v.Scenario.logistic("twins in 20 clusters", twins, cluster_size=100)
    many = v.Scenario.logistic("one of 8 proxies at 0", twins + [(0.5, 1.3)] * 7)
    calibrated = [
        replace(resolve_scenario("twins"), name=f"twins, {name}", options={"calibration": name})
        for name in ("isotonic", "spline")
    ]
    means = {name: FREQUENTIST[name] for name in ("t", "bootstrap", "bayes-bootstrap")}
    found = [
        _simulate([skewed, *transformed], means, n=800),
        _simulate([few, *calibrated], means),
        _simulate(many, "t"),
        _simulate(many, BAYES),
    ]
    return pd.concat([result.table for result in found], ignore_index=True)


def without_remedies():
    return remedies.table(REPLICATES, variance="sandwich", **RUNNING)


def families():
    designs = {f"error: {name}": design for name, design in studies.FAMILY_NULLS.items()}
    designs["power: one proxy, correlation 0.9"] = studies.FAMILY_POWER
    rows = [{"design": name} | kept_shares(studies.family, **d) for name, d in designs.items()]
    return pd.DataFrame(rows)


def other_studies():
    rows = [
        (
            f"compare_scores, two equal scores, {scale} scale",
            kept_shares(studies.two_scores, scale=scale),
        )
        for scale in SCALES
    ]
    rows.append(("falsify_by, any pass among four strata of twins", kept_shares(studies.strata)))
    return pd.DataFrame([{"analysis": name} | found for name, found in rows])


def planned_size():
    """The size for a power of 0.8, and the power that fresh data sets give at that size."""
    planned = v.power("small_gap", target=0.8, replicates=REPLICATES, **RUNNING)
    return planned, _simulate("small_gap", n=planned.sample_size, seed=1).table.iloc[0]
