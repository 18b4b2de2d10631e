"""A report as one HTML file, with no script and nothing to fetch."""

import base64
from html import escape

from validity.results.display import html_table
from validity.results.summary import Section
from validity.runtime.text import printable

FIGURES = "svg"
BLOCKS = {
    "title": "<h1>%s</h1>",
    "heading": "<h2>%s</h2>",
    "subheading": "<h3>%s</h3>",
    "headline": '<p class="verdict">%s</p>',
    "caution": '<p class="caution"><strong>Caution (%s).</strong> %s</p>',
    "text": "<p>%s</p>",
    "note": '<p class="note">%s</p>',
}
_HEAD = """<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body { font: 16px/1.5 system-ui, sans-serif; color: #1a1a1a; background: #fff; max-width: 62rem;
       margin: 0 auto; padding: 1rem; overflow-wrap: anywhere; }
h1 { font-size: 1.6rem; } h2 { font-size: 1.25rem; margin-top: 2rem; } h3 { font-size: 1rem; }
article + article { border-top: 2px solid #1a1a1a; margin-top: 3rem; }
.verdict { font-size: 1.15rem; font-weight: 600; background: #f0f4f8; padding: .75rem 1rem; }
.caution { border-left: 4px solid #D55E00; padding-left: .75rem; margin: .6rem 0; }
figure { margin: 1.5rem 0; break-inside: avoid; } img { max-width: 100%; }
figcaption, .note, dl { font-size: .9rem; color: #444; }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; border-block: 2px solid #1a1a1a; font-size: .875rem;
        font-variant-numeric: tabular-nums; white-space: nowrap; }
th { border-bottom: 1px solid #1a1a1a; white-space: normal; overflow-wrap: normal; }
th, td { padding: .2rem .45rem; vertical-align: bottom; }
dt { font-weight: 600; } dd { margin: 0 0 .5rem; font-family: ui-monospace, monospace; }
pre { background: #f0f4f8; padding: .75rem 1rem; font-size: .85rem; white-space: pre-wrap; }
h2, h3 { break-after: avoid; }
@media print { .scroll { overflow: visible; } table { font-size: 7pt; white-space: normal; }
               th, td { padding: .1rem .2rem; } }
</style>"""


def escaped(text: str) -> str:
    return escape(printable(text))


def figure(file: str, caption: str, content: bytes) -> str:
    source = f"data:image/svg+xml;base64,{base64.b64encode(content).decode()}"
    return (
        f'<figure><img alt="{caption}" src="{source}"><figcaption>{caption}</figcaption></figure>'
    )


def table(section: Section, alpha: float) -> str:
    return f'<div class="scroll">{html_table(section, alpha)}</div>'


def rerun(code: list[str], record: dict[str, str]) -> str:
    lines = "\n".join(map(escaped, code))
    entries = "\n".join(f"<dt>{escaped(k)}</dt><dd>{escaped(x)}</dd>" for k, x in record.items())
    return f"<pre>{lines}</pre>\n" * bool(code) + f"<dl>{entries}</dl>"


def document(title: str, chapters: list[str]) -> str:
    body = "".join(f"<article>\n{chapter}\n</article>\n" for chapter in chapters)
    return f"{_HEAD}\n<title>{escaped(title)}</title>\n</head>\n<body>\n{body}</body>\n</html>\n"
