"""docs/error-rates.md, from the tables in docs/rates. Run this alone after a change of wording."""

import pandas as pd

from docs.scripts import DOCS
from docs.scripts.error_rates import audits, bayesian, picture, pilots, steiger
from docs.scripts.error_rates import random_nulls as nulls
from docs.scripts.error_rates.power import OLD
from docs.scripts.error_rates.real_scores import ORDERS
from docs.scripts.error_rates.wording import (
    error_rate,
    filled,
    highest,
    markdown,
    plain,
    read,
    span,
    too_high,
)
from tests.simulations.audit_trials import UNDERSTATED
from tests.simulations.latent_data import Proxies

PAGE = DOCS / "error-rates.md"
OWN, CLEAN, STEIGER = "own decisions", "clean passes", "Steiger's test"


def promised() -> pd.DataFrame:
    """Every error rate that should be at most α."""
    cases, models = read("cases"), read("latent")
    own = (cases["group"] == OWN) | ((cases["group"] == STEIGER) & (cases["finding"] != "verdict"))
    wrong = models[~models["case"].str.contains("valid|the same")]
    verdicts = {
        "random nulls": read("random-worst").rename(columns={"name": "case"}),
        "Bayesian methods": read("bayes-worst").rename(
            columns={"null": "case", "verdict": "passes"}
        ),
        "the latent model": wrong,
    }
    others = (
        x.rename(columns={"passes": "error rate"}).assign(group=group, finding="verdict")
        for group, x in verdicts.items()
    )
    return pd.concat([cases[~own], read("audits"), *others], ignore_index=True)


def head() -> str:
    run, rates = read("run"), promised()
    over = rates[list(map(too_high, rates["error rate"], rates["data sets"]))]
    rows = [
        {"among": x["group"], "case": x["case"], "finding": x["finding"]}
        | {"error rate": error_rate(x["error rate"], x["data sets"])}
        | {"true contrast": plain(x["truth"], 3)}
        for _, x in over.iterrows()
    ]
    faults = f"{run['errors'].sum()} analyses ended in an error." if run["errors"].any() else ""
    return f"""# Error rates

![False passes in random nulls, and the power at three sizes](error-rates.png)

One run of `python -m docs.scripts.error_rates`, of {run["seconds"].sum() / 60:.0f} minutes, wrote
this page and the tables that it links to. A rate is a share of simulated data sets, ± its Monte
Carlo error, at α = .05. A withheld verdict counts as no pass. **Bold** marks an error rate over
three Monte Carlo errors above α. {faults}

## Known gaps

Of {len(rates):,} rates that should be at most α, {len(over)} are so high.

{markdown(rows)}

Each null is stated in 50 bins of the population, and the last column is the true contrast in as
many as the data sets had. Where it is above 0, [the promise](default-test.md#what-it-promises) does
not cover the null. A sharp step is also blurred because a sample's edges miss it.
"""


def default_test() -> str:
    screen, worst, power = read("random-screen"), read("random-worst").iloc[0], read("power")
    mean, withheld = screen["passes"].mean(), screen["withheld"].mean()
    by_size, designs = power[power["by"] == "n"], screen.groupby("design")["passes"].mean()
    rows = [
        {"rows": f"{int(x['level']):,}", "power": f"{plain(x['passes'])}±{plain(x['error'])}"}
        | {"withheld": plain(x["withheld"])}
        | {f"version {name}": plain(x[name]) for name in OLD}
        for _, x in by_size.iterrows()
    ]
    return f"""## Random populations

[{len(screen)} random nulls](rates/random-screen.csv), on which nothing was tuned, each had
{nulls.SCREEN} data sets, or {nulls.SLOW_SCREEN} with a covariate. **They passed {plain(mean, 3)} of
them**, and {span(designs, 3)} by design. A share of {plain(withheld)} was withheld, and the rest
passed {plain(mean / (1 - withheld), 3)}. [The worst](rates/random-worst.csv) were rerun on fresh
data, where the highest rate was {error_rate(worst["passes"], worst["data sets"])}.

In [{by_size["populations"].max()} further populations](rates/power.csv), the weakest proxy led by
.05, .1 or .2. Beside the power is that of version 0.1's clean pass, on the same data sets.

{markdown(rows)}
"""


def _summary(label: str, cases: pd.DataFrame) -> dict[str, object]:
    return {
        "group": label,
        "rates": len(cases),
        "mean": plain(cases["error rate"].mean(), 3),
        "highest": highest(cases),
        "median power": plain(cases["power"].dropna().median()),
    }


def by_hand() -> str:
    cases, orders = read("cases"), read("orders")
    made = cases[~cases["group"].isin([OWN, CLEAN, STEIGER, "sharp leaks"])]
    own, clean = (cases[cases["group"] == x].groupby("finding", sort=False) for x in (OWN, CLEAN))
    methods = [
        {"method": name, "nulls": len(x), "own passes": highest(x)}
        | {"clean passes": highest(clean.get_group(name))}
        | {"power": plain(clean.get_group(name)["power"].iloc[0])}
        for name, x in own
    ]
    correlations = [
        {"data": name}
        | {y["finding"]: error_rate(y["error rate"], y["data sets"]) for _, y in x.iterrows()}
        | {"own power": plain(x["power"].iloc[0])}
        for name, x in cases[cases["group"] == STEIGER].groupby("case", sort=False)
    ]
    return f"""## Nulls made by hand

[These cases](rates/cases.csv) were built to mislead the test, and most were in view as it was
designed. A power is that at the case's own gap. An interval errs if it misses the truth. Real
scores had their two outcomes swapped in a random half of the rows. In {ORDERS}
[orders](rates/orders.csv) of the rows,
their p-values moved by at most {orders["range of the p-value"].max():g}.

{markdown(_summary(str(name), x) for name, x in made.groupby("group", sort=False))}

## Each method

These are each method's highest rates, in those of four nulls that are null on its scale. A clean
pass needs the default test too. Its power is that for two like curves, at a gap of .05.

{markdown(methods)}

## Steiger's test

The two outcomes are exchangeable, in {steiger.ROWS:,} rows, so the default test's null holds too.
Where only the correlations are equal, that test may rightly pass, and the verdict can then be as
frequent as the own pass. For the power, the proxy's slope is {steiger.STEEPER} times the other's.

{markdown(correlations)}
"""


def bayes() -> str:
    found = read("bayes-nulls").merge(read("bayes-power"), on=["design", "method"])
    rows = [
        {"design": x["design"], "method": f"`{x['method']}`"}
        | {"own passes": plain(x["own"], 3), "verdict": plain(x["verdict"], 3)}
        | {"coverage": plain(x["coverage_x"], 3), "own power": plain(x["own, 3000"])}
        for _, x in found.iterrows()
    ]
    worst, gaps = read("bayes-worst").nlargest(1, "own").iloc[0], read("bayes-laplace").iloc[0]
    twins, own = read("bayes-dependence"), read("own-models")
    caught = own["misfit"] / (1 - own["convergence"])
    right = own["the likelihood is"].str.startswith("right")
    return f"""## The Bayesian methods

An own pass is a probability of .95. The rates are means over [{bayesian.NULLS} further random
nulls](rates/bayes-nulls.csv), with the coverage of 95% intervals.
[The power](rates/bayes-power.csv) is at 3,000 rows.

{markdown(rows)}

The [highest own rate](rates/bayes-worst.csv) in fresh data was
{error_rate(worst["own"], worst["data sets"])}, by `{worst["method"]}`, whose verdict there passed
{error_rate(worst["verdict"], worst["data sets"])}. On [dependent
twins](rates/bayes-dependence.csv), `bayes-curves` passed at most {plain(twins["passes"].max(), 3)},
and {plain(twins["passes, unpaired"].max(), 3)} without its copula. Its probability by [Laplace's
approximation](rates/bayes-laplace.csv) was within {plain(gaps["max"], 3)} of NUTS's. The checks of
[a model of your own](rates/own-models.csv) withheld {span(caught[right])} of right models, and
{span(caught[~right])} of wrong ones.
"""


def latent_model() -> str:
    found = read("latent")
    rows = [
        {"data": x["case"] + ("; default sampler" if "default" in x["group"] else "")}
        | {"passes": f"{x['passes'] * x['data sets']:.0f}/{x['data sets']}"}
        | {"withheld": plain(x["withheld"]), "coverage": plain(x["covers the contrast"])}
        for _, x in found.iterrows()
    ]
    plain_passes = found["plain test passes"] @ found["data sets"]
    return f"""## The latent model

[Data sets](rates/latent.csv) have {Proxies.n:,} rows and three proxies, and most take short
chains. Rows that are not called valid are nulls, and after the first two those break the model. The
coverage is the contrast's, where there is a verdict. The plain test
passed {plain_passes:.0f} of them all.

{markdown(rows)}
"""


def audit() -> str:
    found, withheld = read("audits"), read("audits-withheld")
    labels = found["finding"].where(found["group"] == "audits", found["group"])
    return f"""## The audits

[{len(audits.CASES)} designs](rates/audits.csv) have groups of 15 to 15,000 people, with weights,
clusters and surveys. For the power, one group's score is understated by {UNDERSTATED} SD. The
estimators were designed with the hard cases in view.

{markdown(_summary(str(name), x) for name, x in found.groupby(labels, sort=False))}

A [withheld figure](rates/audits-withheld.csv) does not err. In the thinnest designs, up to
{plain(withheld["FNR gap"].max())} of the gaps in FNR were withheld, and
{plain(withheld["odds ratio"].max())} of the odds ratios.
"""


def others() -> str:
    found, moved = read("pilots"), read("dask-designs")
    scales = read("dask-scales").set_index("score")
    return f"""## Pilots and Dask

From [pilots of {pilots.ROWS} rows](rates/pilots.csv) in {found["case"].nunique()} scenarios, the
95% interval held the true power in {span(found["holds"])} of cases. It was typically
{plain((found["pilot_upper"] - found["pilot_lower"]).median())} wide.

Dask's tally moved [the default test's contrast](rates/dask-designs.csv) by at most
{plain(moved["contrast"].max())} standard errors. In a million unweighted rows it moved [any
scale's](rates/dask-scales.csv) by at most {plain(scales.to_numpy().max(), 3)}.
"""


def text() -> str:
    sections = head, default_test, by_hand, bayes, latent_model, audit, others
    return filled("\n\n".join(section() for section in sections))


def write() -> None:
    PAGE.write_text(text(), encoding="utf-8")
    picture.draw(PAGE.with_suffix(".png"))


if __name__ == "__main__":
    write()
