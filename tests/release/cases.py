"""The calls whose results are pinned. They use the public interface only."""

import os
import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.model_selection import GroupKFold, KFold
from sklearn.naive_bayes import GaussianNB

import validity as v
from tests.release.snapshot import snapshot

# The options, besides `cluster=`, that give the release's variance for clusters. Every clustered
# falsification call takes them. The audits do not.
RELEASED_VARIANCE = {"variance": "sandwich"}
if os.environ.get("RECORDING_THE_RELEASE"):
    RELEASED_VARIANCE = {
        "variance": "sandwich"
    }  # There it is the only variance, and no option names it.

CLUSTERED = {"cluster": "site"} | RELEASED_VARIANCE
WEIGHTED = {"weights": "weight"}
OBSERVED = {"permissible": ["seen", "other"], "observed": {"seen": "chance"}}
R_SQUARED = {"scale": "skill", "loss": "brier"}
QUESTION = {"score": "score", "permissible": ["good", "other"], "impermissible": "bad"}
DESIGNS = {
    "plain": {},
    "weights": WEIGHTED,
    "clusters": CLUSTERED,
    "weights and clusters": WEIGHTED | CLUSTERED,
}


@cache
def table(n=600):
    """Rows with modest effects, so that few p-values are lost in the tolerance."""
    rng = np.random.default_rng(0)
    site = rng.integers(40, size=n)
    score = rng.standard_normal(n) + 0.4 * rng.standard_normal(40)[site]
    curves = {"good": (0, 1.3), "other": (-0.3, 1.1), "bad": (0.1, 0.6), "worse": (0, 0.8)}
    curves |= {"faint": (0.2, 0.2), "rare": (-2.2, 0.4)}
    outcomes = {
        name: rng.random(n) < expit(a + b * score + 0.4 * rng.standard_normal(40)[site])
        for name, (a, b) in curves.items()
    }
    chance = np.where(score > 0, 0.9, 0.6)
    others = {
        "score": score,
        "risk": expit(score),
        "decile": np.ceil(10 * expit(score)),
        "noisier": score + 1.5 * rng.standard_normal(n),
        "amount": score + 1.5 * rng.standard_normal(n),
        "cost": np.exp(0.3 * score + rng.standard_normal(n)),
        "class": np.array(["a", "b", "c"])[np.digitize(score + rng.normal(0, 3, n), [-1, 1.5])],
        "region": np.array(["east", "north", "west"])[site % 3],
        "site": site,
        "weight": rng.uniform(0.5, 2, n),
        "first_half": np.arange(n) < n // 2,
        "chance": chance,
        "seen": np.where(rng.random(n) < chance, outcomes["good"], np.nan),
    }
    return pd.DataFrame(outcomes).astype(int).assign(**others)


def spherical(y, p):
    return 1 - np.where(y == 1, p, 1 - p) / np.hypot(p, 1 - p)


class TwoSteps:
    """A calibrator with one rate for positive scores and one for the rest."""

    def fit(self, score, outcome, weights):
        low, high = (np.average(outcome[s], weights=weights[s]) for s in (score <= 0, score > 0))
        return lambda new: np.where(new > 0, high, low)


class Echo(v.Method):
    """A plug-in that hands back all that it is given."""

    name = "echo"

    def test(self, differences, *, alpha, margin, rng):
        names = ("values", "names", "scale", "weights", "adjustment", "extra_covariance", "n")
        names += ("prior_scale", "estimate", "covariance", "std_error", "df", "constant")
        names += ("unit_totals", "unit_weights")
        given = {name: getattr(differences, name) for name in names}
        return v.Evidence(p_value=rng.random(), details=given | {"alpha": alpha, "margin": margin})


def _ask(function, without=(), **options):
    question = {name: value for name, value in QUESTION.items() if name not in without}
    return lambda: function(table(), **question | options)


def _falsify():
    for scale in ("loss", "skill"):
        for method in ("t", "bootstrap", "bayes-bootstrap", Echo()):
            label = getattr(method, "name", method)
            for design, options in (DESIGNS | {"observed": OBSERVED}).items():
                yield f"{label}, {scale}, {design}", {"method": method, "scale": scale} | options
            chosen = {"method": method, "scale": scale, "margin": 0.01, "alpha": 0.1, "seed": 7}
            yield f"{label}, {scale}, rare, margin", chosen | {"impermissible": "rare"}
    for method in ("published", "wilcoxon", "rank"):
        yield f"{method}, one proxy", {"method": method, "permissible": "good"}
        yield f"{method}, two proxies", {"method": method}
        yield f"{method}, brier", {"method": method, "loss": "brier", "seed": 3}
    yield "published, tied scores", {"method": "published", "score": "decile"}
    yield "published, options", {"method": v.Published(499), "impermissible": "worse"}
    yield "rank, normal", {"method": v.Rank(null="normal")}
    yield "bootstrap, options", {"method": v.Bootstrap(499)}
    yield "bayes-bootstrap, options", {"method": v.BayesBootstrap(500)}

    losses = {"log": "log", "brier": "brier", "clipped": v.LogLoss(0.2), "custom": spherical}
    calibrations = {name: name for name in ("platt", "isotonic", "spline", "none")}
    calibrations |= {"estimator": GaussianNB(), "custom": TwoSteps()}
    for name, calibration in calibrations.items():
        chosen = {"calibration": calibration, "score": "risk" if name == "none" else "score"}
        for label, loss in losses.items():
            yield f"{name} calibration, {label} loss", chosen | {"loss": loss}
        yield f"{name} calibration, design", chosen | R_SQUARED | WEIGHTED | CLUSTERED
    yield "isotonic calibration, tied scores", {"calibration": "isotonic", "score": "decile"}
    yield "aliases", {"calibration": "linear", "loss": "squared"}

    splits = {"folds": v.CrossFit(3), "repeats": v.CrossFit(4, 2), "holdout": v.Holdout(0.4)}
    for name, split in splits.items():
        yield f"{name} split", {"split": split}
        yield f"{name} split, design", {"split": split} | R_SQUARED | WEIGHTED | CLUSTERED
    yield "column split", {"split": "first_half"}
    yield "rule split, clusters", {"split": "site < 20"} | CLUSTERED
    yield "splitter", {"split": KFold(4)}
    yield "splitter, clusters", {"split": GroupKFold(40)} | CLUSTERED

    kinds = {
        "continuous": {"permissible": ["good", v.Continuous("amount")]} | R_SQUARED,
        "categorical": {"impermissible": v.Categorical("class"), "scale": "skill"},
        "three kinds": R_SQUARED
        | {
            "permissible": ["good", v.Continuous("amount")],
            "impermissible": v.Categorical("class"),
        },
    }
    for kind, chosen in kinds.items():
        yield kind, chosen
        yield f"{kind}, design", chosen | WEIGHTED | CLUSTERED
        yield f"{kind}, spline", chosen | {"calibration": "spline"}
    yield "continuous, isotonic", kinds["continuous"] | {"calibration": "isotonic"}
    yield "categorical, loss scale", {"impermissible": v.Categorical("class"), "loss": "brier"}
    for transform in ("log", "log1p", "rank"):
        cost = v.Continuous("cost", transform)
        yield f"continuous, {transform}", {"impermissible": cost} | R_SQUARED
    yield "rules", {"permissible": ["amount > median", "cost >= 1"], "impermissible": "class == a"}
    yield "dropped rows", {"permissible": "seen", "missing": "drop"}
    yield "observed, design", OBSERVED | R_SQUARED | WEIGHTED | CLUSTERED


def _studies():
    family = {"impermissible": ["faint", "worse", "bad", "rare"]}
    corrections = ("holm", "bonferroni", "fixed-sequence", "sequential", "sequential-holm")
    for correction in (*corrections, "romano-wolf"):
        chosen = family | {"correction": correction}
        yield f"falsify_family: {correction}", _ask(v.falsify_family, **chosen)
        chosen |= {"scale": "skill"} | WEIGHTED | CLUSTERED
        yield f"falsify_family: {correction}, design", _ask(v.falsify_family, **chosen)
    yield "falsify_family: published", _ask(v.falsify_family, **family, method="published")
    two_scores = {"without": ["score"], "scores": ["noisier", "score"]}
    variants = {
        "plain": {},
        "design": R_SQUARED | WEIGHTED | CLUSTERED,
        "bootstrap": {"method": "bootstrap", "seed": 2},
        "bayes-bootstrap": {"method": "bayes-bootstrap", "alpha": 0.1},
    }
    for name, options in variants.items():
        yield f"falsify_by: {name}", _ask(v.falsify_by, by="region", **options)
        yield f"compare_scores: {name}", _ask(v.compare_scores, **two_scores, **options)
        yield f"negative_control: {name}", _ask(v.negative_control, ["impermissible"], **options)
        yield f"tipping_point: {name}", _ask(v.tipping_point, **options)
        unseen = options | {"permissible": "seen", "outcome": "seen"}
        yield f"selection_sensitivity: {name}", _ask(v.selection_sensitivity, **unseen)
    unseen = {"impermissible": "seen", "permissible": "other", "outcome": "seen"}
    yield "selection_sensitivity: ratios", _ask(v.selection_sensitivity, **unseen, ratios=[1, 2])
    methods = ["published", "wilcoxon", "rank", "t", "bootstrap", "bayes-bootstrap"]
    yield "compare_methods: plain", _ask(v.compare_methods, methods=methods)
    yield "compare_methods: clusters", _ask(v.compare_methods, methods=methods[3:], **CLUSTERED)
    vary = {"scale": ["loss", "skill"], "calibration": ["platt", "isotonic"], "margin": [0, 0.03]}
    yield "multiverse: plain", _ask(v.multiverse, vary=vary)
    yield "multiverse: design", _ask(v.multiverse, vary=vary, **WEIGHTED, **CLUSTERED)


def _audits():
    audit = {"score": "score", "outcome": "good", "group": "region", "threshold": 0.2}
    banded = {"score": "decile", "threshold": 5, "by": "amount", "by_cuts": [0], "alpha": 0.1}
    banded |= {"reference": "north", "penalty": (1, 3)}
    baseline = {"score": "risk", "outcomes": ["good", "bad"], "bar": 0.7}
    clustered = {"cluster": "site"}
    designs = {"plain": {}, "weights": WEIGHTED, "clusters": clustered}
    for name, design in (designs | {"weights and clusters": WEIGHTED | clustered}).items():
        impact = _ask(v.disparate_impact, QUESTION, **audit | banded | design)
        yield f"disparate_impact: {name}", impact
        yield f"baseline_metrics: {name}", _ask(v.baseline_metrics, QUESTION, **baseline | design)
    yield "disparate_impact: defaults", _ask(v.disparate_impact, QUESTION, **audit)
    tied = {"score": "decile", "outcomes": "seen", "top": [0.3], "missing": "drop"}
    yield "baseline_metrics: tied scores", _ask(v.baseline_metrics, QUESTION, **tied)


def _generate(n, rng):
    score = rng.standard_normal(n)
    first, second = score * [[1], [0.6]] + rng.standard_normal((2, n)) > 0
    return {"score": score, "permissible": first, "impermissible": second}


def _simulations():
    small = partial(partial, v.simulate, n=400, replicates=10)
    methods = ["t", "published", "wilcoxon", v.Rank(resamples=199), v.Bootstrap(199)]
    yield "simulate: methods", small(["small_gap", "weak_proxy"], [*methods, v.BayesBootstrap(200)])
    scenarios = {
        "loss": "twins quadruplets equal_loss noise leak weighted_twins constant_score "
        "negative_leak u_leak partly_seen equal_brier weighted_brier categorical_twins",
        "skill": "equal_skill rare_attribute mirror_noise rare_noise rare_equal_skill "
        "faint_equal_skill weighted_rare normal_twins lognormal_twins mixed mirror_mixed",
    }
    for scale, names in scenarios.items():
        yield f"simulate: {scale} scenarios", small(names.split(), scale=scale)
    clustered = small(["clustered_twins", "clustered_brier"], scale="loss", **RELEASED_VARIANCE)
    yield "simulate: clusters", clustered
    yield "simulate: clusters, skill", small("clustered_rare", scale="skill", **RELEASED_VARIANCE)
    logistic = v.Scenario.logistic("logistic", [(0.2, 0.3), (0.4, 1.2)], cluster_size=5)
    yield "simulate: logistic", small(logistic, scale="skill", seed=4, **RELEASED_VARIANCE)
    generated = v.Scenario("probit", _generate, truth={"loss": 0.08})
    yield "simulate: generator", small(generated, alpha=0.1)
    yield "power: sizes", partial(v.power, "small_gap", n=[200, 800], replicates=20)
    yield "power: target", partial(v.power, generated, target=0.8, replicates=30)
    yield "power: pilot", _ask(v.power, target=0.8, replicates=30)
    yield "power: pilot, design", _ask(v.power, n=[400], replicates=20, **WEIGHTED, **CLUSTERED)


PLAN = """
format_version = 1
alpha = 0.1
seed = 3

[data]
path = "data.csv"

[hypotheses]
score = "score"
permissible = ["good", "rank(amount)"]
impermissible = ["bad", "worse"]
correction = "fixed-sequence"
method = { name = "bootstrap", resamples = 199 }
scale = "skill"
loss = "brier"
split = { folds = 4, repeats = 2 }
weights = "weight"

[[audit]]
score = "decile"
outcome = "good"
group = "faint"
threshold = 5

[[baseline]]
score = "score"
outcomes = ["good", "bad"]

[[sweep]]
vary = { calibration = ["platt", "spline"] }

[output]
report = "report.md"
"""


def _run_plan():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        table().to_csv(folder / "data.csv", index=False)
        (folder / "plan.toml").write_text(PLAN, encoding="utf-8")
        returned = v.run_plan(folder / "plan.toml")
        saved = {name: v.load(folder / "plan-results" / f"{name}.json").table for name in returned}
        return {"returned": returned, "saved": saved}


CASES = {f"falsify: {name}": _ask(v.falsify, **options) for name, options in _falsify()}
CASES |= dict([*_studies(), *_audits(), *_simulations()]) | {"run_plan": _run_plan}

# One case of each sort pins the rows and the curves behind the plots, to keep the record small.
CURVES = {"binned", "differences"}
WITH_CURVES = {
    "falsify: t, loss, plain",
    "falsify: t, skill, weights and clusters",
    "falsify: three kinds",
    "falsify: holdout split",
}

# NUTS draws vary with the sampler's version and the processor. So does all that follows them from
# the same generator.
SAMPLED = {
    *("probability", "probability_all", "probability_new", "unpooled_probability", "per_proxy"),
    *("lower", "upper", "pooled", "verdict", "monte_carlo_error", "r_hat", "ess", "divergences"),
    *("below_margin", "within_margin", "above_margin", "mean", "sd"),
    *("prior_share_above", "posterior_share_above"),
}
_BAYES = v.Bayes(sensitivity=())
BAYES_CASES = {
    "falsify: bayes": _ask(v.falsify, method=_BAYES, margin=0.03),
    "falsify: bayes, design": _ask(
        v.falsify,
        method=v.Bayes(prior_scale=0.02, sensitivity=[2]),
        scale="skill",
        **WEIGHTED,
        **CLUSTERED,
    ),
    "falsify_by: bayes": _ask(v.falsify_by, by="first_half", method=_BAYES, margin=0.02),
}


def pins(name):
    """What to record of one case."""
    if name in CASES:
        brief = name.startswith("falsify:") and name not in WITH_CURVES
        return snapshot(CASES[name](), CURVES if brief else set())
    result = BAYES_CASES[name]()
    # A stratum's `estimate` is a posterior mean. Its `own_estimate` is exact.
    pooled = {"estimate"} if isinstance(result, v.StrataResult) else set()
    return {
        "exact": snapshot(result, SAMPLED | CURVES | pooled),
        "probability": result.evidence.probability,
        "monte_carlo_error": result.evidence.details["monte_carlo_error"],
    }
