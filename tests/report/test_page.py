"""The report of the small suite, built anew from its published scores: its links, its LaTeX, and its look."""

import json
import re
import runpy
import shutil

import pandas as pd
import pytest
from helpers import PUBLISHED, ROOT, published_results, run

from aiayn.report import build, markup
from aiayn.report.tables.table import Table, cell, effect, interval


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder, results, script = (
        tmp_path_factory.mktemp("page"),
        published_results("small"),
        runpy.run_path(str(ROOT / "scripts/publish.py")),
    )
    examples = script["for_the_report"](results.suite, script["stored_examples"](PUBLISHED / "small"))
    for name, content in build.files(results, examples).items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def test_it_is_the_published_report_and_the_readme_gives_its_answer(report):
    for path in (*report.glob("*.csv"), *report.glob("*.tex"), report / "answer.txt"):
        assert path.read_text() == (PUBLISHED / "small/report" / path.name).read_text(), path.name
    sentence = re.search(r"\*\*(.*)\*\*", (report / "README.md").read_text())[1]
    assert sentence.partition(": ")[2] in " ".join((ROOT / "README.md").read_text().split())


def test_the_papers_tables_come_first_then_the_claims_and_the_rest_is_folded(report):
    page = (report / "index.html").read_text()
    headings = [heading.partition(":")[0] for heading in re.findall(r"<h2[^>]*>(.*?)</h2>", page)]
    assert headings == ["Table 2", "Table 3", "Table 4", "Table 1", "The paper's claims", "More"]
    assert "<table" not in re.sub(r"<details>.*?</details>", "", page.partition('id="more"')[2], flags=re.S)


def test_each_claims_figure_is_in_the_section_that_it_links_to(report):
    page = (report / "index.html").read_text()
    sections = dict(re.findall(r'<h\d id="([^"]+)">(.*?)(?=<h\d|\Z)', page, re.S))
    rows = re.findall(
        r'<a href="#([^"]+)">.*?</a></td>\n<td data-heading="Here">(.*?)</td>', sections["the-papers-claims"]
    )
    tested = [claim for claim in json.loads((report / "claims.json").read_text()) if claim["verdict"] != "not run"]
    assert len(rows) == len(tested) >= 15
    for anchor, figure in rows:
        assert anchor != "the-papers-claims" and f">{figure}<" in sections[anchor]
    table3 = pd.read_csv(report / "table3.csv", index_col="run")
    for claim in (claim for claim in tested if claim["evidence"].startswith("Table 3") and claim["unit"] == "BLEU"):
        row = table3.loc[claim["runs"][0]]
        assert [row.change, row.change_low, row.change_high] == [claim[key] for key in ("effect", "low", "high")]


def test_each_table_links_to_its_files(report):
    page = (report / "index.html").read_text()
    after_tables = re.findall(r"</table></div>\s*(<p>.*?</p>)?", page)
    assert len(after_tables) > 25
    for paragraph in after_tables:
        files = re.findall(r'href="([^"]+)"', paragraph)
        assert files and all((report / name).is_file() for name in files)


def test_no_zero_has_a_sign_and_no_end_of_an_interval_is_rounded_to_zero(report):
    for path in (report / "README.md", report / "claims.json", report / "answer.txt", *report.glob("*.csv")):
        assert not re.search(r"(?<![\w.])-0\.0+(?!\d)", path.read_text()), path
    assert [effect(value, "BLEU") for value in (-0.004, 0.004, -0.006)] == ["0.00 BLEU", "0.00 BLEU", "-0.01 BLEU"]
    assert interval((-2.8, -0.003), "BLEU") == "[-2.80, -0.003]" and effect(1e9, "% FLOPs") == "over +10,000% FLOPs"


ODD = Table("odd", [{"a": "[d_k]=1 50% $ <#> ~^\\", "b": "-1.50 ± 0.25"}], {"R&D": cell("a"), "Change": cell("b")})


def test_latex_is_escaped():
    lines = markup.latex(ODD, "Two\nlines").splitlines()
    assert lines[:2] == ["% Two lines", r"\begin{tabular}{lr}"] and r"R\&D & Change \\" in lines
    assert lines[5].startswith(r"{[d\_k]=1 50\% \$ ") and lines[5].endswith(r"& $-$1.50 $\pm$ 0.25 \\")


@pytest.mark.slow
def test_every_table_compiles(report, tmp_path):
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not on the path")
    tables = [path.read_text() for path in report.glob("*.tex")] + [markup.latex(ODD, "")]
    assert len(tables) > 15 and r"\textbf" in (report / "systems.tex").read_text()
    start = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "all.tex").write_text("\n\n".join([start, *tables, r"\end{document}"]))
    run("pdflatex", "-halt-on-error", "-interaction=nonstopmode", "all.tex", cwd=tmp_path)


CUT_OFF = """() => [...document.querySelectorAll('td, th, img, nav a, .wide')].filter(element => {
    const box = element.getBoundingClientRect();
    return box.width && (box.left < 0 || box.right > innerWidth || element.scrollWidth > element.clientWidth + 1);
}).map(element => element.outerHTML.slice(0, 200))"""


@pytest.mark.parametrize(("width", "longest"), [(390, 20_000), (1280, 8000)])
def test_in_a_browser_nothing_is_cut_off(report, width, longest):
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not on the path")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_context(viewport={"width": width, "height": 720}, offline=True).new_page()
        page.goto((report / "index.html").as_uri())
        assert page.evaluate("document.documentElement.scrollHeight") < longest
        page.get_by_role("link", name="Distant dependencies are harder").click()
        assert page.get_by_role("heading", name="Are distant dependencies").is_visible(), "a link opens its fold"
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        assert page.evaluate(CUT_OFF) == [] and page.evaluate("document.documentElement.scrollWidth") == width
