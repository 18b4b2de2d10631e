"""Plots, reports and saved results. Nothing here computes a statistic."""
