"""Rubin's rules, over the results of one question in several imputed data sets."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar, cast

import numpy as np
import pandas as pd

from validity.arrays import Array
from validity.errors import InputError
from validity.falsification import prose
from validity.falsification.judgement import Verdict, is_clean, verdict_of
from validity.falsification.options import Settings
from validity.falsification.result import FalsificationResult
from validity.results.base import Result
from validity.results.caution import Caution, in_order
from validity.results.code import pooled_call
from validity.results.study import study
from validity.results.summary import Section, Summary, p_phrase

_FEWEST_ADVISED = 5


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class PooledResult(Result):
    """What `pool` returns.

    Its `table` has a row for each `scale` and `permissible` proxy: `estimate`, `std_error`,
    `lower`, `upper`, `p_value`, Barnard and Rubin's `df`, the variances `within` and `between` the
    data sets, and the fraction of `missing_information`.

    Attributes:
        verdict: `"DISCRIMINANT"`, or `"INDISCRIMINANT"`, which is inconclusive.
        clean_pass: Whether it is `"DISCRIMINANT"`, with no serious caution in any data set.
        p_value: The largest one-sided p-value of the pooled contrasts.
        estimate: The smallest pooled contrast.
        contrasts: The rows of `table` on the chosen scale, indexed by proxy.
        imputations: Each data set's `estimate` and `std_error`, by `imputation` and proxy.
    """

    kind: ClassVar[str] = "pool"
    settings: Settings
    verdict: Verdict
    clean_pass: bool
    p_value: float
    estimate: float
    contrasts: pd.DataFrame
    imputations: pd.DataFrame

    def summary(self) -> Summary:
        passes = self.verdict == Verdict.DISCRIMINANT
        pooled = (
            f"The contrasts of {self.settings['imputations']:,} imputed data sets were pooled by "
            "Rubin's rules (Rubin, 1987), with small-sample degrees of freedom (Barnard and Rubin, "
            "1999)."
        )
        worse = self.contrasts.reset_index()
        labels = map(repr, worse["permissible"])
        return Summary(
            "Falsification test over imputations",
            f"{prose.verdict_phrase(passes, self.clean_pass)}: "
            f"{prose.evidence_phrase(self.p_value, None, self._alpha)}.",
            (
                *prose.evidence_against(worse, labels, self.settings["scale"]),
                prose.question(self.settings),
                prose.setup(self.settings),
                pooled,
            ),
            (
                Section(
                    "Contrasts",
                    self.table.drop(columns=["within", "between"]).round({"df": 1}),
                    prose.interval_note("t", self._alpha),
                ),
            ),
            f"{prose.methods_paragraph(self.settings, self.versions)} {pooled}",
            prose.closing(passes),
        )


@study
def pool(results: Iterable[FalsificationResult]) -> PooledResult:
    """Combine one test over multiply imputed data sets, by Rubin's rules.

    The imputation model must have the score, every outcome and the design among its predictors.

    Args:
        results: What `falsify` returned for each data set, under the method `"t"`. They may differ
            only in their data and their `seed`.

    Raises:
        InputError: If there are under two results, or they answer different questions.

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
    settings = cast(Settings, {**each[0].settings, "imputations": len(each)})
    alpha, scale, keys = settings["alpha"], settings["scale"], ["scale", "permissible"]
    tables = pd.concat({i: result.table for i, result in enumerate(each, 1)}, names=["imputation"])
    tables = tables.reset_index(0)[["imputation", *keys, "estimate", "std_error"]]
    complete_df = min(result.evidence.details["df"] for result in each)
    table = pd.DataFrame(
        dict(zip(keys, key, strict=True))
        | rubin(rows["estimate"].to_numpy(), rows["std_error"].to_numpy() ** 2, complete_df)
        for key, rows in tables.groupby(keys, sort=False)
        if len(rows) == len(each)
    )
    chosen = table["scale"] == scale
    table = _tested(table, np.where(chosen, settings["margin"], 0), alpha)
    contrasts = table[chosen].drop(columns="scale").set_index("permissible")
    passes = (p_value := float(contrasts["p_value"].max())) <= alpha
    cautions = in_order([*_kept(each), *_of_the_pool(each, table, passes, settings)])
    return PooledResult(
        table=table,
        verdict=verdict_of(passes),
        clean_pass=is_clean(passes, cautions),
        p_value=p_value,
        estimate=float(contrasts["estimate"].min()),
        contrasts=contrasts,
        imputations=tables[tables["scale"] == scale].drop(columns="scale").reset_index(drop=True),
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


def _tested(table: pd.DataFrame, margin: Array, alpha: float) -> pd.DataFrame:
    from scipy.special import stdtr, stdtrit

    estimate, std_error, df = (table[name] for name in ("estimate", "std_error", "df"))
    reach = -stdtrit(df, alpha / 2) * std_error
    tests = {"lower": estimate - reach, "upper": estimate + reach}
    tests["p_value"] = stdtr(df, (margin - estimate) / std_error)
    return pd.concat([table.loc[:, :"std_error"], pd.DataFrame(tests), table.loc[:, "df":]], axis=1)


def _checked(results: Any) -> list[FalsificationResult]:
    each = list(results) if isinstance(results, Iterable) else [results]
    if stray := [type(x).__name__ for x in each if not isinstance(x, FalsificationResult)]:
        raise InputError(f"pool takes a list of the results of falsify, not a {stray[0]}.")
    if len(each) < 2:
        raise InputError("pool needs the results of two or more imputed data sets. Take about 20.")
    first: dict[str, Any] = dict(each[0].settings)
    for number, result in enumerate(each, 1):
        own: dict[str, Any] = dict(result.settings)
        for key in (key for key in first | own if key != "seed" and first.get(key) != own.get(key)):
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
        if "df" not in result.evidence.details:
            raise InputError(f"Result {number} has no test to pool: its differences do not vary.")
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


def _of_the_pool(
    each: list[FalsificationResult], table: pd.DataFrame, passes: bool, settings: Settings
) -> Iterator[Caution]:
    alpha, skill = settings["alpha"], table[table["scale"] == "skill"]
    if passes and settings["scale"] == "loss" and (p := skill["p_value"].max()) > alpha:
        yield Caution(
            "base_rate",
            f"The pooled contrasts pass on the loss scale, and not on the skill scale "
            f"({p_phrase(p, alpha)}). Rely on the skill scale.",
        )
    if passes and not any(result.verdict == Verdict.DISCRIMINANT for result in each):
        message = "No data set passes alone, so none ran the checks of a pass. Get more rows."
        yield Caution("unchecked", message)
    if not (table["between"] > 1e-24).any():
        yield Caution(
            "identical_results",
            "The results are all the same, so the pool adds no variance for the imputed values. "
            "That is right only if this test uses none. Otherwise draw each imputation at random.",
            serious=False,
        )
    elif len(each) < _FEWEST_ADVISED:
        message = f"With {len(each)} imputations the variance between them is rough. Take about 20."
        yield Caution("few_imputations", message, serious=False)
    if len(sizes := {result.rows["used"] for result in each}) > 1:
        yield Caution(
            "unequal_rows",
            f"The data sets have from {min(sizes):,} to {max(sizes):,} rows. Rubin's rules are for "
            "copies of one sample. For separate samples, stack them and use falsify_by.",
        )
