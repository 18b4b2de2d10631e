"""Run the benchmarks, or only the jobs named, and write their rows in docs/benchmarks.md."""

import os
import platform
import re
import sys
from contextlib import suppress
from importlib.metadata import version
from itertools import chain
from pathlib import Path

import pandas as pd
import pyarrow
from threadpoolctl import threadpool_limits

from tests.benchmarks import growth, jobs, size

threadpool_limits(1)
pyarrow.set_cpu_count(1)
with suppress(pd.errors.OptionError):  # Older versions read on one thread anyway.
    pd.set_option("mode.max_threads", 1)
PAGE = Path(__file__).parents[2] / "docs/benchmarks.md"
every_job = {job.__name__: job for job in [*size.JOBS, *jobs.JOBS, *growth.JOBS]}
rows = {name: [] for name in every_job}
for line, name in re.findall(r"^(.* <!-- (\w+) -->.*)$", PAGE.read_text("utf-8"), re.MULTILINE):
    rows.get(name, []).append(line)
for name in sys.argv[1:] or every_job:
    rows[name] = []
    for what, first, second, unit, target in every_job[name]():
        ratio = f"{first / second:,.0f}" if first > 100 * second else f"{first / second:.3g}"
        measured = f"{first:.3g} / {second:.3g} {unit} | **{ratio}**"
        rows[name].append(f"| {what} <!-- {name} --> | {measured} | {target} |")
        print(rows[name][-1], flush=True)
lines = ["| ratio | of | is | target |", "|---|---:|---:|---:|", *chain(*rows.values())]

processor = Path("/proc/cpuinfo").read_text().split("model name")[1].splitlines()[0].strip("\t :")
libraries = ", ".join(f"{n} {version(n)}" for n in ("numpy", "pandas", "scikit-learn", "pymc"))
table = "\n".join(lines)
page = f"""# Benchmarks

This page is written by `python -m tests.benchmarks`, which needs Linux. It ran on {os.cpu_count()}
cores ({processor}), with Python {platform.python_version()}, {libraries}.

The two sides of a ratio take turns in one run, and each time is the least processor time of its
rounds. BLAS, Arrow and pandas are held to one thread.

{table}

The peers give only a p-value or the rates. Our side also computes both scales, the cautions and the
plots' data, or the whole audit. Most data sets of `small_gap` pass, and each pass is cross-checked
by itself. Dask's own count never reads the score, which is most of the files.

A Bayesian fit includes its four refits under other priors. Its
cold start is importing PyMC and compiling the model. PyTensor's cache on disk serves a later
process, but nutpie compiles its own wrapper of the default model each time.
"""
PAGE.write_text(page, encoding="utf-8")
