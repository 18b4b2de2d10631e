"""Which rows calibrate the score, by what kind of curve, and the curves that result."""
