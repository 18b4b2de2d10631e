"""Run each kind of data with everything, and list the refusals in docs/limits.md.

python -m docs.scripts.compatibility
"""

from collections import defaultdict
from collections.abc import Callable
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd

import validity as v
from docs.scripts import DOCS, Arguments
from tests.recorded.support import DEATH, SURVEY, study
from validity.studies.simulation import truth

PAGE, HEADING = DOCS / "limits.md", "## What is refused"
DATA = study(500).assign(
    people=lambda d: d.index % 3,
    risk=lambda d: 1 / (1 + np.exp(-d["score"])),
    safety=lambda d: 1 - d["risk"],
    also=lambda d: d["good"].where(d["other"] == 1, d["bad"]),
    **{f"rep{r}": lambda d, r=r: d["weight"] * (d["site"] % 12 != r) * 12 / 11 for r in range(12)},
)
# Each feature is an outcome, a chance of being seen, or some options.
FEATURES: dict[str, Arguments] = {
    "weights": {"weights": "weight"},
    "cluster": {"cluster": "stratum"},
    "Survey": {"design": SURVEY},
    "replicates": {"design": v.Survey(weights="weight", replicate_weights="rep*", scale=11 / 12)},
    "given": {"given": "age"},
    "Continuous": {"outcome": v.Continuous("amount")},
    "Categorical": {"outcome": v.Categorical("region")},
    "Ordinal": {"outcome": v.Ordinal("grade")},
    "Survival": {"outcome": DEATH},
    "Mislabelled": {"outcome": v.Mislabelled("good", sensitivity=0.9, specificity=0.95)},
    "observed": {"chance": "chance"},
    "Estimated": {"chance": v.Estimated("age")},
}
_COLUMNS = {"Continuous": "amount", "Categorical": "region", "Ordinal": "grade", "Survival": "died"}
_OF_CURVES = {"scale", "calibration", "split", "variance", "given"}
CHOICES: dict[str, Arguments] = {
    **{f'scale="{x}"': {"scale": x} for x in ("balanced", "loss", "skill", "concordance")},
    "a rule as the score": {"score": "risk > p70"},
    'direction="lower"': {"score": "safety", "direction": "lower"},
    'direction="any"': {"direction": "any"},
    "bins": {"bins": 20},
    'loss="log"': {"loss": "log"},
    'loss="brier"': {"loss": "brier"},
    "a loss of your own": {"loss": lambda y, p: np.abs(y - p) ** 1.5},
    **{f'calibration="{x}"': {"calibration": x} for x in ("spline", "isotonic", "none")},
    "split=Holdout()": {"split": v.Holdout()},
    **{f'variance="{x}"': {"variance": x} for x in ("sandwich", "jackknife")},
    "where": {"where": "amount > p10"},
    "counts, up to a million": {"counts": "people"},
    'method="published", "wilcoxon", "rank"': {"method": "published"},
    'method="bootstrap"': {"method": v.Bootstrap(39)},
    'method="bayes-bootstrap"': {"method": v.BayesBootstrap(100)},
    'method="bayes", "bayes-exact"': {"method": v.Bayes(sampler="exact", sensitivity=())},
    'method="bayes-curves"': {"method": v.BayesCurves(100, sampler="laplace")},
    'method="steiger"': {"method": "steiger"},
}


def question(*features: Arguments) -> tuple[pd.DataFrame, Arguments]:
    """The data and the arguments. Of two outcomes the second is impermissible."""
    outcomes = [f["outcome"] for f in features if "outcome" in f]
    asked = {"score": "risk", "permissible": [*outcomes, "good"][0]}
    asked["impermissible"] = [*outcomes[1:], "bad"][0]
    data, roles = DATA.copy(), iter(["permissible", "impermissible"])
    for chance in (f["chance"] for f in features if "chance" in f):
        outcome = asked[next(roles)]
        column = _COLUMNS.get(type(outcome).__name__, getattr(outcome, "outcome", outcome))
        data[column] = data[column].where(data["seen"].notna())
        asked["observed"] = asked.get("observed", {}) | {column: chance}
    for feature in features:
        asked |= {key: x for key, x in feature.items() if key not in ("outcome", "chance")}
    if any(isinstance(x, v.Continuous) for x in outcomes) and _OF_CURVES & {*asked}:
        asked.setdefault("loss", "brier")
    return data, asked


def without(asked: Arguments, *keys: str) -> Arguments:
    return {key: x for key, x in asked.items() if key not in keys}


def two_proxies(asked: Arguments) -> Arguments:
    return without(asked, "permissible") | {"permissible": [asked["permissible"], "also"]}


def for_audit(asked: Arguments) -> Arguments:
    return without(asked, "permissible", "impermissible", "scale", "loss")


def _selection_sensitivity(data: pd.DataFrame, asked: Arguments) -> Any:
    if isinstance(asked.get("observed", {}).get("good"), v.Estimated):
        return v.selection_sensitivity(data, **asked, outcome="good", ratios=[1])
    data = data.assign(bad=data["bad"].where(data["seen"].notna()))
    return v.selection_sensitivity(data, **asked, outcome="bad", ratios=[1])


def _simulate(data: pd.DataFrame, asked: Arguments) -> Any:
    roles = {key: asked[key] for key in ("score", "permissible", "impermissible")}
    options, truths = without(asked, *roles), {"balanced": 0, "skill": 0}
    scenario = v.Scenario("own", lambda n, rng: data, **roles, options=options, truth=truths)
    result = v.simulate(scenario, n=len(data), replicates=1)
    assert result.failures.empty
    return result


def _power(data: pd.DataFrame, asked: Arguments) -> Any:
    with patch.object(truth, "LARGE_DRAW", 3_000):
        return v.power(data, **asked, n=400, replicates=1)


def _latent_construct(data: pd.DataFrame, asked: Arguments) -> Any:
    """Each feature is refused before any sampling, so this needs no PyMC."""
    v.latent_construct(data, **two_proxies(without(asked, "loss")))
    raise AssertionError("It ran, so give this row the mark that it needs.")


STUDIES = {
    "falsify_family": lambda d, a: v.falsify_family(
        d, **a | {"impermissible": ["bad", "other"]}, correction="romano-wolf"
    ),
    "falsify_by": lambda d, a: v.falsify_by(d, **a, by="first_half"),
    "compare_methods": lambda d, a: v.compare_methods(d, **a, methods=["t", "wilcoxon"]),
    "compare_scores": lambda d, a: v.compare_scores(
        d, **without(a, "score"), scores=["noisier", "risk"]
    ),
    "rank_scores": lambda d, a: v.rank_scores(d, **without(a, "score"), scores=["noisier", "risk"]),
    "negative_control": lambda d, a: v.negative_control(
        d, **without(two_proxies(a), "impermissible")
    ),
    "multiverse": lambda d, a: v.multiverse(d, **a, vary={"margin": [0, 0.01]}),
    "tipping_point": lambda d, a: v.tipping_point(d, **a),
    "selection_sensitivity": _selection_sensitivity,
    "label_sensitivity": lambda d, a: v.label_sensitivity(
        d, **a, outcome="bad", sensitivity=0.9, specificity=0.9
    ),
    "pool": lambda d, a: v.pool(
        v.falsify(d.assign(risk=d["risk"] + x * (d.index % 7)), **a) for x in (0, 0.05)
    ),
    "simulate": _simulate,
    "power, from pilot data": _power,
    "latent_construct": _latent_construct,
    "disparate_impact": lambda d, a: v.disparate_impact(
        d, **for_audit(a), outcome=a["permissible"], group="bad", threshold=0.5, by="first_half"
    ),
    "baseline_metrics": lambda d, a: v.baseline_metrics(
        d, **for_audit(a), outcomes=[a["permissible"], "bad"]
    ),
    "label_bias": lambda d, a: v.label_bias(
        d, **for_audit(a), outcome=a["permissible"], group="bad"
    ),
    "adverse_impact": lambda d, a: v.adverse_impact(d, **for_audit(a), group="bad", top=0.3),
}
_AUDITS = ("disparate_impact", "baseline_metrics", "label_bias", "adverse_impact")
_OF_OUTCOMES = [name for name, feature in FEATURES.items() if {"outcome", "chance"} & {*feature}]
# These have no such parameter.
NOT_TAKEN = {(audit, "given") for audit in _AUDITS} | {("adverse_impact", x) for x in _OF_OUTCOMES}


REFUSALS: set[str] = set()


def cell(
    run: Callable[[pd.DataFrame, Arguments], Any], data: pd.DataFrame, asked: Arguments
) -> str:
    """A result must print, with a finite estimate and a verdict. Only a refusal may stop it."""
    try:
        result = run(data, asked)
    except v.InputError as refusal:
        REFUSALS.add(str(refusal))
        return "no"
    assert str(result)
    assert getattr(result, "withheld", None) is None, result.withheld
    assert not any(result.table.get("withheld", ())), result.table["withheld"].max()
    assert not any(result.table.get("reason", ())), result.table["reason"].max()
    assert np.isfinite(result.table.get("estimate", 0)).all()
    return "✓"


def falsify(data: pd.DataFrame, asked: Arguments) -> Any:
    return v.falsify(data, **asked)


def table() -> pd.DataFrame:
    rows, names = {}, list(FEATURES)
    for k, (name, own) in enumerate(FEATURES.items()):
        rows[name] = {
            other: cell(falsify, *question(FEATURES[other], own))
            if not ("design" in own and "design" in FEATURES[other])
            else "no"
            for other in names[:k]
        }
    for label, choice in CHOICES.items():
        rows[label] = {x: cell(falsify, *question(FEATURES[x], choice)) for x in names}
    for label, run in STUDIES.items():
        rows[label] = {
            x: "" if (label, x) in NOT_TAKEN else cell(run, *question(FEATURES[x])) for x in names
        }
    return pd.DataFrame.from_dict(rows, orient="index").reindex(index=list(rows), columns=names)


def page() -> str:
    """Rows that refuse the same features share a line, and a pair of features is listed once."""
    found, sharing = table(), defaultdict(list)
    for name, row in found.iterrows():
        if refused := tuple(row.index[row == "no"]):
            sharing[refused].append(f"`{name}`")
    lines = [
        f"- {', '.join(names)}: {'all' if len(x) == len(FEATURES) else ', '.join(x)}"
        for x, names in sharing.items()
    ]
    return f"""{PAGE.read_text("utf-8").partition(HEADING)[0]}{HEADING}

`python -m docs.scripts.compatibility` runs each option, method and study with each design and kind
of outcome. All work, but for these pairs, which are refused by name. `replicates` is a `Survey`
with replicate weights, and `observed` has known chances.

{chr(10).join(lines)}
"""


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
    print(*sorted(REFUSALS), sep="\n")
