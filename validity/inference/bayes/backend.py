"""PyMC, nutpie and ArviZ behind plain arrays, so that PyMC 5 and PyMC 6 both work."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

import numpy as np

from validity.errors import InputError
from validity.progress import progress
from validity.quiet import no_warnings

PACKAGES = ("pymc", "nutpie", "arviz")
Arrays = dict[str, np.ndarray]

_compiled: dict[Hashable, Any] = {}


@dataclass(frozen=True, eq=False)
class Chains:
    """The free variables and the sampler's statistics, each with chain and draw as first axes."""

    variables: Arrays
    statistics: Arrays

    def __post_init__(self) -> None:
        for name, values in self.variables.items():
            if not np.isfinite(values).all():
                raise InputError(
                    f"The sampler gave draws of {name} that are not finite, so there is no "
                    'probability to report. Try another prior_scale, or method="bayes-bootstrap".'
                )

    def flat(self, name: str) -> np.ndarray:
        values = self.variables[name]
        return values.reshape(-1, *values.shape[2:])


def require(*packages: str) -> None:
    if lacking := [name for name in packages if find_spec(name) is None]:
        raise InputError(
            f"This needs the bayes extra, and {lacking[0]} is not installed. Run: pip install "
            '"discriminant-validity[bayes]". The method "bayes-bootstrap" works without it.'
        )


@contextmanager
def quietly(*packages: str) -> Iterator[None]:
    """Check that the packages are installed, and keep their warnings from the user."""
    require(*packages)
    with no_warnings():
        yield


def sample(
    key: Hashable, build: Callable[[Arrays], Any], data: Arrays, seed: int, **options: Any
) -> Chains:
    """Run NUTS. The model is compiled once for each `key`, and later fits only swap its data."""
    with quietly(*PACKAGES):
        if key not in _compiled:
            with progress("Compiling the model"):
                _compiled[key] = _compile(build, data)
        import nutpie
        from threadpoolctl import threadpool_limits

        # The chains are threads already, and BLAS threads on tiny matrices would only crowd them.
        with progress("Sampling"), threadpool_limits(1, user_api="blas"):
            # A blocking call would swallow Ctrl-C, and return the unfinished chains.
            sampler = nutpie.sample(
                _compiled[key].with_data(**data),
                seed=seed,
                progress_bar=False,
                save_warmup=False,
                blocking=False,
                **options,
            )
            try:
                trace = sampler.wait()
            except KeyboardInterrupt:
                sampler.cancel()
                raise
    statistics = ("diverging", "energy", "step_size", "n_steps")
    return Chains(
        {name: values.to_numpy() for name, values in trace["posterior"].data_vars.items()},
        {name: trace["sample_stats"][name].to_numpy() for name in statistics},
    )


def _compile(build: Callable[[Arrays], Any], data: Arrays) -> Any:
    import nutpie
    import pytensor

    # Shapes and starting points are computed once, so compiling those functions would only wait.
    with pytensor.config.change_flags(mode="FAST_COMPILE", cxx=""):
        return nutpie.compile_pymc_model(build(data), backend="numba")


def r_hat_and_ess(draws: np.ndarray) -> tuple[float, float]:
    """The rank-normalised R-hat and the bulk effective sample size of a chain × draw array."""
    with quietly("arviz"):
        import arviz

        return float(arviz.rhat(draws)), float(arviz.ess(draws))


def share_error(hits: np.ndarray) -> float:
    """The Monte Carlo error of the share of true values in a chain × draw array."""
    if hits.all() or not hits.any():
        return 0.0
    return float(hits.std() / np.sqrt(r_hat_and_ess(hits.astype(np.float64))[1]))


def to_arviz(
    groups: dict[str, Arrays], dims: dict[str, tuple[str, ...]], coords: dict[str, tuple[str, ...]]
) -> Any:
    with quietly("arviz"):
        import arviz

        labels = {
            "dims": {name: list(axes) for name, axes in dims.items()},
            "coords": {axis: list(values) for axis, values in coords.items()},
        }
        if arviz.__version__.startswith("0."):
            return arviz.from_dict(**groups, **labels)
        return arviz.from_dict(groups, **labels)
