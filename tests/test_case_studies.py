import re

import pytest

import validity as v
from case_studies import compas as compas_study
from case_studies import compas_follow_up, compas_impact, cost_and_need, rand
from case_studies import lsac as lsac_study
from case_studies import nhanes as nhanes_study
from case_studies import support as support_study
from case_studies.page import FOLDER


@pytest.mark.bayes
@pytest.mark.parametrize(
    ("study", "needs", "options"),
    [
        (lsac_study, "lsac", {"splits": 3}),
        (compas_study, "compas", {"splits": 3}),
        (compas_impact, "compas", {}),
        (rand, "rand", {}),
        (cost_and_need, "rand", {}),
    ],
)
def test_a_script_writes_the_page_in_the_manual(study, needs, options, tmp_path, request):
    request.getfixturevalue(needs)
    path = study.write(tmp_path, bayes=v.Bayes(sensitivity=()), **options)
    written, committed = (p.read_text(encoding="utf-8") for p in (path, FOLDER / path.name))
    assert all((tmp_path / file).exists() for file in re.findall(r"!\[.*\]\((.*)\)", written))
    assert "| bayes |" in written

    def t_rows(page):
        return [line for line in page.splitlines() if line.startswith("| t |")]

    assert t_rows(written) == t_rows(committed) != []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("study", "needs"),
    [(support_study, "support"), (nhanes_study, "nhanes"), (compas_follow_up, "compas")],
)
def test_a_script_with_no_sampling_writes_its_whole_page(study, needs, tmp_path, request):
    request.getfixturevalue(needs)
    path = study.write(tmp_path)
    assert path.read_text(encoding="utf-8") == (FOLDER / path.name).read_text(encoding="utf-8")
