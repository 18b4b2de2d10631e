"""The disparate impact of COMPAS: "Fair Prediction with Disparate Impact" (Chouldechova, 2017)."""

import pandas as pd

import validity as v
from case_studies.page import Page, interval, p

BLACK, WHITE = "African-American", "Caucasian"
RATES = ["base_rate", "fpr", "fnr"]
PAPER_RATES = {BLACK: [0.51, 0.45, 0.28], WHITE: [0.39, 0.23, 0.48]}
SIZES = ["cohens_d", "total_variation"]
PAPER_SIZES = [0.60, 0.245]


def audit(data: pd.DataFrame, by: str | None = None) -> v.DisparateImpact:
    return v.disparate_impact(
        data,
        score="decile_score",
        outcome="two_year_recid",
        group="race",
        threshold=4,
        reference=WHITE,
        by=by,
        by_cuts=[0, 3, 6, 10] if by else None,
    )


def filtered(data: pd.DataFrame) -> pd.DataFrame:
    """The rows that pass ProPublica's filter."""
    near = data["days_b_screening_arrest"].abs() <= 30
    return data[near & data["score_text"].notna()].query("is_recid != -1 & c_charge_degree != 'O'")


def section(page: Page, every: pd.DataFrame) -> None:
    data = every[every["race"].isin(PAPER_RATES)]
    result = audit(data)
    page.text(f"""
        ## Disparate impact

        Chouldechova (2017) shows that a score can be calibrated alike for two groups and still err
        differently. These are the rates for {len(data):,} Black and white defendants, where a
        decile above {result.settings["threshold"]:g} is high risk. Hers are in brackets.
    """)
    page.table(
        {"group": group}
        | {x: f"{result.rates[x][group]:.4f} ({y})" for x, y in zip(RATES, hers, strict=True)}
        for group, hers in PAPER_RATES.items()
    )
    needed = result.tradeoff.table.set_index("group")["needed_fpr"][BLACK]
    default = v.falsify(
        data, score="decile_score", permissible="two_year_recid", impermissible=f"race == {BLACK}"
    )
    sizes = [x.effect_sizes.loc[0, size] for x in (result, audit(filtered(data))) for size in SIZES]
    strata = audit(data.query("c_charge_degree == 'M'"), by="priors_count").strata
    assert strata is not None
    black, white = strata.query("rate == 'fpr'")["estimate"].iloc[:2]
    page.text(f"""
        Even at the white defendants' PPV and FNR, the higher base rate would force the Black
        defendants' FPR to {needed:.2f}. Within deciles the groups' odds ratio of re-arrest is
        {interval(result.calibration.tests.iloc[0], "odds_ratio", 2)}, which shows neither bias nor
        fairness. The default test passes on these rows ({p(default.p_value)}): it asks what the
        score predicts, not whom its errors fall on.

        She gives a Cohen's d of {PAPER_SIZES[0]:.2f} and a total variation of {PAPER_SIZES[1]}. We
        get {sizes[0]:.3f} and {sizes[1]:.3f}, or {sizes[2]:.3f} and {sizes[3]:.3f} after
        ProPublica's filter of the rows, so we infer that she used it. For misdemeanours with no
        priors our FPRs are {black:.0%} and {white:.0%}. A summary of her paper gives about 20%
        and under 10%, and we cannot explain the difference.
    """)
