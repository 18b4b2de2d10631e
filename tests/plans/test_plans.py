import hashlib
from pathlib import Path

import pandas as pd
import pytest

import validity as v
from tests.support import codes, rows

PLAN = (Path(__file__).parent / "saved/1/plan.toml").read_text()
SMALL = """
[data]
path = "data.csv"
[hypotheses]
score = "score"
permissible = "good"
impermissible = "bad"
"""


@pytest.fixture
def run(tmp_path):
    rows(500).to_csv(tmp_path / "data.csv", index=False)

    def run(text):
        (tmp_path / "plan.toml").write_bytes(text.encode())
        return v.run_plan(tmp_path / "plan.toml")

    return run


def test_a_released_plan_runs_as_the_calls_that_it_names(run, tmp_path):
    results = run(PLAN)
    names = ["hypotheses", "hypothesis-1", "hypothesis-2", "audit-1", "baseline-1", "sweep-1"]
    assert list(results) == names
    direct = v.falsify_family(
        rows(500),
        score="score",
        permissible="good",
        impermissible=["bad", "other"],
        correction="fixed-sequence",
        method=v.Bootstrap(199),
        split=v.CrossFit(4, 2),
        weights="weight",
        alpha=0.1,
        seed=3,
    )
    pd.testing.assert_frame_equal(results["hypotheses"].table, direct.table)
    assert results["audit-1"].settings["alpha"] == 0.1
    assert "uncorrected" in codes(results["hypothesis-1"])
    report = (tmp_path / "out/report.md").read_text(encoding="utf-8")
    for file, key in (("plan.toml", "plan_sha256"), ("data.csv", "data_sha256")):
        digest = hashlib.sha256((tmp_path / file).read_bytes()).hexdigest()
        assert digest in report
        assert {v.load(tmp_path / f"out/{name}.json").source[key] for name in names} == {digest}


def test_the_same_plan_gives_the_same_bytes_twice(run, tmp_path):
    written = []
    for _ in range(2):
        run("\ufeff" + SMALL.replace("\n", "\r\n") + 'method = "bootstrap"')
        written.append({f.name: f.read_bytes() for f in (tmp_path / "plan-results").iterdir()})
    assert written[0] == written[1]
    assert set(written[0]) == {"hypotheses.json", "report.html"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SMALL + 'metod = "t"', "Did you mean 'method'"),
        (SMALL.replace("[hypotheses]", "[hypothesis]"), "Did you mean 'hypotheses'"),
        (SMALL + "seed = 1", "belongs at the top"),
        (SMALL + 'method = { name = "bootstrap", resample = 9 }', "Did you mean 'resamples'"),
        (SMALL.replace('score = "score"', ""), "'score' must be given"),
        (SMALL.replace('"good"', "“good”"), "straight quotes"),
        ("format_version = 99" + SMALL, "newer format"),
        (SMALL.replace("[hyp", 'sha256 = "abc"\n[hyp'), "not the file that the plan names"),
        (SMALL + '[output]\nreport = "r.pdf"', r"\.html, \.md or \.tex"),
    ],
)
def test_a_bad_plan_names_its_cause_and_writes_nothing(run, tmp_path, text, message):
    with pytest.raises(v.InputError, match=message):
        run(text)
    assert {file.name for file in tmp_path.iterdir()} == {"data.csv", "plan.toml"}


def test_a_rerun_removes_only_its_own_outdated_results(run, tmp_path):
    first = run(SMALL.replace('"bad"', '["bad", "other"]'))
    folder = tmp_path / "plan-results"
    v.save(first["hypothesis-1"], folder / "kept.json")
    (folder / "audit-1.json").write_text("my notes")
    run(SMALL)
    assert {file.stem for file in folder.glob("*.json")} == {"hypotheses", "kept", "audit-1"}
