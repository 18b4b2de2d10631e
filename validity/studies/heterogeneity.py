"""A random-effects summary of the strata's contrasts, as in a meta-analysis of sites."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from validity.arrays import Array
from validity.quiet import no_warnings
from validity.results.caution import Caution
from validity.results.summary import Section, drop_empty_columns, level, number
from validity.scoring.differences import Differences

POOLING = (
    " Their contrasts were pooled with random effects (Paule and Mandel, 1982), with a prediction "
    "interval for a new stratum (Higgins et al., 2009)."
)
_MOST_SHIFT = 0.3  # In standard errors.


def pooled_contrasts(strata: Sequence[Differences], alpha: float) -> pd.DataFrame | None:
    """A row for each proxy, or `None` without two strata whose differences vary."""
    usable = [one for one in strata if not one.constant.any()]
    if len(usable) < 2:
        return None
    estimates, errors = (
        np.array([getattr(x, name) for x in usable]).T for name in ("estimate", "std_error")
    )
    rows = [random_effects(y, error**2, alpha) for y, error in zip(estimates, errors, strict=True)]
    return pd.DataFrame(rows, index=pd.Index(usable[0].names, name="permissible"))


def weighting_cautions(
    strata: Sequence[Differences], pooled: pd.DataFrame | None
) -> Iterator[Caution]:
    """In a small stratum a low contrast tends to come with a small variance, and so weighs more."""
    if pooled is None:
        return
    usable = [one for one in strata if not one.constant.any()]
    size = np.array([[one.design.effective_units] for one in usable])
    variances = np.mean([one.std_error**2 for one in usable] * size, axis=0) / size
    weights = 1 / (variances + pooled["tau"].to_numpy() ** 2)
    by_size = np.average([one.estimate for one in usable], axis=0, weights=weights)
    shift = ((by_size - pooled["estimate"]).abs() / pooled["std_error"]).to_numpy()
    if shift[j := shift.argmax()] > _MOST_SHIFT:
        yield Caution(
            "pooled_weights",
            f"The pooled contrast for {pooled.index[j]!r} is {number(pooled['estimate'].iloc[j])}, "
            f"but {number(by_size[j])} with weights from the strata's sizes. Their estimates go "
            "with their variances, as happens in small strata, so do not quote the pooled "
            "intervals. Merge strata, or use falsify on all the rows.",
            serious=False,
        )


def random_effects(y: Array, variances: Array, alpha: float) -> dict[str, float]:
    """Paule and Mandel's τ, with t on k − 1 degrees of freedom, and on k − 2 for a new stratum.

    Under that τ, Knapp and Hartung's factor is 1, or below 1 at τ = 0, where we keep it at 1.
    """
    from scipy.special import stdtrit
    from statsmodels.stats.meta_analysis import combine_effects

    k, unit = len(y), np.sqrt(np.median(variances))  # Its tolerances suit variances near 1.
    with no_warnings():
        fit = combine_effects(y / unit, variances / unit**2, method_re="iterated", maxiter=500)
        test = fit.test_homogeneity()
    estimate, error = unit * fit.mean_effect_re, unit * fit.sd_eff_w_re
    tau = unit * np.sqrt(max(fit.tau2, 0))
    reach = -stdtrit(k - 1, alpha / 2) * error
    spread = -stdtrit(k - 2, alpha / 2) * np.hypot(tau, error) if k > 2 else np.nan
    return {
        "estimate": estimate,
        "std_error": error,
        "lower": estimate - reach,
        "upper": estimate + reach,
        "tau": tau,
        "q": test.statistic,
        "heterogeneity_p_value": test.pvalue,
        "i_squared": max(0.0, 1 - (k - 1) / test.statistic) if test.statistic else 0.0,
        "prediction_lower": estimate - spread,
        "prediction_upper": estimate + spread,
    }


def pooled_sections(pooled: pd.DataFrame | None, alpha: float) -> list[Section]:
    if pooled is None:
        return []
    table = drop_empty_columns(pooled.reset_index().drop(columns=["std_error", "q"]))
    note = (
        "A random-effects mean, which takes the strata as independent and gives no verdict. The "
        f"p-value tests whether they differ, and the {level(alpha)} prediction interval is for the "
        "true contrast in a new one."
    )
    return [Section("Across the strata", table, note)]
