"""Figures from an independent implementation, in NumPy, SciPy and scikit-learn."""

from scipy import stats

REPLICATES = 1_500
# On the loss scale and on the skill scale.
TRUE_CONTRASTS = {
    "twins": (0, 0),
    "quadruplets": (0, 0),
    "equal_loss": (0, -0.268),
    "equal_skill": (-0.318, 0),
    "weak_proxy": (-0.083, -0.119),
    "noise": (0.368, 0),
    "leak": (0.206, -0.227),
    "rare_attribute": (-0.350, 0.092),
    "small_gap": (0.028, 0.041),
}
# By the number of rows: of "published", and of "t" on each scale.
PASS_RATES = {
    "twins": {2_000: (0.395, 0.049, 0.051), 300: (0.223, 0.040, 0.040)},
    "quadruplets": {2_000: (0.440, 0.007, 0.003), 300: (0.413, 0.005, 0.003)},
    "equal_loss": {2_000: (0.473, 0.051, 0), 300: (0.191, 0.042, 0)},
    "equal_skill": {2_000: (0, 0, 0.051), 300: (0, 0, 0.038)},
    "weak_proxy": {2_000: (1, 0, 0), 300: (0.998, 0, 0)},
    "noise": {2_000: (1, 1, 0.009), 300: (1, 1, 0.009)},
    "leak": {2_000: (1, 1, 0), 300: (1, 0.998, 0)},
    "rare_attribute": {2_000: (0, 0, 1), 300: (0, 0, 0.729)},
    "small_gap": {2_000: (0.942, 0.781, 0.780), 300: (0.487, 0.223, 0.233)},
}


def p_value(rate, replicates, reference):
    """Fisher's test that a simulated rate and the reference's are one."""
    pairs = (rate, replicates), (reference, REPLICATES)
    return stats.fisher_exact([[round(r * n), round((1 - r) * n)] for r, n in pairs]).pvalue
