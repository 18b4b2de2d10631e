"""Running trials, each on its own stream of random numbers."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any
from zlib import crc32

import numpy as np
import pandas as pd
from joblib import Parallel, delayed, parallel_config

import validity as v

N, BATCH = 2_000, 50
Tables = dict[str, pd.DataFrame]
Trial = Callable[[np.random.Generator], dict[str, Any]]


def generator(block: int, label: str, number: int) -> np.random.Generator:
    """Each data set has its own stream, so no batching or order of work changes it."""
    return np.random.default_rng([block, crc32(label.encode()), number])


def _batch(block: int, label: str, trial: Trial, numbers: range) -> tuple[Counter[str], list[str]]:
    sums: Counter[str] = Counter()
    errors = []
    for number in numbers:
        try:
            sums.update(
                {key: float(x) for key, x in trial(generator(block, label, number)).items()}
            )
        except v.InputError:
            sums["withheld"] += 1
        except Exception as error:  # One fault must not lose a long run. The page counts them.
            errors.append(f"{label}, data set {number}: {error!r}")
    return sums, errors


def in_parallel(calls: Iterable[Any]) -> list[Any]:
    with parallel_config("loky", inner_max_num_threads=1):
        return Parallel(-1)(calls)


@dataclass
class Run:
    """A `share` of the page's data sets. A trial run has its own `block` of seeds."""

    block: int
    share: float = 1.0
    errors: list[str] = field(default_factory=list)

    def count(self, replicates: int) -> int:
        return max(2, round(self.share * replicates))

    def shares(self, jobs: Sequence[tuple[str, Trial, int]], batch: int = BATCH) -> pd.DataFrame:
        """For each (label, trial, replicates), a row with the mean of each of the trial's results.

        A data set that is refused counts as withheld, and as no pass.
        """
        counts = [self.count(replicates) for *_, replicates in jobs]
        batches = [
            (j, range(start, min(start + batch, count)))
            for j, count in enumerate(counts)
            for start in range(0, count, batch)
        ]
        done = in_parallel(delayed(_batch)(self.block, *jobs[j][:2], x) for j, x in batches)
        totals: list[Counter[str]] = [Counter() for _ in jobs]
        for (j, _), (sums, errors) in zip(batches, done, strict=True):
            totals[j].update(sums)
            self.errors += errors
            if errors:
                print(errors[0], file=sys.stderr)
        table = pd.DataFrame(totals).fillna(0).div(counts, axis=0)
        return table.assign(replicates=counts).set_axis([label for label, *_ in jobs])


def error_row(
    group: str, case: str, finding: str, null: Any, key: str, **also: Any
) -> dict[str, Any]:
    """A row of the table `cases`, from the share `key` in the row `null` of `Run.shares`."""
    about = {"group": group, "case": case, "finding": finding}
    return about | {"data sets": int(null["replicates"]), "error rate": null[key]} | also
