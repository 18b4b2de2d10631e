"""The sentences that falsification results share: the verdict, and the methods paragraph."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from validity.falsification.options import Settings
from validity.falsification.recording_prose import correction_sentences
from validity.inference.method import Evidence
from validity.results.summary import (
    PASS_IS_NOT_PROOF,
    counted,
    joined,
    level,
    p_phrase,
    probability_text,
)
from validity.survey import design_phrase
from validity.version import __version__

PAPER = "Coston (2026)"

SMALLEST = "The estimate is the smallest contrast, and positive favours discriminance."
CONTRAST = {
    "loss": "the impermissible outcome's mean loss less the proxy's",
    "skill": "the score's skill on the proxy less its skill on the impermissible outcome",
    "concordance": "the score's concordance with the proxy less its concordance, in either "
    "direction, with the impermissible outcome",
}
AFTER_A_FAILURE = (
    "After a failure, go back to how the problem was formulated: the target, the proxies and the "
    "data. Do not tune the score until it passes. Any further test joins a new family, which needs "
    "a correction."
)
BASE_RATES = 'Base rates may be the cause, which scale="skill" would show.'
_CALIBRATIONS = {
    "platt": "calibrated to each outcome by regression, which for a binary outcome is Platt "
    "scaling (Platt, 1999)",
    "isotonic": "calibrated to each outcome by isotonic regression (Zadrozny and Elkan, 2002)",
    "spline": "calibrated to each outcome by a natural cubic spline (Harrell, 2015)",
    "none": "taken as a probability, without calibration",
}
# What each method does, where a result keeps no description of its own, and its source.
_METHODS = {
    "t": (
        "a one-sided paired t-test of each contrast",
        ", all of which must reject (Berger, 1982),",
    ),
    "published": ("the published procedure", " (Coston, 2026)"),
    "rank": ("a permutation test of the losses' ranks", " (Coston, 2026)"),
    "wilcoxon": ("a one-sided signed-rank test of each contrast", " (Wilcoxon, 1945)"),
    "bootstrap": ("a bootstrap test of each contrast", " (Efron and Tibshirani, 1993)"),
    "bayes-bootstrap": ("the Bayesian bootstrap", " (Rubin, 1981)"),
    "bayes": ("a hierarchical Bayesian model", " (Gelman et al., 2013)"),
    "bayes-exact": ("a hierarchical Bayesian model", " (Gelman et al., 2013)"),
}


def evidence_phrase(p_value: float | None, probability: float | None, alpha: float) -> str:
    if p_value is not None:
        return f"{p_phrase(p_value, alpha)}, alpha = {alpha:g}"
    assert probability is not None
    return f"probability {probability_text(probability, alpha)}, threshold {1 - alpha:.10g}"


def verdict_phrase(passes: bool, clean: bool) -> str:
    if not passes:
        return "INDISCRIMINANT (inconclusive)"
    return "DISCRIMINANT, a clean pass" if clean else "DISCRIMINANT, but not a clean pass"


def quoted(names: object) -> str:
    return joined(repr(str(name)) for name in (names if isinstance(names, list) else [names]))


def split_phrase(split: dict[str, Any]) -> str:
    if split["name"] == "cross-fit":
        repeats = f", repeated {split['repeats']} times" if split["repeats"] > 1 else ""
        return f"{split['folds']}-fold cross-fitting{repeats}"
    if split["name"] == "holdout":
        return f"a random split in which {100 * split['calibration_share']:g}% calibrate"
    if split["name"] == "column":
        return f"the split in {split['column']!r}"
    return f"the splitter {split['name']}"


def question(settings: Settings) -> str:
    roles = {
        "Score": settings["score"],
        "Permissible": settings["permissible"],
        "Impermissible": settings["impermissible"],
    }
    return " ".join(
        f"{role}: {quoted(names)}." for role, names in roles.items() if names is not None
    )


def question_in_prose(settings: Settings) -> str:
    def named(one: str, many: str, names: object) -> str:
        return f"the {many if isinstance(names, list) and len(names) > 1 else one} {quoted(names)}"

    scores, other = settings["score"], settings["impermissible"]
    verb = "predict" if isinstance(scores, list) and len(scores) > 1 else "predicts"
    proxies = named("permissible proxy", "permissible proxies", settings["permissible"])
    asked = f"We asked whether {named('score', 'scores', scores)} {verb}"
    if other is None:
        return f"{asked} any of {proxies} better than another"
    against = named("impermissible outcome", "impermissible outcomes", other)
    return f"{asked} {proxies} better than {against}"


def tally(table: pd.DataFrame, one: str, many: str) -> str:
    passes, clean = int((table["verdict"] == "DISCRIMINANT").sum()), int(table["clean_pass"].sum())
    of_all = f"DISCRIMINANT in {passes:,} of {counted(len(table), one, many)}"
    cleanly = f", cleanly in {clean:,}." if passes else "."
    return of_all + cleanly + (" INDISCRIMINANT is inconclusive." if passes < len(table) else "")


def evidence_against(table: pd.DataFrame, labels: Iterable[str], scale: str) -> list[str]:
    """A line for those of a study's rows whose interval lies wholly below 0."""
    worse = [label for label, upper in zip(labels, table["upper"], strict=True) if upper < 0]
    if not worse:
        return []
    line = (
        f"There is evidence against the score for {joined(worse)}: on the {scale} scale it "
        "predicts the impermissible outcome significantly better than a proxy, before any "
        "correction."
    )
    return [f"{line} {BASE_RATES}" if scale == "loss" else line]


def closing(passes: bool) -> str:
    return PASS_IS_NOT_PROOF if passes else f"{PASS_IS_NOT_PROOF} {AFTER_A_FAILURE}"


def _seen(outcome: str, chance: object) -> str:
    if not isinstance(chance, dict):
        return f", {outcome!r} seen with chance {chance!r}"
    named = f" from {quoted(chance['covariates'])} too" if chance["covariates"] else ""
    return f", {outcome!r} seen with a chance estimated{named}"


def setup(settings: Settings) -> str:
    checks = ". For the other scales, " if settings["scale"] == "concordance" else ", "
    return (
        f"Method {settings['method']['name']}, {settings['scale']} scale{checks}"
        f"{settings['loss']['name']} loss, calibration {settings['calibration']['name']}, "
        f"{split_phrase(settings['split'])}, seed {settings['seed']}"
        + ("" if settings["weights"] is None else f", weights {settings['weights']!r}")
        + (f", with {design_phrase(design)}" if (design := settings.get("design")) else "")
        + (f", given {quoted(given)}" if (given := settings.get("given")) else "")
        + (f", where {quoted(where)}" if (where := settings.get("where")) else "")
        + (f", counts {counts!r}" if (counts := settings.get("counts")) else "")
        + "".join(_seen(*pair) for pair in (settings["observed"] or {}).items())
        + (", jackknife variance" if settings["variance"] == "jackknife" else "")
        + (f", margin {settings['margin']:g}." if settings["margin"] else ".")
    )


def interval_note(kind: str, alpha: float) -> str:
    return (
        f"Positive favours discriminance. Intervals are two-sided {level(alpha)} {kind} intervals."
    )


def methods_paragraph(
    settings: Settings, versions: dict[str, str], evidence: Evidence | None = None
) -> str:
    """How the losses were scored and tested. A part that the settings lack is left unsaid."""
    calibration = settings["calibration"]["name"]
    how = _CALIBRATIONS.get(calibration, f"calibrated to each outcome by {calibration}")
    split = f", using {split_phrase(settings['split'])}" if "split" in settings else ""
    sentences = [
        f"{question_in_prose(settings)}, by the falsification test of {PAPER}.",
        f"The score was {how}, and each held-out row was given its "
        f"{settings['loss']['name'].replace('brier', 'Brier')} loss for each outcome{split}.",
    ]
    if settings.get("scale") == "concordance":
        sentences[1] = (
            "The test used only the order of the scores and of each outcome (DeLong et al., 1988)."
        )
    if settings["weights"] is not None:
        sentences.append(f"The weights in {settings['weights']!r} entered the fits and the test.")
    if settings["cluster"] is not None:
        sentences.append(f"Splits and standard errors were clustered by {settings['cluster']!r}.")
    if design := settings.get("design"):
        sentences.append(f"The fits and the standard errors followed {design_phrase(design)}.")
    if settings["variance"] == "jackknife":
        df = "the design's" if design else "Satterthwaite's"
        source = "Rust and Rao, 1996" if design else "Bell and McCaffrey, 2002"
        sentences.append(
            f"Standard errors came from a jackknife that refits, with {df} degrees of freedom "
            f"({source}), and each contrast was the smaller of its held-out and in-sample "
            "estimates."
        )
    if given := settings.get("given"):
        sentences.append(
            f"Skill was measured against a model of each outcome on {quoted(given)}, which also "
            "entered beside the score, as natural splines or as classes."
        )
    sentences += correction_sentences(settings)
    if "scale" in settings:
        name, claim = settings["method"]["name"], f"every contrast exceeds {settings['margin']:g}"
        test, source = _METHODS.get(name, (f"the method {name!r}", ""))
        test = (evidence and evidence.description) or test
        of_ranks = name in ("published", "wilcoxon", "rank") or (
            evidence is not None and evidence.tests != "means"
        )
        by = f"was assessed by {test}{source} at alpha = {settings['alpha']:g}."
        sentences.append(f"A proxy's contrast is {CONTRAST[settings['scale']]}.")
        sentences.append(
            f"Discriminance {by} A test of ranks can pass without showing that {claim}."
            if of_ranks
            else f"Discriminance, that {claim}, {by}"
        )
        sentences.append(
            "A pass counted as clean only if it survived the library's cross-checks, which include "
            "a flexible calibration and a search for leaks at the ends of the score."
        )
    version = versions.get("validity", __version__)
    return " ".join([*sentences, f"We used validity {version} with seed {settings['seed']}."])
