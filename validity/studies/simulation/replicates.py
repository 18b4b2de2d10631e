"""Running batches of replicates, and keeping finished batches on disk."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from validity.atomic import write_whole
from validity.errors import reason
from validity.falsification.analysis import Analysis
from validity.falsification.judgement import Judgement, judge
from validity.falsification.scorer import Scorer
from validity.inference.method import versions_with
from validity.seeds import stream
from validity.studies.simulation import batched
from validity.studies.simulation.batched import Finding
from validity.studies.simulation.scenario import Scenario
from validity.studies.workers import Workers

_BATCH = 50

# Sums over replicates: of "passes", "clean", "covered", "error" and "error²", and of
# "caution <code>" and "failed <reason>".
Tally = dict[str, float]


@dataclass(frozen=True, eq=False)
class Cell:
    """One analysis of each data set. Bias and coverage follow the `proxy` of least `truth`."""

    analysis: Analysis
    proxy: int
    truth: float


@dataclass(frozen=True, eq=False)
class Experiment:
    """Data sets of one size from one scenario, and the analyses that share each of them."""

    scenario: Scenario
    n: int
    cells: tuple[Cell, ...]
    seed: int

    def rng(self, replicate: int) -> np.random.Generator:
        """A replicate's own stream, so that no batching or order of work changes its numbers."""
        return stream(self.seed, f"scenario {self.scenario.name}", self.n, replicate)

    def replicate(self, number: int) -> list[Judgement | str]:
        """Each cell's judgement, or the reason why it has none, by the plain path."""
        seed, scorer = self._drawn(number)
        return [_judged(scorer, replace(cell.analysis, seed=seed)) for cell in self.cells]

    def replicates(self, start: int, stop: int) -> Iterator[list[Finding | str]]:
        """The same for a run of them, which are fitted and scored together where they can be."""
        served = [cell.analysis for cell in self.cells if batched.serves(cell.analysis)]
        size = batched.batch_size(self.n)
        if served and size > 1:
            for first in range(start, stop, size):
                yield from self._together(range(first, min(first + size, stop)), served[0])
        else:
            yield from ([*map(_finding, self.replicate(r))] for r in range(start, stop))

    def _together(self, numbers: range, served: Analysis) -> Iterator[list[Finding | str]]:
        seeds, scorers = zip(*(self._drawn(r, in_batch=True) for r in numbers), strict=True)
        samples = {r: x.sample for r, x in enumerate(scorers) if isinstance(x, Scorer)}
        scored = batched.held_out_together(samples, seeds, served, self.n)
        known = [
            batched.failures_among(scored, cell.analysis)
            if batched.serves(cell.analysis) and cell.analysis.split == served.split
            else {}
            for cell in self.cells
        ]
        for r, (seed, scorer) in enumerate(zip(seeds, scorers, strict=True)):
            if r in scored and not all(r in found for found in known):
                scorer.keep(replace(served, seed=seed), scored[r])
            yield [
                found.get(r) or _finding(_judged(scorer, replace(cell.analysis, seed=seed)))
                for cell, found in zip(self.cells, known, strict=True)
            ]

    def _drawn(self, number: int, in_batch: bool = False) -> tuple[int, Scorer | str]:
        rng = self.rng(number)
        seed = int(rng.integers(2**63))
        try:
            return seed, Scorer(
                self.scenario._sample(self.n, rng, self.cells[0].analysis, in_batch)
            )
        except Exception as error:  # A failed replicate is counted, whoever's code failed.
            return seed, reason(error)

    def fingerprint(self) -> str:
        """A hash of the settings, the versions, and what the first replicates give.

        The replicates stand for what settings cannot show: the code of a generator, loss or method.
        """
        cells = [
            (c.analysis.described("", [""]), versions_with(c.analysis.method), f"{c.truth:.9f}")
            for c in self.cells
        ]
        probes = [
            j
            if isinstance(j, str)
            else {k: f"{v:.9g}" for k, v in j.row().items() if isinstance(v, float)}
            for number in range(3)
            for j in self.replicate(number)
        ]
        described = [self.scenario.name, self.n, self.seed, cells, probes]
        return hashlib.sha256(json.dumps(described).encode()).hexdigest()[:24]


def _judged(scorer: Scorer | str, analysis: Analysis) -> Judgement | str:
    if isinstance(scorer, str):
        return scorer
    try:
        return judge(scorer.held_out(analysis), analysis)
    except Exception as error:
        return reason(error)


def _finding(judgement: Judgement | str) -> Finding | str:
    return judgement if isinstance(judgement, str) else Finding.of(judgement)


def _run_batch(experiments: Sequence[Experiment], batch: tuple[int, int, int]) -> list[Tally]:
    position, start, stop = batch
    experiment = experiments[position]
    tallies: list[Counter[str]] = [Counter() for _ in experiment.cells]
    for findings in experiment.replicates(start, stop):
        for tally, cell, finding in zip(tallies, experiment.cells, findings, strict=True):
            tally.update(_counts(finding, cell))
    return [dict(tally) for tally in tallies]


def _counts(finding: Finding | str, cell: Cell) -> Tally:
    if isinstance(finding, str):
        return {f"failed {finding}": 1}
    error = float(finding.estimate[cell.proxy] - cell.truth)
    return {
        "passes": int(finding.passes),
        "clean": int(finding.clean_pass),
        "covered": int(finding.lower[cell.proxy] <= cell.truth <= finding.upper[cell.proxy]),
        "error": error,
        "error²": error**2,
    } | {f"caution {code}": 1 for code in finding.codes}


def _sealed(path: Path, tallies: list[Tally]) -> bytes:
    """A batch's file. The checksum covers its name too, so that no batch can stand for another."""
    checksum = hashlib.sha256(json.dumps([path.name, tallies]).encode()).hexdigest()
    return json.dumps({"tallies": tallies, "checksum": checksum}).encode()


def _read_batch(path: Path) -> list[Tally] | None:
    """`None` for a batch that is absent, or in any way not as it was written."""
    with suppress(OSError, ValueError, KeyError, TypeError, RecursionError):
        content = path.read_bytes()
        tallies = json.loads(content)["tallies"]
        if _sealed(path, tallies) == content:
            return tallies
    return None


def run(
    experiments: Sequence[Experiment], replicates: int, workers: Workers, folder: Path | None
) -> list[list[Counter[str]]]:
    """The tally of each experiment's cells. Batches kept in `folder` are not run again."""
    batches = [
        (position, start, min(start + _BATCH, replicates))
        for position in range(len(experiments))
        for start in range(0, replicates, _BATCH)
    ]
    done, paths = {}, {}
    if folder is not None:
        prints = [experiment.fingerprint() for experiment in experiments]
        paths = {b: folder / f"{prints[b[0]]}-{b[1]}-{b[2]}.json" for b in batches}
        done = {b: tallies for b, path in paths.items() if (tallies := _read_batch(path))}
    waiting = [batch for batch in batches if batch not in done]
    for i, tallies in workers.run(_run_batch, experiments, waiting, "Simulating"):
        done[waiting[i]] = tallies
        if paths:
            write_whole(paths[waiting[i]], _sealed(paths[waiting[i]], tallies))

    totals: list[list[Counter[str]]] = [[Counter() for _ in e.cells] for e in experiments]
    for batch in batches:  # In a fixed order, so that the sums round alike on any workers.
        for total, tally in zip(totals[batch[0]], done[batch], strict=True):
            total.update(tally)
    return totals
