"""A Markdown page with its tables and figures."""

import inspect
import textwrap
from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

import validity as v
from validity.results import markdown
from validity.results.journal import in_words
from validity.results.labels import Renaming
from validity.results.summary import Section, drop_empty_columns
from validity.studies.falsification.findings import p_is

FOLDER = Path(__file__).parents[1] / "docs" / "case-studies"
ALPHA = 0.05


def p(value: float | None) -> str:
    assert value is not None
    return p_is(value, ALPHA)


def interval(row: pd.Series, estimate: str = "estimate", digits: int = 3) -> str:
    middle, lower, upper = (f"{row[x]:.{digits}f}" for x in (estimate, "lower", "upper"))
    return f"{middle} ({lower} to {upper})"


class Page:
    def __init__(self, folder: Path, script: str, title: str) -> None:
        self.path = folder / f"{script.replace('_', '-')}.md"
        self.blocks = [f"# {title}", f"This page is written by `python -m case_studies.{script}`."]

    def text(self, text: str) -> None:
        for paragraph in inspect.cleandoc(text).split("\n\n"):
            self.blocks.append(
                textwrap.fill(paragraph, 100, break_long_words=False, break_on_hyphens=False)
            )

    def table(self, rows: pd.DataFrame | Iterable[dict]) -> None:
        section = Section("", drop_empty_columns(pd.DataFrame(rows)))
        self.blocks.append(markdown.table(in_words(section), ALPHA))

    def default_tests(self, results: Mapping[str, v.FalsificationResult]) -> None:
        """Of one proxy each. A reader takes the verdict from p, so the two must agree."""
        rows = []
        for label, result in results.items():
            (contrast,) = result.contrasts.itertuples()
            assert result.clean_pass == (contrast.p_value <= ALPHA)
            impermissible, proxy = result.outcomes["skill"]
            serious = ", ".join(dict.fromkeys(c.code for c in result.cautions if c.serious))
            rows.append(
                {"test": label, "impermissible skill": impermissible, "proxy's skill": proxy}
                | {"contrast": contrast.estimate, "std_error": contrast.std_error}
                | {"p_value": contrast.p_value, "serious cautions": serious}
            )
        self.table(rows)

    def figure(
        self,
        kind: str,
        panels: Mapping[str, v.Result],
        caption: str,
        labels: Mapping | None = None,
        height: float = 3.6,
    ) -> None:
        """One kind of plot of each result, side by side under their titles."""
        figure = Figure(figsize=(5 + 2.5 * len(panels), height), layout="constrained")
        for place, (title, result) in enumerate(panels.items(), 1):
            ax = figure.add_subplot(1, len(panels), place, title=title)
            ax.spines[["top", "right"]].set_visible(False)
            v.plot(Renaming(labels).of(result), kind, ax=ax)
        file = f"{self.path.stem}-{kind}.png"
        figure.savefig(self.path.with_name(file), dpi=120, metadata={"Software": None})
        self.blocks.append(f"![{kind.capitalize()}]({file})")
        self.text(caption)

    def save(self) -> Path:
        self.path.write_text("\n\n".join(self.blocks) + "\n", encoding="utf-8")
        return self.path
