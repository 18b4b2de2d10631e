import json
import math
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import validity as v
from tests.release.cases import BAYES_CASES, CASES
from tests.release.interface import arguments, interface, losses
from tests.release.snapshot import changes


def recorded(name):
    return json.loads(Path(__file__).with_name(f"{name}.json").read_text(encoding="utf-8"))


NUMBERS = recorded("numbers")


@pytest.mark.parametrize("part", ["names", "commands"])
def test_the_interface_has_lost_nothing(part):
    assert list(losses(recorded(part), interface()[part])) == []


def test_every_recorded_case_is_run():
    assert set(NUMBERS) == set(CASES | BAYES_CASES)


@pytest.mark.parametrize("name", CASES)
def test_fields_columns_and_numbers_are_the_releases(name):
    assert list(changes(NUMBERS[name], CASES[name]())) == []


def with_sample_estimates(result):
    """The release showed the t-test's estimates beside a posterior's intervals."""
    if not isinstance(result, v.FalsificationResult):
        return result
    table, contrasts = result.table.copy(), result.contrasts.copy()
    of_t = table[(table["method"] == "t") & (table["scale"] == result.settings["scale"])]
    for column in ("estimate", "std_error"):
        table.loc[table["method"] == "bayes", column] = contrasts[column] = of_t[column].to_numpy()
    return replace(result, table=table, contrasts=contrasts, estimate=of_t["estimate"].min())


@pytest.mark.bayes
@pytest.mark.parametrize("name", BAYES_CASES)
def test_the_posterior_is_the_releases(name):
    pinned, result = NUMBERS[name], BAYES_CASES[name]()
    assert list(changes(pinned["exact"], with_sample_estimates(result))) == []
    # Two independent runs, each with the recorded error, at four standard errors.
    allowed = 4 * math.sqrt(2) * pinned["monte_carlo_error"]
    assert result.evidence.probability == pytest.approx(pinned["probability"], abs=allowed)


@pytest.mark.parametrize(
    ("later", "is_loss"),
    [
        (lambda data, n=1, *, seed=0: None, False),
        (lambda data, n=1, more=2, *, variance=None, seed=0: None, False),
        (lambda data, n=1: None, True),
        (lambda data, n=2, *, seed=0: None, True),
        (lambda data, *, n=1, seed=0: None, True),
        (lambda data, more=2, n=1, *, seed=0: None, True),
        (lambda data, n=1, *, seed=0, variance: None, True),
    ],
)
def test_a_changed_signature_is_a_loss_and_a_longer_one_is_not(later, is_loss):
    released = arguments(lambda data, n=1, *, seed=0: None)
    assert any(losses(released, arguments(later))) == is_loss


def test_a_changed_result_is_a_loss_and_a_larger_one_is_not():
    name = "falsify: t, loss, plain"
    result = CASES[name]()
    table = result.table

    def changed(**fields):
        return any(changes(NUMBERS[name], replace(result, **fields)))

    assert changed(estimate=result.estimate + 1e-8)
    assert changed(table=table.assign(upper=table["upper"] + 1e-8))
    assert changed(table=table.drop(columns="lower"))
    assert changed(table=table.iloc[1:])
    assert changed(rows={"used": result.rows["used"]})
    longer = pd.concat([table.assign(scale="new", estimate=0.0), table], ignore_index=True)
    assert not changed(table=longer.assign(new=1))
    assert not changed(cautions=(v.Caution("new", "New."),), clean_pass=not result.clean_pass)
