"""The COMPAS score: section 6.2 and the appendices of the falsification paper."""

from pathlib import Path

import numpy as np
import pandas as pd

import validity as v
from case_studies import common, compas_impact
from case_studies.common import ABLATIONS, SEED, metrics, published
from case_studies.page import FOLDER, Page, p
from case_studies.r_random import r_sample

TESTED = {"age": "age < 25", "race": "race == African-American"}
QUESTION: dict = {"score": "score", "permissible": "two_year_recid"}
LABELS = {"two_year_recid": "re-arrest", TESTED["age"]: "youth", TESTED["race"]: "race"}
COLUMNS = ["auc", "pr_area", "mse", "tnr_top_10", "tnr_top_25", "ppv_top_10", "ppv_top_25"]
TABLE_2 = {
    "two_year_recid": [0.7022, 0.6427, 0.2412, 0.9394, 0.8375, 0.7306, 0.6772],
    TESTED["age"]: [0.6896, 0.3135, 0.2335, 0.8953, 0.7595, 0.3322, 0.3148],
    TESTED["race"]: [0.6793, 0.6675, 0.2677, 0.9360, 0.8380, 0.7475, 0.7143],
}
TABLES_3_AND_4 = {
    "age, log loss": (-0.14, False),
    "age, Brier loss": (-0.06, False),
    "age, uncalibrated": (-0.59, False),
    "race, log loss": (0.03, True),
    "race, Brier loss": (0.01, True),
    "race, uncalibrated": (0.18, True),
}
RACE_P_VALUE = 0.025504


def with_her_split(data: pd.DataFrame) -> pd.DataFrame:
    calibrates = np.isin(np.arange(len(data)), r_sample(SEED, len(data), len(data) // 5))
    return data.assign(score=(data["decile_score"] - 1) / 9, calibrates=calibrates)


def ablated(data: pd.DataFrame) -> dict[str, v.FalsificationResult]:
    return {
        f"{name}, {label}": published(data, **QUESTION, impermissible=outcome, **options)
        for name, outcome in TESTED.items()
        for label, options in ABLATIONS.items()
    }


def algorithm_1(page: Page, data: pd.DataFrame) -> None:
    page.text("""
        ## Algorithm 1: Tables 3 and 4

        "Ours" is by her procedure. We reverse her tables' sign, so that positive favours
        discriminance.
    """)
    results = ablated(data)
    common.ablations(page, TABLES_3_AND_4, results)
    family = v.falsify_family(
        data,
        **QUESTION,
        impermissible=[*TESTED.values()],
        method="published",
        split="calibrates",
        correction="sequential",
    )
    page.text(f"""
        **Two contrasts for race are not reproduced.** Under the log loss her tables disagree with
        her text, whose p is {RACE_P_VALUE}. We get {results["race, log loss"].p_value:.6f}, and her
        own code gives our contrast. We cannot explain the uncalibrated contrast for race, nor our
        somewhat lower uncalibrated p for age. As she finds, race just fails once age has been
        tested before it (adjusted {p(family.table["p_adjusted"].iloc[1])}).
    """)
    panels = {name: results[f"{name}, log loss"] for name in TESTED}
    page.figure("differences", panels, "This is her Figure 2, with the sign reversed.", LABELS)


def default_test(page: Page, data: pd.DataFrame, curves: str | v.BayesCurves) -> None:
    questions: dict = {name: QUESTION | {"impermissible": rule} for name, rule in TESTED.items()}
    results = {name: v.falsify(data, **question) for name, question in questions.items()}
    spells = data.assign(days=data["end"] - data["start"]).query("days > 0")
    timed = questions["race"] | {"permissible": v.Survival("days", "event", horizon=730)}
    given = {"censored": [], "given age": ["age"], "given age and priors": ["age", "priors_count"]}
    results |= {f"race, {k}": v.falsify(spells, **timed, given=x or None) for k, x in given.items()}
    page.text("""
        ## The default test

        Its contrast is the score's [skill](../default-test.md) on re-arrest less that on the
        impermissible outcome.
    """)
    page.default_tests(results)
    tables = (common.beside_curves(data, curves, **question) for question in questions.values())
    apart = max(np.ptp(table.to_numpy(), axis=0).max() for table in tables)
    page.text(f"""
        The first two verdicts agree with her tables. Youth is rarer than re-arrest, which alone
        could fail her test. But with base rates taken out, the score still tells more about youth,
        and that is evidence against it. [`bayes-curves`](../bayes.md#bayes-curves) gives both
        contrasts and their intervals to within {np.ceil(1_000 * apart) / 1_000:.3f}.
    """)
    page.figure(
        "shares", {"": results["age"]}, "Almost nobody under 25 has the lowest score.", LABELS
    )
    page.text(f"""
        The pass against race rests on the two-year label. Of the {len(spells):,} first spells at
        liberty, {results["race, censored"].outcomes["censored"].max():.0%} are
        [censored](../study-data.md#censored-times) within two years, as by a return to custody. The
        table's last three rows allow for that, and none passes. They assume that censoring says no
        more about re-arrest than the score, race and any covariates do, which is doubtful. [Beyond
        age](../study-data.md#beyond-covariates), the score tells about as much of race as of
        re-arrest. Little of either is left once prior offences are also given.
    """)


def baseline(page: Page, data: pd.DataFrame) -> None:
    every_row = v.baseline_metrics(data, score="score", outcomes=[*TABLE_2])
    page.text(f"""
        ## Baseline metrics: Table 2

        We match {common.matching(TABLE_2, metrics(every_row, COLUMNS), COLUMNS)} cells to the
        digit, with no split. A top fraction takes in the rows tied at its cut, and the
        precision-recall area is interpolated as by Davis and Goadrich (2006).

        ## Correlations

        The AUCs below are Table 2's. {common.CORRELATIONS}
    """)
    table = v.baseline_metrics(data[~data["calibrates"]], score="score", outcomes=[*TABLE_2]).table
    table = table.assign(outcome=table["outcome"].map(LABELS), auc=every_row.table["auc"])
    page.table(table[["outcome", "auc", "pearson", "spearman", "kendall"]])
    steiger = v.falsify(data, **QUESTION, impermissible=TESTED["age"], method="steiger")
    assert not steiger.clean_pass
    page.text(f"""
        On all rows, [Steiger's test](../methods.md#steiger) favours re-arrest over youth by
        {steiger.estimate:.3f} ({p(steiger.p_value)}). **That misleads**, because a rarer outcome
        has a lower correlation at equal skill. The default test denies it the verdict.
    """)


def write(folder: Path = FOLDER, curves: str | v.BayesCurves = "bayes-curves") -> Path:
    page = Page(folder, "compas", "COMPAS: a recidivism score")
    data = with_her_split(v.datasets.compas())
    page.text(f"""
        Coston (2026) asks whether COMPAS predicts re-arrest better than it predicts youth (under
        25) or race (Black). The data are {len(data):,} defendants in Broward County, from
        ProPublica (Angwin, Larson, Mattu and Kirchner, 2016). Re-arrest is a doubtful proxy for
        offending, and is seen only after release. The score is the decile, rescaled to run from 0
        to 1.

        {common.SOURCE} The model of her Appendix C uses other data, and is left out.
    """)
    algorithm_1(page, data)
    default_test(page, data, curves)
    baseline(page, data)
    compas_impact.section(page, data)
    return page.save()


if __name__ == "__main__":
    print(write())
