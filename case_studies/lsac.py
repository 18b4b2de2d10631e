"""A law school admissions model: section 6.1 and the appendices of the falsification paper."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import auc
from statsmodels.discrete.discrete_model import Logit

import validity as v
from case_studies import common
from case_studies.common import ABLATIONS, SEED, metrics, published
from case_studies.page import FOLDER, Page, p
from case_studies.r_random import r_sample

PROXIES = ["first-year GPA", "GPA", "bar"]
COLUMNS = ["auc", "pr_area", "mse", *(f"ppv_top_{k}" for k in (2, 10, 50, 75))]
TABLE_1 = {
    "first-year GPA": [0.6256, 0.5993, 0.2375, 0.6489, 0.6368, 0.5901, 0.5529],
    "GPA": [0.6547, 0.6233, 0.2320, 0.6809, 0.6603, 0.6128, 0.5660],
    "bar": [0.7629, 0.9641, 0.2477, 0.9894, 0.9915, 0.9649, 0.9466],
    "race": [0.8948, 0.9908, 0.2461, 1.0000, 1.0000, 0.9923, 0.9854],
    "gender": [0.5019, 0.5726, 0.2641, 0.6064, 0.5897, 0.5605, 0.5680],
}
TABLE_5 = {
    "first-year GPA": [0.6257, 0.5993, 0.3991, 0.6596, 0.6368, 0.5905, 0.5526],
    "GPA": [0.6538, 0.6225, 0.3959, 0.6809, 0.6581, 0.6132, 0.5658],
    "bar": [0.7626, 0.9639, 0.0771, 0.9894, 0.9915, 0.9632, 0.9472],
    "race": [0.8953, 0.9908, 0.0447, 1.0000, 1.0000, 0.9923, 0.9852],
    "gender": [0.4969, 0.5764, 0.3638, 0.6170, 0.5983, 0.5665, 0.5686],
}
RANK_SHARES = {"gender": [0.024, 0.457], "race": [0.91, 0.05]}
ALGORITHM_2 = {"gender": True, "race": False, "top income": False}
TABLES_3_AND_4 = {
    "race, log loss": (-0.50, False),
    "race, Brier loss": (-0.19, False),
    "race, uncalibrated": (0.03, True),
    "gender, log loss": (0.03, True),
    "gender, Brier loss": (0.01, True),
    "gender, uncalibrated": (0.07, True),
}


def scored(data: pd.DataFrame, target: str = PROXIES[0]) -> pd.DataFrame:
    """The half of her split that did not train the model, in her order. Half of it calibrates."""
    outcomes = {
        "first-year GPA": data["zfygpa"] > data["zfygpa"].median(),
        "GPA": data["zgpa"] > data["zgpa"].median(),
        "bar": data["pass_bar"],
        "race": data["racetxt"],
        "gender": data["male"],
        "top income": data["fam_inc"] == 5,
    }
    n = len(data)
    data = data.assign(**outcomes, intercept=1.0).iloc[r_sample(SEED, n, n)]
    trains, half, features = data[: n // 2], data[n // 2 :], ["intercept", "lsat", "ugpa"]
    fit = Logit(trains[target].astype(float), trains[features]).fit(disp=False)
    model = 1 / (1 + np.exp(-sum(slope * half[x] for x, slope in fit.params.items())))
    return half.assign(model=model, calibrates=np.arange(len(half)) < n // 4)


def her_metrics(half: pd.DataFrame) -> tuple[dict[str, float], dict[str, float]]:
    """`baseline_metrics` by the paper's conventions, and as it is."""
    rows = half[~half["calibrates"]].sort_values("model", ascending=False, kind="stable")
    rows = rows.assign(place=-np.arange(len(rows)))
    asked: dict = {"outcomes": list(TABLE_1), "top": [0.02, 0.1, 0.5, 0.75]}
    own = metrics(v.baseline_metrics(rows, score="model", **asked), COLUMNS)
    hers = own | metrics(v.baseline_metrics(rows, score="place", **asked), COLUMNS[3:])
    for name in TABLE_1:
        y = rows[name].to_numpy(bool)
        if rows["model"][y].median() < rows["model"][~y].median():
            hers[f"{name}: auc"] = 1 - own[f"{name}: auc"]
        found = y.cumsum()
        hers[f"{name}: pr_area"] = auc(found / found[-1], found / np.arange(1, len(y) + 1))
    return hers, own


def ablated(half: pd.DataFrame) -> dict[str, v.FalsificationResult]:
    question: dict = {"score": "model", "permissible": "GPA"}
    return {
        f"{name}, {label}": published(half, **question, impermissible=name, **options)
        for name in ("race", "gender")
        for label, options in ABLATIONS.items()
    }


def by_algorithm_2(half: pd.DataFrame) -> dict[str, v.FalsificationResult]:
    question: dict = {"score": "model", "permissible": PROXIES}
    return {name: published(half, **question, impermissible=name) for name in ALGORITHM_2}


def algorithm_2(page: Page, half: pd.DataFrame) -> None:
    page.text("""
        ## Algorithm 2, and the default test

        The proxies are first-year GPA, cumulative GPA and passing the bar. "Our p" is by her
        procedure. The default test uses every row that did not train the model, and its contrast is
        the weakest proxy's [skill](../default-test.md) less the impermissible outcome's.
    """)
    results, rows = by_algorithm_2(half), []
    for name, passes in ALGORITHM_2.items():
        default = v.falsify(half, score="model", permissible=PROXIES, impermissible=name)
        weakest = default.contrasts.nsmallest(1, "estimate").iloc[0]
        rows.append(
            {"impermissible": name, "her p": common.PRINTED_P[passes]}
            | {"our p_value": results[name].p_value, "default contrast": default.estimate}
            | {"std_error": weakest["std_error"], "default p_value": default.p_value}
        )
    page.table(rows)
    income = published(half, score="model", permissible="GPA", impermissible="top income")
    assert income.differences is not None
    evaluated = half[~half["calibrates"]]
    area = v.baseline_metrics(evaluated, score="model", outcomes="top income").table["auc"][0]
    page.text(f"""
        The two tests disagree only on top income. Her Appendix C.2.1 finds its loss lower than
        GPA's in 92% of rows, at an AUC of only 0.54, and we get
        {(income.differences < 0).mean(axis=None):.0%} and {area:.2f}. The loss is low because only
        {half["top income"].mean():.0%} of families have that income, and the default test takes
        base rates out.
    """)
    ranked = {name: results[name] for name in RANK_SHARES}
    ours = [x.evidence.details["rank_shares"]["share"][i] for x in ranked.values() for i in (0, 3)]
    hers = [share for shares in RANK_SHARES.values() for share in shares]
    caption = """
        This is her Figure 1, of where the impermissible loss ranks in each row. The dashed line is
        the null's share. She has gender first in {:.1%} of rows and last in {:.1%}, and race in
        {:.0%} and {:.0%}. We get {:.1%}, {:.1%}, {:.1%} and {:.1%}.
    """
    page.figure("ranks", ranked, caption.format(*hers, *ours))


def algorithm_1(page: Page, half: pd.DataFrame) -> None:
    page.text("""
        ## Algorithm 1: Tables 3 and 4

        The proxy is cumulative GPA, as in her code. We reverse her tables' sign, so that positive
        favours discriminance, as in her definition.
    """)
    common.ablations(page, TABLES_3_AND_4, ablated(half))
    pairs = v.negative_control(
        half, score="model", permissible=PROXIES[:2], method="published", split="calibrates"
    )
    both = pairs.table.set_index("impermissible")[["p_value", "default_p_value"]]
    control, swapped = both.loc["GPA"].min(), both.loc["first-year GPA"].max()
    page.text(f"""
        Her negative control treats cumulative GPA as impermissible beside first-year GPA, and gets
        p ≈ 1. Her procedure and the default test both give us {p(control)}. With the roles swapped
        both pass ({p(swapped)}), since the model predicts some permissible outcomes better than
        others.
    """)


def baseline(page: Page, half: pd.DataFrame, half_by_bar: pd.DataFrame) -> None:
    (hers, own), (hers_by_bar, own_by_bar) = her_metrics(half), her_metrics(half_by_bar)
    apart = max(max(abs(own[x] - hers[x]), abs(own_by_bar[x] - hers_by_bar[x])) for x in own)
    first = common.matching(TABLE_1, hers, COLUMNS)
    fifth = common.matching(TABLE_5, hers_by_bar, COLUMNS)
    page.text(f"""
        ## Baseline metrics: Tables 1 and 5

        We match {first} cells of Table 1 to the digit, and {fifth} of Table 5, whose model is
        trained on passing the bar. That takes three conventions: tied scores stay in the split's
        order, the precision-recall area is by trapezoids, and an AUC is taken from 1 where the
        events have the lower median score. Without them, `baseline_metrics` differs by at most
        {apart:.4f}.

        The AUCs below are Table 1's. {common.CORRELATIONS}
    """)
    table = v.baseline_metrics(half[~half["calibrates"]], score="model", outcomes=[*TABLE_1]).table
    table["auc"] = [hers[f"{name}: auc"] for name in TABLE_1]
    page.table(table[["outcome", "auc", "pearson", "spearman", "kendall"]])


def other_readings(page: Page, half: pd.DataFrame, curves: str | v.BayesCurves) -> None:
    question: dict = {"score": "model", "permissible": PROXIES}
    floors = {
        name: common.beside_curves(half, curves, **question, impermissible=name)["lower"]
        for name in ALGORITHM_2
    }["top income"]
    page.text(f"""
        ## A Bayesian check

        [`bayes-curves`](../bayes.md#bayes-curves) starts again from each bin's counts, and gives
        the default test's three verdicts. It is surer about top income, with a lower limit of
        {floors["curves"]:.3f} against {floors["t"]:.3f}. Its prior smooths the bins, and it takes
        that rare outcome's error where the data put its skill, not where the null would.
    """)
    fit = v.latent_construct(half, **question, impermissible="gender")
    assert fit.withheld
    checks = fit.checks.set_index(["check", "of"])["p_value"]
    page.text(f"""
        ## The construct behind the proxies

        [`latent_construct`](../latent.md) treats the proxies as noisy measures of one binary trait.
        Its checks reject that model, so it gives no verdict. The two GPAs share errors
        ({p(checks["shared_errors", "first-year GPA and GPA"])}), since one is part of the other.
        And passing the bar follows the score more closely than the trait allows
        ({p(checks["follows_score", "bar"])}).
    """)


def write(folder: Path = FOLDER, curves: str | v.BayesCurves = "bayes-curves") -> Path:
    page = Page(folder, "lsac", "LSAC: an admissions model")
    data = v.datasets.lsac()
    half = scored(data)
    page.text(f"""
        Coston (2026) predicts above-median first-year GPA from the LSAT and undergraduate GPA, and
        asks whether that model predicts success better than it predicts race or gender. The data
        are {len(data):,} students of the LSAC National Longitudinal Bar Passage Study (Wightman,
        1998), as prepared by Le Quy et al. (2022). Every outcome depends on the school attended,
        which such scores helped to decide.

        {common.SOURCE} The published version's adversarially trained models are left out.
    """)
    algorithm_2(page, half)
    algorithm_1(page, half)
    baseline(page, half, scored(data, "bar"))
    other_readings(page, half, curves)
    return page.save()


if __name__ == "__main__":
    print(write())
