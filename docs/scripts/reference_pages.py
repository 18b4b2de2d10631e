"""The manual's formulas as MathML, which a browser typesets with nothing to fetch.

`python -m docs.scripts.reference_pages` writes the options and the bibliography.
"""

from docs.scripts import DOCS
from validity.results.references import bibliography
from validity.studies.falsification.options import OPTIONS


def mathml(source: str, *arguments: object, **options: object) -> str:
    from latex2mathml.converter import convert

    style = "overflow: auto hidden; padding: .5em 0; font-size: 1.1em"
    return f'<div style="{style}">{convert(source, display="block")}</div>'


def references_page() -> str:
    works = "\n".join(f"- {reference}" for reference in bibliography().values())
    return f"""# References

`result.to_bibtex()` gives the works that one analysis rests on. The entries were checked against
other works' citations, and not against the publishers' records. Each data set is credited in
[its own entry](api.md#validity.datasets.compas).

{works}
"""


def api_page() -> str:
    """With the options written anew, at its end."""
    heading = "## Options\n"
    listed = "\n".join(f"- `{name}={x.default!r}`: {x.help}" for name, x in OPTIONS.items())
    return f"""{(DOCS / "api.md").read_text("utf-8").partition(heading)[0]}{heading}
Each function with `**options` takes these. Each is also a flag, and a key in a plan.

{listed.replace("='", '="').replace("'`", '"`')}
"""


PAGES = {"api.md": api_page, "references.md": references_page}

if __name__ == "__main__":
    for name, page in PAGES.items():
        text = page()
        (DOCS / name).write_text(text, "utf-8")
