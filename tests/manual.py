"""The manual's formulas as MathML, which a browser typesets with nothing to fetch.

`python -m tests.manual` writes the bibliography's page.
"""

from pathlib import Path

from validity.results.references import bibliography


def mathml(source, *arguments, **options):
    from latex2mathml.converter import convert

    style = "overflow: auto hidden; padding: .5em 0; font-size: 1.1em"
    return f'<div style="{style}">{convert(source, display="block")}</div>'


def references_page():
    works = "\n".join(f"- {reference}" for reference in bibliography())
    return f"""# References

`validity` implements the test of Amanda Coston, "Falsifying Predictive Algorithms",
[arXiv:2601.17146](https://arxiv.org/abs/2601.17146), and the audit of Alexandra Chouldechova, "Fair
Prediction with Disparate Impact". `result.to_bibtex()` gives the works that one analysis rests on.
The entries were checked against other works' citations, not against the publishers' records.
Each data set is credited in [its own entry](api.md#validity.datasets.compas).

{works}
"""


if __name__ == "__main__":
    (Path(__file__).parents[1] / "docs/references.md").write_text(references_page(), "utf-8")
