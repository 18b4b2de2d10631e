"""Run every benchmark, and write docs/benchmarks.md."""

import os
import platform
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import pandas as pd
import pyarrow
from threadpoolctl import threadpool_limits

from tests.benchmarks.growth import growth
from tests.benchmarks.jobs import JOBS

threadpool_limits(1)
pyarrow.set_cpu_count(1)
with suppress(pd.errors.OptionError):  # Older versions read on one thread anyway.
    pd.set_option("mode.max_threads", 1)
lines = ["| ratio | of | is | target |", "|---|---:|---:|---:|"]
for job in [*JOBS, growth]:
    for what, first, second, unit, target in job():
        ratio = f"{first / second:,.0f}" if first > 100 * second else f"{first / second:.3g}"
        lines.append(f"| {what} | {first:.3g} / {second:.3g} {unit} | **{ratio}** | {target} |")
        print(lines[-1], flush=True)

processor = Path("/proc/cpuinfo").read_text().split("model name")[1].splitlines()[0].strip("\t :")
libraries = ", ".join(f"{n} {version(n)}" for n in ("numpy", "pandas", "scikit-learn", "pymc"))
table = "\n".join(lines)
page = f"""# Benchmarks

This page is written by `python -m tests.benchmarks`, which needs Linux. It ran on {os.cpu_count()}
cores ({processor}), with Python {platform.python_version()}, {libraries}.

The two sides of a ratio take turns in one run, and each time is the least of its rounds. BLAS,
Arrow and pandas are held to one thread.

{table}

The peers give only a p-value or the rates. Our side also computes both scales, the cautions and the
plots' data, or the whole audit. A Bayesian fit includes its four refits under other priors. Its
cold start is importing PyMC and compiling the model. PyTensor's cache on disk serves a later
process, but nutpie compiles its own wrapper of the default model each time.
"""
(Path(__file__).parents[2] / "docs/benchmarks.md").write_text(page, encoding="utf-8")
