# Writes reference.json from the tables that `python -m tests.recorded.r.tables FOLDER` writes.
# Run it in this folder, with the packages survey, riskRegression and mice:
# Rscript reference.R FOLDER
suppressMessages({library(survey); library(survival); library(prodlim); library(riskRegression)})
table_of <- function(name) read.csv(file.path(commandArgs(TRUE)[1], paste0(name, ".csv")))
values <- list()

# NHANES. The adults who answered are a subpopulation of the whole design.
nhanes <- table_of("nhanes")
log_loss <- function(y, p) -ifelse(y == 1, log(p), log(1 - p))
nhanes$answered <- complete.cases(nhanes[c("symptoms", "mental", "physical")]) & nhanes$WTMEC2YR > 0
nhanes$difference <- with(nhanes, log_loss(physical, symptoms) - log_loss(mental, symptoms))
whole <- svydesign(~SDMVPSU, strata = ~SDMVSTRA, weights = ~WTMEC2YR, nest = TRUE, data = nhanes)
fay <- svrepdesign(data = nhanes, weights = ~WTMEC2YR, repweights = "rep[0-9]+", type = "Fay",
                   rho = 0.3, mse = TRUE)
elements <- svydesign(~1, strata = ~SDMVSTRA, weights = ~WTMEC2YR, data = nhanes)
jackknife <- as.svrepdesign(whole, "JKn", mse = TRUE)
mean_of <- function(design) {
  found <- svymean(~difference, design)
  c(coef(found), SE(found), degf(design))
}
values$mean <- mean_of(subset(whole, answered))
values$mean_mexican <- mean_of(subset(whole, answered & Race1 == "Mexican"))
values$mean_fay <- mean_of(subset(fay, answered))
values$mean_elements <- mean_of(subset(elements, answered))

contrast <- function(weights, data) {
  loss <- function(y) {
    fit <- glm(y ~ data$symptoms, quasibinomial, weights = weights / mean(weights))
    weighted.mean(log_loss(y, fitted(fit)), weights)
  }
  loss(data$physical) - loss(data$mental)
}
refitted <- function(design) {
  found <- withReplicates(design, contrast)
  c(coef(found), SE(found))
}
values$refitted <- refitted(subset(jackknife, answered))
values$refitted_mexican <- refitted(subset(jackknife, answered & Race1 == "Mexican"))
values$refitted_fay <- refitted(subset(fay, answered))

# The false-positive rate of a high score in two groups, and their covariance.
false_positives <- function(design) {
  rows <- subset(design, !is.na(symptoms) & mental == 0 & WTMEC2YR > 0)
  rates <- svyby(~as.numeric(symptoms > 0.4), ~Race1, rows, svymean, covmat = TRUE)
  pair <- c("Black", "White")
  c(coef(rates)[pair], vcov(rates)[pair, pair])
}
values$fpr <- false_positives(whole)
values$fpr_fay <- false_positives(fay)

# Censoring counts only up to the horizon, so a row followed past it gets an event just after.
up_to <- function(data, status, horizon) {
  data[[status]][data$days > horizon | (data$days == horizon & data[[status]] == 0)] <- 99
  data$days[data[[status]] == 99] <- horizon + 1
  data[[status]][data[[status]] == 99] <- 1
  data
}
scored <- function(formula, data, ...) {
  data$level <- factor(data$risk)
  found <- Score(list(data$risk), formula, data, times = 730, cens.model = "cox",
                 null.model = FALSE, se.fit = FALSE, ...)
  c(found$Brier$score$Brier, found$AUC$score$AUC)
}
compas <- up_to(table_of("compas"), "event", 730)
values$rearrest <- scored(Hist(days, event) ~ level, compas)
values$rearrest_by_race <- scored(Hist(days, event) ~ level + black + male, compas)
values$death_after <- scored(Hist(days, cause) ~ level, up_to(table_of("support"), "cause", 730),
                             cause = 2)

# The Cox model. An event leaves the risk set before a censoring at the same time.
values$cox <- coef(coxph(Surv(days - event / 2, 1 - event) ~ risk + black + male, compas,
                         weights = weight, robust = FALSE))

# By month the ties are heavy, and the model is a binary regression on each month at risk.
monthly <- table_of("compas")
monthly$month <- pmin(ceiling(monthly$days / 30), 24)
monthly$lost <- monthly$event == 0 & monthly$month < 24
months <- monthly$month - !monthly$lost
long <- monthly[rep(seq_along(months), months), ]
long$at <- sequence(months)
grouped <- glm(lost & at == month ~ 0 + factor(at) + factor(risk) + black + male,
               binomial("cloglog"), long, control = list(epsilon = 1e-12))
values$grouped <- tail(coef(grouped), 4)
before <- c(0, cumsum(exp(head(coef(grouped), 23))))[monthly$month]
risk <- exp(model.matrix(~ factor(risk) + black + male, monthly)[, -1] %*% values$grouped)
happened <- monthly$event == 1 & monthly$days <= 720
values$monthly <- weighted.mean((happened - monthly$risk)^2, (!monthly$lost) * exp(before * risk))

imputed <- table_of("imputed")
pooled <- mice::pool.scalar(imputed$estimate, imputed$std_error^2, n = 600, k = 1)
values$pooled <- unlist(pooled[c("qbar", "t", "df", "fmi")])

listed <- function(x) paste(sprintf("%.15g", x), collapse = ", ")
lines <- sprintf('  "%s": [%s]', names(values), sapply(values, listed))
writeLines(c("{", paste(lines, collapse = ",\n"), "}"), "reference.json")
