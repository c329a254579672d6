import re
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parent.parent
PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]


def test_the_readme_shows_real_output(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    readme = PAGES[0].read_text(encoding="utf-8")
    arguments, shown = re.search(r"```console\n\$ archscan (.*?)\n(.*?)```", readme, re.DOTALL).groups()
    assert cli(*arguments.split(), cwd=REPOSITORY).stdout == shown


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    prose = re.sub(r"`[^`\n]*`", "", page.read_text(encoding="utf-8"))
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
