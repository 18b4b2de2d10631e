"""The checked settings of one analysis, and the scoring that analyses with like settings share."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from validity.errors import InputError, checked_seed, finite_number, one_of, proportion, unknown
from validity.inference.method import Method
from validity.inference.registry import refuse_unsupported, resolve_method
from validity.inputs.outcomes import source_columns
from validity.inputs.sample import Sample, read_sample
from validity.inputs.table import as_list, as_table
from validity.results.base import describe, to_jsonable
from validity.scoring.calibrated import calibrate
from validity.scoring.calibrators import Calibration, resolve_calibration
from validity.scoring.held_out import HeldOut, hold_out, refuse_unsuited_loss
from validity.scoring.losses import AnyLoss, described_loss, resolve_loss
from validity.scoring.scales import SCALES
from validity.scoring.splits import checked_split, make_folds

DEFAULTS: dict[str, Any] = {
    "method": "t",
    "scale": "loss",
    "loss": "log",
    "calibration": "platt",
    "split": None,
    "alpha": 0.05,
    "margin": 0.0,
    "cluster": None,
    "weights": None,
    "observed": None,
    "missing": "raise",
    "seed": 0,
}

_NAMING_COLUMNS = (
    *("score", "scores", "permissible", "impermissible", "outcome", "outcomes"),
    *("group", "by", "cluster", "weights"),
)

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True, eq=False)
class Analysis:
    """The options of `falsify`, with each name resolved to its object."""

    method: Method
    scale: str
    loss: AnyLoss
    calibration: Calibration
    split: Any
    alpha: float
    margin: float
    cluster: str | None
    weights: str | None
    observed: Mapping[Any, str] | None
    missing: str
    seed: int

    def read(
        self,
        data: Any,
        scores: Sequence[Any],
        outcomes: Sequence[Any],
        others: Sequence[Any] = (),
        **more: Any,
    ) -> Sample:
        """`others` are the outcomes of a study's other analyses, which `observed` may also name."""
        table = as_table(data)
        return read_sample(
            table,
            scores,
            outcomes,
            weights=self.weights,
            cluster=self.cluster,
            split=self.split,
            observed=observed_among(self.observed, outcomes, others, table.names),
            missing=self.missing,
            **more,
        )

    def described(self, score: Any, outcomes: Sequence[Any], **more: Any) -> dict[str, Any]:
        """A result's settings, for outcomes that have the impermissible one first."""
        own_split = isinstance(self.split, str)
        return to_jsonable(
            {
                "score": score,
                "permissible": [str(outcome) for outcome in outcomes[1:]],
                "impermissible": str(outcomes[0]),
                **vars(self),
                "method": describe(self.method),
                "loss": described_loss(self.loss),
                "calibration": self.calibration.described(),
                "split": {"name": "column", "column": self.split}
                if own_split
                else describe(self.split),
                **more,
            }
        )


def observed_among(
    observed: Any, outcomes: Sequence[Any], others: Sequence[Any], names: list[str]
) -> Any:
    """`observed` without what it says only of the `others`."""
    if not others or not isinstance(observed, Mapping):
        return observed
    elsewhere = _names_of(others, names) - _names_of(outcomes, names)
    return {key: p for key, p in observed.items() if str(key) not in elsewhere}


def _names_of(outcomes: Sequence[Any], names: list[str]) -> set[str]:
    """What `observed` may call these outcomes."""
    found = {str(outcome) for outcome in outcomes}
    for outcome in outcomes:
        with suppress(InputError):
            found.update(source_columns(outcome, names))
    return found


def specs_named(arguments: Mapping[str, Any]) -> list[Any]:
    """The columns, rules and outcomes that a function's arguments name."""
    observed, split = arguments.get("observed"), arguments.get("split")
    given = [split] if isinstance(split, str) else []
    given += observed.values() if isinstance(observed, Mapping) else []
    named = (x for key in _NAMING_COLUMNS for x in as_list(arguments.get(key)))
    return [*given, *(x for x in named if x is not None)]


def refuse_unknown_options(options: Mapping[str, Any], *taken: str) -> None:
    """Allow the options of `falsify`, except those that the calling function sets itself."""
    known = [name for name in DEFAULTS if name not in taken]
    for name in options:
        if name not in known:
            raise unknown("option", name, known)


def analysis_of(options: Mapping[str, Any]) -> Analysis:
    refuse_unknown_options(options)
    given = DEFAULTS | dict(options)
    method, seed = resolve_method(given["method"]), checked_seed(given["seed"])
    margin = finite_number("margin", given["margin"])
    if margin < 0:
        raise InputError(
            f"margin must be 0 or more, not {margin:g}: below 0, a score that predicts the "
            "impermissible outcome best could pass."
        )
    resolved: dict[str, Any] = {
        "method": method,
        "scale": one_of("scale", given["scale"], SCALES),
        "loss": resolve_loss(given["loss"]),
        "calibration": resolve_calibration(given["calibration"], seed),
        "split": method.default_split if given["split"] is None else checked_split(given["split"]),
        "alpha": proportion("alpha", given["alpha"]),
        "margin": margin,
        "missing": one_of("setting for `missing`", given["missing"], ("raise", "drop")),
        "seed": seed,
    }
    analysis = Analysis(**given | resolved)
    used = {
        "skill": analysis.scale == "skill",
        "weights": analysis.weights is not None,
        "clusters": analysis.cluster is not None,
        "margin": margin != 0,
        "observed": bool(analysis.observed),
    }
    refuse_unsupported(method, [feature for feature, is_used in used.items() if is_used])
    return analysis


class Scorer:
    """Scores one prepared sample, doing each split, calibration and loss only once."""

    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        self._done: list[tuple[tuple[Any, ...], Any]] = []

    def held_out(self, analysis: Analysis) -> HeldOut:
        sample, calibration, loss = self.sample, analysis.calibration, analysis.loss
        refuse_unsuited_loss(sample, loss, analysis.scale)
        key: tuple[Any, ...] = (analysis.split, analysis.seed)
        folds = self._once(key, lambda: make_folds(analysis.split, sample, analysis.seed))
        key += (calibration.name, calibration.own)
        calibrated = self._once(key, lambda: calibrate(sample, folds, calibration))
        return self._once((*key, loss), lambda: hold_out(calibrated, loss))

    def _once(self, key: tuple[Any, ...], make: Callable[[], T]) -> T:
        # A list and not a dict, since a user's splitter, calibrator or loss may have no hash.
        for known, value in self._done:
            if known == key:
                return value
        self._done.append((key, made := make()))
        return made
