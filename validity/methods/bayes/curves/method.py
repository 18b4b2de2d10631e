"""The method "bayes-curves": P(every contrast > margin), from a model of the counts by bin."""

from collections.abc import Callable, Collection, Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal, Self, get_args

import numpy as np

from validity.errors import InputError, one_of
from validity.methods.bayes import backend, nuts
from validity.methods.bayes.backend import Arrays, Chains
from validity.methods.bayes.curves import by_nuts, checks, flat, laplace
from validity.methods.bayes.curves.model import LINE_SDS, PARAMETERS, CurveModel
from validity.methods.bayes.curves.skills import balanced_skill, contrasts, paired_skills
from validity.methods.bayes.evidence import convergence, diagnostics
from validity.methods.bayes.priors import Prior, checked_priors
from validity.methods.draws import Draws, margin_probabilities, per_proxy
from validity.methods.method import Evidence, Method, refuse_too_few
from validity.runtime import limits
from validity.runtime.caution import Caution
from validity.scoring.differences import Differences
from validity.stats.arrays import Array
from validity.stats.logit import logistic

Sampler = Literal["nuts", "laplace"]
_TUNE, _TARGET_ACCEPT = 400, 0.9
_KEPT_REPLICATES = 100
_LEAST_WEIGHTED_SHARE = 0.1
_DIMS: dict[str, tuple[str, ...]] = dict.fromkeys((*PARAMETERS, "skill"), ("outcome",))
_DIMS |= {"delta": ("proxy",), "events": ("outcome", "bin"), "rows": ("bin",)}


@dataclass(frozen=True)
class BayesCurves(Method):
    """The method `"bayes-curves"`: a model of each outcome's counts in the default test's bins.

    It takes independent rows or `counts`, on the balanced scale. NUTS needs the `bayes` extra.
    A score that splits an outcome perfectly, in thousands of rows, can defeat both samplers.

    The evidence's `details["curves"]` has each bin's `chance` with its band, the predictive
    interval of its `events`, and the `share_above` them of the replicates, with ties counted half.
    `details["curve_fits"]` has each question's skill, its `flat_probability`, and the
    `predictive_share` of replicates whose χ² is at least the data's. In the `posterior`, `skill`
    and `delta` are reordered to pair the outcomes, so read R-hat and ESS from `a`, `b` and `sigma`.

    Attributes:
        draws: The posterior draws in each chain.
        chains: The number of chains.
        tune: The tuning steps in each chain.
        target_accept: The sampler's target acceptance rate.
        priors: A `Prior` for any of `a`, `b` and `sigma`, on the scale of log odds.
        sampler: `"nuts"`, or `"laplace"` for a quick approximation under the default priors,
            without PyMC.
    """

    name: ClassVar[str] = "bayes-curves"
    supports: ClassVar[Collection[str]] = frozenset({"balanced", "margin", "counts"})
    bayesian: ClassVar[bool] = True
    fine_bins: ClassVar[bool] = True
    _checks: ClassVar[bool] = True
    draws: int = 1_000
    chains: int = 4
    tune: int = _TUNE
    target_accept: float = _TARGET_ACCEPT
    priors: Mapping[str, Prior] | None = field(default=None, kw_only=True, hash=False)
    sampler: Sampler = field(default="nuts", kw_only=True)

    def __post_init__(self) -> None:
        nuts.checked_options(self.draws, self.chains, self.tune, self.target_accept)
        if one_of("sampler", self.sampler, get_args(Sampler)) == "laplace":
            asked = {"priors": bool(self.priors), "tune": self.tune != _TUNE}
            asked["target_accept"] = self.target_accept != _TARGET_ACCEPT
            for what in (what for what, is_asked in asked.items() if is_asked):
                raise InputError(f'The Laplace sampler takes no {what}. Use sampler="nuts".')
        if self.priors is not None:
            priors = checked_priors(self.priors, LINE_SDS, ["sigma"])
            object.__setattr__(self, "priors", priors or None)

    @property
    def packages(self) -> tuple[str, ...]:
        return backend.PACKAGES if self.sampler == "nuts" else ()

    def test(
        self, differences: Differences, *, alpha: float, margin: float, rng: np.random.Generator
    ) -> Evidence:
        return self.at_margins(differences, alpha=alpha, rng=rng)(margin)

    def without_checks(self) -> Self:
        """The same posterior, with no draws from the prior and no predictions."""
        object.__setattr__(other := copy(self), "_checks", False)
        return other

    def at_margins(
        self, differences: Differences, *, alpha: float, rng: np.random.Generator
    ) -> Callable[[float], Evidence]:
        """Sample once, and return a function from any margin to its evidence."""
        counts, size = differences.bin_counts, self.draws * self.chains
        refuse_too_few(size, "draws", alpha, sides=2)
        what, remedy = "questions × bins × draws", "Take fewer draws, proxies or `bins`."
        limits.at_most(limits.CURVE_CELLS, counts.events.size * size, what, remedy)
        model = CurveModel(counts, self.priors or {})
        sample = self._by_nuts if self.sampler == "nuts" else self._by_laplace
        drawn, bare = sample(model, rng)
        if bare.cautions:
            names = ("estimate", "std_error", "lower", "upper", "probability")
            unknown = dict.fromkeys(names, np.full(len(counts.proxies), np.nan))
            return lambda margin: replace(bare, probability=np.nan, per_proxy=unknown, draws=None)

        drawn, flat_chances = flat.in_posterior(model, drawn, rng)
        drawn["chance"] = logistic(drawn.pop("log_odds"))
        drawn["skill"] = paired_skills(counts, drawn["chance"], rng)
        delta = contrasts(counts, drawn["skill"])
        moments = {"estimate": delta.mean(axis=0), "std_error": delta.std(axis=0)}
        # Each question's draws err by themselves, which counts where the skills nearly cancel.
        unshared = np.sqrt(drawn["skill"].var(axis=1).sum()) / max(delta.min(axis=1).std(), 1e-300)
        if self._checks:
            bare = self._checked(bare, model, drawn, differences.names, alpha, rng)
            bare.details["curve_fits"]["flat_probability"] = flat_chances
        else:
            bare = replace(bare, draws=None)

        def evidence(margin: float) -> Evidence:
            details: dict[str, Any] = margin_probabilities(delta, margin)
            probability, effective = details["above_margin"], min(size, bare.details["ess"])
            variance = probability * (1 - probability) + (_density(probability) * unshared) ** 2
            details["monte_carlo_error"] = (variance / effective) ** 0.5
            if bare.draws:
                least = bare.draws.groups["prior"]["delta"].min(axis=-1)
                details["prior_probability"] = float(np.mean(least > margin))
            return replace(
                bare,
                probability=probability,
                per_proxy=moments | per_proxy(delta, alpha, margin),
                interval="equal-tailed posterior",
                details=details | bare.details,
            )

        return evidence

    def _by_nuts(self, model: CurveModel, rng: np.random.Generator) -> tuple[Arrays, Evidence]:
        """The draws, and the evidence so far: how they were made, and whether they converged."""
        try:
            backend.require(*backend.PACKAGES)
        except InputError as error:
            raise InputError(f'{error} Nor does BayesCurves(sampler="laplace").') from None
        options = {n: getattr(self, n) for n in ("draws", "chains", "tune", "target_accept")}
        drawn, statistics = by_nuts.sample(model, rng, **options)
        shares = model.counts.rows / model.counts.rows.sum()
        watched = {name: drawn[name] for name in PARAMETERS}
        watched["skill"] = balanced_skill(logistic(drawn["log_odds"]), shares)
        worst = diagnostics(Chains({k: self._chained(x) for k, x in watched.items()}, statistics))
        return drawn, Evidence(
            description=_described(f"{self.chains} chains of {self.draws:,} draws by NUTS"),
            details=worst | {"model": model.text},
            cautions=tuple(convergence(worst, self.draws * self.chains)),
            draws=Draws({"sample_stats": statistics}, {}, {}),
        )

    def _by_laplace(self, model: CurveModel, rng: np.random.Generator) -> tuple[Arrays, Evidence]:
        drawn, effective = laplace.sample(model, size := self.draws * self.chains, rng)
        message = (
            f"Laplace's approximation is too far from this posterior: its weighted draws count as "
            f'{effective:,.0f}, of the {size:,} asked for. Use sampler="nuts".'
        )
        is_close = effective >= _LEAST_WEIGHTED_SHARE * size
        return drawn, Evidence(
            description=_described(f"{size:,} draws resampled from Laplace's approximation"),
            details={"ess": effective, "model": model.text},
            cautions=() if is_close else (Caution("convergence", message),),
        )

    def _checked(
        self,
        bare: Evidence,
        model: CurveModel,
        posterior: Arrays,
        proxies: tuple[str, ...],
        alpha: float,
        rng: np.random.Generator,
    ) -> Evidence:
        """With the prior, the checks and the draws to keep, of which few have a value by bin."""
        counts, curved = model.counts, model.draw_prior(self.draws * self.chains, rng)
        conflict = checks.prior_conflict(
            model, rng.binomial(counts.rows, logistic(curved["log_odds"]))
        )
        prior = flat.in_prior(model, curved, rng)
        prior["chance"] = logistic(prior.pop("log_odds"))
        prior["skill"] = balanced_skill(prior["chance"], counts.rows / counts.rows.sum())
        groups, events = dict(bare.draws.groups) if bare.draws else {}, {}
        for name, drawn in {"posterior": posterior, "prior": prior}.items():
            kept = {k: self._chained(drawn[k]).astype(np.float32) for k in (*PARAMETERS, "skill")}
            groups[name] = {"delta": self._chained(contrasts(counts, drawn["skill"]).T)} | kept
            events[name] = rng.binomial(counts.rows, drawn["chance"])
            first = self._chained(events[name])[:, : max(1, _KEPT_REPLICATES // self.chains)]
            small = first.astype(np.min_scalar_type(-counts.rows.sum()))
            groups[f"{name}_predictive"] = {"events": small}
        groups |= {"observed_data": {"events": counts.events.copy()}}
        groups |= {"constant_data": {"rows": counts.rows}}
        fit = counts, posterior["chance"], events["posterior"]
        tables = {"curve_fits": checks.by_question(*fit, posterior["skill"], alpha)}
        return replace(
            bare,
            details=bare.details | tables | {"curves": checks.by_bin(*fit, alpha)},
            cautions=conflict,
            draws=Draws(groups, dict(_DIMS), {"proxy": proxies, "outcome": counts.questions}),
        )

    def _chained(self, values: Array) -> Array:
        """From questions × draws to chain × draw × questions."""
        by_draw = values.swapaxes(0, 1)
        return by_draw.reshape(self.chains, self.draws, *by_draw.shape[1:])


def _density(probability: float) -> float:
    """The normal's, at this quantile."""
    from scipy.special import ndtri

    return float(np.exp(-(ndtri(probability) ** 2) / 2) / np.sqrt(2 * np.pi))


def _described(run: str) -> str:
    return f"a Bayesian model of each outcome's curve ({run})"
