"""The manual's examples run, and its lists agree with the code."""

import inspect
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import validity as v
from docs.scripts.error_rates import page as error_rates
from docs.scripts.error_rates.wording import plain, read
from tests.page import PAGES, ROOT, blocks
from validity.runtime import limits
from validity.runtime.caution import WITHHOLDING
from validity.studies.simulation.catalogue import SCENARIOS

MARKS = dict.fromkeys(["bayes.md", "latent.md"], pytest.mark.bayes)
QUICK = ("README.md", "index.md", "default-test.md")
# Each label in the table of docs/limits.md, and the name in `limits` that it stands for.
LIMITS = {
    "scenarios × sizes × methods × scales × replicates": "SIMULATED_ANALYSES",
    "folds from a scikit-learn splitter": "SPLITTER_FOLDS",
    "rows": "ROWS",
    "people in a table of counts": "PEOPLE",
    "people in counts, with every option": "REPEATED_PEOPLE",
    "cells in the tally of a Dask DataFrame": "TALLY_ROWS",
    "columns in a file": "COLUMNS",
    "bytes in a text file or workbook, unpacked": "FILE_BYTES",
    "permissible proxies": "PROXIES",
    "classes of an outcome or a covariate": "CLASSES",
    "covariates in a model": "COVARIATES",
    "terms in a model of covariates": "TERMS",
    "points in `label_sensitivity`": "RATIOS",
    "replicate weights": "REPLICATE_WEIGHTS",
    "proxies of a latent construct": "LATENT_PROXIES",
    "`bins` of the default test": "BINS",
    "folds": "FOLDS",
    "repeats": "REPEATS",
    "resamples": "RESAMPLES",
    "replicates": "REPLICATES",
    "rows in the exact rank test": "EXACT_RANK_ROWS",
    "rows × resamples": "RESAMPLED_ROWS",
    "posterior draws in a chain": "DRAWS",
    "chains": "CHAINS",
    "strata × proxies × draws": "POSTERIOR_CELLS",
    "questions × bins × draws": "CURVE_CELLS",
    "pairs of questions × bins": "CURVE_CELLS",
    "hypotheses": "HYPOTHESES",
    "ratios in `selection_sensitivity`": "RATIOS",
    "strata": "STRATA",
    "contrasts under Romano-Wolf or in `rank_scores`": "JOINT_CONTRASTS",
    "points in a grid": "GRID_POINTS",
    "groups in an audit": "GROUPS",
    "groups × bins or strata in an audit": "AUDIT_CELLS",
    "scores × outcomes in the baseline metrics": "METRIC_ROWS",
}


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, marks=() if page in QUICK else MARKS.get(page, pytest.mark.slow))
        for page in sorted(PAGES)
        if "python" in dict(blocks(page))
    ],
)
def test_the_examples_run_and_print_what_is_shown(page, tmp_path):
    path = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    # Other libraries warn of each other's deprecations.
    warnings = "error,ignore::DeprecationWarning,ignore:DataTree.ds is deprecated:FutureWarning"
    done = subprocess.run(
        [sys.executable, "-m", "tests.page", page],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": path, "PYTHONWARNINGS": warnings, "MPLBACKEND": "agg"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr


def test_every_caution_and_scenario_is_documented():
    files = Path(v.__file__).parent.rglob("*.py")
    source = "".join(path.read_text(encoding="utf-8") for path in files)
    raised = set(re.findall(r'Caution\(\s*"(\w+)"', source))
    listed = PAGES["verdicts.md"].split("Besides those above")[1]
    assert raised == {*WITHHOLDING, *re.findall(r"`(\w+)`", listed)}
    assert all(f"`{name}`" in PAGES["scenarios.md"] for name in SCENARIOS.names())


def test_every_reason_to_withhold_a_verdict_is_documented():
    section = PAGES["verdicts.md"].split("## When it is withheld")[1].split("\n## ")[0]
    assert set(re.findall(r"^\| `(\w+)` \|", section, re.MULTILINE)) == set(WITHHOLDING)


def test_the_code_that_a_formula_names_exists():
    named = re.findall(r"Code: (?:`([\w.]+)` in )?\[?`([\w/]+\.py)`", "".join(PAGES.values()))
    assert named
    for name, file in named:
        source = (Path(v.__file__).parent / file).read_text(encoding="utf-8")
        assert f"def {name.rpartition('.')[2]}" in source, (name, file)


def test_every_limit_is_documented_beside_its_label():
    rows = re.findall(r"^\| (.+) \| ([\d,]+) \|$", PAGES["limits.md"], re.MULTILINE)
    documented = {
        label: int(most.replace(",", "")) for labels, most in rows for label in labels.split("; ")
    }
    enforced = {label: getattr(limits, name) for label, name in LIMITS.items()}
    assert documented == enforced
    assert {name for name in vars(limits) if name.isupper()} == {*LIMITS.values(), "FEWEST_ROWS"}
    assert f"at least {limits.FEWEST_ROWS} rows" in PAGES["limits.md"]


def test_every_public_name_has_its_own_entry_in_the_api_page():
    entries = set(re.findall(r"^::: validity\.(\S+)$", PAGES["api.md"], re.MULTILINE))
    public = set()
    for name in v.__all__:
        if inspect.ismodule(module := getattr(v, name)):
            public |= {f"{name}.{member}" for member in module.__all__}
        elif not name.startswith("_"):
            public.add(name)
    assert public - entries == set()


def test_the_error_rates_are_those_of_their_tables_and_the_readme_repeats_them():
    assert PAGES["error-rates.md"] == error_rates.text()
    rate, power = read("random-screen")["passes"].mean(), read("power").set_index("level")["passes"]
    claim = f"passed {plain(rate, 3)} of data sets, at α = .05. Its power was {plain(power['500'])}"
    claim += f" at 500 rows and {plain(power['3000'])} at 3,000"
    assert claim in " ".join(PAGES["README.md"].split())
