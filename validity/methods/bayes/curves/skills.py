"""From draws of each question's curve to draws of the balanced skills, and of their contrasts."""

import numpy as np

from validity.scoring.source import BinCounts
from validity.stats.arrays import Array, ratio


def balanced_skill(chance: Array, shares: Array) -> Array:
    """½ Σ (a − b)² / (a + b), which is 1 − 2 Σ ab / (a + b). The last axis is the bins'."""
    rate = np.vecdot(chance, shares)[..., None].clip(1e-300, 1 - 1e-16)
    mixed = chance * (1 - 2 * rate) + rate
    return 1 - 2 * np.vecdot(chance * (1 - chance) / mixed, shares)


def paired_skills(counts: BinCounts, chance: Array, rng: np.random.Generator) -> Array:
    """Questions × draws, from chances that were drawn for each question alone.

    The questions are answered by the same rows. So their draws are put in the order of correlated
    normals (Iman and Conover), and share each draw of the bins' sizes. Left independent, exclusive
    or ordered outcomes would look too sure.
    """
    questions, draws, _ = chance.shape
    alone = balanced_skill(chance, counts.rows / counts.rows.sum())
    copula = correlation(counts, chance, alone)
    normals = rng.multivariate_normal(np.zeros(questions), copula, draws, method="eigh").T
    order = np.take_along_axis(alone.argsort(), normals.argsort().argsort(), axis=1)
    shares = rng.dirichlet(counts.rows, draws)
    return np.stack([balanced_skill(x[k], shares) for x, k in zip(chance, order, strict=True)])


def correlation(counts: BinCounts, chance: Array, skills: Array) -> Array:
    """Of the skills' errors, by the infinitesimal jackknife.

    One more event in a bin moves a posterior mean by its covariance with that bin's log odds, which
    is about its covariance with the chance over the chance's binomial variance.
    """
    mean, departures = chance.mean(axis=1), skills - skills.mean(axis=1, keepdims=True)
    slopes = ratio((departures[:, None] @ chance)[:, 0], mean * (1 - mean), 0.0)
    events = counts.events
    products = counts.joint - events[:, None] * mean - mean[:, None] * (events - counts.rows * mean)
    covariance = np.einsum("qk,rk,qrk->qr", slopes, slopes, products)
    # A bin that lacks the event it should have shows nothing of how the outcomes would share it.
    lacking = (counts.rows * mean * (1 - mean) - products.diagonal().T).clip(0, 1)
    sd = np.sqrt(covariance.diagonal() + np.vecdot(slopes**2, lacking))
    return np.where(np.eye(len(sd)), 1, ratio(covariance, np.outer(sd, sd), 0.0))


def contrasts(counts: BinCounts, skills: Array) -> Array:
    """Draws × proxies, against the class of the impermissible outcome with the highest skill."""
    against, proxies = (
        np.array([skills[list(group)].mean(axis=0) for group in groups])
        for groups in (counts.impermissible, counts.proxies)
    )
    return (proxies - against.max(axis=0)).T
