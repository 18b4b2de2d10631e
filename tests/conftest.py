import os
import signal
from importlib.util import find_spec

import pytest
from threadpoolctl import threadpool_limits

import validity as v

os.environ["MPLBACKEND"] = "agg"
# Each worker has one core, and so has each process that it starts.
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
threadpool_limits(1)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("bayes") or item.get_closest_marker("long"):
            item.add_marker(pytest.mark.slow)
        if "nhanes" in item.fixturenames:  # Its file takes seconds to read.
            item.add_marker(pytest.mark.slow)
        if item.get_closest_marker("bayes"):
            # On one worker, each model compiles once.
            item.add_marker(pytest.mark.xdist_group("bayes"))
            if find_spec("pymc") is None:
                item.add_marker(pytest.mark.skip(reason="needs the bayes extra"))


@pytest.fixture
def interruptible():
    """A process that a shell starts in the background ignores Ctrl-C."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


def _public(load):
    try:
        return load()
    except v.InputError as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def compas():
    return _public(v.datasets.compas)


@pytest.fixture(scope="session")
def lsac():
    return _public(v.datasets.lsac)


@pytest.fixture(scope="session")
def rand():
    return v.datasets.rand()


@pytest.fixture(scope="session")
def support():
    return _public(v.datasets.support)


@pytest.fixture(scope="session")
def nhanes():
    return _public(v.datasets.nhanes)
