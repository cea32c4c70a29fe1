"""The docs point at things that exist."""

import re

import pytest
from helpers import ROOT

from aiayn.steps import STEPS

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
MAP = (ROOT / "docs/code.md").read_text()


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_map_starts_at_names_that_its_files_define():
    rows = re.findall(r"\]\((\S+\.py)\) \| `(\w+)`", MAP)
    assert len(rows) > 50
    for path, name in rows:
        assert re.search(rf"(def|class) {name}\b|^{name} =", (ROOT / "docs" / path).read_text(), re.M), (path, name)


def test_each_step_has_a_rule_that_runs_it_and_a_row_in_the_manual():
    rules = "".join(path.read_text() for path in ROOT.glob("workflow/rules/*.smk"))
    manual = (ROOT / "docs/workflow.md").read_text()
    for step in STEPS:
        assert f"rule {step}:" in rules and f"step {step} " in rules and f"| `{step}` |" in manual, step
