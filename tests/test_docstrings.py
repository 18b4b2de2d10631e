"""Every public function has an example, which runs."""

import doctest
import inspect

import pytest
from matplotlib import pyplot

import validity as v
from validity.results.study import STUDIES

FUNCTIONS = {
    name: value
    for module in (v, v.datasets, v.testing)
    for name in module.__all__
    if inspect.isfunction(value := getattr(module, name))
}


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        pytest.param(x, marks=pytest.mark.bayes if x == "latent_construct" else ())
        for x in FUNCTIONS
    ],
)
def test_the_example_gives_what_it_shows(name, tmp_path, monkeypatch, request):
    if FUNCTIONS[name].__module__ == "validity.datasets":
        request.getfixturevalue(name)
    monkeypatch.chdir(tmp_path)
    text, names = FUNCTIONS[name].__doc__, {"v": v, "__name__": "example"}
    done = doctest.DocTestRunner().run(
        doctest.DocTestParser().get_doctest(text, names, name, None, 0)
    )
    STUDIES.pop("described", None)
    pyplot.close("all")
    assert done.attempted
    assert not done.failed
    assert name not in STUDIES or "References:" in text
