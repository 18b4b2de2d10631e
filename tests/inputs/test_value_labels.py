"""A labelled column answers to its labels and to its numbers, and never to the wrong one."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import validity as v
from tests.inputs.support import doubts, holds
from tests.support import QUESTION, rows
from validity.inputs.columns import numbers
from validity.inputs.rules import as_stored


@pytest.fixture(params=["dta", "sav"])
def labelled(request, tmp_path):
    def read(codes, labels, others=None, **options):
        table = pd.DataFrame(others).assign(y=np.array(codes, dtype=float))
        path = tmp_path / f"data.{request.param}"
        write = getattr(pyreadstat, f"write_{request.param}")
        write(table, path, variable_value_labels={"y": labels})
        return v.read_table(path, **options)

    return read


@pytest.mark.parametrize("rule", ["y == 1", "y != 1", "y in 1, 2", "y > 1", "y >= 0.5", "y > mean"])
def test_a_label_that_is_another_number_than_its_code_is_refused(labelled, rule):
    with pytest.raises(v.InputError, match=r"code 1 .* label '0'.*--number-labels labels.*codes"):
        holds(labelled([1, 2, 2], {1: "0", 2: "1"}), rule)


def test_scores_thresholds_and_swapped_truths_are_refused_too(labelled):
    column = labelled([1, 2, 2], {1: "0", 2: "1"})["y"]
    swapped = labelled([0, 1], {0: "1", 1: "0"})
    for use in (lambda: numbers(column), lambda: as_stored(1, column), lambda: holds(swapped, "y")):
        with pytest.raises(v.InputError, match="--number-labels"):
            use()


@pytest.mark.parametrize("labels", [{1: "0", 2: "1"}, {1: "0", 2: "1", 3: "2+"}])
@pytest.mark.parametrize(("choice", "expected"), [("labels", [0, 1, 0]), ("codes", [1, 0, 0])])
def test_either_reading_can_be_chosen(labelled, labels, choice, expected):
    with pytest.raises(v.InputError, match="--number-labels"):
        holds(labelled([1, 2, 3], labels), "y == 1")
    assert holds(labelled([1, 2, 3], labels, number_labels=choice), "y == 1") == expected


def test_number_labels_with_one_reading_need_no_choice(labelled):
    assert holds(labelled([1, 2], {1: "0", 2: "1"}), "y") == [0, 1]
    assert holds(labelled([1, 2], {1: "1", 2: "2"}), "y > 1") == [0, 1]
    years = labelled([1, 2], {1: "2019", 2: "2020"})
    assert holds(years, "y > 2019") == holds(years, "y == 2020") == [0, 1]


@pytest.mark.parametrize("labels", [{1: "No", 2: "Yes"}, {1: "No", 2: "Yes", 3: "Maybe"}])
@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("y == yes", [0, 1, 0, -1]),
        ("y == 2", [0, 1, 0, -1]),
        ("y in No, 3", [1, 0, 1, -1]),
        ("y >= Yes", [0, 1, 1, -1]),
        ("y > 1", [0, 1, 1, -1]),
    ],
)
def test_a_wholly_or_partly_labelled_column_answers_to_both(labelled, labels, rule, expected):
    assert holds(labelled([1, 2, 3, np.nan], labels), rule) == expected


def test_a_label_of_several_codes_names_them_all(labelled):
    table = labelled([1, 8, 9], {1: "White", 8: "Other", 9: "Other"})
    assert holds(table, "y == Other") == [0, 1, 1]
    assert table["y"].tolist() == [1, 8, 9]


def test_a_code_for_no_answer_is_not_quietly_the_other_class(labelled):
    coding = [0, 1, 9], {0: "no", 1: "yes", 9: "N/A"}
    assert doubts(labelled(*coding), "y == 1") == {"na_label": True}
    for named in (9, "N/A"):
        assert holds(labelled(*coding, na_values=named), "y == 1") == [0, 1, -1]


@pytest.mark.parametrize(
    ("codes", "labels", "rule"),
    [
        ([1, 2, 9], {1: "Yes", 2: "No", 9: "Refused"}, "y == Yes"),
        ([1, 2, 9], {1: "Yes", 2: "No", 9: "Left the room"}, "y == 1"),
        ([1, 2, 9], {1: "Low", 2: "High", 9: "Don’t know"}, "y > 1"),
        ([1, 5, 99], {99: "Don't know"}, "y > 3"),
        ([1, 5, 99], {99: "Chart lost"}, "y > median"),
        ([1, 5, -1], {-1: "Chart lost"}, "y in 1"),
    ],
)
def test_a_labelled_code_for_no_answer_is_named_in_a_rule(labelled, codes, labels, rule):
    assert doubts(labelled(codes, labels), rule) == {"other_label": False}
    settled = labelled(codes, labels, na_values=labels[codes[-1]])
    assert not doubts(settled, rule)
    assert holds(settled, rule)[-1] == -1


@pytest.mark.parametrize(
    ("labels", "rule"),
    [
        ({1: "Yes", 2: "No", 9: "Refused"}, "y == Refused"),
        ({1: "Yes", 2: "No", 9: "Maybe"}, "y == Maybe"),
        ({1: "North", 2: "South", 9: "West"}, "y == North"),
        ({1: "Disagree", 2: "Agree"}, "y > 1"),
    ],
)
def test_real_answers_and_named_codes_raise_no_doubt(labelled, labels, rule):
    assert not doubts(labelled([1, 2, 9], labels), rule)


@pytest.mark.parametrize("role", [{"score": "y"}, {"permissible": v.Continuous("y")}])
def test_a_code_for_no_answer_is_named_in_a_score_or_an_amount(labelled, role):
    data = rows(200)
    amounts = data["amount"].round().mask(data.index < 7, 99)
    table = labelled(amounts, {99: "Refused"}, data[["score", "good", "bad"]])
    result = v.falsify(table, **QUESTION | role, scale="concordance")
    [message] = [c.message for c in result.cautions if c.code == "other_label"]
    assert "99 ('Refused') in 7 rows" in message
    assert "--na-value 'Refused'" in message


def test_an_spss_text_column_answers_to_its_labels(tmp_path):
    labels = {"sex": {"F": "Female", "M": "Male"}}
    pyreadstat.write_sav(
        pd.DataFrame({"sex": ["F", "M"]}), tmp_path / "d.sav", variable_value_labels=labels
    )
    table = v.read_table(tmp_path / "d.sav")
    assert holds(table, "sex == Female") == holds(table, "sex == F") == [1, 0]


@pytest.mark.parametrize(
    ("labels", "shown"), [({1: "North", 2: "South", 3: "West"}, "North"), ({1: "North"}, 1)]
)
@pytest.mark.parametrize("reference", [1, "1", "North"])
def test_the_reference_group_is_a_label_or_a_number(labelled, labels, shown, reference):
    data = rows(200)
    table = labelled(1 + data["site"] % 3, labels, data[["score", "good"]])
    audit = {"score": "score", "outcome": "good", "group": "y", "threshold": 0}
    assert v.disparate_impact(table, **audit, reference=reference).reference == shown
