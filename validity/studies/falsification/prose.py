"""The sentences that falsification results share: the verdict, and the methods paragraph."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from validity.data.survey import design_phrase
from validity.methods.method import Evidence
from validity.results.references import cite
from validity.results.summary import PASS_IS_NOT_PROOF, drop_empty_columns, is_withheld
from validity.runtime.text import counted, joined, level, p_phrase, probability_text
from validity.studies.falsification.recording_prose import correction_sentences
from validity.version import __version__

Settings = Mapping[str, Any]

PAPER = cite("coston2026", by_name=True)

SMALLEST = "The estimate is the smallest contrast, and positive favours discriminance."
CONTRAST = {
    "balanced": "the score's balanced skill on the proxy less that on the impermissible outcome",
    "loss": "the impermissible outcome's mean loss less the proxy's",
    "skill": "the score's skill on the proxy less its skill on the impermissible outcome",
    "concordance": "the score's concordance with the proxy less its concordance, in either "
    "direction, with the impermissible outcome",
    "correlation": "the score's correlation with the proxy less the size of its correlation with "
    "the impermissible outcome",
}
AFTER_A_FAILURE = (
    "After a failure, go back to how the problem was formulated: the target, the proxies and the "
    "data. Do not tune the score until it passes. Any further test joins a new family, which needs "
    "a correction."
)
NOT_TESTED = "not tested"
_OF_THE_PAPER = ("published", "wilcoxon", "rank")
_UNSEEDED = ("t", "steiger")
_IN_BINS = (
    "The score was calibrated to each outcome in bins of its ranks, which were fine for the "
    "impermissible outcome and coarser for a proxy. Each row was given its Brier loss, with each "
    "outcome's two classes weighted alike and the row's own sampling unit counted half. The share "
    "of that loss that the score removes is its balanced skill. This is the library's adaptation "
    "of the published test. Its standard error is taken where the null would put the skills "
    f"({cite('wilson1927')}), and allows for one more row against each proxy "
    f"({cite('agresti1998')})."
)
_OF_CURVES = (
    "Each outcome was counted in bins of the score's ranks. Its balanced skill is the share of its "
    "Brier loss that those bins remove, with its two classes weighted alike. This is the library's "
    "adaptation of the published test."
)
_CALIBRATIONS = {
    "platt": "calibrated to each outcome by regression, which for a binary outcome is Platt "
    f"scaling ({cite('platt1999')})",
    "isotonic": f"calibrated to each outcome by isotonic regression ({cite('zadrozny2002')})",
    "spline": f"calibrated to each outcome by a natural cubic spline ({cite('harrell2015')})",
    "none": "taken as a probability, without calibration",
}
# What each method does, where a result keeps no description of its own, and its source.
_METHODS = {
    "t": (
        "a one-sided paired t-test of each contrast",
        f", all of which must reject ({cite('berger1982')}),",
    ),
    "published": ("the published procedure", f" ({cite('coston2026')})"),
    "rank": ("a permutation test of the losses' ranks", f" ({cite('coston2026')})"),
    "wilcoxon": ("a one-sided signed-rank test of each contrast", f" ({cite('wilcoxon1945')})"),
    "bootstrap": ("a bootstrap test of each contrast", f" ({cite('efron1993')})"),
    "steiger": (
        "Steiger's one-sided, normal-theory test of dependent correlations",
        f" ({cite('steiger1980')}), with the intervals of {cite('zou2007', by_name=True)},",
    ),
    "bayes-bootstrap": ("the Bayesian bootstrap", f" ({cite('rubin1981')})"),
    "bayes": ("a hierarchical Bayesian model", f" ({cite('gelman2013')})"),
    "bayes-exact": ("a hierarchical Bayesian model", f" ({cite('gelman2013')})"),
    "bayes-curves": ("a Bayesian model of each outcome's curve", f" ({cite('gelman2013')})"),
}


def method_and_source(name: str) -> tuple[str, str]:
    return _METHODS.get(name, (f"the method {name!r}", ""))


def beside_prior(probability: float, prior: object, alpha: float) -> str:
    """An improper prior gives NaN. A plug-in or an old result may give none."""
    text = probability_text(probability, alpha)
    if not isinstance(prior, float):
        return text
    if pd.isna(prior):
        return f"{text} (the prior is improper, and gives none)"
    return f"{text} (prior probability {probability_text(prior, alpha)})"


def evidence_phrase(
    p_value: float | None, probability: float | None, alpha: float, prior: object = None
) -> str:
    if p_value is not None:
        return f"{p_phrase(p_value, alpha)}, alpha = {alpha:g}"
    assert probability is not None
    return f"probability {beside_prior(probability, prior, alpha)}, threshold {1 - alpha:.10g}"


def conflict(result: Any) -> str:
    """To follow a probability."""
    conflicts = any(caution.code == "prior_conflict" for caution in result.cautions)
    return " The prior conflicts with the data." if conflicts else ""


def model_of(evidence: Evidence | None) -> str:
    """A plug-in's details may share the name, and be something else."""
    model = evidence and evidence.details.get("model")
    return model if isinstance(model, str) else ""


def verdict_phrase(passes: bool, clean: bool, withheld: str | None = None) -> str:
    if not passes:
        return f"INDISCRIMINANT ({NOT_TESTED if withheld else 'inconclusive'})"
    return "DISCRIMINANT" if clean else "DISCRIMINANT, but not a clean pass"


def with_findings(claim: str, result: Any) -> str:
    """The claim and its evidence, with the default test's beside it where that says more."""
    settings, alpha = result.settings, result._alpha
    margin = f" at a margin of {settings['margin']:g}" if settings["margin"] else ""
    probability = getattr(result, "probability", None)
    prior = None if probability is None else result.evidence.details.get("prior_probability")
    own = evidence_phrase(result.p_value, probability, alpha, prior)
    own += f",{margin} on the {settings['scale']} scale.{conflict(result)}"
    if family := settings.get("family"):
        place = f"hypothesis {family['position']} of {family['size']}"
        corrected = f"{p_phrase(family['p_adjusted'], alpha)} once corrected as {place}"
        return f"{claim}: {corrected}. Alone it has {own}"
    said = f"{claim}: {own}"
    if result.default_test is None:  # The first two saved formats have none.
        return said
    own_passes = result.p_value <= alpha if probability is None else probability >= 1 - alpha
    p, of_the_paper = (
        result.default_test["p_value"].max(),
        settings["method"]["name"] in _OF_THE_PAPER,
    )
    if pd.isna(p):
        return f"{said} By the default test it is {NOT_TESTED}."
    if own_passes != (p <= alpha) or of_the_paper:
        default = f"The default test {'passes' if p <= alpha else 'does not pass'}"
        default += f"{' at a margin of 0' if margin else ''} ({p_phrase(p, alpha)})."
        if own_passes and not of_the_paper:
            return f"{claim}. {default} The analysis that was named has {own}"
        return f"{said} {default}"
    if own_passes and not result.clean_pass:
        return f"{said} The t-test of the same contrasts does not pass."
    return said


def headline(result: Any) -> str:
    verdict = verdict_phrase(result.verdict == "DISCRIMINANT", result.clean_pass, result.withheld)
    return f"{verdict}. {result.withheld}" if result.withheld else with_findings(verdict, result)


def shown(table: pd.DataFrame, *hidden: str) -> pd.DataFrame:
    """A study's table as it prints. The default test's p-value shows only where it is another."""
    table = table.assign(verdict=table["verdict"].mask(is_withheld(table), NOT_TESTED))
    for column in table.filter(["estimate", "p_adjusted"]):
        table[column] = table[column].mask(is_withheld(table))
    if "default_p_value" in table and table["default_p_value"].equals(table["p_value"]):
        hidden += ("default_p_value",)
    if "passes" in table and table["passes"].equals(table["verdict"] == "DISCRIMINANT"):
        hidden += ("passes",)
    hidden += ("clean_pass", "withheld", "against_p_value")
    return drop_empty_columns(table.drop(columns=list(hidden), errors="ignore"))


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
    untested = int(is_withheld(table).sum())
    backed = "of which the default test backs" if "default_p_value" in table else "cleanly in"
    said = of_all + (f", {backed} {clean:,}" if clean < passes else "")
    said += f", with {untested:,} {NOT_TESTED}." if untested else "."
    return said + (" INDISCRIMINANT is inconclusive." if passes + untested < len(table) else "")


def evidence_against(table: pd.DataFrame, labels: Iterable[str], alpha: float) -> list[str]:
    """A line for the rows in which the mirrored default test passes, once corrected."""
    p_values = table.get("against_p_value", [1] * len(table))
    if worse := [label for label, p in zip(labels, p_values, strict=True) if p <= alpha]:
        return [
            f"There is evidence against the score for {joined(worse)}: by the default test with "
            "the roles swapped, it predicts the impermissible outcome better than a proxy."
        ]
    return []


def outdone(default_test: pd.DataFrame | None, alpha: float) -> list[str]:
    """The proxies whose mirrored test passes, once corrected for their number."""
    if default_test is None:
        return []
    return list(default_test.index[len(default_test) * default_test["mirrored_p_value"] <= alpha])


def proxies_against(default_test: pd.DataFrame | None, settings: Settings) -> list[str]:
    tests = settings.get("family", {}).get("size", 1)
    return against_the_score(outdone(default_test, settings["alpha"] / tests), settings)


def against_the_score(worse: Sequence[str], settings: Settings) -> list[str]:
    if not worse:
        return []
    return [
        "There is evidence against the score: by the default test with the roles swapped, it "
        f"predicts {settings['impermissible']!r} better than {quoted([*worse])}."
    ]


def closing(passes: bool) -> str:
    return PASS_IS_NOT_PROOF if passes else f"{PASS_IS_NOT_PROOF} {AFTER_A_FAILURE}"


def _seen(outcome: str, chance: object) -> str:
    if not isinstance(chance, dict):
        return f", {outcome!r} seen with chance {chance!r}"
    named = f" from {quoted(chance['covariates'])} too" if chance["covariates"] else ""
    return f", {outcome!r} seen with a chance estimated{named}"


def setup(settings: Settings) -> str:
    curve, name = "", settings["method"]["name"]
    if (calibration := settings["calibration"]) and (split := settings["split"]):
        curve = ". For the skills, " if settings["scale"] == "concordance" else ", "
        curve += f"{settings['loss']['name']} loss, calibration {calibration['name']}, "
        curve += split_phrase(split)
    return (
        f"Method {name}, {settings['scale']} scale{curve}"
        + (f", seed {settings['seed']}" if curve or name not in _UNSEEDED else "")
        + (f", {bins:,} bins" if (bins := settings.get("bins")) else "")
        + (f", direction {way}" if (way := settings.get("direction", "higher")) != "higher" else "")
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
    settings: Settings, versions: dict[str, str], evidence: Evidence | None = None, model: str = ""
) -> str:
    """How the losses were scored and tested. A part that the settings lack is left unsaid."""
    sentences = [f"{question_in_prose(settings)}, by the falsification test of {PAPER}.", _IN_BINS]
    if settings.get("method", {}).get("name") == "bayes-curves":
        sentences[1] = _OF_CURVES
    if calibration := settings["calibration"]:
        name = calibration["name"]
        how = _CALIBRATIONS.get(name, f"calibrated to each outcome by {name}")
        using = f", using {split_phrase(split)}" if (split := settings.get("split")) else ""
        sentences[1] = (
            f"The score was {how}, and each held-out row was given its "
            f"{settings['loss']['name'].replace('brier', 'Brier')} loss for each outcome{using}."
        )
    if settings.get("scale") == "concordance":
        sentences[1] = (
            "The test used only the order of the scores and of each outcome "
            f"({cite('delong1988')})."
        )
    if settings.get("scale") == "correlation":
        turned = {"lower": ", with each proxy's reversed in sign", "any": ", without their signs"}
        how = f"by comparing Pearson's correlations{turned.get(settings['direction'], '')}"
        sentences = [f"{question_in_prose(settings)}, {how}."]
    if settings["weights"] is not None:
        sentences.append(
            f"The weights in {settings['weights']!r} entered the calibration and the test."
        )
    if settings["cluster"] is not None:
        what = "Splits and standard errors" if calibration else "Standard errors"
        sentences.append(f"{what} were clustered by {settings['cluster']!r}.")
    if design := settings.get("design"):
        sentences.append(
            f"The calibration and the standard errors followed {design_phrase(design)}."
        )
    if settings["variance"] == "jackknife":
        df = "the design's" if design else "Satterthwaite's"
        source = cite("rust1996") if design else cite("bell2002")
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
        test, source = method_and_source(name)
        test = (evidence and evidence.description) or test
        of_ranks = name in _OF_THE_PAPER or (evidence is not None and evidence.tests != "means")
        by = f"was assessed by {test}{source} at alpha = {settings['alpha']:g}."
        if settings.get("bayesian"):
            said = (model or model_of(evidence), _decision_rule(settings))
            by = " ".join([f"was assessed by {test}{source}.", *filter(None, said)])
        sentences.append(f"A proxy's contrast is {CONTRAST[settings['scale']]}.")
        sentences.append(
            f"Discriminance {by} A test of ranks can pass without showing that {claim}."
            if of_ranks
            else f"Discriminance, that {claim}, {by}"
        )
        sentences += _default_test(settings)
    if family := settings.get("family"):
        sentences.append(
            f"The verdict was corrected for a family of {family['size']} ({family['correction']})."
        )
    version = versions.get("validity", __version__)
    seeded = calibration or settings.get("method", {}).get("name") not in _UNSEEDED
    seed = f" with seed {settings['seed']}" if seeded else ""
    return " ".join([*sentences, f"We used validity {version}{seed}."])


def _decision_rule(settings: Settings) -> str:
    alpha = settings["alpha"]
    rule = f"A pass needed a posterior probability of at least {1 - alpha:.10g}"
    if settings["scale"] == "balanced" and not settings["margin"]:  # That t-test is the default.
        return f"{rule}, with alpha = {alpha:g}."
    return f"{rule}, and a t-test of the same contrasts at alpha = {alpha:g}."


def _default_test(settings: Settings) -> Iterator[str]:
    if "direction" not in settings:  # The first two saved formats had no default test.
        yield "A pass counted as clean only if it raised no serious caution."
        return
    name = settings["method"]["name"]
    test = "a t-test of the balanced skills in bins of the score's ranks"
    if settings["given"]:
        test = "a t-test of the skills that bins of the score add to the covariates"
    if name in _OF_THE_PAPER:
        yield f"A pass counted as clean only if the library's default test, {test}, passed too."
    elif settings["scale"] != "balanced" or name != "t":
        yield f"A pass also needed the library's default test, {test}."
    if settings["direction"] != "any":
        yield f"{settings['direction'].capitalize()} scores had to go with more of each proxy."
