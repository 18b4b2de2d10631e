"""Reports: one document, written as HTML, Markdown or LaTeX. Each of those is a module."""

import hashlib
import io
import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextvars import copy_context
from pathlib import Path
from types import ModuleType
from typing import Any, cast

from validity.data.table import as_list
from validity.errors import InputError
from validity.results import html, latex, markdown
from validity.results.base import Result
from validity.results.display import caution_label
from validity.results.journal import in_words
from validity.results.labels import Labels, Renaming
from validity.results.marks import IN_REPORT
from validity.results.plot import Plot, R, drawn, plots_of
from validity.results.references import bibliography
from validity.results.study import STUDIES, full_name
from validity.results.summary import Section
from validity.runtime.atomic import has_mark, refuse_another_kind, write_together
from validity.runtime.describing import to_jsonable
from validity.runtime.quiet import no_warnings
from validity.runtime.text import joined

_FORMATS = {".html": html, ".htm": html, ".md": markdown, ".tex": latex}
_ROLES = ("score", "permissible", "impermissible", "outcome", "outcomes", "group")
_IN_EVERY_REPORT = rb"(## |<h2>|\\subsection\*\{)To rerun(?s:.*?)versions\W"


def check_report_path(path: Path) -> None:
    if path.suffix.lower() not in _FORMATS:
        raise InputError(f"A report's name must end in .html, .md or .tex, not {path.name!r}.")
    refuse_another_kind(path, _IN_EVERY_REPORT, "a report that validity wrote")


def old_figures(path: Path) -> list[Path]:
    """The figures that were written for a report, without any other file in their folder."""
    inside = sorted((path.parent / figure_folder(path)).glob("[0-9]*"))
    return [x for x in inside if has_mark(x, re.escape(os.fsencode(figure_mark(x.name))))]


def report_files(
    results: Sequence[Result], path: Path, labels: Labels | None = None
) -> dict[Path, bytes]:
    """The figures, and last the report."""
    check_report_path(path)
    form = _FORMATS[path.suffix.lower()]
    text, figures = written(results, form, figure_folder(path), labels)
    files = {path.parent / file: content for file, content in figures.items() if form is not html}
    for file, content in files.items():
        refuse_another_kind(file, rb"\A" + re.escape(content[:4]), "a figure")
    return files | {path: text.encode(errors="backslashreplace")}


def report(
    result: Result | Sequence[Result], path: str | os.PathLike[str], *, labels: Labels | None = None
) -> Path:
    """Write the finding, cautions, figures, tables, a methods paragraph, its code and references.

    A report holds no rows of the data.

    Args:
        result: A result, or several for one document, which opens with an overview.
        path: The file to write. `.html` is self-contained. `.md` and `.tex` put their figures in a
            folder beside the file. It may replace only a report.
        labels: What to call scores, outcomes and groups, by their names.

    Examples:
        >>> v.report(v.simulate("twins", replicates=5), "twins.html").name
        'twins.html'
    """
    several = isinstance(result, Sequence) and not isinstance(result, str)
    results = list(cast(Sequence[Result], result if several else [result]))
    if not results:
        raise InputError("There is no result to report.")
    if strays := [type(given).__name__ for given in results if not isinstance(given, Result)]:
        raise InputError(f"Only a result can be reported, not {strays[0]}.")
    path = Path(path).expanduser()
    write_together(report_files(results, path, labels), old_figures(path))
    return path


# No dates and no random ids, so that the same result gives the same bytes.
_NO_DATES: dict[str, dict[str, None]] = {
    "svg": {"Date": None, "Creator": None},
    "pdf": {"CreationDate": None},
    "png": {"Software": None},
}
_STYLE: Any = {"svg.hashsalt": "validity", "pdf.fonttype": 42}


def figure_mark(name: str) -> str:
    """The title in a figure's file. A user's own figure lacks it, as does a renamed copy."""
    return f"validity figure {name}"


def figure_folder(path: Path) -> str:
    """A name that Markdown and LaTeX can both refer to, and that no other report shares."""
    name = f"{path.stem}-{path.suffix[1:]}"
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    mark = "" if plain == name else "-" + hashlib.sha256(ascii(name).encode()).hexdigest()[:6]
    return f"{plain}{mark}-figures"


def written(
    results: Sequence[Result], form: ModuleType, folder: str, labels: Labels | None
) -> tuple[str, dict[str, bytes]]:
    """The report's text, and its figures by their paths from it."""
    renaming, figures = Renaming(labels), {}
    renamed = [renaming.of(result) for result in results]
    renaming.check()
    (together := copy_context()).run(IN_REPORT.set, renamed)
    summaries = [renaming.summary(result) for result in results]
    titles = [x.title for x in summaries]
    if len(results) > 1:
        titles = [f"{number}. {title}" for number, title in enumerate(titles, 1)]

    def block(role: str, *texts: str) -> str:
        return form.BLOCKS[role] % tuple(map(form.escaped, texts)) if any(texts) else ""

    def tables(sections: Iterable[Section], alpha: float) -> Iterator[str]:
        for section in map(in_words, sections):
            yield from (block("subheading", section.title), form.table(section, alpha))
            yield block("note", section.note)

    def overview() -> Iterator[str]:
        yield block("title", "Overview")
        for title, summary, result in zip(titles, summaries, renamed, strict=True):
            yield from (block("subheading", title), block("note", _question(result)))
            yield block("text", summary.headline)

    def chapter(number: int, result: Result) -> Iterator[str]:
        summary = summaries[number - 1]
        plots = {kind: x for kind, x in plots_of(result).items() if x.reported(result)}
        sections = sorted(summary.sections, key=lambda x: x.title != result._main_table)
        yield from (block("title", titles[number - 1]), block("headline", summary.headline))
        yield from (block("text", summary.results), *tables(sections[:1], result._alpha))
        for caution in result.cautions:
            yield block("caution", caution_label(caution), renaming.text(caution.message))
        yield from (block("text", " ".join(summary.lead)), block("text", summary.closing))
        yield block("heading", "Figures" if plots else "")
        for kind, plot in plots.items():
            name = f"{number}-{kind}.{form.FIGURES}"
            shown, mark = renamed[number - 1], figure_mark(name)
            content = together.run(image, plot, shown, form.FIGURES, Title=mark)
            figures[file := f"{folder}/{name}"] = content
            yield form.figure(file, form.escaped(f"Figure {len(figures)}. {plot.caption}"), content)
        yield block("heading", "Tables" if sections[1:] else "")
        yield from tables(sections[1:], result._alpha)
        yield from (block("heading", "Methods"), block("text", summary.methods))
        code = [*result.call.split("\n"), ""] if result.call else []
        yield from (block("heading", "To rerun"), form.rerun(code, _record(result)))
        references = [block("text", str(bibliography()[key])) for key in summary.references]
        yield from (block("heading", "References" if references else ""), *references)

    parts = [overview()] if len(results) > 1 else []
    parts += [chapter(number, result) for number, result in enumerate(results, 1)]
    chapters = ["\n\n".join(filter(None, part)) for part in parts]
    return form.document(summaries[0].title, chapters), figures


def _question(result: Result) -> str:
    """What tells apart two results of one kind."""
    named = {role: as_list(result.settings.get(role) or []) for role in _ROLES}
    return " ".join(f"{k.capitalize()}: {joined(map(repr, x))}." for k, x in named.items() if x)


def image(plot: Plot[R], result: R, figure_format: str, **metadata: str) -> bytes:
    from matplotlib import figure, style

    content = io.BytesIO()
    # Matplotlib warns where very many rows leave its layout no room.
    with style.context(["default", _STYLE]), no_warnings():
        drawn(plot, result, figure.Figure).savefig(
            content, format=figure_format, dpi=130, metadata=_NO_DATES[figure_format] | metadata
        )
    return content.getvalue()


def _function(result: Result) -> str:
    study = STUDIES.get(getattr(result, "kind", ""))
    if study is None:
        return full_name(type(result))
    return f"validity.{result.kind}" if study.built_in else full_name(study.function)


def _record(result: Result) -> dict[str, str]:
    """All that is needed to rerun the analysis."""
    values = to_jsonable(result.settings)
    settings = (f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in values.items())
    return {key.replace("_", " "): value for key, value in result.source.items()} | {
        "function": _function(result),
        "settings": ", ".join(settings),
        "versions": ", ".join(f"{name} {version}" for name, version in result.versions.items()),
    }
