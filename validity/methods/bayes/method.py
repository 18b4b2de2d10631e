"""The methods "bayes" and "bayes-exact": P(every contrast > margin), under a choice of model."""

from collections.abc import Callable, Collection, Mapping, Sequence
from copy import copy, deepcopy
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal, Self, get_args

import numpy as np

from validity.data.table import as_list
from validity.errors import InputError, finite_number, one_of
from validity.methods.bayes import backend, nuts
from validity.methods.bayes.fitting import Fitting, with_prior
from validity.methods.bayes.hierarchy import SCALES, Hierarchy, Pooling
from validity.methods.bayes.likelihood import (
    distinct_columns,
    observe,
    proper_contrast,
    unpooled_probability,
)
from validity.methods.bayes.priors import Prior, checked_priors
from validity.methods.method import ON_ANY_DESIGN, Evidence, Method
from validity.runtime.caution import reason_to_withhold
from validity.scoring.differences import Differences

Sampler = Literal["nuts", "exact"]
Strata = Mapping[str, Differences]
_TUNE, _TARGET_ACCEPT = 400, 0.95


@dataclass(frozen=True)
class Bayes(Method):
    """The method `"bayes"`: a model of the contrasts. NUTS needs the `bayes` extra.

    For a model of your own, subclass it and write `model`. The evidence's `posterior` has the
    `log_prior` and `log_likelihood` for ArviZ's power scaling, in which over .05 is sensitive.

    Attributes:
        prior_scale: The scale c of the default priors. `None` takes 0.4 times the largest base-rate
            loss on the loss scale, and 0.25 on the others.
        draws: The posterior draws in each chain.
        chains: The number of chains.
        tune: The tuning steps in each chain.
        target_accept: The sampler's target acceptance rate.
        sensitivity: The model is refitted with its priors stretched by each of these factors.
        pooling: How the contrasts vary about their centre: `"normal"`, `"robust"` for a Cauchy, or
            `"none"`.
        priors: A `Prior` for any of `mu` and `tau`, and across strata `sigma_a` and `sigma_b`.
            Without pooling, one for `delta`. A model of your own may take any names.
        sampler: `"nuts"`, or `"exact"` for independent draws by quadrature, without PyMC.
    """

    name: ClassVar[str] = "bayes"
    supports: ClassVar[Collection[str]] = ON_ANY_DESIGN
    bayesian: ClassVar[bool] = True
    prior_scale: float | None = None
    draws: int = 2_000
    chains: int = 4
    tune: int = _TUNE
    target_accept: float = _TARGET_ACCEPT
    sensitivity: tuple[float, ...] = (0.25, 0.5, 2.0, 4.0)
    # By keyword only, so that a subclass's own fields keep their positions.
    pooling: Pooling = field(default="normal", kw_only=True)
    priors: Mapping[str, Prior] | None = field(default=None, kw_only=True, hash=False)
    sampler: Sampler = field(default="nuts", kw_only=True)

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "name" not in vars(cls) and vars(cls).keys() & {"model", "strata_model"}:
            cls.name = cls.__name__

    def __post_init__(self) -> None:
        object.__setattr__(self, "sensitivity", tuple(as_list(self.sensitivity)))
        scales = {"prior_scale": [] if self.prior_scale is None else [self.prior_scale]}
        for what, values in (scales | {"sensitivity": list(self.sensitivity)}).items():
            for value in values:
                if not 1e-9 <= finite_number(what, value) <= 1e9:
                    raise InputError(f"{what} must be positive (1e-9 to 1e9), not {value!r}.")
        nuts.checked_options(self.draws, self.chains, self.tune, self.target_accept)
        one_of("pooling", self.pooling, get_args(Pooling))
        if one_of("sampler", self.sampler, get_args(Sampler)) == "exact":
            self._refuse_beyond_the_grid()
        if self.priors is not None:
            locations, spreads = (["delta"], ()) if self.pooling == "none" else (["mu"], SCALES)
            priors = checked_priors(self.priors, locations, spreads, any_other=self._has_own_model)
            object.__setattr__(self, "priors", priors or None)

    @property
    def _has_own_model(self) -> bool:
        return self._overrides("model") or self._overrides("strata_model")

    def _refuse_beyond_the_grid(self) -> None:
        asked = {
            'pooling="robust"': self.pooling == "robust",
            "priors": bool(self.priors),
            "tune": self.tune != _TUNE,
            "target_accept": self.target_accept != _TARGET_ACCEPT,
        }
        if self._has_own_model:
            raise InputError("The exact sampler takes no model of your own. Leave `sampler` out.")
        for what in (what for what, is_asked in asked.items() if is_asked):
            raise InputError(f'The exact sampler takes no {what}. Use "bayes", which runs NUTS.')

    @property
    def packages(self) -> tuple[str, ...]:
        return backend.PACKAGES if self.sampler == "nuts" else ()

    def model(self, differences: Differences) -> Any:
        """The PyMC model of these differences, with `delta`, one value for each proxy.

        Override it to have a model of your own sampled. The built-in one also has `kappa`, the
        observed `contrast`, and if it pools `mu` and `tau`. Yours finds `prior_scale` on the
        differences, and `pooling` and `priors` on `self`: `self.priors["delta"].variable("delta",
        shape=k)` makes a prior a variable. Identical proxies are merged before it sees them.
        """
        kept, _ = distinct_columns([differences])
        names = [differences.names[j] for j in kept]
        with backend.quietly("pymc"):
            return self._hierarchy([differences]).model(proper_contrast(differences, kept), names)

    def strata_model(self, strata: Strata) -> Any:
        """The PyMC model for `falsify_by`, with `theta`, a value for each stratum and proxy.

        Override it to pool strata in your own way. Any `theta_new` gives `probability_new`.
        """
        if self.pooling == "none":
            raise InputError('With pooling="none" each stratum has its own model. Call `model`.')
        each = list(strata.values())
        kept, _ = distinct_columns(each)
        contrasts = {name: proper_contrast(one, kept) for name, one in strata.items()}
        with backend.quietly("pymc"):
            return self._hierarchy(each).strata_model(contrasts, [each[0].names[j] for j in kept])

    @staticmethod
    def likelihood(contrasts: Any, differences: Differences | Strata) -> Any:
        """In a PyMC model, add `kappa` and the observed `contrast`, given `delta` or `theta`."""
        if isinstance(differences, Differences):
            return observe(contrasts, differences.contrast)
        return observe(contrasts, [one.contrast for one in differences.values()])

    def test(
        self, differences: Differences, *, alpha: float, margin: float, rng: np.random.Generator
    ) -> Evidence:
        return self.at_margins(differences, alpha=alpha, rng=rng)(margin)

    def without_checks(self) -> Self:
        """The same posterior, with no refits under other priors."""
        return self._with(sensitivity=())

    def _with(self, **options: object) -> Self:
        """Unlike `replace`, it keeps whatever a user's subclass holds beside its fields."""
        other = copy(self)
        for name, value in options.items():
            object.__setattr__(other, name, value)
        return other

    def at_margins(
        self, differences: Differences, *, alpha: float, rng: np.random.Generator
    ) -> Callable[[float], Evidence]:
        """Sample once, and return a function from any margin to its evidence and cautions."""
        fitting = Fitting(self, {"": differences})
        [contrast], posterior = fitting.contrasts, fitting.posterior(alpha, rng)
        checks = fitting.checked(posterior, rng)
        if reason_to_withhold(checks.cautions):
            return lambda margin: checks
        [notes] = fitting.conflicts(checks)

        def evidence(margin: float) -> Evidence:
            # Every margin integrates with the same random numbers.
            unpooled = unpooled_probability(contrast, margin, deepcopy(rng))
            bare = posterior.of_stratum(0, margin, unpooled)
            details = with_prior(checks, "delta", margin) | bare.details
            details |= posterior.of_all(margin)[1] | checks.details
            return replace(
                bare,
                description=checks.description,
                details=details,
                cautions=notes,
                draws=checks.draws,
            )

        return evidence

    def pool(
        self, strata: Strata, *, alpha: float, margin: float, rng: np.random.Generator
    ) -> tuple[Evidence, list[Evidence]] | None:
        """The evidence that every stratum is discriminant, and each one's. `None` if not pooled."""
        if not self._overrides("strata_model"):
            if self._overrides("model"):
                raise InputError(
                    f"{self.name} has a model of its own, which cannot pool strata. Give it a "
                    "`strata_model`, or call falsify on each stratum."
                )
            if self.pooling == "none":
                return None
        if self.sampler == "exact":
            raise InputError(
                'The exact sampler ("bayes-exact") cannot pool strata, since each adds a dimension '
                'to its grid. Use "bayes", or pooling="none" to fit each stratum alone.'
            )
        fitting = Fitting(self, strata)
        posterior = fitting.posterior(alpha, rng)
        checks = fitting.checked(posterior, rng)
        if reason_to_withhold(checks.cautions):
            return replace(checks, per_proxy={}), [checks] * len(strata)
        probability, details = posterior.of_all(margin)
        details |= with_prior(checks, "theta", margin) | checks.details
        if (new := posterior.chains.variables.get("theta_new")) is not None:
            details["probability_new"] = float(np.mean(np.atleast_3d(new).min(axis=-1) > margin))
            details |= {f"{k}_new": x for k, x in with_prior(checks, "theta_new", margin).items()}
        overall = replace(
            checks, probability=probability, interval="equal-tailed posterior", details=details
        )
        each = []
        for g, notes in enumerate(fitting.conflicts(checks)):
            unpooled = unpooled_probability(fitting.contrasts[g], margin, rng)
            bare = posterior.of_stratum(g, margin, unpooled)
            details = with_prior(checks, "theta", margin, g) | bare.details
            each.append(replace(bare, details=details, cautions=notes))
        return overall, each

    def _overrides(self, name: str) -> bool:
        return getattr(type(self), name) is not getattr(Bayes, name)

    def _hierarchy(self, strata: Sequence[Differences]) -> Hierarchy:
        c = self.prior_scale or max(differences.prior_scale for differences in strata)
        return Hierarchy(c, self.pooling, self.priors or {})


@dataclass(frozen=True)
class BayesExact(Bayes):
    """The method `"bayes-exact"`. It has only the options that the exact sampler takes."""

    name: ClassVar[str] = "bayes-exact"
    tune: int = field(default=_TUNE, init=False)
    target_accept: float = field(default=_TARGET_ACCEPT, init=False)
    sampler: Sampler = field(default="exact", init=False)
