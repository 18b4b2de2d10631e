"""Whether an event depends on the group within strata. Cells are group × stratum × event."""

import math

import numpy as np

from validity.audit.cells import Cells, critical, ratio
from validity.quiet import no_warnings

_COLUMNS_AT_ONCE = 64


def likelihood_ratio(cells: Cells) -> dict[str, float]:
    """G² for a rate in each group and stratum, against one rate in each stratum.

    With weights or clusters it takes Rao and Scott's second-order correction.
    """
    from scipy.special import chdtrc, xlogy

    mass = cells.mass
    in_group, in_stratum = mass.sum(axis=2), mass.sum(axis=0)
    share = np.nan_to_num(ratio(in_stratum, in_stratum.sum(axis=1, keepdims=True)))
    informative = (share > 0).all(axis=1)
    df = float(((in_group > 0).sum(axis=0) - 1)[informative].sum())
    if df == 0 or cells.weight_sums().extreme_in_strata.any():
        return dict.fromkeys(("statistic", "df", "p_value"), np.nan)
    expected = in_group[..., None] * share
    statistic = max(0.0, 2 * float(xlogy(mass, np.nan_to_num(ratio(mass, expected))).sum()))
    if cells.parts is not None:
        total, squares = _eigenvalue_sums(cells, in_group, share)
        statistic, df = statistic * total / squares, total**2 / squares
    return {"statistic": statistic, "df": df, "p_value": float(chdtrc(df, statistic))}


def _eigenvalue_sums(cells: Cells, in_group: np.ndarray, share: np.ndarray) -> tuple[float, float]:
    """Σλ and Σλ², where G² is distributed as Σλ·χ²₁ under the design."""
    groups, strata = in_group.shape
    spread = np.sqrt(in_group * share[:, 0] * share[:, 1])
    residual = np.nan_to_num(ratio(np.arange(2) - share[:, 1:], spread[..., None]))
    totals = cells.totals(residual, np.arange(in_group.size).reshape(strata, groups).T[..., None])
    # Fitting a stratum's common rate projects out one direction among its groups.
    common = np.sqrt(np.nan_to_num(ratio(in_group, in_group.sum(axis=0)))).T
    total = squares = 0.0
    at_once = max(1, _COLUMNS_AT_ONCE // groups)
    for first in range(0, strata, at_once):
        some = slice(first, first + at_once)
        block = cells.covariance(totals, totals[:, some.start * groups : some.stop * groups])
        block = block.reshape(strata, groups, -1, groups)
        block -= common[..., None, None] * np.einsum("sg,sgth->sth", common, block)[:, None]
        block -= common[some] * np.einsum("th,sgth->sgt", common[some], block)[..., None]
        total += float(np.einsum("sgsg", block[some]))
        squares += float(np.einsum("sgth,sgth", block, block))
    return total, squares


def mantel_haenszel(cells: Cells, alpha: float) -> dict[str, float]:
    """The common odds ratio of the event, for the first of two groups against the second."""
    extreme = cells.weight_sums().extreme_in_strata.any()
    cells = cells[:, (cells.rows.sum(axis=2) > 0).all(axis=0)]
    (b, a), (d, c) = cells.mass.transpose(0, 2, 1)
    n = a + b + c + d
    top, bottom = a * d / n, b * c / n
    odds_ratio = float(ratio(top.sum(), bottom.sum()))
    if extreme or not odds_ratio > 0:
        return {"odds_ratio": odds_ratio, "lower": np.nan, "upper": np.nan}
    if cells.parts is None:
        from statsmodels.stats.contingency_tables import StratifiedTable

        with no_warnings():
            error = StratifiedTable(np.array([[a, b], [c, d]])).logodds_pooled_se
    else:
        r, s = top.sum(), bottom.sum()
        gradient = (np.array([[-c / s, d / r], [a / r, -b / s]]) - top / r + bottom / s) / n
        error = np.sqrt(cells.variance(cells.totals(gradient.transpose(0, 2, 1)))[0])
    reach = float(np.exp(min(700, critical(alpha, _df(cells)) * error)))
    return {"odds_ratio": odds_ratio, "lower": odds_ratio / reach, "upper": odds_ratio * reach}


def _df(cells: Cells) -> float:
    """One less than Kish's count of clusters, in the group with fewest. At most the design's."""
    if cells.design.independent:
        return math.inf
    share = 1 / cells.mass.sum(axis=(1, 2), keepdims=True)
    fewest = cells.effective_units(share, np.arange(len(share))[:, None, None]).min()
    return float(np.clip(fewest - 1, 1, cells.design.df))
