"""How often the interval from a small pilot holds the true power."""

from contextlib import suppress

import pandas as pd
from joblib import delayed

import validity as v
from docs.scripts.error_rates.running import Run, Tables, generator, in_parallel

ROWS, PILOTS, REPLICATES = 350, 150, 50
GRIDS = {
    "common outcomes": {"base_rate": 0.35, "skill": 0.12, "gap": 0.08},
    "an impermissible rate of .07": {"base_rate": 0.07, "skill": 0.04, "gap": 0.14},
    "a proxy's rate of .08": {"proxy_rate": 0.08, "skill": 0.02, "gap": 0.15},
    "a U-shaped leak": {"base_rate": 0.25, "shape": "U", "skill": 0.08, "gap": 0.1},
    "a wave-shaped leak": {"shape": "wave", "skill": 0.05, "gap": 0.08},
    "two dependent proxies": {"proxies": 2, "dependence": 0.5, "skill": 0.06, "gap": 0.08},
    "four proxies": {"proxies": 4, "proxy_rate": 0.3, "skill": 0.03, "gap": 0.1},
}


def scenarios() -> dict[str, v.Scenario]:
    return {label: v.Scenario.grid(**factors)[0] for label, factors in GRIDS.items()} | {  # type: ignore[arg-type]
        "clusters of 14": v.Scenario.logistic(
            "clusters", [(0.3, 0.5), (0.4, 1.2)], cluster_size=14
        ),
        "weights": v.Scenario.logistic("weights", [(0.5, 0.4), (0.3, 0.9)], keep_events=0.3),
    }


def from_pilots(
    scenario: v.Scenario, sizes: list[int], pilots: int, replicates: int, block: int = 7
) -> pd.DataFrame:
    """The tables of power of the pilots that are not refused, beside the `true` power."""
    roles = {role: getattr(scenario, role) for role in ("score", "permissible", "impermissible")}
    true, tables = v.power(scenario, n=sizes, replicates=2_000, seed=1).table["power"], []
    for number in range(pilots):
        pilot = scenario.generate(ROWS, generator(block, scenario.name, number))
        with suppress(v.InputError):
            result = v.power(
                pilot, **roles, **scenario.options, n=sizes, replicates=replicates, seed=number
            )
            tables.append(result.table.assign(true=true))
    return pd.concat(tables, ignore_index=True)


def _rows(run: Run, label: str) -> pd.DataFrame:
    """At the sizes that have a power of about .5 and .9."""
    scenario = scenarios()[label]
    needed = [v.power(scenario, target=x, replicates=200).sample_size or 0 for x in (0.5, 0.9)]
    sizes = [round(n, -1) for n in needed]
    table = from_pilots(scenario, sizes, run.count(PILOTS), REPLICATES, run.block)
    table["too high"] = table["pilot_lower"] > table["true"]
    table["holds"] = table["true"].between(table["pilot_lower"], table["pilot_upper"])
    by_size = table.assign(case=label).groupby(["case", "n"])
    medians = by_size[["true", "power", "pilot_lower", "pilot_upper"]].median()
    return medians.join(by_size[["holds", "too high"]].mean()).assign(pilots=by_size.size())


def measure(run: Run) -> Tables:
    each = in_parallel(delayed(_rows)(run, label) for label in scenarios())
    return {"pilots": pd.concat(each).reset_index()}
