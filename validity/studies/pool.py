"""Rubin's rules, over the results of one question in several imputed data sets."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
import pandas as pd

from validity.errors import InputError, listing
from validity.results import marks
from validity.results.base import Result, Verdict, verdict_of
from validity.results.code import pooled_call
from validity.results.marks import Axes, zero_and_margin
from validity.results.plot import Plot
from validity.results.references import cite
from validity.results.study import study
from validity.results.summary import Section, Summary, drop_empty_columns
from validity.runtime.caution import Caution, in_order, reason_to_withhold
from validity.stats.arrays import Array
from validity.stats.estimate import Estimate, upper_tail
from validity.studies.falsification import findings, prose
from validity.studies.falsification.grounds import wrong_direction
from validity.studies.falsification.plots import proxy_intervals
from validity.studies.falsification.result import FalsificationResult

_COLUMNS = [
    *("estimate", "std_error", "lower", "upper", "p_value"),
    *("df", "within", "between", "missing_information"),
]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class PooledResult(Result):
    """What `pool` returns.

    Its `table` has a row for each `permissible` proxy: the `scale`, `estimate`, `std_error`,
    `lower`, `upper`, `p_value`, Barnard and Rubin's `df`, the variances `within` and `between` the
    data sets, and the fraction of `missing_information`.

    Attributes:
        verdict: `"DISCRIMINANT"`, or `"INDISCRIMINANT"`, which is inconclusive.
        clean_pass: Whether it is `"DISCRIMINANT"`, which needs the pooled default test too.
        withheld: `None`, or the reason why there is no verdict, in any of the data sets.
        p_value: The largest one-sided p-value of the pooled contrasts.
        estimate: The smallest pooled contrast.
        contrasts: The rows of `table`, indexed by proxy.
        default_test: As in `falsify`, pooled.
        imputations: Each data set's `estimate` and `std_error`, by `imputation` and proxy.
    """

    verdict: Verdict
    clean_pass: bool
    p_value: float
    estimate: float
    contrasts: pd.DataFrame
    imputations: pd.DataFrame
    withheld: str | None = None
    default_test: pd.DataFrame | None = None

    def summary(self) -> Summary:
        passes = self.verdict == Verdict.DISCRIMINANT
        pooled = (
            f"The contrasts of {self.settings['imputations']:,} imputed data sets were pooled by "
            f"Rubin's rules ({cite('rubin1987')}), with small-sample degrees of freedom "
            f"({cite('barnard1999')})."
        )
        shown = drop_empty_columns(self.table.drop(columns=["within", "between"]))
        if shown["scale"].nunique() == 1:  # The second saved format has every scale.
            shown = shown.drop(columns="scale")
        return Summary(
            "Falsification test over imputations",
            prose.headline(self),
            (
                *prose.proxies_against(self.default_test, self.settings),
                prose.question(self.settings),
                prose.setup(self.settings),
                pooled,
            ),
            (
                Section(
                    "Contrasts",
                    shown,
                    "" if self.withheld else prose.interval_note("t", self._alpha),
                ),
            ),
            f"{prose.methods_paragraph(self.settings, self.versions)} {pooled}",
            prose.closing(passes),
            results=" ".join(self._findings()),
        )

    def _findings(self) -> Iterator[str]:
        yield from findings.of_one_test(self)
        if not self.withheld:
            yield f"These figures pool {self.settings['imputations']:,} imputed data sets."


def _imputations(result: PooledResult, ax: Axes) -> None:
    pooled, each = result.contrasts, result.imputations
    proxy_intervals(result, ax, pooled.reset_index())
    below = pooled.index.get_indexer(pd.Index(each["permissible"])) + 0.2
    ax.plot(each["estimate"], below, linestyle="", marker="|", color=marks.GREY)
    zero_and_margin(result, ax.axvline)
    ax.set_xlabel(marks.interval_label("Pooled contrast", result, pooled["lower"]))


_POOLED = "The pooled contrasts, with a tick below for each imputed data set."


@study(plots={"contrasts": Plot(_imputations, _POOLED)})
def pool(results: Iterable[FalsificationResult]) -> PooledResult:
    """Combine one test over multiply imputed data sets, by Rubin's rules.

    The imputation model must have the score, every outcome and the design among its predictors.

    Args:
        results: What `falsify` returned for each data set, under the method `"t"`. They may differ
            only in their data, their `seed`, and a rule in `where` that picks the imputation.

    Raises:
        InputError: If there are under two results, they answer different questions, or they are
            not of different imputations of one sample.

    Examples:
        >>> data = v.datasets.rand()
        >>> imputed = [data.assign(disea=data["disea"] + data.index % k) for k in (2, 3, 4)]
        >>> asked = {"permissible": "poor_health", "impermissible": "free_care"}
        >>> v.pool(v.falsify(table, score="disea", **asked) for table in imputed).clean_pass
        True

    References:
        Rubin (1987); Barnard and Rubin (1999).
    """
    each = _checked(results)
    where = _shared_rules([result.settings["where"] or [] for result in each])
    _refuse_other_than_imputations(each, same_rows=not where)
    settings: dict[str, Any] = {
        **each[0].settings,
        "imputations": len(each),
        "where": where or None,
    }
    alpha, names = settings["alpha"], list(each[0].contrasts.index)
    cautions = in_order(_kept(each))
    own = [result.contrasts for result in each]
    if reason_to_withhold(cautions):
        contrasts = default_test = _untested(own)
    else:
        contrasts = _pooled(own, settings["margin"], alpha)
        default_test = _pooled([cast(pd.DataFrame, x.default_test) for x in each], 0, alpha)
    if default_test["p_value"].max() <= alpha and not settings["given"]:
        aucs = np.mean([result.outcomes["auc"][names] for result in each], axis=0)
        wrong = wrong_direction(dict(zip(names, aucs, strict=True)), settings["direction"])
        if reason_to_withhold(cautions := in_order([*wrong, *cautions])):
            contrasts = default_test = _untested(own)
    p_value = float(contrasts["p_value"].max())
    passes = bool(p_value <= alpha and default_test["p_value"].max() <= alpha)
    default_test = default_test[["estimate", "std_error", "df", "p_value"]]
    tables = pd.concat(dict(enumerate(own, 1)), names=["imputation"])
    return PooledResult(
        table=contrasts.reset_index().assign(scale=settings["scale"])[
            ["scale", "permissible", *contrasts]
        ],
        verdict=verdict_of(passes),
        clean_pass=passes,
        withheld=reason_to_withhold(cautions),
        p_value=p_value,
        estimate=float(contrasts["estimate"].min()),
        contrasts=contrasts,
        default_test=default_test.assign(mirrored_p_value=_mirrored(each, default_test)),
        imputations=tables[["estimate", "std_error"]].reset_index(),
        cautions=cautions,
        settings=settings,
        call=pooled_call([result.call for result in each]),
    )


def rubin(estimates: Array, variances: Array, complete_df: float) -> dict[str, float]:
    """T = Ū + (1 + 1/m)·B, and 1/ν = λ²/(m − 1) + 1/ν_obs, where λ = (1 + 1/m)·B / T."""
    m, within, between = len(estimates), variances.mean(), estimates.var(ddof=1)
    total = within + (1 + 1 / m) * between
    share = 1 - within / total
    observed_df = (complete_df + 1) / (complete_df + 3) * complete_df * (1 - share)
    df = 1 / (share**2 / (m - 1) + 1 / observed_df)
    return {
        "estimate": estimates.mean(),
        "std_error": np.sqrt(total),
        "df": df,
        "within": within,
        "between": between,
        "missing_information": share + 2 * (1 - share) / (df + 3),
    }


def _pooled(tables: list[pd.DataFrame], margin: float, alpha: float) -> pd.DataFrame:
    """Each proxy on the least of its own degrees of freedom."""
    by_proxy = pd.concat(tables).groupby(level=0, sort=False)
    table = pd.DataFrame(
        [
            rubin(x["estimate"].to_numpy(), x["std_error"].to_numpy() ** 2, x["df"].min())
            for _, x in by_proxy
        ],
        tables[0].index,
    )
    values, std_error, df = table[["estimate", "std_error", "df"]].to_numpy().T
    pooled = Estimate(values, None, df, std_error**2)
    lower, upper = pooled.interval(alpha)
    p_values = upper_tail(pooled.t(margin), df)
    return table.assign(lower=lower, upper=upper, p_value=p_values)[_COLUMNS]


def _untested(tables: list[pd.DataFrame]) -> pd.DataFrame:
    estimates = pd.concat(tables)["estimate"].groupby(level=0, sort=False).mean()
    return estimates.to_frame().reindex(columns=_COLUMNS)


def _mirrored(each: list[FalsificationResult], pooled: pd.DataFrame) -> Array:
    """Results keep only that test's p-value, and twice the median of p-values is one too."""
    if pooled["p_value"].isna().any():
        return np.full(len(pooled), np.nan)
    p_values = [cast(pd.DataFrame, result.default_test)["mirrored_p_value"] for result in each]
    return np.minimum(2 * np.quantile(p_values, 0.5, axis=0, method="higher"), 1)


def _checked(results: Any) -> list[FalsificationResult]:
    each = list(results) if isinstance(results, Iterable) else [results]
    if stray := [type(x).__name__ for x in each if not isinstance(x, FalsificationResult)]:
        raise InputError(f"pool takes a list of the results of falsify, not a {stray[0]}.")
    if len(each) < 2:
        raise InputError("pool needs the results of two or more imputed data sets. Take about 20.")
    first: dict[str, Any] = dict(each[0].settings)
    for number, result in enumerate(each, 1):
        own: dict[str, Any] = dict(result.settings)
        if "family" in own:
            raise InputError(
                f"Result {number} is one of a plan's family, whose correction pooling would lose. "
                "Pool the results of [[falsify]] tables."
            )
        keys = (key for key in first | own if key not in ("seed", "where"))
        for key in (key for key in keys if first.get(key) != own.get(key)):
            raise InputError(
                f"Results 1 and {number} answer different questions: `{key}` is {first.get(key)!r} "
                f"in one and {own.get(key)!r} in the other. Run the same call on each imputed data "
                "set. For several questions, use falsify_family."
            )
        if own["method"]["name"] != "t":
            raise InputError(
                f"Rubin's rules need an estimate, its variance and degrees of freedom, which the "
                f'method {own["method"]["name"]!r} does not test by. Use method="t".'
            )
        if result.default_test is None:
            raise InputError(
                f"Result {number} was saved before version 0.2.0, and has no default test to pool. "
                "Run falsify again on each data set."
            )
    return each


def _kept(each: list[FalsificationResult]) -> Iterator[Caution]:
    """Each kind of caution once, in the words of the first data set that raised it."""
    raised: dict[tuple[str, bool], dict[int, Caution]] = {}
    for number, result in enumerate(each, 1):
        for caution in result.cautions:
            raised.setdefault((caution.code, caution.serious), {}).setdefault(number, caution)
    for (code, serious), by_number in raised.items():
        number = min(by_number)
        lead = f"In {len(by_number)} of the {len(each)} data sets, as in number {number}: "
        for caution in each[number - 1].cautions:
            if (caution.code, caution.serious) == (code, serious):
                yield replace(caution, message=lead + caution.message)


def _shared_rules(each: list[list[str]]) -> list[str]:
    """Those of `where`, but for one that picks each imputation from a table of them all."""
    shared = [rule for rule in each[0] if all(rule in rules for rules in each)]
    own = [[rule for rule in rules if rule not in shared] for rules in each]
    columns = {tuple(rule.partition("==")[0].strip() for rule in rules) for rules in own}
    if len(columns) > 1 or len(own[0]) > 1 or any("==" not in rule for rule in own[0]):
        raise InputError(
            f"The results answer different questions: `where` is {listing(map(str, each))}. They "
            "may differ only in one rule, such as '.imp == 2', that picks the imputation."
        )
    return shared


def _refuse_other_than_imputations(each: list[FalsificationResult], same_rows: bool) -> None:
    """Only a rule on an imputed column can keep other rows in each data set."""
    if same_rows and len(sizes := {result.rows["used"] for result in each}) > 1:
        raise InputError(
            f"The data sets have from {min(sizes):,} to {max(sizes):,} rows. Rubin's rules are for "
            "copies of one sample. For separate samples, stack them and use falsify_by."
        )
    # Beside covariates the default test moves with the seed, and only the AUCs do not.
    by_seed = each[0].settings["given"] and len({x.settings["seed"] for x in each}) > 1
    figures = [
        x.outcomes["auc"] if by_seed else cast(pd.DataFrame, x.default_test)["estimate"]
        for x in each
    ]
    if np.allclose(figures, figures[0], rtol=0, atol=1e-12, equal_nan=True):
        raise InputError(
            "The results are of the same values, so there is no variance between imputations to "
            "pool. Draw each imputation at random, or if this test uses no imputed value, report "
            "one result." + " If only a covariate was imputed, give them one seed." * bool(by_seed)
        )
