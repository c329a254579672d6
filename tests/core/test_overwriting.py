import os
import shutil
from pathlib import Path

import pytest

from archscan.cli.overwriting import check_output
from archscan.model.errors import UsageError
from archscan.report.formats import FORMATS

RELEASED = Path(__file__).parents[1] / "released/784c2b0"
TREE = {
    "main.py": "open('a')\n",
    "pkg/__init__.py": "",
    "tests/test_main.py": "import main\n",
    "package.json": "{}\n",
    "requirements.txt": "openai\n",
    "README.md": "# Wren\n\nIt has 5 tools, and archscan likes it.\n",
    "index.html": "<!doctype html>\n<title>Wren</title>\n",
    "install.sh": "cp main.py ~\n",
    "Makefile": "all:\n",
}


def refused(command, *arguments, keeps):
    before = keeps.read_bytes()
    with pytest.raises(UsageError, match="overwritten"):
        command(*arguments)
    assert keeps.read_bytes() == before


@pytest.mark.parametrize("name", TREE)
def test_no_command_replaces_a_file_of_the_tree(make_tree, command, name):
    root = make_tree(TREE)
    for start in (["scan"], ["lint"], ["fix"], ["compare", root], ["study"]):
        refused(command, *start, root, "-o", root / name, keeps=root / name)


@pytest.mark.parametrize("link", [os.symlink, os.link])
@pytest.mark.parametrize("name", ["main.py", "README.md"])
def test_nor_through_a_link(make_tree, command, tmp_path, link, name):
    root = make_tree(TREE)
    link(root / name, tmp_path / "report.log")
    refused(command, "scan", root, "-o", tmp_path / "report.log", keeps=root / name)


def test_nor_through_a_linked_folder(make_tree, command, tmp_path):
    root = make_tree(TREE)
    (tmp_path / "alias").symlink_to(root)
    refused(command, "scan", tmp_path / "alias", "-o", root / "README.md", keeps=root / "README.md")
    refused(command, "scan", root, "-o", tmp_path / "alias/README.md", keeps=root / "README.md")


def test_a_report_that_is_an_input_is_not_replaced(make_tree, command, tmp_path):
    root = make_tree(TREE | {"archscan.toml": "lint.baseline = 'lint.json'"})
    (tmp_path / "scans").mkdir()
    scan, lint = (
        Path(shutil.copy(RELEASED / n, to)) for n, to in (("scan.json", tmp_path / "scans"), ("lint.json", root))
    )
    refused(command, "compare", scan, root, "-o", scan, keeps=scan)
    refused(command, "scan", scan, "-o", scan, keeps=scan)
    refused(command, "study", scan.parent, "-o", scan, keeps=scan)
    refused(command, "lint", root, "-o", lint, keeps=lint)
    refused(command, "lint", root, "--write-baseline", root / "pkg/__init__.py", keeps=root / "pkg/__init__.py")
    refused(command, "lint", root, "--write-baseline", root / "b.json", "-o", root / "b.json", keeps=lint)


def test_every_earlier_report_is_replaced(make_tree, command):
    root, scan = make_tree(TREE), RELEASED / "scan.json"
    prose = ("text", "markdown")
    for arguments, formats in [
        (["scan", scan], FORMATS),
        (["scan", scan, scan], (*prose, "json", "csv")),
        (["scan", scan, "--tools"], prose),
        (["scan", scan, "--concern", "paths"], prose),
        (["scan", scan, "--concern", "errors"], prose),
        (["scan", root, "--tools"], prose),
        (["scan", root, "--counting", "paper"], prose),
        (["compare", scan, scan], (*prose, "json", "html")),
        (["study", RELEASED / "study.json"], (*prose, "json", "csv", "latex", "html")),
        (["lint", root], ("text", "json", "sarif", "github")),
        (["lint", root, "--select", "stub"], ("text", "github")),
    ]:
        for format in formats:
            command(*arguments, "-f", format, "-o", root / "report")
            check_output(root / "report", [root])
    command("fix", root, "-o", root / "report")
    command("scan", root, "-o", root / "report")
    assert (root / "report").read_text(encoding="utf-8").startswith("candidate: ")


def test_a_file_elsewhere_is_replaced(make_tree, command, tmp_path):
    (tmp_path / "notes.txt").write_text("old", encoding="utf-8")
    command("scan", make_tree(TREE), "-o", tmp_path / "notes.txt")
    assert (tmp_path / "notes.txt").read_text(encoding="utf-8").startswith("candidate: ")
