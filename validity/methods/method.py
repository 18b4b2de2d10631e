"""The protocol that every method follows, and the evidence that it returns."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol

import numpy as np

from validity.errors import InputError
from validity.methods.draws import Draws
from validity.runtime.caution import Caution
from validity.runtime.describing import DRAWS, library_versions
from validity.scoring.curves.splits import CrossFit, Holdout
from validity.scoring.differences import Differences

# The default for `supports`. It never grows, so that a plug-in cannot claim a later feature.
ON_MEANS = frozenset({"skill", "weights", "clusters", "margin", "observed"})
# What the built-in methods support that use only the means and their covariance.
ON_ANY_SCALE = ON_MEANS | {"concordance"}
# And those that never resample the units.
ON_ANY_DESIGN = ON_ANY_SCALE | {"survey", "counts"}


@dataclass(frozen=True, kw_only=True, eq=False)
class Evidence:
    """What a method found. It has either a p-value or a probability.

    Attributes:
        p_value: The one-sided p-value for the null hypothesis of no discriminance.
        probability: The posterior probability of discriminance.
        description: What was done, as a phrase such as "a one-sided paired t-test".
        tests: What the verdict rests on: `"means"`, `"signed ranks"` or `"mean rank"`.
        per_proxy: Any of `estimate`, `std_error`, `lower`, `upper`, `p_value` and `probability`,
            each an array with a value for each proxy. For any of the first four that it lacks, a
            result shows the t-test's.
        interval: The kind of the intervals in `per_proxy`.
        details: The method's own numbers, arrays and DataFrames, by name. A result shows a Bayesian
            method's `prior_probability`, which is NaN under an improper prior, and its methods
            paragraph quotes `model`, a sentence or two on the likelihood and the priors.
        cautions: What the method itself has to warn of. If its sampler fails, a probability of NaN
            with `Caution("convergence", why)` withholds the verdict.
        draws: For a method that samples, what `pymc.sample` returns. It is kept as plain arrays.
    """

    p_value: float | None = None
    probability: float | None = None
    description: str = ""
    tests: str = "means"
    per_proxy: dict[str, np.ndarray] = field(default_factory=dict)
    interval: str = "t"
    details: dict[str, Any] = field(default_factory=dict, repr=False)
    cautions: tuple[Caution, ...] = ()
    draws: Draws | None = field(default=None, metadata=DRAWS, repr=False)

    def __post_init__(self) -> None:
        if hasattr(self.draws, "posterior"):
            object.__setattr__(self, "draws", Draws.from_arviz(self.draws))

    @property
    def posterior(self) -> Any:
        """The draws as an ArviZ object, or `None` for a method that keeps none."""
        return None if self.draws is None else self.draws.to_arviz()

    def passes(self, alpha: float) -> bool:
        """Whether p ≤ alpha, or the probability is at least 1 − alpha."""
        if self.p_value is not None:
            return bool(self.p_value <= alpha)
        return self.probability is not None and bool(self.probability >= 1 - alpha)


class Method(Protocol):
    """A way to turn `Differences` into `Evidence`. Subclass it to inherit the defaults.

    Attributes:
        name: The name shown in results.
        default_split: The split that `split=None` stands for, where a curve is fitted.
        supports: Which of `"skill"`, `"weights"`, `"clusters"`, `"margin"` and `"observed"` the
            method handles. The default is all of them, which is right for a method that takes its
            means and their covariance from `Differences`. Such a method may add `"concordance"`,
            and `"survey"` if it reads nothing else. `"skill"` covers the balanced scale, and
            `"observed"` covers censored and mislabelled outcomes. One that reads only
            `bin_counts` lists `"balanced"` in place of `"skill"`, and then takes no other scale.
            It may add `"counts"`. If it reads a proxy in every bin and not in runs, the attribute
            `fine_bins = True` has `simulate` use that truth.
        bayesian: Whether the evidence is a probability and not a p-value.
        assumes: A few words for `compare_methods`, such as "a normal estimate".
    """

    name: ClassVar[str]
    default_split: ClassVar[CrossFit | Holdout] = CrossFit()
    supports: ClassVar[Collection[str]] = ON_MEANS
    bayesian: ClassVar[bool] = False
    assumes: ClassVar[str] = ""

    def test(
        self, differences: Differences, *, alpha: float, margin: float, rng: np.random.Generator
    ) -> Evidence:
        """Weigh the evidence that every contrast exceeds `margin`, drawing only from `rng`."""
        ...


def shortcut(method: Method, name: str) -> Callable[..., Any] | None:
    """A method's optional quicker way to what `test` gives, unless a subclass has replaced `test`.

    `at_margins(differences, *, alpha, rng)` does the work that no margin changes, and returns a
    function from a margin to its evidence. `without_checks()` returns a method with the same
    p-value or probability, which skips the work that only its details need.
    `pool(strata, *, alpha, margin, rng)` gives the evidence for all the strata and for each.
    """
    for ancestor in type(method).__mro__:
        if name in vars(ancestor):
            return getattr(method, name)
        if "test" in vars(ancestor):
            break
    return None


def reads_finely(method: Method) -> bool:
    """Whether it says, by `fine_bins`, that it estimates a proxy's skill in bins and not runs."""
    return getattr(method, "fine_bins", False)


def versions_with(*methods: Method) -> dict[str, str]:
    """The versions to record, with those of any `packages` that a method says it runs on."""
    return library_versions(*(name for m in methods for name in getattr(m, "packages", ())))


def refuse_too_few(count: int, what: str, alpha: float, sides: int) -> None:
    """The most extreme of `count` draws marks a tail of 1 / (count + 1), and no smaller one."""
    needed = math.ceil(sides / alpha - 1e-9) - 1
    if count < needed:
        raise InputError(
            f"{count:,} {what} cannot reach the tail that alpha = {alpha:g} asks for. "
            f'Take at least {needed:,}, or use method="t".'
        )
