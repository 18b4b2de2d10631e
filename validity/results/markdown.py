"""Text and tables as Markdown."""

import re

from validity.results.summary import Section, printable

# Entities are read alike by every dialect, which backslashes are not. An underscore inside a word
# and a sign before a number mean nothing, so they stay readable.
_SPECIAL = re.compile(
    r"<(?![\d. =])|^>(?![\d.]+$)|[\\`*\[\]&|$~#{}]|"
    r"(?<![^\W_])_|_(?![^\W_])|^[-+=](?![\d.])|(?<=^\d)\.\s"
)


def escaped(text: str) -> str:
    if text == "-":
        return "–"
    return _SPECIAL.sub(lambda m: f"&#{ord(m[0][0])};{m[0][1:]}", printable(text))


def table(section: Section, alpha: float) -> str:
    rule = ["---:" if numeric else ":---" for numeric in section.numeric()]
    header, *rows = ([*map(escaped, row)] for row in [section.header(), *section.rows(alpha)])
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, rule, *rows])
