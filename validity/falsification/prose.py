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

PAPER = '"Falsifying Predictive Algorithms"'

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
    "platt": "calibrated to each outcome by regression on the score (for a binary outcome, Platt "
    "scaling)",
    "isotonic": "calibrated to each outcome by isotonic regression",
    "spline": "calibrated to each outcome by a natural cubic spline",
    "none": "taken as a probability, without calibration",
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
        f"We followed the falsification design of {PAPER}. {question(settings)}",
        f"The score was {how}, and each held-out row was given its "
        f"{settings['loss']['name']} loss for each outcome{split}.",
    ]
    if settings.get("scale") == "concordance":
        sentences[1] = "The test used only the order of the scores and of each outcome."
    if settings["weights"] is not None:
        sentences.append(f"The weights in {settings['weights']!r} entered the fits and the test.")
    if settings["cluster"] is not None:
        sentences.append(f"Splits and standard errors were clustered by {settings['cluster']!r}.")
    if design := settings.get("design"):
        sentences.append(f"The fits and the standard errors followed {design_phrase(design)}.")
    if settings["variance"] == "jackknife":
        df = "the design's" if design else "Bell and McCaffrey's"
        sentences.append(
            f"Standard errors came from a jackknife that refits, with {df} degrees "
            "of freedom, and each contrast was the smaller of its held-out and in-sample estimates."
        )
    if given := settings.get("given"):
        sentences.append(
            f"Skill was measured against a model of each outcome on {quoted(given)}, which also "
            "entered beside the score, as natural splines or as classes."
        )
    sentences += correction_sentences(settings)
    if "scale" in settings:
        name, claim = settings["method"]["name"], f"every contrast exceeds {settings['margin']:g}"
        test = evidence and evidence.description
        of_ranks = name in ("published", "wilcoxon", "rank") or (
            evidence is not None and evidence.tests != "means"
        )
        by = f"was assessed by {test or f'the method {name!r}'} at alpha = {settings['alpha']:g}."
        sentences.append(f"A proxy's contrast is {CONTRAST[settings['scale']]}.")
        sentences.append(
            f"Discriminance {by} A test of ranks can pass without showing that {claim}."
            if of_ranks
            else f"Discriminance, that {claim}, {by}"
        )
    version = versions.get("validity", __version__)
    return " ".join([*sentences, f"We used validity {version} with seed {settings['seed']}."])
