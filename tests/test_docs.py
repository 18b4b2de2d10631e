"""The manual's examples run, and its lists agree with the code."""

import re
import shlex
from pathlib import Path

import pytest
from typer.testing import CliRunner

import validity as v
from validity import limits
from validity.cli import app
from validity.studies.simulation.catalogue import SCENARIOS

ROOT = Path(__file__).parents[1]
PAGES = {
    p.name: p.read_text(encoding="utf-8") for p in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
}


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", PAGES[page], re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, marks=[pytest.mark.bayes] * (page in ("bayes.md", "index.md")))
        for page in sorted(PAGES)
        if "python" in dict(blocks(page))
    ],
)
def test_the_examples_run_and_print_what_is_shown(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, text in blocks(page):
        if language == "python":
            exec(compile(text, page, "exec"), names)
        elif language == "toml":
            Path("plan.toml").write_text(text, encoding="utf-8")
        elif language == "text":
            assert capsys.readouterr().out == text
        elif language == "console":
            for line in text.splitlines():
                done = CliRunner().invoke(app, shlex.split(line.removeprefix("$ validity")))
                assert done.exit_code == 0, done.output
    assert names["v"] is v


def test_every_caution_scenario_limit_and_public_name_is_documented():
    source = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("validity/**/*.py"))
    raised = set(re.findall(r'Caution\(\s*"(\w+)"', source))
    first_cells = " ".join(re.findall(r"^\| (`.*?) \|", PAGES["reading.md"], re.MULTILINE))
    assert raised == set(re.findall(r"`(\w+)`", first_cells))
    assert all(f"`{name}`" in PAGES["scenarios.md"] for name in SCENARIOS.names())
    most = {
        f"{x:,}" for name, x in vars(limits).items() if name.isupper() and name != "FEWEST_ROWS"
    }
    assert most == set(re.findall(r"\| ([\d,]+) \|", PAGES["limits.md"]))
    assert all(f"::: validity.{name}" in PAGES["api.md"] for name in v.__all__ if name[0] != "_")
