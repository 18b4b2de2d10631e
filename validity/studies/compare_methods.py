"""Every method on the same data, with each disagreement traced to its cause."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Unpack

import numpy as np
import pandas as pd

from validity.data.kinds import OutcomeSpec
from validity.data.table import TableLike
from validity.errors import InputError, reason
from validity.methods.method import versions_with
from validity.methods.registry import METHODS, MethodChoice, labelled_methods
from validity.results import marks
from validity.results.base import Result
from validity.results.marks import Axes
from validity.results.plot import Plot
from validity.results.study import study
from validity.results.summary import Section, Summary, is_withheld
from validity.runtime.caution import gathered
from validity.runtime.describing import describe
from validity.runtime.text import counted, joined, level, p_phrase
from validity.scoring.curves.splits import split_label
from validity.scoring.sample import Outcomes, ordered_outcomes
from validity.studies.falsification import findings, prose
from validity.studies.falsification.analysis import analysis_of
from validity.studies.falsification.disagreement import assumption, estimand, explained
from validity.studies.falsification.judgement import judge, mirrored_p_values
from validity.studies.falsification.options import OptionsButMethod
from validity.studies.falsification.recording_prose import where_sentences
from validity.studies.falsification.scorer import Scorer
from validity.studies.falsification.tallying import tallies_dask

_GAP = 1.5  # Rows between two scales' panels, for an axis and its label.


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class MethodComparison(Result):
    """What `compare_methods` returns.

    Its `table` has a row for each `method`: what it `estimates` and `assumes`, its `scale` and
    `split`, `n`, the smallest contrast's `estimate`, `lower` and `upper`, `p_value`, `probability`
    and `prior_probability`, whether the method itself `passes`, the `default_p_value`, `verdict`,
    `clean_pass`, `withheld` and `cautions`. Its `cautions` explain each disagreement.

    Attributes:
        skipped: Why each method did not run.
        models: Each Bayesian method's likelihood and priors, in words.
        outdone: The proxies that the default test finds the score to predict less well than the
            impermissible outcome.
    """

    kind: ClassVar[str] = "compare_methods"
    skipped: dict[str, str]
    models: dict[str, str] = field(default_factory=dict)
    outdone: tuple[str, ...] = ()

    def summary(self) -> Summary:
        table, weights = self.table, self.settings["weights"]
        weighted = "" if weights is None else f" Weights: {weights!r}."
        models = (f"For {labels}: {model}" for model, labels in _alike(self.models).items())
        return Summary(
            "Comparison of methods",
            f"{self._agreement()} {prose.tally(table, 'test', 'tests')}".lstrip(),
            (
                *prose.against_the_score(self.outdone, self.settings),
                prose.question(self.settings) + weighted,
                *where_sentences(self.settings),
            ),
            (self._answers(), *([self._terms()] if "estimates" in table else [])),
            " ".join(
                [
                    prose.methods_paragraph(self.settings, self.versions),
                    f"We compared the methods {joined(table['method'].unique())} at alpha = "
                    f"{self._alpha:g}.",
                    *self._described(),
                    *self._curves(),
                    *models,
                    *(
                        [f"A probability had to reach {1 - self._alpha:.10g}."]
                        if self.models
                        else []
                    ),
                ]
            ),
            results=" ".join(self._findings()),
        )

    def _described(self) -> Iterator[str]:
        for label, method in self.settings["methods"].items():
            test, source = prose.method_and_source(method["name"])
            yield f"The method {label} was {test}{source.rstrip(',')}."
        if len(unfitted := self.table["n"][self.table["split"] == ""].dropna()):
            yield f"Without a fitted curve, we evaluated {counted(int(unfitted.max()), 'row')}."

    def _curves(self) -> list[str]:
        fitted = self.table[self.table["split"] != ""]
        alike = fitted.groupby(["scale", "split", "n"], sort=False)["method"].unique()
        return [
            f"For {joined(labels)}, the contrast was on the {scale} scale of fitted curves "
            f"({split}), in {counted(n, 'evaluated row')}."
            for (scale, split, n), labels in alike.items()
        ]

    def _findings(self) -> Iterator[str]:
        table = self.table
        yield findings.tally(table, findings.claim(self.settings), "analysis", "analyses")
        labels = (f"{x!r} on the {scale} scale" for x, scale in table[["method", "scale"]].values)
        yield from findings.by_verdict(table, (f"the method {x}" for x in labels), self._alpha)
        yield from filter(None, [self._agreement()])
        yield from prose.against_the_score(self.outdone, self.settings)

    def _agreement(self) -> str:
        """The first two saved formats have no method's own decision."""
        tested = self.table[~is_withheld(self.table)]
        if "passes" not in tested or len(tested) < 2:
            return ""
        passing, failing = (list(tested["method"][tested["passes"] == x]) for x in (True, False))
        if passing and failing:
            return (
                f"The methods disagree: by their own evidence, {joined(passing)} would pass, and "
                f"{joined(failing)} would not."
            )
        which = "The methods" if len(tested) == len(self.table) else "The methods with an answer"
        return f"{which} agree: by its own evidence, {'each' if passing else 'none'} would pass."

    def _answers(self) -> Section:
        table, notes = self.table, [prose.SMALLEST]
        hidden = ["split", "n", "estimates", "assumes"]
        if "estimates" in table:  # One scale is left to the terms.
            hidden += ["default_p_value", *["scale"] * (table["scale"].nunique() == 1)]
            notes.append(f"Intervals are two-sided at {level(self._alpha)}.")
            if table["probability"].notna().any():
                notes.append("Beside a probability, they are the posterior's.")
            if table["scale"].eq("loss").any():
                notes.append("A test of ranks has none of its own, and shows the t-test's.")
            if len(p_values := table["default_p_value"].dropna()):
                notes.append(f"The default test gives {p_phrase(p_values.max(), self._alpha)}.")
            unknown = table["probability"].notna() & table["prior_probability"].isna()
            if labels := joined(table["method"][unknown]):
                notes.append(
                    f"The prior of {labels} is improper or unknown, so has no probability."
                )
        notes += self._curves()
        notes += [f"Skipped {labels}: {why}" for why, labels in _alike(self.skipped).items()]
        return Section("Methods", prose.shown(table, *hidden), " ".join(notes))

    def _terms(self) -> Section:
        known = self.table[self.table["assumes"] != ""]
        notes = [
            f"{joined(labels)} start from one estimate, so none of them is a check on it."
            for labels in known.groupby(["estimates", "split"], sort=False)["method"].agg(list)
            if len(labels) > 1
        ]
        terms = self.table[["method", "estimates", "assumes"]].replace({"assumes": {"": None}})
        return Section("Terms", terms, " ".join(f"The methods {note}" for note in notes))


def _alike(texts: Mapping[str, str]) -> dict[str, str]:
    """Each distinct text, with the labels that have it."""
    return {text: joined(k for k in texts if texts[k] == text) for text in texts.values()}


def _forest(result: MethodComparison, ax: Axes) -> None:
    """The last scale has the axes themselves, and each other has a panel above it."""
    from matplotlib.transforms import Affine2D

    groups = [rows for _, rows in result.table.groupby("scale", sort=False)]
    starts = np.cumsum([0, *(len(rows) + _GAP for rows in groups)])
    labels, places, looks = list[str](), list[float](), {}
    for start, rows in zip(starts, groups, strict=False):
        panel, scale, y = ax, rows["scale"].iloc[0], start + np.arange(len(rows))
        if rows is not groups[-1]:
            upward = Affine2D().scale(1, -1) + ax.get_yaxis_transform()
            panel = ax.inset_axes((0, -y[-1] - 0.5, 1, len(rows)), transform=upward)
            panel.set(ylim=(y[-1] + 0.5, y[0] - 0.5), yticks=[])
            panel.spines[["top", "right"]].set_visible(False)
        for name, look in marks.VERDICTS.items():
            if (has := marks.verdicts(rows) == name).any():
                marks.intervals(panel, y[has], rows[has], look)
                looks[name] = look
        lines = {0: "--"}
        if scale == result.settings.get("margin_scale", scale):
            lines = {result.settings["margin"]: ":"} | lines
        for at, dashes in lines.items():
            panel.vlines(at, y[0] - 0.5, y[-1] + 0.5, marks.GREY, linestyle=dashes, linewidth=0.8)
        label = f"Smallest contrast on the {scale} scale"
        panel.set_xlabel(marks.interval_label(label, result, rows["lower"]))
        labels, places = [*labels, *map(marks.text, rows["method"])], [*places, *y]
    ax.set_yticks(places, labels)
    ax.set_ylim(places[-1] + 0.5, -0.5)
    marks.legend(ax, looks)


_CAPTION = "Each method's verdict, with an axis for each scale. Positive favours discriminance."


@study(plots={"forest": Plot(_forest, _CAPTION, row_height=0.6)})
@tallies_dask
def compare_methods(
    data: TableLike,
    *,
    score: str,
    permissible: Outcomes,
    impermissible: OutcomeSpec,
    methods: Sequence[MethodChoice] | Mapping[str, MethodChoice] | None = None,
    **options: Unpack[OptionsButMethod],
) -> MethodComparison:
    """Give each method's answer in its own terms, and say which assumption parts any that differ.

    Each row equals the `falsify` call with that method, and so is on that method's default scale.

    Args:
        data: As in `falsify`.
        score: As in `falsify`.
        permissible: As in `falsify`.
        impermissible: As in `falsify`.
        methods: Methods, or a mapping from labels to methods. `None` takes all, plug-ins included.
        **options: The other arguments of `falsify`. Each applies to every method, and those that
            refuse it are skipped.

    Examples:
        >>> data = v.datasets.rand()
        >>> result = v.compare_methods(
        ...     data, score="disea", permissible="poor_health", impermissible="free_care",
        ...     methods=["t", "wilcoxon"],
        ... )
        >>> result.table["method"].tolist()
        ['t', 'wilcoxon']

    References:
        Coston (2026); Wilcoxon (1945); Efron and Tibshirani (1993); Rubin (1981).
    """
    reference = analysis_of(options)
    chosen = {m: m for m in METHODS.names()} if methods is None else labelled_methods(methods)
    outcomes = ordered_outcomes(permissible, impermissible)
    scorer = Scorer(reference.read(data, [score], outcomes))
    scorer.differences(reference)  # A fault of the data is an error, not each method's reason.

    rows, cautions, ran, skipped, models = [], [], {}, {}, {}
    outdone: list[str] | None = None
    for label, method in chosen.items():
        try:
            analysis = analysis_of({**options, "method": method})
            judgement = judge(scorer, analysis)
        except Exception as error:  # Another package's method must not stop the rest.
            skipped[label] = reason(error)
            continue
        ran[label], split = (
            analysis.method,
            split_label(analysis.split) if analysis.is_fitted else "",
        )
        rows.append(
            {"method": label, "estimates": estimand(judgement), "assumes": assumption(judgement)}
            | {"scale": analysis.scale, "split": split}
            | judgement.row(with_own=True)
        )
        if outdone is None and judgement.has_grounds:
            mirrored = {"mirrored_p_value": mirrored_p_values(scorer, judgement)}
            outdone = prose.outdone(
                pd.DataFrame(mirrored, judgement.differences.names), analysis.alpha
            )
        cautions.append((label, [*judgement.cautions, *explained(judgement, scorer)]))
        if model := prose.model_of(judgement.evidence):
            models[label] = model
    if not rows:
        raise InputError(f"No method could run. {' '.join(dict.fromkeys(skipped.values()))}")

    settings = reference.described(
        score, outcomes, methods={k: describe(m) for k, m in ran.items()}
    )
    del settings["method"]
    settings["margin_scale"] = settings.pop("scale")
    if options.get("split") is None:
        del settings["split"]
    return MethodComparison(
        table=pd.DataFrame(rows),
        skipped=skipped,
        models=models,
        outdone=tuple(outdone or ()),
        cautions=gathered(cautions),
        settings=settings,
        versions=versions_with(*ran.values()),
    )
