"""The score within each group: test fairness, and effect sizes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from validity.audit.cells import ratio, tabulate
from validity.audit.gaps import gaps_at_equal_score
from validity.audit.groups import simultaneous
from validity.audit.proportions import proportions
from validity.audit.stratified import likelihood_ratio, mantel_haenszel
from validity.fits.binning import bin_codes, bin_edges
from validity.ordered import Ordered
from validity.sample import Sample


@dataclass(frozen=True, eq=False)
class GroupCalibration:
    """Test fairness: whether the outcome's rate at each score is the same in every group.

    A large p-value is no evidence of fairness. The odds ratio's interval says how large a
    difference the data leave open.

    Attributes:
        table: For each `group` and bin of scores from `score_low` to `score_high`: the group's
            mean `score`, `events`, `total`, and the rate's `estimate`, `lower` and `upper`.
        tests: For each `group` against the reference: the likelihood-ratio `statistic`, `df` and
            `p_value`, and the Mantel-Haenszel `odds_ratio` with its `lower` and `upper`. A gap
            is `found` if that interval excludes 1 when corrected for the number of groups and, for
            a binned score, `label_bias` agrees.
        statistic: The likelihood ratio for all the groups at once.
        df: Its degrees of freedom, which weights or clusters make fractional.
        p_value: Its p-value.
        binning: How the score was binned.
        by_percentile: As `table`, in at most ten bins, each at its middle `percentile`.
        shares: For each `group`, `outcome` and such bin: the `share` of those rows that it holds.
    """

    table: pd.DataFrame
    tests: pd.DataFrame
    statistic: float
    df: float
    p_value: float
    binning: str
    by_percentile: pd.DataFrame | None = None
    shares: pd.DataFrame | None = None


def group_calibration(
    sample: Sample, ordered: Ordered, edges: np.ndarray, reference: int, alpha: float
) -> GroupCalibration:
    """`edges` are the highest scores of all bins but the last."""
    groups, bins = sample.groups["group"], len(edges) + 1
    count, position = len(groups.values), bin_codes(edges, sample.score)
    cells = tabulate(
        sample.design, [groups.codes, position, sample.outcomes[0].values], (count, bins, 2)
    )
    values = ordered.values
    low = np.append(values[0], values[np.searchsorted(values, edges, "right")])
    high = np.append(edges, values[-1])
    weighted = sample.score * sample.design.row_weights
    sums = np.bincount(groups.codes * bins + position, weighted, count * bins).reshape(count, bins)
    means, event = ratio(sums, cells.mass.sum(axis=2)), np.array([False, True])
    tables, tests, sides, corrected = [], [], [], simultaneous(alpha, count - 1)
    for g, name in enumerate(groups.values):
        where = {"group": name, "score_low": low, "score_high": high, "score": means[g]}
        rates = proportions(cells[g], event, event | True, alpha)
        tables.append(pd.DataFrame(where | rates.columns()))
        if g != reference:
            pair = cells[[g, reference]]
            tests.append({"group": name} | likelihood_ratio(pair) | mantel_haenszel(pair, alpha))
            wide = mantel_haenszel(pair, corrected)
            sides.append(int(wide["lower"] > 1) - int(wide["upper"] < 1))
    binning = f"each of the score's {bins} values is a bin"
    if (low < high).any():
        binning = f"the score is cut at its quantiles into {bins} bins, with ties kept together"
    tested, side = pd.DataFrame(tests), pd.Series(sides)
    if side.any() and (low < high).any():  # Within a bin, one group may still score higher.
        y = sample.outcomes[0].target()
        gaps = gaps_at_equal_score(sample.score, ordered, y, groups, sample.design, reference)
        lower, upper = (np.delete(end, reference) for end in gaps.estimates.interval(corrected))
        side = side.where(side == 1 * (lower > 0) - (upper < 0), 0)
    by_percentile, shares = _by_percentile(sample, ordered, alpha)
    return GroupCalibration(
        pd.concat(tables, ignore_index=True),
        tested.assign(found=side != 0),
        **likelihood_ratio(cells),
        binning=binning,
        by_percentile=by_percentile,
        shares=shares,
    )


def _by_percentile(
    sample: Sample, ordered: Ordered, alpha: float
) -> tuple[pd.DataFrame, pd.DataFrame]:
    groups, position = sample.groups["group"], bin_codes(bin_edges(ordered, 10), sample.score)
    count, bins, event = len(groups.values), int(position.max()) + 1, np.array([False, True])
    codes = [groups.codes, position, sample.outcomes[0].values]
    cells = tabulate(sample.design, codes, (count, bins, 2))
    group, place = np.divmod(np.arange(count * bins), bins)
    share = cells.mass.sum(axis=(0, 2)) / cells.mass.sum()
    where = {"group": [groups.values[g] for g in group]}
    where["percentile"] = 100 * (np.cumsum(share) - share / 2)[place]
    rates = proportions(cells[group, place], event, event | True, alpha)
    within = ratio(cells.mass, cells.mass.sum(axis=1, keepdims=True)).reshape(-1, 2)
    shares = (pd.DataFrame(where | {"outcome": y, "share": within[:, y]}) for y in (0, 1))
    return pd.DataFrame(where | rates.columns()), pd.concat(shares, ignore_index=True)


def sparse_share(table: pd.DataFrame) -> float:
    """The share of a calibration table's expected counts under 5: Cochran's rule allows a fifth."""
    used = table[table["total"] > 0]
    in_bin = used.groupby("score_low")[["events", "total"]].transform("sum")
    rate = (in_bin["events"] / in_bin["total"]).to_numpy()
    return float(np.mean(np.array([rate, 1 - rate]) * used["total"].to_numpy() < 5))


def total_variation(mass: np.ndarray, reference: int) -> np.ndarray:
    """½·Σ|f − f_reference| for each group, given each outcome and then overall.

    `mass` is group × outcome × bin of the score.
    """
    mass = np.concatenate([mass, mass.sum(axis=1, keepdims=True)], axis=1)
    shares = ratio(mass, mass.sum(axis=2, keepdims=True))
    return np.abs(shares - shares[reference]).sum(axis=2).T / 2


def effect_sizes(sample: Sample, reference: int, distance: np.ndarray) -> pd.DataFrame:
    groups, y = sample.groups["group"], sample.outcomes[0].values
    count = len(groups.values)
    split = _cohens_d(sample, y.astype(np.intp) * count + groups.codes, (2, count), reference)
    [overall] = _cohens_d(sample, groups.codes, (1, count), reference)
    given = {"all": (overall, distance[2])} | {f"y = {k}": (split[k], distance[k]) for k in (0, 1)}
    return pd.DataFrame(
        {"group": name, "given": label, "cohens_d": d[g], "total_variation": variation[g]}
        for g, name in enumerate(groups.values)
        if g != reference
        for label, (d, variation) in given.items()
    )


def _cohens_d(
    sample: Sample, cell: np.ndarray, shape: tuple[int, int], reference: int
) -> np.ndarray:
    """The group's mean score less the reference's, over their pooled standard deviation."""

    def sums(values: np.ndarray | None) -> np.ndarray:
        return np.bincount(cell, values, shape[0] * shape[1]).reshape(shape)

    weights = sample.design.row_weights
    score = (sample.score - sample.score.min()) / np.ptp(sample.score)
    mass, rows = sums(weights), sums(sample.design.frequencies)
    means = ratio(sums(weights * score), mass)
    squares = sums(weights * (score - means.ravel()[cell]) ** 2)

    def paired(values: np.ndarray) -> np.ndarray:
        return values + values[:, [reference]]

    variance = ratio(paired(squares), paired(mass)) * ratio(paired(rows), paired(rows) - 2)
    return ratio(means - means[:, [reference]], np.sqrt(np.where(variance > 1e-24, variance, 0)))
