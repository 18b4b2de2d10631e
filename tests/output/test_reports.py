import base64
import re
import shutil
import string
import subprocess
from html.parser import HTMLParser
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from matplotlib import pyplot
from matplotlib.figure import Figure

import validity as v
from tests.examples import builders
from tests.output.conftest import AWKWARD
from tests.support import QUESTION, TWO_PROXIES, rows
from validity.results import markdown, marks
from validity.results.journal import in_words
from validity.results.plot import plots_of

SAVED = Path(__file__).parent / "saved" / "3"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.sources, self.text = [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_labels_stay_text_and_the_report_is_self_contained(result, tmp_path):
    report = Page(v.report(result, tmp_path / "report.html").read_text(encoding="utf-8"))
    for page in (report, Page(result._repr_html_())):
        assert "script" not in page.tags
        assert "<script>$x_1^$ 50% & up" in page.text
        assert "\x1b" not in page.text + str(result)
    assert len(report.sources) == sum(x.reported(result) for x in plots_of(result).values())
    assert all(source.startswith("data:image/svg+xml") for source in report.sources)
    parts = [
        result.summary().headline[:12],
        result.results_paragraph()[:4],
        "Figures",
        "Figure 1. ",
        "Methods\n",
        "To rerun",
        "import validity",
    ]
    assert re.search(".*".join(map(re.escape, parts)), report.text, re.DOTALL)


def test_markdown_keeps_labels_as_text_and_links_its_figures(tmp_path):
    other = pytest.importorskip("markdown")
    path = v.report(builders(AWKWARD)["falsify"](), tmp_path / "my report.md")
    page = Page(other.markdown(path.read_text(encoding="utf-8"), extensions=["tables"]))
    assert not {"script", "em"} & set(page.tags)
    assert AWKWARD.replace("\x1b", r"\x1b") + " good" in page.text
    assert [(tmp_path / source).read_bytes()[1:4] for source in page.sources] == [b"PNG"] * 4


def test_any_name_is_text_in_markdown():
    parts = [*string.punctuation, " ", "    ", "1", "12", "a", "x.invalid", "http://", "www."]
    rng, reader = np.random.default_rng(0), MarkdownIt().enable(["table", "strikethrough"])
    names = ["".join(rng.choice(parts, rng.integers(1, 6))) + "z" for _ in range(3_000)]
    for name in ["<1@x.invalid>", "<.a@x.invalid>", "<=@x.invalid>", "12. z", "1) z", *names]:
        text = markdown.escaped(name)
        for source, tags in ((text, "p"), (f"| {text} |\n|-|", "table thead tr th")):
            page = Page(reader.render(source))
            assert (page.tags, page.text.strip()) == (tags.split(), name.strip()), name
        assert not re.search(r"://|www\.|@|\w&#64;\S*\.", text)  # GitHub would link these.


@pytest.mark.slow
def test_latex_escapes_labels_and_compiles(tmp_path):
    made = builders(AWKWARD)
    path = v.report([made["falsify"](), made["disparate_impact"]()], tmp_path / "report.tex")
    text = path.read_text(encoding="utf-8")
    assert r"\toprule" in text
    assert r"50\% \& up" in text
    assert r"\input" not in text
    if shutil.which("pdflatex") is None:
        pytest.skip("compiling needs pdflatex")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", path.name]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-1_000:]


@pytest.mark.parametrize("suffix", ["html", "md", "tex"])
def test_the_closing_reminder_is_in_reports_and_not_in_prints(suffix, tmp_path):
    result = v.adverse_impact(rows(), score="score > 0", group="region")
    reminder = result.summary().closing.partition(".")[0]
    assert reminder in v.report(result, tmp_path / f"r.{suffix}").read_text(encoding="utf-8")
    assert reminder not in str(result) + result._repr_html_()


def test_a_report_does_not_grow_with_the_rows(tmp_path):
    small, large = (
        v.report(v.falsify(rows(n), **QUESTION), tmp_path / "r.html").stat().st_size
        for n in (1_000, 100_000)
    )
    assert large < 1.2 * small


def test_a_plot_shows_the_results_numbers_on_the_users_axes_and_sets_no_style():
    result, ax = v.falsify(rows(), **TWO_PROXIES), Figure().add_subplot()
    style = dict(matplotlib.rcParams)
    assert v.plot(result, "contrasts", ax=ax) is ax.figure
    drawn = np.concatenate([line.get_xdata() for line in ax.lines[:-1]])
    np.testing.assert_array_equal(drawn, result.table["estimate"])
    ends = np.concatenate([bars.get_segments() for bars in ax.collections])[..., 0]
    np.testing.assert_array_equal(ends, result.table[["lower", "upper"]])
    pyplot.close(v.plot(result, "qq"))
    assert {key for key in style if matplotlib.rcParams[key] != style[key]} <= {"backend"}
    with pytest.raises(v.InputError, match=r"Choose from: .*'contrasts'"):
        v.plot(result, "posterior")


def test_a_report_of_several_opens_with_an_overview_and_numbers_its_figures(tmp_path):
    results = [v.falsify(rows(), **QUESTION, method=method) for method in ("t", "published")]
    text = v.report(results, tmp_path / "r.md").read_text("utf-8")
    overview, default, published = re.split(r"^# \d", text, flags=re.MULTILINE)
    assert overview.startswith("# Overview")
    for result, chapter in zip(results, (default, published), strict=True):
        assert result.summary().headline in overview
        parts = [result.results_paragraph(), "| Estimate | SE |", "## Figures", "### Outcomes"]
        assert re.search(".*".join(map(re.escape, parts)), chapter, re.DOTALL)
    assert re.findall(r"^Figure (\d+)\.", text, re.MULTILINE) == [*"123456789"]
    assert re.findall(r"(\d)-(qq|differences)", text) == [("2", "differences"), ("2", "qq")]


def test_a_header_that_is_a_users_name_is_not_reworded(tmp_path):
    data = rows().rename(columns={"good": "p_value auc"})
    ranked = v.rank_scores(
        data, scores=["score", "noisier"], permissible="p_value auc", impermissible="bad"
    )
    study = v.simulate("twins", {"my_test": "t"}, n=100, replicates=4)
    text = v.report([ranked, study], tmp_path / "r.md").read_text("utf-8")
    assert "| Score | bad | p_value auc |" in text
    assert "| Null | my_test |" in text
    assert "beaten_p_value" not in text


def test_an_outcome_keeps_its_colour_and_an_axis_its_unit():
    asked = QUESTION | {"permissible": [v.Continuous("amount"), "good"]}
    result = v.falsify(rows(), **asked)
    axes = {
        kind: v.plot(result, kind, ax=Figure().add_subplot()).axes[0] for kind in plots_of(result)
    }
    colours = {
        kind: [x.get_color() for x in ax.get_legend().legend_handles] for kind, ax in axes.items()
    }
    assert len(set(colours["shares"])) == 3
    assert colours["calibration"] == colours["shares"]
    assert colours["differences"] == colours["qq"] == colours["shares"][1:]
    assert [x.get_color() for x in axes["contrasts"].lines[:2]] == colours["qq"]
    shares, amounts = axes["calibration"].child_axes
    assert all(0 <= y <= 1 for line in shares.lines for y in line.get_ydata())
    assert {line.get_color() for line in amounts.lines} == {colours["qq"][0]}


def axes_of(result, kind=None):
    return v.plot(result, kind, ax=Figure().add_subplot()).axes[0]


def colours_in(ax):
    legend = ax.get_legend()
    return {
        x.get_text(): y.get_color()
        for x, y in zip(legend.texts, legend.legend_handles, strict=True)
    }


@pytest.mark.slow
def test_an_outcome_keeps_its_colour_from_one_result_of_a_report_to_the_next(tmp_path):
    data = rows().assign(high=lambda d: d["amount"] > 0)
    first = v.falsify(data, **TWO_PROXIES)
    second = v.falsify(data, score="score", permissible=["high", "other"], impermissible="good")
    path = v.report([first, second], tmp_path / "r.html", labels={"other": "Another"})
    figures = [
        base64.b64decode(x.partition(",")[2]).decode()
        for x in Page(path.read_text("utf-8")).sources
    ]
    bad, good, other, high = (x.lower() for x in marks.COLOURS[:4])
    expected = [[bad, good, other], [good, other], [bad, good, other]]
    expected += [[good, high, other], [high, other], [good, high, other]]
    drawn = [[*dict.fromkeys(re.findall(f"{bad}|{good}|{other}|{high}", x))] for x in figures]
    assert drawn == expected
    assert [*colours_in(axes_of(second)).values()] == [*marks.COLOURS[:3]]


def test_a_results_outcomes_differ_in_colour_when_the_report_has_more_than_there_are():
    def asking(*names):
        return v.Result(table=None, cautions=(), settings={"permissible": [*names]})

    token = marks.IN_REPORT.set([asking(*"abcdefg"), asking("a", "b", "h")])
    positions = marks.positions(["a", "b", "h"])
    marks.IN_REPORT.reset(token)
    assert [marks.style(positions[x])["color"] for x in "abh"] == [*marks.COLOURS[:3]]


def test_the_construct_takes_no_outcomes_colour():
    latent = v.load(SAVED / "latent_construct.json")
    latent.curves["fitted"] = 0.5
    colours = colours_in(axes_of(latent))
    assert colours.pop("the construct") not in colours.values()
    assert colours == colours_in(axes_of(latent.plain))


def test_a_figure_says_what_it_shows_without_its_caption():
    bayes, gains, strata, withheld = (
        v.load(SAVED / f"{name}.json")
        for name in (
            "falsify-bayes",
            "compare_scores",
            "falsify_by-unconverged",
            "falsify-withheld",
        )
    )
    for under in ("prior", "posterior"):
        assert f"95% of {under} replicates" in colours_in(axes_of(bayes, f"{under}-check"))
    assert axes_of(gains, "posterior").get_xlabel() == "Gain in the contrast on the balanced scale"
    forest = axes_of(strata)
    assert (forest.get_xlabel(), forest.get_ylabel()) == ("Smallest contrast", "site < 30")
    assert axes_of(withheld, "contrasts").get_xlabel() == "Contrast against x bad"
    assert not plots_of(withheld)["contrasts"].reported(withheld)


def test_a_group_that_the_first_stratum_lacks_keeps_its_colour():
    data = rows().query("region != 'east' or site > 29")
    audit = v.disparate_impact(
        data, score="score", outcome="good", group="region", threshold=0, by="site", by_cuts=[29]
    )
    assert colours_in(axes_of(audit, "fpr-by-stratum")) == colours_in(axes_of(audit))


def test_abbreviations_in_headers_are_spelt_as_in_print():
    columns = ["cohens_d", "sd", "empirical_se", "rmse", "sensitivity"]
    header = in_words(v.Section("", pd.DataFrame(columns=columns))).header()
    assert header == ["Cohen's d", "SD", "Empirical SE", "RMSE", "Sensitivity"]
