# Writes reference.json from rows.csv, which `python -m tests.scoring.r.rows` writes.
# Run it in this folder, with the packages clubSandwich and pROC: Rscript reference.R
rows <- read.csv("rows.csv")

degrees <- function(cluster, weights = NULL) {
  fit <- lm(rows$score ~ 1, weights = weights)
  clubSandwich::coef_test(fit, vcov = "CR2", cluster = cluster, test = "Satterthwaite")$df_Satt
}
roc <- function(outcome, score) pROC::roc(rows[[outcome]], rows[[score]], direction = "<", quiet = TRUE)
paired <- function(outcome) {
  test <- pROC::roc.test(roc(outcome, "score"), roc(outcome, "noisier"), method = "delong")
  unname(test$statistic)
}

values <- c(
  df_equal = degrees(rows$equal),
  df_unequal = degrees(rows$unequal),
  df_dominant = degrees(rows$dominant),
  df_weighted = degrees(rows$unequal, rows$weight),
  auc_good = as.numeric(pROC::auc(roc("good", "score"))),
  auc_bad = as.numeric(pROC::auc(roc("bad", "score"))),
  variance_good = pROC::var(roc("good", "score"), method = "delong"),
  variance_bad = pROC::var(roc("bad", "score"), method = "delong"),
  z_good = paired("good"),
  z_bad = paired("bad")
)
lines <- sprintf('  "%s": %.15g', names(values), values)
writeLines(c("{", paste(lines, collapse = ",\n"), "}"), "reference.json")
