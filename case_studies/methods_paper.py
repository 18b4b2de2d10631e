"""A small methods paper: four ways to test a score, over size, base rate, gap and shape."""

import inspect
from pathlib import Path

import validity as v
from case_studies.page import FOLDER, Page

REPLICATES = 300


def simulated(replicates: int) -> v.SimulationResult:
    grid = v.Scenario.grid(base_rate=[0.1, 0.5], shape=["line", "U"], gap=[0, 0.05, 0.1])
    methods: dict = {
        "published": "published",
        "default": "t",
        "bootstrap": v.Bootstrap(199),
        "Bayes": "bayes-exact",
    }
    return v.simulate(grid, methods, n=[500, 2_000], replicates=replicates)


def write(folder: Path = FOLDER, replicates: int = REPLICATES) -> Path:
    page = Page(folder, "methods_paper", "Four tests compared (simulated)")
    study = simulated(replicates)
    table = study.table.eval("ratio = model_se / empirical_se")

    untested = (replicates - table["tested"]).sum()

    def span(column: str, rows: str) -> str:
        values = table.query(rows)[column]
        return " to ".join(dict.fromkeys(f"{x:.2f}" for x in (values.min(), values.max())))

    def agreement(method: str, other: str) -> str:
        pairs = study.agreement
        agree = pairs["agree"][(pairs["method"] == method) & (pairs["other"] == other)]
        return f"{agree.mean():.0%}"

    page.text("""
        How often does each test pass a score, wrongly and rightly? This small study comes from [one
        call](../scenarios.md#a-study-in-one-call), whose `methods_paragraph()` describes it in
        full.
    """)
    page.blocks.append(f"```text\n{inspect.getsource(simulated)}```")
    page.text(f"""
        The base rate and shape are the impermissible outcome's, and the gap is the proxy's lead in
        skill. Each cell has {replicates} data sets, so a rate's Monte Carlo error is at most
        {0.5 / replicates**0.5:.3f}. Of the {replicates * len(table):,} analyses, {untested} failed
        or had no verdict. The score is normal, rows are independent and there is one proxy. [The
        error rates](../error-rates.md) cover harder cases.

        ## Error rates and power
    """)
    caption = """
        The rates are of each method's own decision, ± 2 Monte Carlo errors, and the dashed line is
        α. At a base rate of 0.5 and 500 rows, the pass rates are these:
    """
    page.figure("power", {"": study}, caption, height=4.8)
    rates = table.query("base_rate == 0.5 and n == 500").pivot_table(
        "own_pass_rate", ["gap", "shape"], "method", sort=False
    )
    page.table(rates.reset_index().assign(gap=lambda x: x["gap"].map("{:g}".format)))
    published, others = "method == 'published'", "method != 'published'"
    page.text(f"""
        With no gap, the three tests of skill pass {span("own_pass_rate", f"{others} and gap == 0")}
        of the data sets. The published procedure compares raw losses under Platt's curve, so its
        rate follows the base rate and the shape. Against the common outcome it passes
        {span("own_pass_rate", f"{published} and gap == 0 and base_rate == 0.5")} with no gap. It
        does not hold α there, so its higher power is no merit. Against the rare one, whose loss is
        low whatever the score, it passes
        {span("own_pass_rate", f"{published} and base_rate == 0.1")} at any gap. Those cells are
        nulls on its own scale.

        ## Intervals and agreement

        Over the cells, the three tests' 95% intervals have coverage of {span("coverage", others)}.
        The default test's standard error is {span("ratio", "method == 'default'")} times its
        empirical one. It decides as the bootstrap does in {agreement("default", "bootstrap")} of
        the data sets, as Bayes in {agreement("default", "Bayes")}, and as the published procedure
        in {agreement("published", "default")}. The three tests of skill share one estimate and one
        variance, so their agreement is no independent check.
    """)
    return page.save()


if __name__ == "__main__":
    print(write())
