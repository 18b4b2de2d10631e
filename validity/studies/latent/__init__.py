"""Whether a score predicts the unobserved construct that its proxies measure with error."""
