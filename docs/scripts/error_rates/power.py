"""The power in random populations, beside that of version 0.1 on the same data sets."""

import io
import json
import os
import pickle
import subprocess
import sys
import tarfile
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from joblib import delayed

import validity as v
from docs.scripts import DOCS
from docs.scripts.error_rates.random_nulls import design_of, first_number, scenario, study_of
from docs.scripts.error_rates.running import Run, Tables, generator, in_parallel
from tests.simulations import trials
from tests.simulations.populations import Study

RELEASE = "8877801"
POPULATIONS, REPLICATES, SIZES, GAPS = 210, 2, (200, 500, 3_000), (0.05, 0.1, 0.2)
OLD = ["0.1, default", "0.1, skill scale"]
HERE = Path(__file__).parent


def _old_passes(folder: str, studies: list[Study]) -> pd.DataFrame:
    done = subprocess.run(
        [sys.executable, "-P", HERE / "old_passes.py"],
        input=pickle.dumps([(x.data, x.question) for x in studies]),
        stdout=subprocess.PIPE,
        cwd=folder,
        env=os.environ | {"PYTHONPATH": folder},
        check=True,
    )
    return pd.DataFrame(json.loads(done.stdout), columns=OLD)


def _batch(block: int, folder: str, numbers: Iterable[int]) -> pd.DataFrame:
    rows, studies = [], []
    for number in map(int, numbers):
        drawn = scenario(number, gap=(gap := GAPS[number % len(GAPS)]))
        for n in SIZES:
            for k in range(REPLICATES):
                rng = generator(block, f"{drawn.name}, {n} rows", k)
                studies.append(study_of(drawn, n, rng))
                try:
                    found = trials.verdict(lambda *_: studies[-1], rng)
                except v.InputError:
                    found = {"passes": False, "withheld": True}
                about = {"number": number, "n": n, "gap": gap, "design": design_of(drawn.options)}
                rows.append(about | {key: found[key] for key in ("passes", "withheld")})
    return pd.DataFrame(rows).join(_old_passes(folder, studies))


def measure(run: Run) -> Tables:
    numbers = first_number(run) + 1_000 + np.arange(run.count(POPULATIONS))
    archive = subprocess.check_output(["git", "archive", RELEASE, "validity"], cwd=DOCS.parent)
    with TemporaryDirectory() as folder, tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
        parts = np.array_split(numbers, max(2, len(numbers) // 30))
        found = pd.concat(in_parallel(delayed(_batch)(run.block, folder, x) for x in parts))
    rows = [
        {"by": by, "level": level} | _means(part)
        for by in ("n", "gap", "design")
        for level, part in found.groupby(by)
    ]
    return {"power": pd.DataFrame(rows)}


def _means(found: pd.DataFrame) -> dict[str, float]:
    """The errors allow for the draw of populations."""
    means = found.groupby("number")[["passes", "withheld", *OLD]].mean()
    leads = {f"error of the lead over {x}": (means["passes"] - means[x]).sem() for x in OLD}
    counts = {"populations": len(means), "data sets": len(found)}
    return counts | means.mean().to_dict() | {"error": means["passes"].sem()} | leads
