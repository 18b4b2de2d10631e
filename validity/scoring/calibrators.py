"""The choices of calibration, and how a user's own calibrator is taken in."""

import warnings
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np

from validity.errors import InputError
from validity.inputs.outcomes import Kind
from validity.plugins import Registry
from validity.results.base import describe
from validity.scoring.fit import Fit, Predict
from validity.scoring.regression import fit_regression, line_basis, spline_basis
from validity.scoring.steps import fit_bins, fit_isotonic

FitOne = Callable[[np.ndarray, np.ndarray, np.ndarray], Fit]


class Calibrator(Protocol):
    """What `calibration=` takes besides a name or a scikit-learn estimator.

    It serves binary outcomes. To serve others, give it a `kinds` attribute that lists any of
    `"binary"`, `"continuous"` and `"categorical"`.
    """

    def fit(
        self, score: np.ndarray, outcome: np.ndarray, weights: np.ndarray
    ) -> Callable[[np.ndarray], np.ndarray]:
        """Fit one outcome on the calibration rows. Return a function from scores to predictions.

        It is called for each fold and outcome, and the function must not change when it is called
        again. A categorical outcome and its predictions have a column for each class.
        """
        ...


@dataclass(frozen=True, eq=False)
class Calibration:
    """A way to calibrate: a regression on a `basis` of the score, or else whatever `fit` does."""

    name: str
    phrase: str
    kinds: tuple[str, ...] = ("binary", "continuous", "categorical")
    basis: Callable[[np.ndarray], Predict] | None = None
    fit: Callable[[Kind, np.ndarray, np.ndarray, np.ndarray], Fit] | None = None
    own: Any = None

    def fitter(self, kind: Kind, score: np.ndarray) -> FitOne:
        if self.basis is not None:
            return partial(fit_regression, self.basis(score), kind)
        assert self.fit is not None
        return partial(self.fit, kind)

    def described(self) -> dict[str, Any]:
        return (describe(self.own) if self.own is not None else {}) | {"name": self.name}


def _isotonic(kind: Kind, score: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Fit:
    return fit_isotonic(score, y, weights)


def _unchanged(kind: Kind, score: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Fit:
    return Fit(np.asarray)


def _binned(kind: Kind, bins: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Fit:
    return fit_bins(10, bins, y, weights)


# For a score that has been replaced by the number of its decile.
DECILES = Calibration("deciles", "calibration by deciles", fit=_binned)
_PLATT = Calibration("platt", "Platt scaling", basis=line_basis)

CALIBRATORS = Registry(
    "calibration",
    "validity.calibrators",
    {
        "platt": _PLATT,
        "linear": _PLATT,
        "isotonic": Calibration(
            "isotonic", "isotonic calibration", ("binary", "continuous"), fit=_isotonic
        ),
        "spline": Calibration("spline", "spline calibration", basis=spline_basis),
        "none": Calibration("none", "the uncalibrated score", ("binary",), fit=_unchanged),
    },
)


def resolve_calibration(choice: Any, seed: int) -> Calibration:
    found = CALIBRATORS.get(choice)
    if isinstance(found, Calibration):
        return found
    if not callable(getattr(found, "fit", None)):
        raise InputError(
            f'`calibration` must be a name such as "platt" or "none", a scikit-learn estimator, '
            f"or an object with a fit method, not {choice!r}."
        )
    name = choice if isinstance(choice, str) else describe(found)["name"]
    kinds: tuple[str, ...]
    if hasattr(found, "get_params"):
        kinds = ("binary", "categorical") if hasattr(found, "predict_proba") else ("continuous",)
        fit = partial(_fit_estimator, found, seed)
    else:
        kinds, fit = tuple(getattr(found, "kinds", ("binary",))), partial(_fit_own, found)
    return Calibration(name, f"calibration by {name}", kinds, fit=fit, own=found)


def _fit_own(own: Any, kind: Kind, score: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Fit:
    # A copy for each fit, so that a calibrator which keeps its coefficients on itself is safe.
    predict = deepcopy(own).fit(score, y, weights)
    if not callable(predict):
        raise InputError(f"The fit method of {own!r} must return a function of the scores.")
    return Fit(_checked(predict, own, kind, y))


def _fit_estimator(
    estimator: Any, seed: int, kind: Kind, score: np.ndarray, y: np.ndarray, weights: np.ndarray
) -> Fit:
    from sklearn.base import clone
    from sklearn.utils.validation import has_fit_parameter

    model = clone(estimator)
    unseeded = [
        k for k, v in model.get_params().items() if k.endswith("random_state") and v is None
    ]
    model.set_params(**dict.fromkeys(unseeded, seed % 2**32))
    options = {} if np.ptp(weights) == 0 else {"sample_weight": weights / weights.mean()}
    if options and not has_fit_parameter(model, "sample_weight"):
        raise InputError(
            f"The calibrator {estimator!r} takes no sample_weight, and the weights must enter the "
            "calibration. Use an estimator that does, or a built-in calibration."
        )
    with warnings.catch_warnings(action="ignore"):
        model.fit(score[:, None], y.argmax(axis=1) if y.ndim == 2 else y, **options)

    def predict(raw: np.ndarray) -> np.ndarray:
        if kind == "continuous":
            return model.predict(raw[:, None])
        return model.predict_proba(raw[:, None])[:, 1 if kind == "binary" else slice(None)]

    return Fit(_checked(predict, estimator, kind, y))


def _checked(predict: Predict, owner: Any, kind: Kind, y: np.ndarray) -> Predict:
    columns = y.shape[1:]

    def checked(raw: np.ndarray) -> np.ndarray:
        p = np.asarray(predict(raw), dtype=np.float64)
        in_range = np.isfinite(p) if kind == "continuous" else (p >= 0) & (p <= 1)
        if p.shape != (len(raw), *columns) or not in_range.all():
            wanted = "a finite number" if kind == "continuous" else "a probability in [0, 1]"
            raise InputError(f"The calibrator {owner!r} must predict {wanted} for each score.")
        return p

    return checked
