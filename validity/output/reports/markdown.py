"""A report as Markdown."""

import re
from collections.abc import Iterator

from validity.output.reports.document import Chapter, Writer
from validity.results.summary import Section, printable

# Entities are read alike by every dialect, which backslashes are not. An underscore inside a word
# and a sign before a number mean nothing, so they stay readable.
_SPECIAL = re.compile(r"[\\`*\[\]<>&|$~#{}]|(?<![^\W_])_|_(?![^\W_])|^[-+=](?![\d.])|(?<=^\d)\.\s")


def escaped(text: str) -> str:
    if text == "-":
        return "–"
    return _SPECIAL.sub(lambda m: f"&#{ord(m[0][0])};{m[0][1:]}", printable(text))


def table(section: Section, alpha: float) -> str:
    rule = ["---:" if numeric else ":---" for numeric in section.numeric()]
    header, *rows = ([*map(escaped, row)] for row in [section.header(), *section.rows(alpha)])
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, rule, *rows])


def _blocks(chapter: Chapter) -> Iterator[str]:
    summary = chapter.summary
    yield f"# {escaped(summary.title)}"
    yield f"**{escaped(summary.headline)}**"
    for label, message in chapter.cautions:
        yield f"> **Caution ({escaped(label)}).** {escaped(message)}"
    yield from (escaped(" ".join(summary.lead)), escaped(summary.closing))
    if chapter.figures:
        yield "## Figures"
    for figure in chapter.figures:
        yield from (f"![{escaped(figure.caption)}]({figure.file})", escaped(figure.caption))
    yield "## Tables"
    for section in summary.sections:
        yield f"### {escaped(section.title)}"
        yield from (table(section, chapter.alpha), escaped(section.note))
    yield from ("## Methods", escaped(summary.methods), "## To rerun")
    yield "\n".join(f"    {label}: {text}" for label, text in chapter.record)


def _write(chapters: list[Chapter]) -> str:
    return "\n\n".join(block for chapter in chapters for block in _blocks(chapter) if block) + "\n"


WRITER = Writer(_write, "png")
