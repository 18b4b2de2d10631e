"""The COMPAS score, with its follow-up times and given age."""

from pathlib import Path

import validity as v
from case_studies.compas import TESTED
from case_studies.page import FOLDER, Page

REARREST = v.Survival("days", "event", horizon=730)
PROXIES: dict = {"two-year label": "two_year_recid", "raw event": "event", "censored": REARREST}


def write(folder: Path = FOLDER) -> Path:
    title, command = "COMPAS: over time, and given age", "python -m case_studies.compas_follow_up"
    page = Page(folder / "compas-follow-up.md", title, command)
    every = v.datasets.compas()
    data = every.assign(days=every["end"] - every["start"]).query("days > 0")
    options: dict = {"score": "decile_score", "scale": "skill"}
    results = {
        f"{name}, {label}": v.falsify(data, permissible=proxy, impermissible=rule, **options)
        for name, rule in TESTED.items()
        for label, proxy in PROXIES.items()
    }
    censored = results["race, censored"].outcomes["censored"].max()
    page.text(f"""
        ProPublica's file (Angwin, Larson, Mattu and Kirchner, 2016) also has each defendant's first
        spell at liberty, and whether it ended in re-arrest. Of the {len(data):,} spells that have
        a length, {censored:.1%} end within two years without one, as on a return to custody.
        [The paper's analysis](compas.md) uses a two-year label, which ignores that.

        ## Three readings of re-arrest

        The *raw event* counts every censored spell as a success. The *censored* proxy is
        `{REARREST}`, with censoring modelled on the score and the
        impermissible outcome. A return to custody may well say more of re-arrest than those do, so
        it too rests on an assumption.
    """)
    page.verdicts(results)
    page.skills(results)
    page.text("""
        The clean pass against race belongs to the two-year label. With the times, the test is
        inconclusive.

        ## A risk signal beyond age

        The paper asks whether the score has "a risk signal beyond age", and tests it against youth.
        `given=["age"]` asks that directly: each skill is what the score adds to a spline in age.
    """)
    question: dict = options | {"permissible": REARREST, "impermissible": TESTED["race"]}
    given = {
        f"given {' and '.join(names)}": v.falsify(data, **question, given=names)
        for names in (["age"], ["age", "priors_count"])
    }
    page.verdicts(given)
    page.skills(given)
    page.text("""
        There is a signal beyond age: `no_signal` is not raised. But beyond age the score tells
        about as much of race as of re-arrest, and little of either is left once prior offences are
        given.
    """)
    return page.save()


if __name__ == "__main__":
    print(write())
