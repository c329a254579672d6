import os
import shutil
import subprocess
import sys

import pytest

from archscan.fix.changes import Change, write_together
from archscan.model.errors import UsageError

COPY = (
    "# 中文\nimport os\n\n\ndef load(p):\n    p = os.fspath(p)\n    return open(p).read()\n\n\nX = load, open('中')\n"
)
AFTER = "# 中文\nfrom _shared import load\n\n\nX = load, open('中', encoding='utf-8')\n"
FORMS = {
    "LF": lambda text: text.encode(),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "mixed": lambda text: text.replace("')\n", "')\r\n").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
    "byte order mark": lambda text: text.encode("utf-8-sig"),
    "GBK": lambda text: ("# coding: gbk\n" + text).encode("gbk"),
    "form feed": lambda text: (text + "\f\nY = '\u2028'\n").encode(),
}
needs_git = pytest.mark.skipif(not shutil.which("git"), reason="needs git")


def git_apply(root, patch):
    subprocess.run(["git", "-c", "core.autocrlf=false", "apply"], cwd=root, input=patch, check=True)


@needs_git
@pytest.mark.parametrize("form", FORMS.values(), ids=list(FORMS))
def test_the_patch_and_write_give_the_same_bytes(make_tree, fix, snapshot, form):
    files = {"a.py": form(COPY), "b.py": form(COPY)}
    patched, written = make_tree(files, "patched"), make_tree(files, "written")
    patch = fix(patched).patch
    assert snapshot(patched) == files
    git_apply(patched, patch)
    fix(written, write=True)
    assert snapshot(patched) == snapshot(written)
    assert snapshot(written)["a.py"] == form(AFTER)
    assert fix(written).patch == b""


@needs_git
@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse these names")
def test_odd_names_in_a_subfolder_of_a_repository(make_tree, fix, snapshot, tmp_path):
    names = ["a b.py", "工具/é.py", 'q"\\.py', "t\tn\n.py", "-x.py", os.fsdecode(b"\xff.py")]
    root = make_tree(dict.fromkeys(names, "open(p)\n"))
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    git_apply(root, fix(root).patch)
    assert snapshot(root) == dict.fromkeys(names, b'open(p, encoding="utf-8")\n')


CHANGES = [Change("a.py", b"a", b"A"), Change("b.py", b"b", b"B"), Change("new.py", None, b"N")]


@pytest.mark.parametrize("failing", range(3))
@pytest.mark.parametrize(
    ("fault", "raised"), [(OSError(28, "Full"), UsageError), (KeyboardInterrupt, KeyboardInterrupt)]
)
def test_a_failed_write_changes_nothing(make_tree, snapshot, monkeypatch, failing, fault, raised):
    root, real, calls = make_tree({"a.py": "a", "b.py": "b"}), os.replace, []

    def replace(source, target):
        calls.append(target)
        if len(calls) == failing + 1:
            raise fault
        real(source, target)

    monkeypatch.setattr(os, "replace", replace)
    with pytest.raises(raised):
        write_together(root, CHANGES)
    assert snapshot(root) == {"a.py": b"a", "b.py": b"b"}


@pytest.mark.parametrize("files", [{"a.py": b"a", "b.py": b"edited"}, {"a.py": b"a", "b.py": b"b", "new.py": b"mine"}])
def test_an_edit_made_meanwhile_is_not_overwritten(make_tree, snapshot, files):
    root = make_tree(files)
    with pytest.raises(UsageError, match="changed while"):
        write_together(root, CHANGES)
    assert snapshot(root) == files


@pytest.mark.skipif(os.name == "nt", reason="needs run bits")
def test_modes_are_kept_and_respected(make_tree):
    root = make_tree({"a.py": "a", "b.py": "b"})
    (root / "b.py").chmod(0o444)
    with pytest.raises(UsageError, match="read-only"):
        write_together(root, CHANGES)
    (root / "b.py").chmod(0o750)
    write_together(root, CHANGES)
    assert (root / "b.py").stat().st_mode & 0o777 == 0o750


def test_a_file_that_is_nested_too_deeply_costs_only_itself(make_tree, fix):
    root = make_tree({"a.py": "open(p)\n", "b.py": f"open(p)\nx = {'(' * 5000}{')' * 5000}\n"})
    assert fix(root).files == ("a.py",)


def test_the_command_prints_only_the_patch_and_imports_nothing_from_the_tree(make_tree, cli):
    root = make_tree({"a.py": "import codecs\nopen(p)\ncodecs.open(p)\n", "libcst.py": "raise SystemExit\n"})
    done = cli("fix", ".", cwd=root)
    assert done.returncode == 0
    assert done.stdout.startswith("--- a/a.py\n+++ b/a.py\n")
    assert "skipped a.py:3" in done.stderr
    assert "1 encoding added" in done.stderr


@pytest.mark.skipif(os.name == "nt" or os.geteuid() != 0, reason="only root can give a file away")
def test_root_leaves_files_with_their_owner(make_tree):
    root = make_tree({"a.py": "a", "b.py": "b"})
    for path, owner in ((root, 1234), (root / "a.py", 1234), (root / "b.py", 4321)):
        os.chown(path, owner, owner + 1)
    write_together(root, CHANGES)
    owners = {path.name: (path.stat().st_uid, path.stat().st_gid) for path in root.iterdir()}
    assert owners == {"a.py": (1234, 1235), "b.py": (4321, 4322), "new.py": (1234, 1235)}
