import hashlib
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

import validity as v
from tests.command import app
from tests.support import QUESTION, codes, rows, words
from validity.commands import plans
from validity.commands.plans.plan import read_plan
from validity.results.study import STUDIES
from validity.runtime.text import p_phrase

PLAN = (Path(__file__).parent / "saved/1/plan.toml").read_text()
SMALL = """
format_version = 2
[data]
path = "data.csv"
[hypotheses]
score = "score"
permissible = "good"
impermissible = "bad"
"""
DATA = rows(500).assign(seen=lambda d: d["good"].where(d.index % 5 > 0))
FILE = '[data]\npath = "data.csv"\n'
ASKED = 'score = "score"\npermissible = "good"\nimpermissible = "bad"\n'
TWINS = '[[simulate]]\nscenarios = "twins"\nn = 60\nreplicates = 4\n'


@pytest.fixture
def run(tmp_path):
    DATA.to_csv(tmp_path / "data.csv", index=False)

    def run(text):
        (tmp_path / "plan.toml").write_bytes(text.encode())
        return v.run_plan(tmp_path / "plan.toml")

    return run


@pytest.mark.slow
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
        scale="loss",
        alpha=0.1,
        seed=3,
    )
    pd.testing.assert_frame_equal(results["hypotheses"].table, direct.table)
    assert results["audit-1"].settings["alpha"] == 0.1
    report = (tmp_path / "out/report.md").read_text(encoding="utf-8")
    for file, key in (("plan.toml", "plan_sha256"), ("data.csv", "data_sha256")):
        digest = hashlib.sha256((tmp_path / file).read_bytes()).hexdigest()
        assert digest in report
        assert {v.load(tmp_path / f"out/{name}.json").source[key] for name in names} == {digest}


def test_each_hypothesis_holds_the_verdict_that_it_has_in_the_family(run, tmp_path, monkeypatch):
    monkeypatch.setattr(plans.run, "report_files", lambda results, path: {})
    plan = SMALL.replace('"bad"', '["score > 0", "bad"]').replace('.csv"', '.csv"\nskip_rows = 20')
    family = run(plan + 'correction = "fixed-sequence"')["hypotheses"].table
    second = v.load(tmp_path / "plan-results/hypothesis-2.json")
    monkeypatch.chdir(tmp_path)
    exec(second.to_code(), names := {})
    assert names["result"].clean_pass
    assert names["result"].p_value == second.p_value
    assert (second.verdict, second.clean_pass, codes(second)) == ("INDISCRIMINANT", False, {})
    assert second.settings["family"]["p_adjusted"] == family["p_adjusted"][1] > 0.05
    assert second.summary().headline.startswith("INDISCRIMINANT")
    assert p_phrase(family["p_adjusted"][1], 0.05) in second.summary().headline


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
        (SMALL.replace("score = ", "score =\xa0"), r"in 'score =\\xa0"),
        (SMALL.replace("[hyp", 'sha256 = ""\n[hyp'), "not the file that the plan names"),
        (SMALL.replace("= 2", "= 99"), "newer format"),
        (SMALL.replace("[hyp", 'sha256 = "abc"\n[hyp'), "not the file that the plan names"),
        (SMALL + "[[falsify_bye]]", "Did you mean 'falsify_by'"),
        (SMALL + "[[falsify_by]]\n" + ASKED, "'by' must be given"),
        (SMALL + '[[falsify_by]]\nby = "regoin"\n' + ASKED, "Did you mean 'region'"),
        (SMALL + TWINS + TWINS + 'methods = ["t", "rnak"]', "number 2: .*Did you mean 'rank'"),
        (SMALL + TWINS + 'scale = ["loss", "skil"]', "Did you mean 'skill'"),
        (SMALL + TWINS.replace("twins", "twin"), "Did you mean 'twins'"),
        (SMALL + "[[power]]\nscheduler = 1", "Unknown key .* 'scheduler'"),
        (TWINS.replace("twins", "twin"), r"simulate\]\]: .*Did you mean 'twins'"),
        ("falsify = 3", "must be one table"),
        (SMALL + "bins = 1", "bins must be"),
        (SMALL + 'direction = "up"', "Unknown direction"),
        (SMALL + 'scale = "balanced"\ncalibration = "platt"', "balanced"),
        (FILE + TWINS, r"No analysis of the plan reads \[data\]"),
        ("[[falsify]]\n" + ASKED, r"falsify-1 needs a \[data\]"),
        (SMALL + '[output]\nreport = "r.pdf"', r"\.html, \.md or \.tex"),
    ],
)
def test_a_bad_plan_names_its_cause_before_anything_runs(run, tmp_path, monkeypatch, text, message):
    monkeypatch.delattr(plans.run, "_results")
    with pytest.raises(v.InputError, match=message):
        run(text)
    assert {file.name for file in tmp_path.iterdir()} == {"data.csv", "plan.toml"}


def test_nothing_is_written_if_a_later_analysis_is_refused(run, tmp_path):
    with pytest.raises(v.InputError, match="In simulate-1: replicates must be"):
        run(SMALL + TWINS.replace("4", "0"))
    assert not (tmp_path / "plan-results").exists()


@pytest.mark.slow
def test_a_rerun_removes_only_its_own_outdated_results(run, tmp_path):
    first = run(SMALL.replace('"bad"', '["bad", "other"]'))
    folder = tmp_path / "plan-results"
    v.save(first["hypothesis-1"], folder / "kept.json")
    (folder / "audit-1.json").write_text("my notes")
    run(SMALL)
    assert {file.stem for file in folder.glob("*.json")} == {"hypotheses", "kept", "audit-1"}


OUTCOMES = {"permissible": "good", "impermissible": "bad"}
# Each study's table in a plan, and the arguments that it stands for.
TABLES = {
    "rank_scores": (
        'scores = ["score", "noisier"]\npermissible = "good"\nimpermissible = "bad"',
        {"scores": ["score", "noisier"], "permissible": "good", "impermissible": "bad"},
    ),
    "label_bias": (
        'score = "score"\noutcome = "noisier"\ngroup = ["region", "bad"]',
        {"score": "score", "outcome": "noisier", "group": ["region", "bad"]},
    ),
    "adverse_impact": (
        'score = "score"\ngroup = "region"\ntop = 0.2\nwhere = "other == 1"',
        {"score": "score", "group": "region", "top": 0.2, "where": "other == 1"},
    ),
    "label_sensitivity": (
        ASKED + 'outcome = "bad"\nsensitivity = [0.9]\nspecificity = 1',
        {"score": "score", "permissible": "good", "impermissible": "bad", "outcome": "bad"}
        | {"sensitivity": [0.9], "specificity": 1},
    ),
    "falsify": (ASKED + "split = { folds = 3 }", QUESTION | {"split": v.CrossFit(3)}),
    "falsify_family": (
        ASKED + 'correction = "bonferroni"',
        QUESTION | {"correction": "bonferroni"},
    ),
    "falsify_by": (ASKED + 'by = "region"', QUESTION | {"by": "region"}),
    "compare_methods": (
        ASKED + 'methods = ["t", { name = "bootstrap", resamples = 99 }]',
        QUESTION | {"methods": ["t", v.Bootstrap(99)]},
    ),
    "compare_scores": (
        ASKED.replace('score = "score"', 'scores = ["noisier", "score"]'),
        OUTCOMES | {"scores": ["noisier", "score"]},
    ),
    "negative_control": (
        'score = "score"\npermissible = ["good", "other"]',
        {"score": "score", "permissible": ["good", "other"]},
    ),
    "multiverse": (ASKED + "vary = { margin = [0, 1] }", QUESTION | {"vary": {"margin": [0, 1]}}),
    "tipping_point": (
        ASKED + 'loss = { name = "log", clip = 0.01 }',
        QUESTION | {"loss": v.LogLoss(0.01)},
    ),
    "selection_sensitivity": (
        ASKED.replace("good", "seen") + 'outcome = "seen"',
        QUESTION | {"permissible": "seen", "outcome": "seen"},
    ),
    "simulate": (
        'scenarios = "twins"\nn = 60\nreplicates = 4\n'
        'methods = { r = { name = "rank", resamples = 99 } }',
        {"scenarios": "twins", "n": 60, "replicates": 4, "methods": {"r": v.Rank(resamples=99)}},
    ),
    "power": (ASKED + "n = 99\nreplicates = 4", QUESTION | {"n": 99, "replicates": 4}),
    "baseline_metrics": (
        'score = "score"\noutcomes = "good"',
        {"score": "score", "outcomes": "good"},
    ),
    "disparate_impact": (
        'score = "score"\noutcome = "good"\ngroup = "region"\nthreshold = 0',
        {"score": "score", "outcome": "good", "group": "region", "threshold": 0},
    ),
}


def test_a_plan_runs_every_study_as_its_call_and_reads_only_the_columns_named(run, monkeypatch):
    def read_table(path, columns):
        read.extend(columns)
        return v.read_table(path, columns=columns)

    read = []
    monkeypatch.setattr("validity.commands.source.read_table", read_table)
    monkeypatch.setattr(plans.run, "report_files", lambda results, path: {})
    tables = "".join(f"[[{name}]]\n{table}\n" for name, (table, _) in TABLES.items())
    results = run(f"format_version = 2\nalpha = 0.1\nseed = 3\n{FILE}{tables}")
    built_in = {f"{name}-1" for name, study in STUDIES.items() if study.built_in}
    assert built_in - set(results) == {"latent_construct-1", "pool-1"}  # They have their own tests.
    assert set(read) - {"other == 1"} == {
        "score",
        "noisier",
        "good",
        "bad",
        "other",
        "seen",
        "region",
    }
    for name, (_, arguments) in TABLES.items():
        seed = (
            {} if getattr(v, name).__module__.startswith("validity.studies.audit") else {"seed": 3}
        )
        data = [] if name == "simulate" else [DATA]
        direct = getattr(v, name)(*data, **arguments, alpha=0.1, **seed)
        assert results[f"{name}-1"].settings == direct.settings
        pd.testing.assert_frame_equal(results[f"{name}-1"].table, direct.table)


def test_a_plan_of_simulations_needs_no_data_and_resumes_beside_itself(run, tmp_path):
    results = run(
        TWINS + 'resume = "batches"\n[[power]]\nsource = "small_gap"\nn = 60\nreplicates = 4'
    )
    assert results["power-1"].settings["scenario"] == "small_gap"
    assert set(results["simulate-1"].source) == {"plan", "plan_sha256", "report"}
    assert any((tmp_path / "batches").iterdir())


@pytest.fixture
def calls(tmp_path):
    def calls(text):
        (tmp_path / "plan.toml").write_text(text)
        return {k: call.arguments for k, call in read_plan(tmp_path / "plan.toml").calls.items()}

    return calls


def test_format_1_keeps_the_loss_scale_in_every_table_that_took_it(calls):
    tables = "".join(f"[[{name}]]\n{table}\n" for name, (table, _) in TABLES.items())
    tables += f"[[latent_construct]]\n{ASKED}[hypotheses]\n{ASKED}[[sweep]]\n"
    old, new = (calls(f"format_version = {version}\n{FILE}{tables}") for version in (1, 2))
    audits = ("label_bias", "adverse_impact", "baseline_metrics", "disparate_impact")
    for name, arguments in new.items():
        assert "scale" not in arguments
        unchanged = name.removesuffix("-1") in (*audits, "latent_construct")
        assert old[name] == arguments | ({} if unchanged else {"scale": "loss"})


@pytest.mark.parametrize(
    ("text", "scale"),
    [
        (f'{FILE}[hypotheses]\n{ASKED}scale = "skill"\n[[sweep]]', "skill"),
        (f"{FILE}[[sweep]]\n{ASKED}", "loss"),
        (f'{FILE}[falsify]\n{ASKED}scale = "concordance"', "concordance"),
        (TWINS.replace("twins", "equal_skill"), "skill"),
        (TWINS.replace("twins", "random-3, gap 0.1"), "skill"),
        (TWINS.replace("twins", "equal_skill") + 'methods = ["t", "rank"]', ["loss", "skill"]),
        (TWINS.replace('"twins"', '["twins", "only_age"]'), ["loss", "skill"]),
        ('[[power]]\nsource = "mixed"', "skill"),
        ('[[power]]\nsource = "equal_skill"\nmethod = { name = "rank", resamples = 99 }', "loss"),
    ],
)
def test_format_1_keeps_the_scale_of_its_hypotheses_and_scenarios(calls, text, scale):
    assert list(calls(text).values())[-1]["scale"] == scale


@pytest.mark.parametrize("method", ['"published"', '{ name = "published", resamples = 99 }'])
def test_format_1_keeps_the_split_of_the_published_method(calls, method):
    plan = f"{FILE}[[falsify]]\n{ASKED}method = {method}\n"
    assert calls(plan)["falsify-1"]["split"] == v.Holdout(0.5)
    assert calls(plan + "split = { folds = 3 }")["falsify-1"]["split"] == v.CrossFit(3)
    assert "split" not in calls(f"format_version = 2\n{plan}")["falsify-1"]


def test_format_1_keeps_the_calibration_that_a_scenario_named(calls):
    assert calls(TWINS.replace("twins", "negative_leak"))["simulate-1"]["calibration"] == "isotonic"


def test_a_plan_with_no_version_is_format_1_and_its_results_say_so(run, tmp_path):
    plan = SMALL.removeprefix("\nformat_version = 2")
    named, unnamed = (run(top + plan)["hypotheses"] for top in ("format_version = 1", ""))
    for result in (named, unnamed):
        assert result.p_value == pytest.approx(v.falsify(DATA, **QUESTION, scale="loss").p_value)
    assert codes(unnamed) == codes(named) | {"plan_format": False} != codes(named)
    assert "format_version = 2" in words(v.load(tmp_path / "plan-results/hypotheses.json"))
    assert run(SMALL)["hypotheses"].settings["scale"] == "balanced"


@pytest.mark.parametrize(
    ("text", "status", "message"),
    [
        (FILE + "[[falsify]]\n" + ASKED + TWINS, 0, "Saved"),
        (
            SMALL + '[[falsify_by]]\nby = "region"\nmargin = 0.5\n' + ASKED,
            1,
            "passed: falsify_by-1.",
        ),
        (SMALL + "margin = 0.5\n[[falsify]]\n" + ASKED, 1, "passed: hypotheses."),
        (SMALL + 'direction = "lower"', 1, "passed: hypotheses (not tested)."),
        (SMALL.replace('"bad"', '["bad", "site == 1"]'), 1, "hypotheses (partly not tested)."),
        (TWINS, 1, "no analysis gives a verdict"),
    ],
)
def test_the_gate_needs_every_verdict_to_pass(run, tmp_path, monkeypatch, text, status, message):
    monkeypatch.setattr(plans.run, "report_files", lambda results, path: {})
    (tmp_path / "plan.toml").write_text(text)
    done = CliRunner().invoke(app, ["run", str(tmp_path / "plan.toml"), "--require-discriminant"])
    assert done.exit_code == status
    assert message in done.stderr


@pytest.mark.slow
def test_a_released_plan_of_designs_and_audits_runs_as_its_calls(run):
    results = run((Path(__file__).parent / "saved/1/studies.toml").read_text())
    calls = {
        "falsify-1": v.falsify(
            DATA,
            **QUESTION | {"permissible": ["good", v.Mislabelled("other", sensitivity=0.9)]},
            design=v.Survey(weights="weight", psu="site"),
            given=["noisier"],
            scale="skill",
            seed=2,
        ),
        "rank_scores-1": v.rank_scores(
            DATA, scores=["score", "noisier"], **OUTCOMES, counts="site", scale="loss", seed=2
        ),
        "label_bias-1": v.label_bias(
            DATA, score="score", outcome="amount", group=["region", "bad"], where="amount > p10"
        ),
        "adverse_impact-1": v.adverse_impact(DATA, score="score", group="region", top=0.25),
    }
    for name, call in calls.items():
        pd.testing.assert_frame_equal(results[name].table, call.table)


def test_an_invisible_character_in_a_plan_is_named(tmp_path):
    (plan := tmp_path / "plan.toml").write_text('data\u00a0= "a.csv"\n', encoding="utf-8")
    with pytest.raises(v.InputError, match=r"invisible character U\+00A0"):
        v.run_plan(plan)


def test_a_plan_and_a_command_compare_correlations(run, tmp_path):
    expected = v.falsify(DATA, **QUESTION, method="steiger").p_value
    [result] = run(f'format_version = 2\n{FILE}[[falsify]]\n{ASKED}method = "steiger"\n').values()
    assert result.p_value == pytest.approx(expected)
    flags = [x for key, name in QUESTION.items() for x in (f"--{key}", name)]
    command = ["falsify", str(tmp_path / "data.csv"), *flags, "--method", "steiger"]
    assert p_phrase(expected, 0.05) in CliRunner().invoke(app, command).output
