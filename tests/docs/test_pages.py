"""What holds for the manual as a whole."""

import json
import re

import pytest
from fences import FENCE, PAGES, ROOT

from bench import figures


def prose(page):
    return FENCE.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    titles = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


def test_the_figures_are_those_of_the_stored_run():
    stored = json.loads(figures.STORED.read_text())
    assert list(stored["sections"]) == list(figures.SECTIONS)
    assert figures.PAGE.read_text() == figures.render(stored)


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\]\(docs/([\w-]+\.md)", prose(ROOT / "README.md")))
    assert listed == {page.name for page in PAGES} - {"README.md"}
