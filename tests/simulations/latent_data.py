"""Proxies of an unobserved construct, with the model's assumptions kept or broken."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, logit, ndtr

import validity as v

CURVES = {
    "line": lambda z: z,
    "bend": lambda z: 0.55 * z + 0.45 * (z**2 - 1),
    "hinge": lambda z: 3 * np.maximum(z - 1, 0) - 0.8,
    "step": lambda z: np.where(z > 0, 0.85, -0.85),
}


@dataclass(frozen=True)
class Proxies:
    """With equal slopes and curves, the score's true skills on g and the construct are equal.

    `bias` raises each proxy's log odds where g is 1, without and with the construct. `shared` is
    the correlation of the first two proxies' latent errors. `direct` has slopes in the score,
    which `direct_by_class` multiplies without and with the construct.
    """

    count: int = 3
    slope: float = 1.0
    slope_of_g: float = 1.0
    bias: tuple[float, float] = (0, 0)
    shared: float = 0
    direct: tuple[float, ...] = ()
    direct_by_class: tuple[float, float] = (1, 1)
    intercept: float = 0
    curve: str = "line"
    curve_of_g: str = "line"
    sensitivity: tuple[float, ...] = (0.8, 0.7, 0.85)
    specificity: tuple[float, ...] = (0.85, 0.9, 0.75)
    n: int = 2_000

    @property
    def question(self):
        names = [f"proxy_{j + 1}" for j in range(self.count)]
        return {"score": "score", "permissible": names, "impermissible": "g"}

    def chances(self, z):
        """Of g and of the construct, which are independent given the score."""
        of_g = self.slope_of_g * CURVES[self.curve_of_g](z)
        return expit(self.intercept + np.array([of_g, self.slope * CURVES[self.curve](z)]))

    def contrast(self):
        z = np.linspace(-8, 8, 16_000)
        mass, p = np.exp(-(z**2) / 2), self.chances(z).clip(1e-15, 1 - 1e-15)

        def entropy(p):
            return -p * np.log(p) - (1 - p) * np.log1p(-p)

        skills = 1 - np.average(entropy(p), 1, mass) / entropy(np.average(p, 1, mass))
        return skills[1] - skills[0]

    def draw(self, rng):
        z = rng.standard_normal(self.n)
        g, construct = rng.random((2, self.n)) < self.chances(z)
        accuracy = logit([np.resize(x, self.count) for x in (self.specificity, self.sensitivity)])
        log_odds = (accuracy * [[-1], [1]])[construct.astype(int)]
        log_odds += (g * np.take(self.bias, construct.astype(int)))[:, None]
        drift = z * np.take(self.direct_by_class, construct.astype(int))
        log_odds[:, : len(self.direct)] += np.outer(drift, self.direct)
        errors = rng.standard_normal((self.n, self.count))
        errors[:, 1] = self.shared * errors[:, 0] + np.sqrt(1 - self.shared**2) * errors[:, 1]
        proxies = pd.DataFrame(ndtr(errors) < expit(log_odds), columns=self.question["permissible"])
        return proxies.assign(score=z, g=g, construct=construct)

    def test(self, rng, **options):
        return v.latent_construct(self.draw(rng), **self.question | options)
