"""The latent-construct test, from a table to a result."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from validity.data.kinds import OutcomeSpec
from validity.data.table import TableLike
from validity.errors import InputError, one_of, unknown
from validity.methods.bayes import backend, latent, nuts
from validity.methods.bayes.priors import Prior
from validity.methods.method import Evidence, refuse_too_few
from validity.results.base import verdict_of
from validity.results.study import study
from validity.runtime import limits
from validity.runtime.caution import in_order
from validity.runtime.describing import library_versions, to_jsonable
from validity.runtime.seeds import stream
from validity.scoring.outcomes import read_binary
from validity.scoring.reading import Where, read_sample
from validity.scoring.sample import Missing, ordered_outcomes
from validity.studies.falsification.analysis import analysis_of
from validity.studies.falsification.options import OPTIONS
from validity.studies.falsify import falsify
from validity.studies.latent import cautions, summaries
from validity.studies.latent.counts import counts_of, refuse_copied_or_reversed
from validity.studies.latent.fit import LatentTest
from validity.studies.latent.plots import PLOTS
from validity.studies.latent.population import Population
from validity.studies.latent.result import LatentConstruct

_OF_THE_SCORE = ("outlier", "too_good")


@study(plots=PLOTS)
def latent_construct(
    data: TableLike,
    *,
    score: str,
    permissible: Sequence[OutcomeSpec],
    impermissible: OutcomeSpec,
    calibration: Literal["platt", "spline"] = "platt",
    loss: Literal["log", "brier"] = "log",
    priors: Mapping[str, Prior] | None = None,
    alpha: float = 0.05,
    margin: float = 0.0,
    missing: Missing = "raise",
    seed: int = 0,
    draws: int = 1_000,
    chains: int = 4,
    tune: int = 300,
    target_accept: float = 0.9,
    where: Where = None,
    **others: object,
) -> LatentConstruct:
    """Test a score against the unobserved construct that its noisy proxies measure.

    It needs the `bayes` extra, and assumes that the proxies' errors are independent of each other.
    If a check of the model or of its sampler fails, there is no verdict and no estimate.
    The first fit in a process waits up to a minute for the model to compile.

    Args:
        data: As in `falsify`.
        score: As in `falsify`.
        permissible: Two to eight binary proxies, each more often true with the construct.
        impermissible: A binary outcome.
        calibration: The form of both curves in the score: `"platt"` or `"spline"`.
        loss: The loss that defines a skill: `"log"` or `"brier"`.
        priors: A `Prior` for any of `a`, `b`, `alpha`, `beta`, `d` and a spline's `bend`.
        alpha: A pass needs a probability of 1 − alpha, which is also the intervals' level.
        margin: How far the construct's skill must exceed the impermissible outcome's.
        missing: As in `falsify`.
        seed: Fixes the sampler, the checks and the plain test.
        draws: The posterior draws in each chain.
        chains: The number of chains.
        tune: The tuning steps in each chain.
        target_accept: The sampler's target acceptance rate.
        where: As in `falsify`.
        **others: The other options of `falsify`, such as `weights` and `cluster`, are refused.

    Raises:
        InputError: If the data or the arguments cannot be analysed.

    Examples:
        >>> data = v.datasets.rand()
        >>> result = v.latent_construct(
        ...     data, score="disea", impermissible="free_care",
        ...     permissible=["poor_health", "physlm > 0.5", "mdvis > 3"],
        ... )
        >>> result.cautions[0].code, result.estimate
        ('misfit', nan)

    References:
        Hui and Walter (1980); Hoffman and Gelman (2014).
    """
    _refuse(others)
    one_of("calibration for a latent construct:", calibration, ("platt", "spline"))
    one_of("loss for a latent construct:", loss, ("log", "brier"))
    options: dict[str, Any] = {"calibration": calibration, "loss": loss, "alpha": alpha}
    options |= {"margin": margin, "missing": missing, "seed": seed, "where": where}
    options["scale"] = "skill"
    analysis = analysis_of(options)
    sampler = nuts.checked_options(draws, chains, tune, target_accept)
    refuse_too_few(draws * chains, "draws", analysis.alpha, sides=2)
    outcomes = _checked_outcomes(permissible, impermissible)

    sample = read_sample(
        data, [score], outcomes, missing=missing, where=analysis.where, reader=read_binary
    ).prepared()
    plain = falsify(
        data, score=score, permissible=outcomes[1:], impermissible=outcomes[0], **options
    )
    names = [outcome.name for outcome in sample.outcomes]
    counts, scores = counts_of(sample, calibration == "spline")
    refuse_copied_or_reversed(counts, names[1:])
    cells = 8 * draws * chains * (len(scores) + len(counts.patterns))
    limits.at_most(limits.POSTERIOR_CELLS, cells, "fitted rates × draws", "Take fewer draws.")
    backend.require(*backend.PACKAGES)
    priors = latent.priors_with(priors, bends=counts.terms.shape[1] > 2)

    test = LatentTest(names, priors, sampler, loss, analysis.alpha, analysis.margin)
    rng = stream(analysis.seed, "method")
    fit = test.fit(counts, (*cautions.few_events(sample),), rng)
    passes = fit.probability >= 1 - test.alpha
    notes = [x for x in plain.cautions if x.code in _OF_THE_SCORE or x in sample.all_cautions]
    fits = sorted(fit.populations, key=lambda population: population.contrast(loss).mean())
    interval = summaries.with_interval("estimate", [x.contrast(loss) for x in fits], test.alpha)
    asked = {"score", "permissible", "impermissible", *options}
    shared = {key: value for key, value in plain.settings.items() if key in asked}
    details = fit.details | {"priors": {name: repr(x) for name, x in priors.items()}}
    prior = latent.draw_prior(fit.chains.variables, priors, rng) if fits else {}
    if fits:
        details["prior_probability"] = test.prior_probability(Population.of_chains(counts, prior))
        notes += cautions.prior_conflict(prior, fit.chains.variables)
    return LatentConstruct(
        verdict=verdict_of(passes),
        clean_pass=passes,
        withheld=fit.reasons[0].message if fit.reasons else None,
        probability=fit.probability,
        estimate=float(interval["estimate"]),
        lower=float(interval["lower"]),
        upper=float(interval["upper"]),
        table=summaries.proxies_table(fits, names, test.alpha),
        outcomes=summaries.outcomes_table(fits, names[0], loss, test.alpha),
        checks=fit.checks,
        curves=summaries.curves_table(fit, counts, scores, names),
        evidence=Evidence(
            probability=fit.probability,
            description=f"a latent class model with {'spline' if 'bend' in priors else 'logistic'} "
            f"curves ({chains} chains of {draws:,} draws)",
            interval="equal-tailed posterior",
            details=details,
            draws=summaries.draws_of(fit, priors, prior, names, loss, rng) if fits else None,
        ),
        plain=plain,
        cautions=(*fit.reasons, *in_order(notes)),
        settings=to_jsonable(shared | sampler | {"priors": priors}),
        versions=library_versions(*backend.PACKAGES),
    )


def _refuse(others: Mapping[str, object]) -> None:
    for name, value in others.items():
        if name not in OPTIONS:
            raise unknown("option", name, [*inspect.signature(latent_construct).parameters][1:-1])
        if value is not None and (name, value) != ("scale", "skill"):
            raise InputError(
                f"latent_construct takes no {name}. It compares skills in a model of independent, "
                "unweighted and complete rows, all fitted at once. For that option, use falsify."
            )


def _checked_outcomes(permissible: object, impermissible: object) -> list[OutcomeSpec]:
    outcomes = ordered_outcomes(permissible, impermissible)
    if len(outcomes) < 3:
        raise InputError(
            "A latent construct needs at least two permissible proxies, since one cannot tell its "
            "own errors from the construct. With one proxy, use falsify."
        )
    what, remedy = "proxies of a latent construct", "Keep the best, or join some."
    limits.at_most(limits.LATENT_PROXIES, len(outcomes) - 1, what, remedy)
    return outcomes
