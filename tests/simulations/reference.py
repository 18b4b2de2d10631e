"""The simulated figures of the independent implementation in tests/independent."""

from scipy import stats

from tests.independent import stored

_FIGURES = stored("simulated")
REPLICATES = _FIGURES["replicates"]
# On the loss scale and on the skill scale.
TRUE_CONTRASTS = _FIGURES["true_contrasts"]
# By the number of rows: of "published", and of "t" on each scale.
PASS_RATES = {
    name: {int(n): rates for n, rates in by_size.items()}
    for name, by_size in _FIGURES["pass_rates"].items()
}


def p_value(rate, replicates, reference):
    """Fisher's test that a simulated rate and the reference's are one."""
    pairs = (rate, replicates), (reference, REPLICATES)
    return stats.fisher_exact([[round(r * n), round((1 - r) * n)] for r, n in pairs]).pvalue
