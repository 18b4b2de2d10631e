"""A scenario: a way to generate data, the analysis that suits it, and the truth."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, get_args

import numpy as np

from validity.data.kinds import OutcomeSpec
from validity.errors import InputError, finite_number, one_of, proportion, whole_number
from validity.methods.method import Method
from validity.methods.registry import handles
from validity.results.code import made_by
from validity.runtime.option import refuse_unknown
from validity.scoring.curves.scales import SCALES
from validity.scoring.losses import Loss
from validity.scoring.sample import Outcomes, Sample, ordered_outcomes
from validity.studies.falsification.analysis import Analysis
from validity.studies.falsification.options import OPTIONS
from validity.studies.simulation import factorial
from validity.studies.simulation.grid_population import GridPopulation
from validity.studies.simulation.population import Curve, Population, logistic_curve
from validity.studies.simulation.recorded_cases import GIVEN_AGE, Recording, recorded_at_random
from validity.studies.simulation.recording import Recorded
from validity.studies.simulation.search import random_population

Truth = Mapping[str, float | Sequence[float] | np.ndarray]
Factors = Mapping[str, str | float]


@dataclass(frozen=True, eq=False)
class Scenario:
    """A source of simulated data sets, for `simulate` and `power`.

    Attributes:
        name: The name shown in results.
        generate: A function of `(n, rng)` that returns a table of about n rows, drawing only from
            the NumPy generator `rng`.
        score: The table's column of scores.
        permissible: Its permissible proxies.
        impermissible: Its impermissible outcome.
        options: Arguments of `falsify` that this design needs, such as `{"cluster": "site"}`.
        truth: The true contrasts by scale, such as `{"balanced": [0.0, 0.02]}`, or a function that
            gives them from the loss `f(y, p)` and the calibration's name, which is `"bins"` on the
            balanced scale. A scale that is not given is estimated from one very large draw.
        n: The size that the scenario is meant for, which `simulate` takes with `n="own"`.
        factors: What sets it apart in a study, such as `{"link": "probit", "slope": 0.5}`. Each
            factor becomes a column of the results, and a panel or an axis of their plots.
    """

    name: str
    generate: Callable[[int, np.random.Generator], Any]
    score: str = field(default="score", kw_only=True)
    permissible: Outcomes = field(default="permissible", kw_only=True)
    impermissible: OutcomeSpec = field(default="impermissible", kw_only=True)
    options: Mapping[str, Any] = field(default_factory=dict, kw_only=True)
    truth: Truth | Callable[[Loss, str], Truth] = field(default_factory=dict, kw_only=True)
    n: int = field(default=2_000, kw_only=True)
    factors: Factors = field(default_factory=dict, kw_only=True)

    def __post_init__(self) -> None:
        if not callable(self.generate):
            raise InputError("A scenario's `generate` must be a function of (n, rng).")
        refuse_unknown(self.options, [name for name in OPTIONS if name not in ("method", "seed")])
        ordered_outcomes(self.permissible, self.impermissible)
        if not callable(self.truth):
            if not isinstance(self.truth, Mapping):
                raise InputError('A scenario\'s `truth` goes by scale, as in {"balanced": 0}.')
            for scale in self.truth:
                one_of("scale in `truth`", scale, SCALES)
        object.__setattr__(self, "factors", _checked_factors(self.factors))

    def __str__(self) -> str:
        return self.name

    @classmethod
    def logistic(
        cls,
        name: str,
        outcomes: Sequence[tuple[float, float]],
        *,
        cluster_size: int | None = None,
        correlation: float = 0.5,
        keep_events: float | None = None,
        factors: Factors | None = None,
    ) -> "Scenario":
        """A standard normal score, and outcomes with P(y = 1) = logistic(a + slope·score).

        The outcomes are independent given the score, and the true contrasts come from quadrature.

        Args:
            name: The name shown in results.
            outcomes: Each outcome's (base rate, slope), the impermissible one first.
            cluster_size: Draw the rows in clusters of this size.
            correlation: Within a cluster, that of the scores and of each outcome's latent noise.
            keep_events: Sample the rows in which the impermissible outcome is 1 with this
                probability, and give sampling weights.
            factors: As in `Scenario`.
        """
        if len(outcomes) < 2 or any(np.shape(outcome) != (2,) for outcome in outcomes):
            raise InputError("`outcomes` must be two or more pairs of (base rate, slope).")
        curves = [
            logistic_curve(proportion("A base rate", rate), finite_number("A slope", slope))
            for rate, slope in outcomes
        ]
        design: dict[str, object] = {
            "cluster_size": cluster_size,
            "correlation": correlation,
            "keep_events": keep_events,
        }
        made = of_curves(
            name,
            curves,
            cluster_size=None
            if cluster_size is None
            else whole_number("cluster_size", cluster_size, 1, 10**6),
            correlation=proportion("correlation", correlation),
            keep_events=None if keep_events is None else proportion("keep_events", keep_events),
        )
        if factors is not None:
            made, design["factors"] = replace(made, factors=factors), factors
        return made_by(made, "Scenario.logistic", name, outcomes, **design)

    @classmethod
    def grid(
        cls,
        *,
        base_rate: float | Sequence[float] = 0.5,
        skill: float | Sequence[float] = 0.1,
        gap: float | Sequence[float] = 0.0,
        shape: str | Sequence[str] = "line",
        proxies: int | Sequence[int] = 1,
        proxy_rate: float | Sequence[float] = 0.5,
        dependence: float | Sequence[float] = 0.0,
        clusters: int | Sequence[int] = 0,
        icc: float | Sequence[float] = factorial.USUAL_ICC,
    ) -> list["Scenario"]:
        """A scenario for each combination of the levels, with slopes solved to give its skills.

        The score is standard normal, and the outcomes are binary. Each factor takes one level or
        several. A name such as `"grid, gap 0.05, shape U"` stands for one of these scenarios.

        Args:
            base_rate: The impermissible outcome's.
            skill: Its balanced skill, in 50 bins.
            gap: Each proxy's lead over that skill, which is the true contrast with unlimited rows.
                At 0 or less a pass is an error.
            shape: Of its log odds in the score z: a `"line"`, a `"hinge"` or a `"step"` at the
                median, a `"band"` in the middle fifth, a `"U"` in z², or a `"wave"` of two periods
                in the rank. A proxy's are a line.
            proxies: How many there are. They have the same curve.
            proxy_rate: Their base rate.
            dependence: The correlation of the outcomes' latent normal noises, given the score.
            clusters: How many equal clusters the rows come in, or 0 for independent rows.
            icc: Within a cluster, the correlation of the scores and of each outcome's noise.

        Raises:
            InputError: If no slope gives some cell its skill. It says how much can be reached.

        Examples:
            >>> [x.name for x in v.Scenario.grid(gap=[0, 0.05], shape="U")]
            ['grid, shape U', 'grid, gap 0.05, shape U']
        """
        levels = {"base_rate": base_rate, "skill": skill, "gap": gap, "shape": shape}
        levels |= {"proxies": proxies, "proxy_rate": proxy_rate, "dependence": dependence}
        return of_grid(levels | {"clusters": clusters, "icc": icc})

    @classmethod
    def random(
        cls, number: int, *, gap: float = 0.0, recording: Recording | None = None
    ) -> "Scenario":
        """A population drawn at random, in which the score's true skills are known.

        The number fixes the score's distribution and ties, each outcome's link, shape and base
        rate, their dependence, 1 to 5 proxies, any clusters and weights, and a size `n` from 200 to
        20,000. The name `"random-17"` stands for `Scenario.random(17)`, and `"random-17, gap 0.05"`
        adds a gap. `print(scenario.generate)` describes it.

        Args:
            number: Which population, from 0.
            gap: By how much the lowest balanced skill of a proxy's whole curve exceeds that of the
                impermissible outcome in 50 bins. At 0 a pass is an error. Given age, the skills
                are the log loss's, and the bins are 100.
            recording: How the data hide those skills, which the scenario's analysis undoes:
                `"censored"`, `"mislabelled"`, `"unseen"`, `"survey"`, `"age"` for a covariate,
                `"ordinal"`, or `"combined"` for a censored outcome in a survey given age. By name
                it is `"random-17, censored"`.
        """
        if not 0 <= finite_number("gap", gap) <= 0.3:
            raise InputError(f"gap must be from 0 to 0.3, not {gap!r}.")
        number = whole_number("number", number, 0, 10**9)
        # Given age the test does not balance the classes, so it is the log loss's skills that tie.
        population, n = random_population(number, gap, balanced=recording not in GIVEN_AGE)
        name = ", ".join(
            filter(None, [f"random-{number}", recording, f"gap {gap:g}" if gap else ""])
        )
        if recording is None:
            made = of_population(name, population, n)
        else:
            one_of("recording", recording, get_args(Recording))
            made = of_recorded(name, recorded_at_random(population, n, number, recording), n)
        return made_by(made, "Scenario.random", number, gap=gap, recording=recording)

    def _options_for(self, method: Method) -> dict[str, Any]:
        """The options, without a scale that the method cannot take."""
        options = dict(self.options)
        if not handles(method, options.get("scale") or "loss"):
            options.pop("scale", None)
        return options

    def _sample(self, n: int, rng: np.random.Generator, analysis: Analysis) -> Sample:
        outcomes = ordered_outcomes(self.permissible, self.impermissible)
        return analysis.read(self.generate(n, rng), [self.score], outcomes)


def _checked_factors(factors: object) -> dict[str, Any]:
    if not isinstance(factors, Mapping) or not all(isinstance(x, str) and x for x in factors):
        raise InputError('`factors` must map names to levels, as in {"slope": 0.5}.')
    plain = {k: x.item() if isinstance(x, np.generic) else x for k, x in factors.items()}
    for name, level in plain.items():
        if not isinstance(level, str | int | float) or level != level or level in (np.inf, -np.inf):
            raise InputError(
                f"A scenario has one level of the factor {name!r}: text or a finite number, and "
                f"not {level!r}. Make a scenario for each level."
            )
    return plain


def of_grid(levels: Mapping[str, object]) -> list[Scenario]:
    scenarios = []
    for cell in factorial.cells_of(levels):
        made = of_population(factorial.name_of(cell), factorial.population_of(cell), 2_000)
        scenarios.append(made := replace(made, factors=cell))
        object.__setattr__(made, "_code", repr(made.name))
    return scenarios


def of_curves(
    name: str, curves: Sequence[Curve], options: Mapping[str, Any] | None = None, **design: Any
) -> Scenario:
    population = Population(tuple(curves), **design)
    return Scenario(
        name,
        population.draw,
        permissible=population.names[1:],
        options=population.options | dict(options or {}),
        truth=population.truth,
    )


def of_population(name: str, population: GridPopulation, n: int, **options: Any) -> Scenario:
    return of_recorded(name, Recorded(population, options=options), n)


def of_recorded(name: str, recorded: Recorded, n: int = 2_000) -> Scenario:
    population = recorded.population
    first, *proxies = (recorded.outcomes.get(name, name) for name in population.names)
    options = population.options | recorded.options
    return Scenario(
        name,
        population,
        permissible=proxies,
        impermissible=first,
        options={option: value for option, value in options.items() if value is not None},
        truth=recorded.truth,
        n=n,
    )
