"""A report as LaTeX, with booktabs tables. It compiles with pdfLaTeX, XeLaTeX or LuaLaTeX."""

import re
from collections.abc import Iterator

from validity.output.reports.document import Chapter, Writer
from validity.results.summary import Section, printable

_ESCAPES = str.maketrans(
    {sign: f"\\{sign}" for sign in "#$%&_{}"}
    | {sign: f"{{{sign}}}" for sign in "[]*-,"}  # Kept from `\\[`, `\\*` and ligatures.
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\textquotedbl{}",
        "'": r"\textquotesingle{}",
        "`": r"\textasciigrave{}",
        "−": "$-$",
        "√": r"$\surd$",
    }
)
_HARMLESS = re.compile(r"\{(-)\}(?!\{-)|\{(,)\}(?!\{,)")
_ROWS_ON_A_PAGE = 40
_PREAMBLE = r"""\documentclass[11pt]{article}
\usepackage{iftex}
\ifPDFTeX\usepackage[T1]{fontenc}\usepackage{lmodern}\else\usepackage{fontspec}\fi
\usepackage[margin=2.5cm]{geometry}
\usepackage{booktabs,graphicx}
\setlength{\parindent}{0pt}\setlength{\parskip}{0.7em}\sloppy
\newcommand{\fitted}[1]{\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{#1}}"""


def _escaped(text: str) -> str:
    return _HARMLESS.sub(r"\1\2", printable(text).translate(_ESCAPES))


def _breakable(text: str) -> str:
    """Code, with a place to break inside a long word such as a hash."""
    return r"\allowbreak{}".join(map(_escaped, re.findall(r"\S{16}(?=\S)|\S{1,16}\s*|\s+", text)))


def _tables(section: Section, alpha: float) -> Iterator[str]:
    numeric, rows = section.numeric(), section.rows(alpha)

    def line(cells: list[str]) -> str:
        signed = (
            re.sub("^-(?=.)", "−", cell) if is_number else cell
            for cell, is_number in zip(cells, numeric, strict=True)
        )
        return " & ".join(map(_escaped, signed)) + r" \\"

    for start in range(0, len(rows), _ROWS_ON_A_PAGE):
        columns = "".join("r" if is_number else "l" for is_number in numeric)
        head = [
            rf"\fitted{{\small\begin{{tabular}}{{{columns}}}",
            r"\toprule",
            line(section.header()),
        ]
        body = map(line, rows[start : start + _ROWS_ON_A_PAGE])
        yield "\n".join([*head, r"\midrule", *body, r"\bottomrule", r"\end{tabular}}"])


def _blocks(chapter: Chapter) -> Iterator[str]:
    summary = chapter.summary
    yield rf"\section*{{{_escaped(summary.title)}}}"
    yield rf"\textbf{{{_escaped(summary.headline)}}}"
    for label, message in chapter.cautions:
        yield rf"\textbf{{Caution ({_escaped(label)}).}} {_escaped(message)}"
    yield from (_escaped(" ".join(summary.lead)), _escaped(summary.closing))
    if chapter.figures:
        yield r"\subsection*{Figures}"
    for figure in chapter.figures:
        size = r"width=0.9\linewidth,height=0.8\textheight,keepaspectratio"
        caption = _escaped(figure.caption)
        picture = rf"\includegraphics[{size}]{{{figure.file}}}"
        yield rf"\parbox{{\linewidth}}{{{picture}\par\small {caption}}}"
    yield r"\subsection*{Tables}"
    for section in summary.sections:
        yield rf"\subsubsection*{{{_escaped(section.title)}}}"
        yield from _tables(section, chapter.alpha)
        yield rf"{{\small {_escaped(section.note)}\par}}"
    yield from (r"\subsection*{Methods}", _escaped(summary.methods), r"\subsection*{To rerun}")
    for label, text in chapter.record:
        entry = rf"\textbf{{{_escaped(label)}:}} \texttt{{{_breakable(text)}}}"
        yield rf"{{\small\raggedright{entry}\par}}"


def _write(chapters: list[Chapter]) -> str:
    body = "\n\n\\clearpage\n".join("\n\n".join(_blocks(chapter)) for chapter in chapters)
    # pdfLaTeX stops at a letter that it has no font for, so such a letter shows as its code point.
    stand_ins = [
        rf"\ifPDFTeX\ifcsname u8:\detokenize{{{letter}}}\endcsname\else"
        rf"\DeclareUnicodeCharacter{{{ord(letter):04X}}}{{[U+{ord(letter):04X}]}}\fi\fi"
        for letter in sorted(set(body))
        if not letter.isascii()
    ]
    return "\n".join([_PREAMBLE, *stand_ins, r"\begin{document}", body, r"\end{document}", ""])


WRITER = Writer(_write, "pdf")
