"""Measure every error rate, and write docs/error-rates.md, its picture and its tables.

It needs PyMC, Dask, the public data sets, and the repository's history for version 0.1.
"""

import argparse
import shutil
import time
from importlib import import_module

import pandas as pd

from docs.scripts import DOCS
from docs.scripts.error_rates import page
from docs.scripts.error_rates.running import Run

# Each module's blocks of seeds: the page's, and a trial's, so that nothing is tuned on the page's.
# Those that need data or history go first, so that their lack is soon known.
PARTS = dict.fromkeys(["real_scores", "power", "steiger", "sharp_leaks", "large_data"], (7, 9))
PARTS |= {"bayesian": (11, 12), "audits": (31, 32)}
PARTS |= dict.fromkeys(["own_models", "latent", "pilots", "by_hand", "random_nulls"], (7, 9))
MEASURED, COUNT = DOCS.parent / ".simulations" / "rates", {"replicates": "data sets"}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m docs.scripts.error_rates", description=__doc__)
    parser.add_argument(
        "--quick",
        type=float,
        metavar="SHARE",
        help="take this share of the data sets, on other seeds, and write only to .simulations/",
    )
    parser.add_argument("--only", nargs="+", choices=PARTS, help="with --quick, run only these")
    asked = parser.parse_args()
    if asked.only and not asked.quick:
        parser.error("The page comes whole from one run, so --only needs --quick.")

    shutil.rmtree(MEASURED, ignore_errors=True)
    MEASURED.mkdir(parents=True)
    tables: dict[str, pd.DataFrame] = {}
    for part in asked.only or PARTS:
        start, (own, trial) = time.monotonic(), PARTS[part]
        run = Run(trial, asked.quick) if asked.quick else Run(own)
        found = import_module(f"{__package__}.{part}").measure(run)
        cost = {"part": part, "seconds": round(time.monotonic() - start), "errors": len(run.errors)}
        for name, table in (found | {"run": pd.DataFrame([cost])}).items():
            tables[name] = pd.concat([tables.get(name), table.rename(columns=COUNT)])
            tables[name].round(5).to_csv(MEASURED / f"{name}.csv", index=False)
        print(cost, flush=True)
    if not asked.quick:
        shutil.rmtree(DOCS / "rates", ignore_errors=True)
        shutil.copytree(MEASURED, DOCS / "rates")
        page.write()


if __name__ == "__main__":
    main()
