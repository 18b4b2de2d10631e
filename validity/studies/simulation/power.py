"""Power at given sizes, and the size that reaches a target power."""

import math
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Any, Unpack

import numpy as np
import pandas as pd

from validity.data.kinds import OutcomeSpec
from validity.data.table import TableLike, distinct_list
from validity.errors import InputError, proportion, whole_number
from validity.methods.method import versions_with
from validity.methods.registry import resolve_method
from validity.results import marks
from validity.results.base import Result
from validity.results.marks import Axes, with_bars
from validity.results.plot import Plot
from validity.results.study import study
from validity.results.summary import Section, Summary, drop_empty_columns
from validity.runtime import limits
from validity.runtime.caution import Caution
from validity.runtime.quiet import no_warnings
from validity.runtime.text import level, number
from validity.scoring.losses import BrierLoss
from validity.scoring.sample import Outcomes, ordered_outcomes
from validity.studies.falsification import findings, grounds, prose
from validity.studies.falsification.analysis import Analysis, analysis_of
from validity.studies.falsification.judgement import judge
from validity.studies.falsification.options import Options
from validity.studies.falsification.recording_prose import where_sentences
from validity.studies.falsification.scorer import scorer_of
from validity.studies.simulation.catalogue import resolve_scenario
from validity.studies.simulation.pilot import Pilot, PilotScenario
from validity.studies.simulation.pilot_doubt import PilotDoubt
from validity.studies.simulation.scenario import Scenario
from validity.studies.simulation.simulate import SimulationResult, simulate
from validity.studies.simulation.truth import Truths

_NORMAL = NormalDist()
_FIRST_SIZE = 1_000
_AIM = "clean_pass_rate"  # The verdict, which for the paper's methods the default test must back.
# A pilot need not be large enough for a verdict of its own.
_OF_ITS_SIZE = ("few_events", "few_clusters")
_COLUMNS = {
    "n": "n",
    "pass_rate": "power",
    "pass_rate_error": "power_error",
    "clean_pass_rate": "clean_power",
    "clean_pass_rate_error": "clean_power_error",
    "withheld_rate": "withheld_rate",
    "failed": "failed",
}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class PowerResult(Result):
    """What `power` returns.

    Its `table` has a row for each size `n` that was simulated. `power` is the verdict's.
    `clean_power` differs from it only for the paper's three methods, and is the chance that the
    default test backs their pass. Each has its Monte Carlo error. Replicates that `failed`, and the
    `withheld_rate`, count against both. From pilot data, `pilot_lower` and `pilot_upper` are the
    ends of an interval for `clean_power`, from the pilot's sampling error and Monte Carlo error.

    Attributes:
        sample_size: The rows at which `clean_power` reaches the target, or `None` without a target
            or if it cannot be reached.
        sample_size_lower: The lower end of its interval, from the same errors.
        sample_size_upper: The upper end, or `None` if the pilot cannot rule out a contrast of 0.
        truth: The smallest true contrast with unlimited rows. For pilot data it is that of the
            curves that were fitted to them.
    """

    sample_size: int | None = None
    sample_size_lower: int | None = None
    sample_size_upper: int | None = None
    truth: float

    def summary(self) -> Summary:
        settings, target = self.settings, self.settings["target"]
        table, source, last = self.table, settings["scenario"], self.table.iloc[-1]
        interval = f"{level(self._alpha)} interval"
        # Version 0.1.0 aimed at the method's own decision, and resampled a pilot's rows unchanged.
        is_current = "aim" in settings
        backed = ""
        if table["clean_power"].equals(table["power"]):
            table = table.drop(columns=["clean_power", "clean_power_error"])
        elif is_current:
            backed = ", for a pass that the default test backs,"
        if target is None:
            rate = last[settings.get("aim", "power")]
            headline = f"The pass rate{backed} is {rate:.1%} at {int(last['n']):,} rows"
            if is_current and source is None:
                headline += f" ({interval} {last['pilot_lower']:.1%} to {last['pilot_upper']:.1%})"
        elif self.sample_size is None:
            headline = f"A power of {target:g}{backed} cannot be reached"
            if source is None:
                headline += " at the pilot's estimates"
        else:
            upper = "no limit" if self.sample_size_upper is None else f"{self.sample_size_upper:,}"
            headline = (
                f"A power of {target:g}{backed} needs about {self.sample_size:,} rows "
                f"({interval} {self.sample_size_lower:,} to {upper})"
            )
        if source is not None:
            source = f"the scenario {source!r}"
        else:
            source = f"{'smooth curves fitted to' if is_current else 'resampling'} the pilot data"
        design = (
            f"{settings['replicates']:,} data sets of each size from {source}, tested by the "
            f"method {settings['method']['name']!r} on the {settings['scale']} scale at alpha = "
            f"{self._alpha:g}"
        )
        return Summary(
            "Power",
            f"{headline}.",
            (
                prose.question(settings),
                f"{design}.",
                *where_sentences(settings),
                f"The smallest contrast is {number(self.truth)}.",
            ),
            (
                Section(
                    "Power by size",
                    drop_empty_columns(table),
                    "The errors are Monte Carlo errors.",
                ),
            ),
            f"We simulated {design}, in validity {self.versions['validity']} with seed "
            f"{settings['seed']}, to find the power of the falsification test of {prose.PAPER}."
            + (
                ""
                if target is None
                else " The sample size comes from a probit fit of the passes on √n."
            ),
            "Power is the chance of a pass, and holds only for data like those simulated.",
            results=" ".join([f"{headline}.", *self._findings()]),
        )

    def _findings(self) -> Iterator[str]:
        rate = self.settings.get("aim", "power")
        rates = (
            f"{x[rate]:.4f} at {x['n']:,} rows (Monte Carlo error {x[f'{rate}_error']:.4f})"
            for x in self.table.to_dict("records")
        )
        yield (
            f"With a smallest contrast of {number(self.truth)} on the {self.settings['scale']} "
            f"scale, the simulated rate was {findings.listed(rates)}."
        )


def _power(result: PowerResult, ax: Axes) -> None:
    table, rates = result.table, {"the verdict": "power"}
    if not table["clean_power"].equals(table["power"]):
        rates["a clean pass"] = "clean_power"
    lines = pd.concat(with_bars(table, rate).assign(of=name) for name, rate in rates.items())
    for _, rows, look in marks.by_group(lines, "of"):
        every = max(1, len(rows) // 12)
        ax.plot(rows["n"], rows["estimate"], markersize=4, markevery=every, **look)
        ax.vlines(rows["n"], rows["lower"], rows["upper"], color=look["color"], alpha=0.5)
    marks.group_legend(ax, lines, "of")
    ax.fill_between(
        table["n"], table["pilot_lower"], table["pilot_upper"], color="#DDDDDD", zorder=-1
    )
    if result.settings["target"] is not None:
        marks.reference(ax.axhline, result.settings["target"])
    if result.sample_size is not None:
        marks.reference(ax.axvline, result.sample_size, dashed=False)
    ax.set(xlabel="Rows", ylabel="Power, ± 2 Monte Carlo errors", ylim=(-0.03, 1.03))


_POWER = (
    "Power by size. Any lines mark the target and the size that reaches it, and any band shows the "
    "doubt that the pilot data leave."
)


@study(plots={"power": Plot(_power, _POWER)})
def power(
    source: str | Scenario | TableLike,
    *,
    n: int | Sequence[int] | None = None,
    target: float | None = None,
    replicates: int = 1_000,
    max_n: int = 100_000,
    score: str | None = None,
    permissible: Outcomes | None = None,
    impermissible: OutcomeSpec | None = None,
    n_jobs: int | None = None,
    scheduler: object = None,
    resume: str | os.PathLike[str] | None = None,
    **options: Unpack[Options],
) -> PowerResult:
    """Simulate the power at given sizes, and find the size for a target power.

    Args:
        source: A scenario or its name, or a table of pilot data to fit curves to.
        n: The sizes at which to give the power.
        target: The power to reach. With neither `n` nor `target`, it is 0.8.
        replicates: The data sets of each size.
        max_n: The largest size to try for the target.
        score: For pilot data, as in `falsify`.
        permissible: For pilot data, as in `falsify`.
        impermissible: For pilot data, as in `falsify`.
        n_jobs: As in `simulate`.
        scheduler: As in `simulate`.
        resume: As in `simulate`.
        **options: The other arguments of `falsify`.

    Examples:
        >>> result = v.power("small_gap", n=[500, 4_000], replicates=50)
        >>> result.table["power"].is_monotonic_increasing
        True

    References:
        Morris et al. (2019).
    """
    target = 0.8 if n is None and target is None else target
    sizes = [] if n is None else distinct_list(n, "n")
    whole_number("max_n", max_n, limits.FEWEST_ROWS, limits.ROWS)
    named = [score, permissible, impermissible]
    doubt, unreachable = None, None
    cautions: list[Caution] = []
    if isinstance(source, str | Scenario):
        if any(name is not None for name in named):
            raise InputError("A scenario names its own columns. For pilot data, pass the table.")
        scenario = resolve_scenario(source)
        analysis = analysis_of(
            {**scenario._options_for(resolve_method(options.get("method", "t"))), **options}
        )
        outcomes = ordered_outcomes(scenario.permissible, scenario.impermissible)
    else:
        if score is None or permissible is None or impermissible is None:
            raise InputError("Pilot data need `score`, `permissible` and `impermissible`.")
        analysis, outcomes = analysis_of(options), ordered_outcomes(permissible, impermissible)
        if analysis.scale == "correlation":
            raise InputError(
                "Draws from a pilot keep its bins and not its correlations, so they cannot plan "
                'for the correlation scale. Give a Scenario, or use method="t".'
            )
        scorer = scorer_of(source, score, outcomes, analysis)
        pilot, judgement = Pilot(scorer.sample, analysis.is_fitted), judge(scorer, analysis)
        doubt = PilotDoubt(pilot, analysis, judgement.differences.contrast)
        scenario = PilotScenario(
            "pilot",
            pilot.draw,
            permissible=outcomes[1:],
            options={"where": analysis.where, "counts": analysis.counts},
            truth={"balanced": doubt.contrasts},
        )
        cautions += [x for x in judgement.cautions if x.code not in _OF_ITS_SIZE]
        if reversals := list(grounds.against_a_pass(scorer, analysis)):
            cautions += reversals
            unreachable = "The pilot's score runs the wrong way for a proxy"
    if target is not None and not analysis.alpha < proportion("target", target):
        raise InputError(f"target must be above alpha ({analysis.alpha:g}), not {target:g}.")

    truths = Truths(scenario)
    truth = truths.of(analysis).contrasts
    unreachable = unreachable or _why_unreachable(truths, analysis, target)
    # With the truth supplied, no size has to estimate it again.
    question = {"where": analysis.where, "given": analysis.given, "counts": analysis.counts}
    known = replace(
        scenario, truth={analysis.scale: truth}, options={**scenario.options, **question}
    )
    runs: dict[int, SimulationResult] = {}
    passed_on: dict[str, Any] = {key: value for key, value in options.items() if key != "method"}
    passed_on |= {
        "scale": analysis.scale,
        "replicates": replicates,
        "n_jobs": n_jobs,
        "scheduler": scheduler,
        "resume": resume,
    }

    def at(size: int) -> pd.Series:
        if size not in runs:
            runs[size] = simulate(known, analysis.method, n=size, **passed_on)
        return runs[size].table.iloc[0]

    for size in sizes or [min(_FIRST_SIZE, max_n)]:
        at(size)
    reached = None
    if unreachable is not None:
        message = f"{unreachable}, so a pass would be an error and no number of rows gives power."
        if doubt is not None:
            message += " That is the pilot's estimate: `pilot_upper` shows what it still allows."
        cautions.append(Caution("unreachable", message))
    elif target is not None and not (reached := _size_for(at, target, analysis.alpha, max_n)):
        message = f"The power is {at(max_n)[_AIM]:.3f} at max_n = {max_n:,} rows."
        cautions.append(Caution("unreachable", f"{message} Raise max_n or lower the target."))

    table = pd.concat([runs[size].table for size in sorted(runs)], ignore_index=True)
    table = table[list(_COLUMNS)].rename(columns=_COLUMNS)
    table[["pilot_lower", "pilot_upper"]] = [
        (math.nan, math.nan) if doubt is None else doubt.of_power(row, replicates)
        for _, row in table.iterrows()
    ]
    sample_size: dict[str, Any] = {}
    if reached is not None and target is not None:
        needed, error = reached
        reach = _NORMAL.inv_cdf(1 - analysis.alpha / 2) * error
        lower, upper = (
            (needed / (1 + reach) ** 2, needed / (1 - reach) ** 2 if reach < 1 else math.inf)
            if doubt is None
            else doubt.of_size(needed, target, table, replicates)
        )
        sample_size = {
            "sample_size": math.ceil(needed),
            "sample_size_lower": math.floor(lower),
            "sample_size_upper": None if math.isinf(upper) else math.ceil(upper),
        }
    more: dict[str, Any] = {"target": target, "replicates": replicates, "max_n": max_n, "n": sizes}
    more |= {"aim": _COLUMNS[_AIM], "scenario": scenario.name if doubt is None else None}
    return PowerResult(
        table=table,
        truth=float(truth.min()),
        **sample_size,
        cautions=tuple(
            dict.fromkeys([*cautions, *(c for size in sorted(runs) for c in runs[size].cautions)])
        ),
        settings=analysis.described(score or scenario.score, outcomes, **more),
        versions=versions_with(analysis.method),
    )


def _why_unreachable(truths: Truths, analysis: Analysis, target: float | None) -> str | None:
    if (truth := truths.of(analysis)).is_null(analysis.margin):
        return f"The smallest contrast is {number(truth.contrasts.min())}, not above the margin"
    # The verdict needs the default test too, and a search for the target would run to max_n.
    if target is None or analysis.given:
        return None
    if (truth := truths.of(replace(analysis, scale="balanced", loss=BrierLoss()))).is_null(0):
        return (
            f"The default test's smallest contrast is {number(truth.contrasts.min())}, not above 0"
        )
    return None


def _size_for(
    at: Callable[[int], pd.Series], target: float, alpha: float, max_n: int
) -> tuple[float, float] | None:
    """The size that reaches the target and the relative error of its root, or `None`.

    probit(power) − probit(alpha) grows about as √n. That guides the search to the target, and a
    probit fit at sizes on either side of it gives the answer.
    """

    def allowed(size: float) -> int:
        return int(np.clip(round(size), limits.FEWEST_ROWS, max_n))

    def drift(share: float) -> float:
        return max(_NORMAL.inv_cdf(np.clip(share, 1e-3, 1 - 1e-3)) - _NORMAL.inv_cdf(alpha), 1e-9)

    size, low, high = allowed(_FIRST_SIZE), 0, math.inf
    for _ in range(12):
        rate = at(size)[_AIM]
        low, high = (size, high) if rate < target else (low, size)
        if low == max_n:
            return None
        step = np.clip((drift(target) / drift(rate)) ** 2, 1 / 8, 8)
        wanted = size * step if low < size * step < high else math.sqrt(low * high)
        close, size = abs(wanted / size - 1) < 0.15, allowed(wanted)
        if close:
            break
    near = pd.DataFrame([at(s) for s in {allowed(size * f) for f in (0.7, 1, 1.4)}])
    root, error = _probit_root(near.sort_values("n"), target)
    fitted = math.sqrt(near["n"].min() / 2) <= root <= math.sqrt(near["n"].max() * 2)
    if fitted and root**2 <= max_n:
        return max(root**2, limits.FEWEST_ROWS), error / root
    # The rates are too flat or too noisy to fit, so a size that reached the target must serve.
    tried = [*sorted(near["n"]), int(min(high, max_n))]
    reached = next((size for size in tried if at(size)[_AIM] >= target), None)
    return None if reached is None else (reached, 0.5 * abs(1 - math.sqrt(low / reached)))


def _probit_root(rates: pd.DataFrame, target: float) -> tuple[float, float]:
    """Where a probit line in √n reaches the target, with its standard error by the delta method."""
    from statsmodels.genmod.families import Binomial, links
    from statsmodels.genmod.generalized_linear_model import GLM

    design = np.column_stack([np.ones(len(rates)), np.sqrt(rates["n"].to_numpy(float))])
    passes, total = (rates[column].to_numpy(float) for column in (_AIM, "replicates"))
    with no_warnings():
        fit = GLM(passes, design, Binomial(links.Probit()), var_weights=total).fit()
        intercept, slope = fit.params
        root = (_NORMAL.inv_cdf(target) - intercept) / slope if slope > 0 else math.nan
        gradient = np.array([1, root]) / slope
        return float(root), float(np.sqrt(gradient @ fit.cov_params() @ gradient))
