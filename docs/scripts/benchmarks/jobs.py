"""Each job yields rows of (what is compared, the first measure, the second, their unit, target)."""

import json
import os
import subprocess
import sys
import tempfile
import threading
import tracemalloc
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

import validity as v
from docs.scripts import Arguments
from docs.scripts.benchmarks import peers
from docs.scripts.benchmarks.timing import best
from tests.support import RACE, rows

Rows = Iterator[tuple[Any, ...]]
FOUR: Arguments = {"score": "score", "impermissible": "y0", "permissible": ["y1", "y2", "y3"]}
TWO: Arguments = FOUR | {"permissible": "y1"}
PARTITIONS, ROWS_EACH, CLUSTERS = 100, 10**6, 5_000


def four_outcomes(n: int, seed: int = 0) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    score = rng.standard_normal(n)
    outcomes = {f"y{k}": rng.random(n) < expit((0.5 + 0.3 * k) * score) for k in range(4)}
    return pd.DataFrame({"score": score} | outcomes)


def falsification() -> Rows:
    data = four_outcomes(10**6)
    score, outcomes = data["score"].to_numpy(), np.ascontiguousarray(data.iloc[:, 1:].to_numpy().T)
    [peer] = best(lambda: peers.cross_fit(score, outcomes), rounds=2)
    ours, sort = best(lambda: v.falsify(data, **FOUR), lambda: np.argsort(score), rounds=10)
    yield "scikit-learn's cross-fit / `falsify`, 1e6 rows and 4 outcomes", peer, ours, "s", "≥ 35"
    yield "that `falsify` / one `np.argsort` of its scores", ours, sort, "s", "≤ 3.5"

    rng = np.random.default_rng(1)
    data["age"], data["sex"] = rng.normal(40 + 5 * score, 10), rng.random(len(data)) < 0.5
    data["seen"] = data["y1"].astype(float).where(rng.random(len(data)) < expit(data["age"] / 40))
    analyses: dict[str, Arguments] = {
        "`given` two covariates": {"given": ["age", "sex"]},
        "with `Estimated`": {"permissible": "seen", "observed": {"seen": v.Estimated("age")}},
    }
    [peer] = best(lambda: peers.cross_fit(score, outcomes[:2]), rounds=2)
    for name, options in analyses.items():
        v.falsify(data[:2_000], **TWO | options)  # So that no import counts.
        [ours] = best(partial(v.falsify, data, **TWO | options), rounds=1)
        yield f"`falsify` {name} / a cross-fit without, 1e6 rows", ours, peer, "s", ""


def clusters() -> Rows:
    data = four_outcomes(10**5).assign(site=np.arange(10**5) % CLUSTERS)
    jobs = (partial(v.falsify, data, **FOUR, cluster=x) for x in ("site", None))
    yield (
        "`falsify` with 5,000 clusters / with none, 1e5 rows",
        *best(*jobs, rounds=10),
        "s",
        "≤ 2.5",
    )


def many_rows() -> Rows:
    data = four_outcomes(10**7)
    jobs = (partial(v.falsify, table, **FOUR) for table in (data, data[: 10**6]))
    yield "`falsify` at 1e7 rows / at 1e6", *best(*jobs, rounds=2), "s", "about 10"
    own = data.memory_usage().sum() / 1e6
    tracemalloc.start()
    v.falsify(data, **FOUR)
    peak = own + tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    yield "its peak memory at 1e7 rows, with the table / the table's own", peak, own, "MB", "≤ 5"


def simulation() -> Rows:
    for name, slopes, case in (("twins", (1, 1), "a null"), ("small_gap", (0.8, 1), "a true gap")):
        ours = partial(v.simulate, name, replicates=2_000)
        peer, ours = best(partial(peers.simulate, slopes, 50), ours, rounds=3)
        what = f"a loop by hand (50 timed, × 40) / `simulate`, 2,000 × 2,000 rows of {case}"
        yield what, 40 * peer, ours, "s", "≥ 60"


def command() -> Rows:
    with tempfile.TemporaryDirectory() as folder:
        v.datasets.compas().to_csv(path := Path(folder) / "compas.csv", index=False)
        # Both sides start from compiled bytecode, as they do after an ordinary install.
        compiled = os.environ | {"PYTHONPYCACHEPREFIX": folder, "PYTHONDONTWRITEBYTECODE": ""}
        asked = [f"--{name}={value}" for name, value in RACE.items()]
        jobs = (
            partial(subprocess.check_output, [sys.executable, *words], env=compiled)
            for words in (["-m", "validity", "falsify", path, *asked], ["-c", "import pandas"])
        )
        what = "the whole `falsify` command on COMPAS / importing pandas"
        yield what, *best(*jobs, rounds=8), "s", "≤ 1.8"


def files() -> Rows:
    with tempfile.TemporaryDirectory() as folder:
        rows(10**6).to_csv(path := Path(folder) / "data.csv", index=False)
        found = best(lambda: v.read_table(path), lambda: pd.read_csv(path))
    yield "`read_table` / `pandas.read_csv`, 1e6 rows", *found, "s", "≤ 1.3"


def audit() -> Rows:
    data = v.datasets.compas().query("race in ('African-American', 'Caucasian')")
    named: Arguments = {
        "score": "decile_score",
        "outcome": "two_year_recid",
        "group": "race",
        "threshold": 4,
    }
    arrays = data["two_year_recid"], (data["decile_score"] > 4).astype(int), data["race"]
    peer, ours = best(
        lambda: peers.group_rates(*arrays, 20), lambda: v.disparate_impact(data, **named), rounds=3
    )
    what = "fairlearn with 1,000 bootstraps (20 timed, × 50) / `disparate_impact`, on COMPAS"
    yield what, 50 * peer, ours, "s", "≥ 500"


def dask_cluster() -> Rows:
    with tempfile.TemporaryDirectory() as folder:
        for part in range(PARTITIONS):
            four_outcomes(ROWS_EACH, part).to_parquet(f"{folder}/{part}.parquet")
        script = f"from docs.scripts.benchmarks.jobs import on_a_cluster; on_a_cluster({folder!r})"
        ours, peer, peak = json.loads(subprocess.check_output([sys.executable, "-c", script]))
    yield "`falsify` / Dask's count by the 4 outcomes, 1e8 rows of Parquet", ours, peer, "s", "≤ 3"
    yield "the peak memory of that client and cluster / the budget", peak, 2, "GB", "≤ 1"


def on_a_cluster(folder: str) -> None:
    """One worker with one thread. Time and memory are summed over all the processes."""
    import psutil
    from dask import dataframe
    from distributed import Client

    with Client(n_workers=1, threads_per_worker=1, dashboard_address=None):
        processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
        peaks: list[float] = []

        def watch() -> None:
            while not done.wait(0.1):
                peaks.append(sum(x.memory_info().rss for x in processes) / 1e9)

        def used() -> float:
            return sum(sum(x.cpu_times()[:2]) for x in processes)

        data, done = dataframe.read_parquet(folder), threading.Event()
        (watcher := threading.Thread(target=watch)).start()
        count = data.groupby(["y0", "y1", "y2", "y3"]).size().compute
        times = best(lambda: v.falsify(data, **FOUR), count, rounds=1, clock=used)
        done.set()
        watcher.join()
    print(json.dumps([*times, max(peaks)]))


def bayes_curves() -> Rows:
    """The first of the rounds compiles the model."""
    sizes = [v.differences(four_outcomes(n), **TWO) for n in (10**6, 2_000)]
    for sampler in ("nuts", "laplace"):
        fit = partial(v.BayesCurves(sampler=sampler).test, alpha=0.05, margin=0.0)
        times = best(*(partial(fit, x, rng=np.random.default_rng(0)) for x in sizes), rounds=3)
        yield f"a fit of `bayes-curves` by `{sampler}`, 1e6 rows / 2,000", *times, "s", "≤ 1.5"


JOBS = [falsification, clusters, many_rows, simulation, command, files, audit]
JOBS += [dask_cluster, bayes_curves]
