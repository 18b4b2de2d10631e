"""Curves from a score to a prediction, fitted to plain arrays."""
