import pytest

from tests.examples import builders

AWKWARD = r"<script>$x_1^$ 50% & up =1+1 \input{x} *a|b* 年" + "\x1b[2J"
# The strata model takes long to compile, so its saved fixture stands for it.
MARKS = dict.fromkeys(["falsify-bayes", "latent_construct"], pytest.mark.bayes)
KINDS = [
    pytest.param(kind, marks=MARKS.get(kind, ()))
    for kind in builders()
    if kind != "falsify_by-bayes"
]


@pytest.fixture(scope="session", params=KINDS)
def result(request):
    """Each kind of result, with labels that mean something in HTML, LaTeX and a terminal."""
    return builders(AWKWARD)[request.param]()
