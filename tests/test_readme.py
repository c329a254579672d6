import re
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parent.parent
PAGES = [REPOSITORY / "README.md", REPOSITORY / "CHANGELOG.md", *sorted((REPOSITORY / "docs").glob("*.md"))]


def text_of(page):
    return page.read_text(encoding="utf-8")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", text_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("name", ["README.md", "docs/gates.md", "docs/lint.md"])
def test_a_page_shows_real_output(cli, monkeypatch, name):
    monkeypatch.setenv("COLUMNS", "100")
    arguments, shown = re.search(r"(?s)```console\n\$ archscan (.*?)\n(.*?)```", text_of(REPOSITORY / name)).groups()
    pattern = ".*".join(map(re.escape, re.split(r"(?m)^\.\.\.\n", shown)))  # A line of dots stands for any lines.
    assert re.fullmatch(pattern, cli(*arguments.split(), cwd=REPOSITORY).stdout, re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    prose = re.sub(r"`[^`\n]*`", "", text_of(page))
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", prose):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"
