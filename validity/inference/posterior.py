"""Summaries of posterior draws of the contrasts, which come as a draws × proxies array."""

import numpy as np


def margin_probabilities(delta: np.ndarray, margin: float) -> dict[str, float]:
    """The probabilities that the worst contrast is below, within and above ± margin."""
    worst = delta.min(axis=1)
    return {
        "below_margin": float(np.mean(worst < -margin)),
        "within_margin": float(np.mean(np.abs(worst) <= margin)),
        "above_margin": float(np.mean(worst > margin)),
    }


def per_proxy(delta: np.ndarray, alpha: float, margin: float) -> dict[str, np.ndarray]:
    lower, upper = np.quantile(delta, [alpha / 2, 1 - alpha / 2], axis=0)
    return {"lower": lower, "upper": upper, "probability": (delta > margin).mean(axis=0)}
