"""A random-effects summary of the strata's contrasts, as in a meta-analysis of sites."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from validity.arrays import Array
from validity.quiet import no_warnings
from validity.results.summary import Section, drop_empty_columns, level
from validity.scoring.differences import Differences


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
