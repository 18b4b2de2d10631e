# Prints the values in tests/studies/test_heterogeneity.py. It needs the package metafor.
estimates <- c(0.031, 0.092, -0.012, 0.064, 0.118, 0.045)
errors <- c(0.021, 0.017, 0.030, 0.012, 0.026, 0.040)
for (shrink in c(1, 0.2)) {
  fit <- metafor::rma(shrink * estimates, sei = errors, method = "PM", test = "adhoc",
                      control = list(tol = 1e-12))
  cat(sprintf("%.6g,", c(fit$b, fit$se, fit$ci.lb, fit$ci.ub, sqrt(fit$tau2), fit$QE, fit$QEp)), "\n")
}
