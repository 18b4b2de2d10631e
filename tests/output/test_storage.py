import html
import json
import math
import re
from dataclasses import replace
from pathlib import Path
from typing import get_args, get_type_hints

import pandas as pd
import pytest
from matplotlib.figure import Figure

import validity as v
from tests.examples import table_of
from tests.support import QUESTION, rows
from validity.results.json_codec import check_fields, tagged
from validity.results.plot import plots_of
from validity.results.study import STUDIES, study_named, study_names
from validity.version import RESULT_FORMAT

# It is "object" in pandas 2, and "str" in pandas 3.
TEXT_DTYPE = pd.Series(["text"]).dtype
# Files that released versions wrote. Add to them, and never change them. To be small, two of
# format 3 (latent_construct and falsify_by-bayes) keep only the first 10 draws of each chain.
SAVED = sorted(Path(__file__).parent.glob("saved/*/*.json"))
NO_VARIANCE = ("baseline_metrics", "disparate_impact", "simulate")


def test_a_round_trip_keeps_everything(result, tmp_path):
    loaded = v.load(v.save(result, tmp_path / "result.json"))
    assert type(loaded) is type(result)
    assert loaded.to_dict() == result.to_dict()
    assert tagged(loaded) == tagged(result)
    assert str(loaded) == str(result)
    pd.testing.assert_frame_equal(loaded.table, result.table, check_exact=True)


def without_later_fields(again, stored):
    if not (isinstance(stored, dict) and "$" in stored):
        return again
    return {key: without_later_fields(again[key], value) for key, value in stored.items()}


@pytest.mark.parametrize("path", SAVED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_released_file_opens_whole(path):
    text = re.sub(r'"dtype": ?"str"', f'"dtype": "{TEXT_DTYPE}"', path.read_text("utf-8"))
    loaded, stored = v.load(path), json.loads(text)["result"]
    again = tagged(loaded, rows=True)
    if path.parent.name == "1" and path.stem not in NO_VARIANCE:
        stored["settings"]["variance"] = "sandwich"
    if path.parent.name == "2":
        assert re.sub(r"    (scale|split)=.*\n", "", again.pop("call")) == stored.pop("call")
    assert without_later_fields(again, stored) == stored
    assert loaded.summary().headline.split()[0] in str(loaded)
    for kind in plots_of(loaded):
        assert v.plot(loaded, kind, ax=Figure().add_subplot()).axes[0].has_data()


@pytest.mark.slow
@pytest.mark.parametrize("path", SAVED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_released_file_reports(path, tmp_path):
    loaded = v.load(path)
    report = html.unescape(v.report(loaded, tmp_path / "report.html").read_text("utf-8"))
    assert loaded.results_paragraph() in report
    assert "<table" in report
    assert "Figure 1" in report or not plots_of(loaded)


def test_the_files_of_format_3_hold_what_it_added():
    saved = {path.stem: v.load(path) for path in SAVED if path.parent.name == "3"}
    assert saved["falsify-withheld"].withheld
    assert saved["falsify-steiger"].outcomes["correlation"].notna().all()
    assert len(saved["falsify-bayes-curves"].evidence.details["curves"]) > 0
    assert saved["latent_construct"].probability == min(
        saved["latent_construct"].evidence.details["conditions"]["probability"]
    )
    assert (
        saved["baseline_metrics"].table[["pearson", "spearman", "kendall"]].notna().all(axis=None)
    )
    survey, grid = saved["falsify-survey"], saved["simulate-grid"]
    assert "scheme='Fay'" in survey.to_code()
    assert "Each skill is the default test's" in str(survey)
    rates = grid.replicates.groupby(["gap", "shape", "n", "method"], observed=True)["passes"].mean()
    assert rates.to_dict() == grid.table.set_index(rates.index.names)["own_pass_rate"].to_dict()


@pytest.mark.parametrize("path", [x for x in SAVED if x.parent.name == "2"], ids=lambda x: x.stem)
def test_an_old_call_names_the_scale_that_it_ran_on(path):
    loaded = v.load(path)
    has_no_scale = path.stem == "latent_construct" or "seed" not in loaded.settings
    calls = 0 if has_no_scale else 2 if path.stem == "pool" else 1
    assert loaded.to_code().count("scale='loss',\n)") == calls


@pytest.mark.parametrize("kind", ["falsify", "falsify_family", "negative_control", "rank_scores"])
def test_an_old_call_gives_its_old_estimates(kind):
    loaded = v.load(Path(__file__).parent / f"saved/2/{kind}.json")
    exec(loaded.to_code(), names := {"data": table_of("x")})
    old, new = loaded.table, names["result"].table
    old = old[old["scale"] == "loss"] if "scale" in old else old
    assert list(new["estimate"]) == pytest.approx(list(old["estimate"]), rel=1e-6)


def test_a_withheld_verdict_saves_loads_and_goes_to_json(tmp_path):
    data = rows(300)
    alone = v.falsify(data, **QUESTION, direction="lower")
    family = v.falsify_family(data, **QUESTION | {"impermissible": ["bad", "site == 1"]})
    for result in (alone, family):
        loaded = v.load(v.save(result, tmp_path / "result.json"))
        check_fields(loaded)
        assert "not tested" in str(loaded)
        assert json.loads(json.dumps(loaded.to_dict(), allow_nan=False)) == result.to_dict()
    assert math.isnan(v.load(v.save(alone, tmp_path / "result.json")).p_value)
    assert alone.to_dict()["p_value"] is None


def test_every_kind_has_a_released_file_of_todays_format():
    study_names()
    stored = (json.loads(path.read_bytes()) for path in SAVED)
    kinds = {x["result"]["$"] for x in stored if x["format_version"] == RESULT_FORMAT}
    assert kinds == {name for name, study in STUDIES.items() if study.built_in}


def test_each_format_has_a_version_of_its_own_and_only_an_older_one_is_migrated(tmp_path):
    result = v.load(Path(__file__).parent / "saved/1/falsify.json")
    result.settings["variance"] = "another"
    path = v.save(result, tmp_path / "result.json")
    assert json.loads(path.read_bytes())["format_version"] == 3
    assert result.to_dict()["format_version"] == 1
    assert v.load(path, expect=v.FalsificationResult).settings["variance"] == "another"
    with pytest.raises(v.InputError, match="holds a FalsificationResult, not a PowerResult"):
        v.load(path, expect=v.PowerResult)


@pytest.mark.parametrize("path", SAVED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_null_is_refused_in_every_field_that_must_have_a_value(path, tmp_path):
    stored = json.loads(path.read_bytes())
    annotations = get_type_hints(study_named(stored["result"]["$"]).result)
    for name in stored["result"]:
        if type(None) not in get_args(annotations.get(name)):
            damaged = stored | {"result": stored["result"] | {name: None}}
            (tmp_path / "null.json").write_text(json.dumps(damaged))
            with pytest.raises(v.InputError, match="damaged"):
                v.load(tmp_path / "null.json")


def test_rows_are_saved_only_on_request(tmp_path):
    result = v.falsify(rows(200).rename(index="patient {}".format), **QUESTION)
    for path in (v.save(result, tmp_path / "a.json"), v.report(result, tmp_path / "a.html")):
        assert "patient" not in path.read_text(encoding="utf-8")
    assert v.load(tmp_path / "a.json").differences is None
    loaded = v.load(v.save(result, tmp_path / "b.json", rows=True))
    pd.testing.assert_frame_equal(loaded.differences, result.differences, check_exact=True)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[: len(text) // 2], "cut off"),
        (lambda text: text.replace('"format_version": 3', '"format_version": 99'), "newer format"),
        (
            lambda text: text.replace('"format_version": 3', '"format_version": null'),
            "whole number",
        ),
        (lambda text: text.replace('"serious": true', '"serious": null'), "damaged"),
        (lambda text: text.replace('"$": "caution"', '"$": "os.system"'), "damaged"),
        (lambda text: text.replace('"alpha"', '"beta"'), "damaged"),
        (lambda text: "[1, 2]", "not a saved result"),
    ],
)
def test_a_bad_file_names_its_cause(tmp_path, change, message):
    path = v.save(v.falsify(rows(25), **QUESTION), tmp_path / "result.json")
    path.write_text(change(path.read_text()))
    with pytest.raises(v.InputError, match=message):
        v.load(path)


def test_objects_among_the_settings_are_saved_as_their_descriptions(tmp_path):
    result = v.falsify(rows(200), **QUESTION)
    options = {"split": v.CrossFit(3), "permissible": [v.Continuous("cost")], "top": (1, 2)}
    loaded = v.load(v.save(replace(result, settings=options), tmp_path / "r.json"))
    assert loaded.settings == {
        "split": "3-fold cross-fit",
        "permissible": ["continuous(cost)"],
        "top": (1, 2),
    }
    with pytest.raises(v.InputError, match=r"type CrossFit\. A result's fields"):
        v.save(replace(result, rows=options), tmp_path / "r.json")
