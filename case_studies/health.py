"""Health scores in RAND, SUPPORT and NHANES, which have no published analysis to compare with."""

from pathlib import Path

import validity as v
from case_studies import cost_and_need
from case_studies.page import FOLDER, Page, interval, p
from validity.commands.demo import with_visits


def rand(page: Page) -> None:
    data = with_visits(v.datasets.rand())
    question: dict = {"permissible": ["poor_health", "physlm > 0.5"], "impermissible": "free_care"}
    published = v.falsify(data, score="visits", **question, method="published")
    assert not published.clean_pass
    page.text(f"""
        ## RAND

        In [the tutorial](../index.md), a model of doctor visits in the RAND Health Insurance
        Experiment fails the default test: it tells far more about free care than about health. The
        published procedure passes that model ({p(published.p_value)}). It compares raw losses, and
        both proxies are rarer than free care, so their losses start lower. The rows are
        person-years with no id to cluster by, so standard errors are too small.
    """)


def support(page: Page) -> None:
    every, scores = v.datasets.support(), ["physicians", "model"]
    data = every.assign(model=1 - every["surv6m"], physicians=1 - every["prg6m"])
    data = data.dropna(subset=[*scores, "totcst"])
    death = v.Survival("d.time", "death", horizon=730)
    question: dict = {"permissible": death, "impermissible": "totcst > median"}
    results = {score: v.falsify(data, score=score, **question) for score in scores}
    page.text(f"""
        ## SUPPORT

        In SUPPORT (Knaus et al., 1995; data from the Vanderbilt University Department of
        Biostatistics), a model and physicians each forecast survival. A prognosis should predict
        death within two years, and not whether the stay cost more than the median. The verdicts are
        about the {len(data):,} of {len(every):,} patients with both forecasts and a cost, of whom
        {results["model"].outcomes["censored"].max():.0%} are
        [censored](../study-data.md#censored-times). The model was probably fitted on some of them,
        which flatters it.
    """)
    page.default_tests(results)
    gain = v.compare_scores(data, scores=scores, **question).table.iloc[0]
    physicians, model = v.baseline_metrics(data, score=scores, outcomes=death).table["auc"]
    page.text(f"""
        Both pass, and their AUCs for death are alike ({physicians:.3f} and {model:.3f}), but the
        model knows more about cost. `compare_scores` puts the model's gain in contrast at
        {interval(gain)}. That is a little below the table's difference, since the test reads finely
        each skill that counts against a gain, and coarsely each that counts for it.
    """)


def nhanes(page: Page) -> None:
    data, often = v.datasets.nhanes(), {"None": 0, "Several": 1, "Most": 2}
    items = (data[x].map(often).astype(float) for x in ("Depressed", "LittleInterest"))
    data["symptoms"] = sum(items)
    design = v.Survey(weights="WTMEC2YR", psu="SDMVPSU", strata="SDMVSTRA")
    score: dict = {"score": "symptoms", "missing": "drop"}
    question: dict = {
        "permissible": "DaysMentHlthBad >= 14",
        "impermissible": "DaysPhysHlthBad >= 14",
    }
    options: dict[str, dict] = {
        "survey design": {"design": design},
        "no design": {},
        "design, given age, sex and poverty": {
            "design": design,
            "given": ["Age", "Gender", "Poverty"],
        },
    }
    results = {label: v.falsify(data, **score, **question, **x) for label, x in options.items()}
    page.text(f"""
        ## NHANES

        A two-item depression score should predict 14 or more days a month of poor mental health
        better than of poor physical health. The data are {results["survey design"].rows["used"]:,}
        adults in NHANES 2009–2012 (US National Center for Health Statistics), as prepared for
        teaching in Pruim's R package. All answers are self-reports from one interview, so the score
        and proxy may share more than the construct.
    """)
    page.default_tests(results)
    crossed: dict = {"group": ["Gender", "Race1"], "reference": ("male", "White")}
    gaps = v.label_bias(data, **score, outcome="DaysMentHlthBad", **crossed, design=design).table
    gaps = gaps.assign(lower=gaps["simultaneous_lower"], upper=gaps["simultaneous_upper"])
    assert gaps.query("lower > 0 or upper < 0").index.tolist() == ["female, White"]
    page.text(f"""
        The score passes, and ignoring [the design](../study-data.md#surveys) understates the
        standard error. A passing score need not mean the same in every group. At equal symptoms,
        white women report {interval(gaps.loc["female, White"], "gap", 2)} more days of poor mental
        health than white men. Of {len(gaps) - 1} simultaneous intervals by sex and race, only that
        one excludes 0.
    """)


def write(folder: Path = FOLDER) -> Path:
    page = Page(folder, "health", "Health scores")
    page.text("""
        The default test's contrast is a score's [skill](../default-test.md) on the proxy less that
        on the impermissible outcome. Ranges in brackets are 95% intervals.
    """)
    for section in (rand, support, nhanes, cost_and_need.section):
        section(page)
    return page.save()


if __name__ == "__main__":
    print(write())
