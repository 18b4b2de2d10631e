"""Reports: one document, written as HTML, Markdown or LaTeX."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import cast

from validity.atomic import write_whole
from validity.errors import InputError
from validity.output.reports import html, latex, markdown
from validity.output.reports.document import Writer, chapters_of, figure_folder
from validity.results.base import Result
from validity.results.labels import Labels

_WRITERS: dict[str, Writer] = {
    ".html": html.WRITER,
    ".htm": html.WRITER,
    ".md": markdown.WRITER,
    ".tex": latex.WRITER,
}


def writer_for(path: Path) -> Writer:
    if path.suffix.lower() not in _WRITERS:
        raise InputError(f"A report's name must end in .html, .md or .tex, not {path.name!r}.")
    return _WRITERS[path.suffix.lower()]


def files_of(path: Path) -> list[Path]:
    """A report's own file, and any figures that were written for it."""
    pattern = f"[0-9]*-*.{writer_for(path).figure_format}"
    return [path, *(path.parent / figure_folder(path)).glob(pattern)]


def report(
    result: Result | Sequence[Result], path: str | os.PathLike[str], *, labels: Labels | None = None
) -> Path:
    """Write the verdict, cautions, figures, tables, a methods paragraph, its code and references.

    A report holds no rows of the data.

    Args:
        result: A result, or several for one document.
        path: The file to write. `.html` is self-contained. `.md` and `.tex` put their figures in a
            folder beside the file.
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
    writer = writer_for(path)
    chapters = chapters_of(results, writer.figure_format, figure_folder(path), labels)
    if not writer.embeds:
        for figure in (figure for chapter in chapters for figure in chapter.figures):
            write_whole(path.parent / figure.file, figure.content)
    write_whole(path, writer.write(chapters).encode(errors="backslashreplace"))
    return path
