"""The methods by name, and the checks on what a method is asked and what it answers."""

from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Literal, cast

from validity.data.table import distinct_list
from validity.errors import InputError
from validity.methods.bayes.curves.method import BayesCurves
from validity.methods.bayes.method import Bayes, BayesExact
from validity.methods.bayes_bootstrap import BayesBootstrap
from validity.methods.bootstrap import Bootstrap
from validity.methods.method import Evidence, Method
from validity.methods.published import Published
from validity.methods.rank import Rank
from validity.methods.steiger import Steiger
from validity.methods.t import TTest
from validity.methods.wilcoxon import Wilcoxon
from validity.runtime import limits
from validity.runtime.caution import reason_to_withhold
from validity.runtime.describing import label_of
from validity.runtime.plugins import Registry
from validity.runtime.text import joined

MethodName = Literal[
    "t",
    "published",
    "wilcoxon",
    "rank",
    "bootstrap",
    "bayes-bootstrap",
    "bayes",
    "bayes-exact",
    "bayes-curves",
    "steiger",
]
MethodChoice = MethodName | str | Method

_BUILT_IN = (
    Published,
    Wilcoxon,
    Rank,
    TTest,
    Bootstrap,
    BayesBootstrap,
    Bayes,
    BayesExact,
    BayesCurves,
    Steiger,
)
METHODS = Registry("method", "validity.methods", {method.name: method for method in _BUILT_IN})

_FEATURES = {
    "balanced": "the balanced scale",
    "loss": "the loss scale",
    "skill": "the skill scale",
    "concordance": "the concordance scale",
    "correlation": "the correlation scale",
    "weights": "weights",
    "clusters": "clusters",
    "margin": "a margin",
    "observed": "outcomes seen only for some rows",
    "censoring": "a Survival outcome",
    "mislabelled": "a Mislabelled outcome",
    "survey": "a Survey design",
    "rival": "a rival score",
    "counts": f"counts of over {limits.REPEATED_PEOPLE:,} people",
}
# What covers a feature. The first two leave rows whose mean is right, and whose ranks mean nothing.
_COVERED_BY = {"censoring": "observed", "mislabelled": "observed", "balanced": "skill"}
_RESAMPLING = ", since resampling its units would ignore the strata or the replicate weights"
_NO_CURVES = ", or leave out `scale`, `loss`, `calibration`, `split` and `variance`."


def resolve_method(choice: object) -> Method:
    if isinstance(choice, list | tuple):
        raise InputError("`method` takes one method. For several, call `compare_methods`.")
    method = METHODS.get(choice)
    needed = ("name", "test", "default_split", "supports", "bayesian")
    if lacking := [attribute for attribute in needed if not hasattr(method, attribute)]:
        raise InputError(
            f'{choice!r} is not a method: it lacks {joined(lacking)}. Pass a name such as "t", '
            "or a subclass of validity.Method that has a name and a test."
        )
    return method


def is_published(method: Method) -> bool:
    """The paper's three methods keep their own verdict, so that its results can be reproduced."""
    return isinstance(method, Published | Wilcoxon | Rank)


def labelled_methods(methods: object) -> dict[str, MethodChoice]:
    """One method, several, or a mapping of them, by label."""
    if not isinstance(methods, Mapping):
        methods = {label_of(m): m for m in distinct_list(methods, "methods")}
    if not methods:
        raise InputError("`methods` is empty. Give at least one.")
    for method in methods.values():
        if method not in METHODS.names():  # A plug-in that fails to load is the caller's to skip.
            resolve_method(method)
    return {str(label): method for label, method in methods.items()}


def handles(method: Method, feature: str) -> bool:
    """One whose only scale is the balanced or the correlation one takes no losses and no rival."""
    if feature in ("loss", "rival"):
        return "skill" in method.supports or {"balanced", "correlation"}.isdisjoint(method.supports)
    return feature in method.supports or _COVERED_BY.get(feature) in method.supports


def refuse_unsupported(method: Method, features: Iterable[str]) -> None:
    if not (lacking := [name for name in features if not handles(method, name)]):
        return
    remedy = '. Use method="t".'
    if lacking == ["survey"] and isinstance(method, Bootstrap | BayesBootstrap):
        remedy = _RESAMPLING + remedy
    elif "correlation" in lacking:
        remedy = '. Leave `scale` out, and use method="steiger".'
    elif method.bayesian and not handles(method, "loss"):
        remedy = '. Use method="bayes" or "t"'
        remedy += _NO_CURVES if {*lacking} <= {"loss", "skill", "concordance"} else "."
    named = joined(dict.fromkeys(_FEATURES.get(name, name) for name in lacking))
    raise InputError(f"The method {method.name!r} does not support {named}{remedy}")


def checked_evidence(method: Method, evidence: Evidence) -> Evidence:
    wanted, other = ("probability", "p_value") if method.bayesian else ("p_value", "probability")
    value = getattr(evidence, wanted, None)
    valid = isinstance(evidence, Evidence) and isinstance(value, Real)
    valid = valid and (0 <= cast(float, value) <= 1 or bool(reason_to_withhold(evidence.cautions)))
    if not valid or getattr(evidence, other) is not None:
        raise InputError(
            f"The method {method.name!r} has bayesian={method.bayesian}, so it must return an "
            f"Evidence with a {wanted} in [0, 1] and no {other}. It returned {evidence!r}."
        )
    return evidence
