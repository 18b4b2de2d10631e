"""The nulls made by hand, in `tests/simulations/cases.py`."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd

from docs.scripts.error_rates.running import Run, Tables, error_row
from tests.simulations import cases, trials

# A power is measured in this many times fewer data sets.
FEWER = 8
SITE_REPLICATES, TAUS = 300, (0, 0.03, 0.08)
Rows = Iterator[dict[str, Any]]


def _measured(run: Run, named: dict[str, cases.Case], with_gap: bool) -> list[dict[str, Any]]:
    jobs = [
        (
            f"{name}, gap {x.gap}" if with_gap else name,
            partial(x.trial, x.population, gap=x.gap if with_gap else 0),
            x.replicates // FEWER if with_gap else x.replicates,
        )
        for name, x in named.items()
    ]
    return run.shares(jobs).to_dict("records")


def _both(run: Run, named: dict[str, cases.Case]) -> Iterator[tuple[Any, ...]]:
    return zip(named.items(), *(_measured(run, named, x) for x in (False, True)), strict=True)


def verdicts(run: Run, group: str, named: dict[str, cases.Case], **also: str) -> Rows:
    """`also` has further findings, by their keys in the trial."""
    for (name, case), null, valid in _both(run, named):
        for key, finding in ({"passes": "verdict"} | also).items():
            power = {"withheld": null["withheld"], "gap": case.gap, "power": valid[key]}
            yield error_row(group, name, finding, null, key, **power)


def methods(run: Run) -> Rows:
    """A method runs only where the null is one on its own scale."""
    for (name, case), null, valid in _both(run, cases.METHODS):
        for method in case.trial.keywords["names"]:
            for kind, group in (("own", "own decisions"), ("clean", "clean passes")):
                key = f"{kind} {method}"
                yield error_row(group, name, method, null, key, gap=case.gap, power=valid[key])


def sites(run: Run) -> Rows:
    """The sites' true contrasts are normal, with the standard deviation τ."""
    named = [(name, tau) for name in cases.SITES for tau in TAUS]
    jobs = [
        (f"sites, {x}, {tau}", partial(trials.sites, tau=tau, **cases.SITES[x]), SITE_REPLICATES)
        for x, tau in named
    ]
    each = dict(zip(named, run.shares(jobs).to_dict("records"), strict=True))
    for (name, tau), found in each.items():
        row = partial(error_row, "pooled sites", f"{name}, τ = {tau}")
        yield from (row(f"the interval for {x} misses", found, x) for x in found if " " in x)
        if not tau:
            power = each[name, TAUS[-1]]["differ"]
            yield row("the sites differ", found, "differ", gap=TAUS[-1], power=power)


def intervals(run: Run) -> Rows:
    """Of the data sets that have a verdict."""
    jobs = [
        (f"intervals, {name}", partial(x.trial, x.population, gap=x.gap), x.replicates)
        for name, x in cases.INTERVALS.items()
    ]
    for name, found in zip(cases.INTERVALS, run.shares(jobs).to_dict("records"), strict=True):
        withheld = found.pop("withheld")
        count = {"replicates": round((1 - withheld) * found.pop("replicates"))}
        for key, share in found.items():
            misses, finding = count | {key: share / (1 - withheld)}, f"the {key}'s interval misses"
            yield error_row("intervals", name, finding, misses, key, withheld=withheld)


def measure(run: Run) -> Tables:
    alone = {"default test": "its default test alone"}
    rows = [
        *verdicts(run, "nulls that simpler tests fail", cases.PARTS),
        *verdicts(run, "the data that studies have", cases.RECORDED),
        *verdicts(run, "beside covariates", cases.GIVEN, **alone),
        *methods(run),
        *verdicts(run, "studies", cases.STUDIES),
        *sites(run),
        *intervals(run),
    ]
    return {"cases": pd.DataFrame(rows)}
