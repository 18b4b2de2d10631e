"""Simulated data with a known truth: error rates, coverage and power."""
