"""Many analyses at once: families, strata, comparisons, sweeps and simulations."""
