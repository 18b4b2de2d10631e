"""Whether an event depends on the group within strata. Cells are 2 groups × stratum × event."""

from dataclasses import dataclass

import numpy as np

from validity.stats.arrays import Array, ratio
from validity.stats.estimate import critical, upper_tail
from validity.studies.audit.cells import Cells
from validity.studies.audit.privacy import FEWEST
from validity.studies.audit.proportions import EXACT_UNDER, scarce_effect


@dataclass(frozen=True)
class OddsRatio:
    """`scale` times the ratio of two Poisson counts, `up` and `down`.

    Its logarithm has the variance 1 / up + 1 / down. Read so, its limits are the usual ones where
    events are many, and they follow the skew where events are few, or there are none on one side.
    """

    scale: float = np.nan
    up: float = np.nan
    down: float = np.nan
    df: float = np.nan

    @property
    def value(self) -> float:
        return float(self.scale * ratio(self.up, self.down))

    @property
    def _shapes(self) -> tuple[Array, Array]:
        """Of the beta distributions that give each count's least share: Jeffreys', or exact."""
        counts = np.array([self.up, self.down])
        half = 0.5 * (counts.min() >= EXACT_UNDER)
        return counts + half, counts[::-1] + 1 - half

    def interval(self, alpha: float) -> tuple[float, float]:
        from scipy.special import betaincinv, ndtr

        (a, b), tail = self._shapes, ndtr(-critical(alpha, self.df))
        share = np.where(a == 0, np.nan if np.isnan(self.df) else 0, betaincinv(a, b, tail))
        low, inverse = share / (1 - share)
        upper = np.inf if inverse == 0 else float(self.scale) / float(inverse)
        return float(self.scale * low), upper

    @property
    def statistic(self) -> float:
        """The deviate at which a limit is 1, with the sign of the log odds ratio."""
        from scipy.special import betainc, ndtri

        (a, b), null = self._shapes, np.array([1, self.scale]) / (1 + self.scale)
        tails = np.where(a == 0, 0.5, betainc(a, b, null))
        above, below = -ndtri(np.clip(tails, 1e-300, 0.5))
        return float(above - below)

    @property
    def p_value(self) -> float:
        return float(2 * upper_tail(abs(self.statistic), self.df))

    def columns(self, alpha: float) -> dict[str, float]:
        lower, upper = self.interval(alpha)
        return {"odds_ratio": self.value, "lower": lower, "upper": upper}


def mantel_haenszel(cells: Cells, banded: bool = False) -> OddsRatio:
    """The common odds ratio of the event, for the first group against the second.

    For simple random rows its variance is Robins, Breslow and Greenland's, which holds however
    thin the strata. A design's effect on it is the linearised one, and at least Kish's.
    Within a band of the score, the outcome and the mix of groups may jump together. So if the
    strata are `banded`, the variance is at least that with each of them as a cluster. That allows
    for one such jump, and not fully for two.
    """
    cells = cells[:, (cells.rows.sum(axis=2) > 0).all(axis=0)]
    (b, a), (d, c) = cells.mass.transpose(0, 2, 1)
    n = a + b + c + d
    top, bottom, agree = a * d / n, b * c / n, (a + d) / n
    r, s = top.sum(), bottom.sum()
    if r + s == 0 or cells.rows.sum(axis=(1, 2)).min() < FEWEST:
        return OddsRatio()
    step = ((agree @ top / r if r else 1) + (agree @ bottom / s if s else 0)) / 2
    steps, sums, effect, df = np.array([step, 1 - step]), np.array([r, s]), 1.0, np.inf
    if cells.parts is not None:
        effect, df = _design_effect(cells, sums, steps)
    if banded and r * s > 0:
        effect = max(effect, ((top / r - bottom / s) ** 2).sum() / (steps / sums).sum())
    up, down = sums / steps / effect
    return OddsRatio(step / (1 - step), up, down, df)


def _design_effect(cells: Cells, sums: Array, steps: Array) -> tuple[float, float]:
    """On the variance of Σ(ad − ψ·bc) / n, at a ψ that half an event keeps finite."""
    (b, a), (d, c) = cells.mass.transpose(0, 2, 1)
    n, size = a + b + c + d, cells.mass.sum(axis=2)
    pull, spread = size[::-1] / n, cells.rows.sum(axis=0).prod(axis=1) / cells.rows.sum((0, 2)) ** 2
    kish = (spread * pull**2 * cells.squares.sum(axis=2)).sum() / (spread @ (size[0] * pull[0]))
    kish *= scarce_effect(cells, 1)[0][0]
    r, s = sums + kish * steps / 2
    psi = r / s
    gradient = (np.array([[-psi * c, d], [a, -psi * b]]) - (a * d - psi * b * c) / n) / n
    information = spread * pull
    share = information / (information * size).sum(axis=1, keepdims=True)
    totals, df = cells.jackknifed(
        cells.totals(gradient.transpose(0, 2, 1)), cells.totals(share[..., None])
    )
    variance = cells.variance(totals[:, [0]] + totals[:, [1]])[0]
    return max(kish, variance / (r * steps[0] + psi**2 * s * steps[1])), float(df.min())
