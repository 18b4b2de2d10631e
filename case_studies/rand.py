"""Two scores of medical need in the RAND Health Insurance Experiment."""

from pathlib import Path

import validity as v
from case_studies.common import compared
from case_studies.page import FOLDER, Page
from validity.cli.demo import with_visits

QUESTION: dict = {"permissible": ["poor_health", "physlm > 0.5"], "impermissible": "free_care"}
SCORES = {"visits": "A model of doctor visits", "disea": "An index of chronic disease"}


def write(folder: Path = FOLDER, bayes: str | v.Bayes = "bayes") -> Path:
    page = Page(folder / "rand.md", "RAND: need or access?", "python -m case_studies.rand")
    data = with_visits(v.datasets.rand())
    page.text(f"""
        The RAND Health Insurance Experiment gave some families free care. A score of medical need
        should predict poor health and physical limitation, and not who got free care. Neither paper
        uses these data, so there is no published figure to compare with.

        The {len(data):,} rows are person-years with no id to cluster by, so every interval here is
        too narrow. The model of visits is a Poisson regression, cross-fitted in five folds.
    """)
    for score, title in SCORES.items():
        result = v.falsify(data, score=score, **QUESTION)
        page.text(f"## {title}")
        page.table(result.outcomes[["role", "base_rate", "loss", "skill"]].reset_index())
        page.figure(result, "contrasts", score)
        for caution in result.cautions:
            page.text(f"> **Caution (`{caution.code}`).** {caution.message}")
        page.methods(
            {score: v.compare_methods(data, score=score, **QUESTION, methods=compared(bayes))}
        )

    page.text("""
        ## Visits as a continuous outcome

        Use of care is what a score of need should not merely track. Here the count of visits is the
        impermissible outcome, for the index of chronic disease, and every skill is an R². A pass
        would say that the index predicts both measures of health better than it predicts visits.
    """)
    options: dict = QUESTION | {"score": "disea", "scale": "skill", "loss": "brier"}
    outcomes = [v.Continuous("mdvis", transform) for transform in (None, "log1p", "rank")]
    del options["impermissible"]
    page.verdicts({str(o): v.falsify(data, impermissible=o, **options) for o in outcomes})
    return page.save()


if __name__ == "__main__":
    print(write())
