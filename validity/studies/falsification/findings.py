"""The sentences that results paragraphs share. They hold no advice, and name no argument."""

from collections.abc import Iterable, Iterator, Mapping
from math import nan
from typing import Any

import pandas as pd

from validity.results.journal import journal_p
from validity.results.summary import is_withheld
from validity.runtime.caution import WITHHOLDING, codes
from validity.runtime.text import counted, joined, level, number, probability_text
from validity.stats.estimate import FEWEST_ROWS
from validity.studies.falsification import prose

Row = Mapping[Any, Any]

_MOST_LISTED = 10
_DEFAULT = ("t", "balanced", 0)
_REASONS = {
    "no_variation": "the score or its losses did not vary",
    "observed_mismatch": "the chances that an outcome was seen did not fit the rows",
    "seldom_seen": "an outcome had almost no chance of being seen in some rows",
    "few_events": f"a class of an outcome had fewer than {FEWEST_ROWS} effective rows",
    "few_clusters": "a class of an outcome lay in too few clusters",
    "reversed": "the score ran against the expected direction on a proxy",
    "interactions": "steps or interactions in the covariates could account for a pass",
    "weaker": "the second score predicted a proxy worse than the first did",
    "convergence": "the sampler did not converge",
    "misfit": "the model failed its checks",
}
_P_VALUES = {"p_value": "one-sided p", "default_p_value": "default test's p"}
_P_VALUES |= {"p_adjusted": "adjusted p"}


def p_is(p: float, alpha: float, name: str = "p") -> str:
    text = journal_p(p, alpha)
    return f"{name} {text[0]} {text[1:]}" if text[0] in "<>" else f"{name} = {text}"


def listed(phrases: Iterable[str]) -> str:
    every = list(phrases)
    rest = [counted(len(every) - _MOST_LISTED, "other")] if len(every) > _MOST_LISTED else []
    return joined([*every[:_MOST_LISTED], *rest])


def interval(row: Row, alpha: float, of: str = "", kind: str = "CI") -> str:
    """`of` is the prefix of the columns `lower` and `upper`."""
    lower, upper = row.get(f"{of}lower", nan), row.get(f"{of}upper", nan)
    if pd.isna(lower) or pd.isna(upper):
        return ""
    return f"{level(alpha)} {kind} {number(lower)} to {number(upper)}"


def bracketed(*parts: str) -> str:
    return f" ({'; '.join(filter(None, parts))})" if any(parts) else ""


def evidence(row: Row, alpha: float) -> list[str]:
    parts = []
    if pd.notna(row.get("probability")):
        parts.append(f"posterior probability {probability_text(row['probability'], alpha)}")
    for column, name in _P_VALUES.items():
        repeats = column == "default_p_value" and row.get(column) == row.get("p_value")
        if pd.notna(row.get(column)) and not repeats:
            parts.append(p_is(row[column], alpha, name))
    return parts


def numbers(row: Row, alpha: float) -> str:
    """Those of one analysis in a study's table, in brackets."""
    size = f"smallest contrast {number(row['estimate'])}" if pd.notna(row.get("estimate")) else ""
    kind = "interval" if pd.notna(row.get("probability")) else "CI"
    return bracketed(size, interval(row, alpha, kind=kind), *evidence(row, alpha))


def because(raised: str) -> str:
    """From the codes of the serious cautions."""
    reasons = [_REASONS[code] for code in WITHHOLDING if code in raised.split(", ")]
    return f", because {reasons[0]}" if reasons else ""


def no_verdict(result: Any, claimed: str = "") -> str:
    why = because(codes(result.cautions))
    return f"The test of whether {claimed or claim(result.settings)} gave no verdict{why}."


def numbers_at(table: pd.DataFrame, alpha: float, **point: float | None) -> str:
    """Those of the row with these values, if the table has it and it was tested."""
    rows = table[~untested(table)].to_dict("records")
    return next((numbers(x, alpha) for x in rows if point.items() <= x.items()), "")


def the_test(settings: prose.Settings) -> str:
    return f"The test of whether {claim(settings)}"


def claim(settings: prose.Settings, score: str = "", against: str = "") -> str:
    proxies = settings["permissible"]
    each = "each of " if isinstance(proxies, list) and len(proxies) > 1 else ""
    score = score or f"the score {prose.quoted(settings['score'])}"
    against = against or prose.quoted(settings["impermissible"])
    margin = f" by more than {settings['margin']:g}" if settings.get("margin") else ""
    given = f" given {prose.quoted(given)}" if (given := settings.get("given")) else ""
    return f"{score} predicts {each}{prose.quoted(proxies)} better than {against}{margin}{given}"


def of_one_test(result: Any) -> Iterator[str]:
    """For `falsify` and `pool`."""
    if result.withheld:
        yield no_verdict(result)
        return
    settings, alpha = result.settings, result._alpha
    tests = settings.get("family", {}).get("size", 1)
    worse = prose.outdone(result.default_test, alpha / tests)
    yield conclusion(result, claim(settings), bool(worse))
    yield from grounds(result)
    yield (
        f"On the {settings['scale']} scale, where a positive contrast favours the proxy, the "
        f"contrast was {by_proxy(result, result.contrasts.reset_index())}."
    )
    if worse:
        p_values = tests * len(result.default_test) * result.default_test["mirrored_p_value"]
        proxies = (f"{x!r} ({p_is(p_values[x], alpha, 'adjusted p')})" for x in worse)
        yield (
            "There was evidence against the score: by the default test with the roles swapped, it "
            f"predicted {settings['impermissible']!r} better than {listed(proxies)}."
        )


def conclusion(result: Any, claimed: str, is_outdone: bool = False) -> str:
    is_bayesian = getattr(result, "probability", None) is not None
    if result.clean_pass:
        found = "It is probable" if is_bayesian else "The data showed"
        return f"{found} that {claimed}, so the test was passed."
    if result.verdict == "DISCRIMINANT":
        return f"The test was passed, but not cleanly, so it is not established that {claimed}."
    found = "It was not established" if is_bayesian else "The data did not show"
    if is_bayesian and result.probability < 1 - result._alpha:
        found = "It is not probable enough"
    return f"{found} that {claimed}, so the test was " + (
        "not passed." if is_outdone else "inconclusive."
    )


def posterior(result: Any, of: str) -> str:
    alpha, prior = result._alpha, result.evidence.details.get("prior_probability")
    return (
        f"The posterior probability {of} was {prose.beside_prior(result.probability, prior, alpha)}"
        f", against a threshold of {1 - alpha:.10g}.{prose.conflict(result)}"
    )


def grounds(result: Any, what: str = "contrast") -> Iterator[str]:
    """The method's own evidence, and whatever else the verdict needed."""
    settings, alpha, found = result.settings, result._alpha, getattr(result, "evidence", None)
    if result.p_value is None:
        own_passes = result.probability >= 1 - alpha
        yield posterior(result, f"that every {what} exceeds {settings['margin']:g}")
    else:
        own_passes = result.p_value <= alpha
        test = (found and found.description) or "a one-sided test"
        yield f"By {test}, {p_is(result.p_value, alpha)}, against a level of {alpha:g}."
    if family := settings.get("family"):
        corrected = p_is(family["p_adjusted"], alpha)
        yield f"Corrected for a family of {family['size']} hypotheses, {corrected}."
    if result.default_test is None:  # The first two saved formats have none.
        if own_passes and not result.clean_pass:
            yield "A check of the data raised a serious caution."
    elif pd.isna(p := result.default_test["p_value"].max()):
        yield f"The default test gave no verdict{because(codes(result.cautions))}."
    elif (settings["method"]["name"], settings["scale"], settings["margin"]) != _DEFAULT:
        alone = " before that correction" if family else ""
        said = "passed" if p <= alpha else "did not pass"
        yield f"The default test {said}{alone} ({p_is(p, alpha)})."
        if own_passes and p <= alpha and not result.clean_pass and not family:
            yield "A t-test of the same contrasts did not pass."


def by_proxy(result: Any, table: pd.DataFrame) -> str:
    alpha, is_bayesian = result._alpha, getattr(result, "probability", None) is not None
    kind = "credible interval" if is_bayesian and result.evidence.interval != "t" else "CI"
    return listed(
        f"{number(row['estimate'])} for {row['permissible']!r}"
        + bracketed(interval(row, alpha, kind=kind), *evidence(row, alpha))
        for row in table.to_dict("records")
    )


def of_outcomes(outcomes: pd.DataFrame, alpha: float) -> Iterator[str]:
    rows = outcomes.reset_index().to_dict("records")
    measures = {
        "correlation": "The score's correlation",
        "concordance": "The score's concordance",
        "skill": "Its balanced skill" if "correlation" in outcomes else "The score's skill",
        "auc": "Its AUC, which is above 0.5 where higher scores go with more,",
    }
    for column, name in measures.items():
        if values := listed(
            f"{number(x[column])} for {x['outcome']!r}"
            + (bracketed(interval(x, alpha)) if column == "skill" else "")
            for x in rows
            if pd.notna(x.get(column))
        ):
            yield f"{name} was {values}."


def untested(table: pd.DataFrame) -> pd.Series:
    return is_withheld(table) | (table.get("reason", "") != "")


def tally(table: pd.DataFrame, claimed: str, one: str, many: str) -> str:
    passes, clean = (table["verdict"] == "DISCRIMINANT").sum(), table["clean_pass"].sum()
    said = f"The test of whether {claimed} was passed in {passes:,} of "
    said += counted(len(table), one, many) + (f", cleanly in {clean:,}" if clean < passes else "")
    without = untested(table).sum()
    return said + (f", and gave no verdict in {without:,}." if without else ".")


def by_verdict(
    table: pd.DataFrame, labels: Iterable[str], alpha: float, favoured: str = "the proxy"
) -> Iterator[str]:
    """Each row of a study's table, among those with its verdict. It follows `tally`."""
    table = table.assign(label=list(labels))
    tested = table[~untested(table)]
    passes = tested["verdict"] == "DISCRIMINANT"
    outdone = tested.get("against_p_value", pd.Series(1.0, tested.index)) <= alpha
    kinds = {
        "It was passed": tested["clean_pass"],
        "It was passed, but not cleanly,": passes & ~tested["clean_pass"],
        "It was inconclusive": ~passes & ~outdone,
        "It was not passed": ~passes & outdone,
    }
    for said, among in kinds.items():
        if rows := tested[among].to_dict("records"):
            yield f"{said} for {listed(x['label'] + numbers(x, alpha) for x in rows)}."
    if rows := tested[outdone].to_dict("records"):
        worse = (f"{x['label']} ({p_is(x['against_p_value'], alpha, 'adjusted p')})" for x in rows)
        yield (
            "By the default test with the roles swapped, the impermissible outcome was predicted "
            f"better than a proxy for {listed(worse)}, which is evidence against the score."
        )
    without = table[untested(table)]
    for why, names in without["label"].groupby(without["cautions"].map(because), sort=False):
        yield f"There was no verdict for {listed(names)}{why}."
    if len(tested):
        yield f"A positive contrast favours {favoured}."
