import re

import pytest

import validity as v
from case_studies import compas as compas_study
from case_studies import compas_impact, health, methods_paper
from case_studies import lsac as lsac_study
from case_studies.common import flat, metrics
from case_studies.page import FOLDER
from case_studies.r_random import r_sample


@pytest.mark.parametrize(
    ("seed", "n", "first"),
    [
        (42, 18_692, [9290, 1252, 15506, 8826, 10289]),
        (42, 7_214, [2609, 4069, 2369, 5273, 1098]),
        (1, 10, [9, 4, 7, 1, 2, 5, 3, 10, 6, 8]),
        (3, 65_536, [52922, 21479, 39610]),
        (7, 100_000, [91603, 4572, 51906, 63706]),
    ],
)
def test_a_sample_is_rs(seed, n, first):
    assert (r_sample(seed, n, len(first)) + 1).tolist() == first


@pytest.fixture(scope="module")
def half(lsac):
    return lsac_study.scored(lsac)


def unlike_the_paper(paper, results):
    assert all((results[k].verdict == "DISCRIMINANT") == passes for k, (_, passes) in paper.items())
    return [k for k, (contrast, _) in paper.items() if round(results[k].estimate, 2) != contrast]


def test_lsac_has_the_authors_numbers(half):
    """The longer ones are what her R functions give on her split."""
    ranked = lsac_study.by_algorithm_2(half)
    hers = {
        "race": (1.218275, -78.3678),
        "gender": (3.051573, 33.72452),
        "top income": (1.725444, -47.35825),
    }
    for name, (mean_rank, z) in hers.items():
        details = ranked[name].evidence.details
        assert details["mean_rank"] == pytest.approx(mean_rank, abs=5e-7)
        found = (details["mean_rank"] - 2.5) / details["null_std_error"]
        assert found == pytest.approx(z, abs=5e-6)
    assert {k: x.verdict == "DISCRIMINANT" for k, x in ranked.items()} == lsac_study.ALGORITHM_2
    for name, printed in lsac_study.RANK_SHARES.items():
        shares = ranked[name].evidence.details["rank_shares"]["share"]
        assert shares[[0, 3]].round(3).tolist() == printed
    results = lsac_study.ablated(half)
    assert unlike_the_paper(lsac_study.TABLES_3_AND_4, results) == []
    assert results["race, log loss"].estimate == pytest.approx(-0.5021818, abs=5e-8)
    assert results["gender, log loss"].estimate == pytest.approx(0.02856422, abs=5e-9)
    assert f"{results['gender, log loss'].p_value:.6e}" == "4.573829e-22"
    income = lsac_study.published(
        half, score="model", permissible="GPA", impermissible="top income"
    )
    assert income.estimate == pytest.approx(-0.3758098, abs=5e-8)


@pytest.mark.parametrize(
    ("target", "paper"), [("first-year GPA", lsac_study.TABLE_1), ("bar", lsac_study.TABLE_5)]
)
def test_lsacs_metrics_are_the_papers_to_the_digit(lsac, target, paper):
    ours, _ = lsac_study.her_metrics(lsac_study.scored(lsac, target))
    assert {k: round(x, 4) for k, x in ours.items()} == flat(paper, lsac_study.COLUMNS)


def test_compas_has_the_authors_numbers(compas):
    results = compas_study.ablated(compas_study.with_her_split(compas))
    assert results["age, log loss"].estimate == pytest.approx(-0.1411597, abs=5e-8)
    assert results["race, log loss"].estimate == pytest.approx(0.02431271, abs=5e-9)
    assert results["race, log loss"].p_value == pytest.approx(0.0255041716, abs=5e-11)
    unlike = unlike_the_paper(compas_study.TABLES_3_AND_4, results)
    assert unlike == ["race, log loss", "race, uncalibrated"]  # As its page says.


def test_the_metrics_of_compas_are_the_papers_to_the_digit(compas):
    paper, columns = compas_study.TABLE_2, compas_study.COLUMNS
    data = compas_study.with_her_split(compas)
    ours = metrics(v.baseline_metrics(data, score="score", outcomes=[*paper]), columns)
    assert {k: round(x, 4) for k, x in ours.items()} == flat(paper, columns)


def test_the_audit_of_compas_has_chouldechovas_numbers(compas):
    data = compas[compas["race"].isin(compas_impact.PAPER_RATES)]
    rates = compas_impact.audit(data).rates[compas_impact.RATES].round(2)
    assert {group: row.tolist() for group, row in rates.iterrows()} == compas_impact.PAPER_RATES
    sizes = compas_impact.audit(compas_impact.filtered(data)).effect_sizes.iloc[0]
    ours = [round(sizes["cohens_d"], 2), round(sizes["total_variation"], 3)]
    assert ours == compas_impact.PAPER_SIZES


@pytest.mark.parametrize(
    ("name", "skill", "std_error", "df", "p_value"),
    [
        ("race", 0.490560, 0.018153, 676.3, "1"),
        ("gender", 0.001930, 0.005481, 5929.6, "2.9e-25"),
        ("top income", 0.009896, 0.010892, 1751.7, "3.9e-06"),
    ],
)
def test_the_default_test_of_lsac_has_the_reference_values(
    half, name, skill, std_error, df, p_value
):
    result = v.falsify(half, score="model", permissible="first-year GPA", impermissible=name)
    (contrast,) = result.contrasts.itertuples()
    assert result.outcomes["skill"].tolist() == pytest.approx([skill, 0.058739], abs=5e-7)
    assert contrast.std_error == pytest.approx(std_error, abs=5e-7)
    assert contrast.df == pytest.approx(df, abs=0.05)
    assert f"{result.p_value:.2g}" == p_value


@pytest.mark.parametrize(
    ("name", "skills", "std_error", "df", "p_value"),
    [
        ("age", [0.176185, 0.123770], 0.009562, 4499.7, 1),
        ("race", [0.098214, 0.123770], 0.009869, 6644.3, 0.00482),
    ],
)
def test_the_default_test_of_compas_has_the_reference_values(
    compas, name, skills, std_error, df, p_value
):
    """They come from a separate implementation, and hold to their last digit."""
    question = compas_study.QUESTION | {"score": "decile_score"}
    result = v.falsify(compas, **question, impermissible=compas_study.TESTED[name])
    (contrast,) = result.contrasts.itertuples()
    assert result.outcomes["skill"].tolist() == pytest.approx(skills, abs=5e-7)
    assert contrast.std_error == pytest.approx(std_error, abs=5e-7)
    assert contrast.df == pytest.approx(df, abs=0.05)
    assert result.p_value == pytest.approx(p_value, abs=5e-6)
    assert result.verdict == ("DISCRIMINANT" if p_value < 0.05 else "INDISCRIMINANT")
    cells = [name, *(f"{x:.4f}" for x in (*skills, skills[1] - skills[0], std_error))]
    assert " | ".join(cells) in (FOLDER / "compas.md").read_text(encoding="utf-8")


def written_and_committed(path):
    """The two pages' paragraphs, tables and headings."""
    written, committed = (p.read_text(encoding="utf-8") for p in (path, FOLDER / path.name))
    for file in re.findall(r"!\[.*\]\((.*)\)", written):
        assert path.with_name(file).exists()
        assert (FOLDER / file).exists()
    return written.split("\n\n"), committed.split("\n\n")


@pytest.mark.bayes
@pytest.mark.parametrize(("study", "needs"), [(lsac_study, "lsac"), (compas_study, "compas")])
def test_a_script_writes_its_page_but_for_what_is_sampled(study, needs, tmp_path, request):
    request.getfixturevalue(needs)
    path = study.write(tmp_path, curves=v.BayesCurves(draws=250, sampler="laplace"))
    written, committed = (
        [re.sub(r"\d", "0", block) if "`bayes-curves`" in block else block for block in page]
        for page in written_and_committed(path)
    )
    assert written == committed


@pytest.mark.slow
@pytest.mark.usefixtures("support", "nhanes")
def test_the_health_script_writes_its_whole_page(tmp_path):
    written, committed = written_and_committed(health.write(tmp_path))
    assert written == committed


@pytest.mark.slow
def test_the_methods_paper_is_written_from_fewer_replicates(tmp_path):
    written, committed = (
        [block for block in page if block.startswith(("#", "!", "```"))]
        for page in written_and_committed(methods_paper.write(tmp_path, replicates=3))
    )
    assert written == committed


def test_a_cell_of_the_methods_paper_has_the_rate_that_it_prints():
    rerun = v.simulate("grid, gap 0.05, shape U", n=500, replicates=methods_paper.REPLICATES)
    page = (FOLDER / "methods-paper.md").read_text(encoding="utf-8")
    printed = re.search(r"\| 0.05 \| U \| \S+ \| (\S+) \|", page)[1]
    assert printed == f"{rerun.table['own_pass_rate'].item():.4f}"
