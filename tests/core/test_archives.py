"""An archive or a git revision gives what its folder gives."""

import io
import os
import shutil
import subprocess
import tarfile
import zipfile

import pytest
from msgspec.structs import replace

import archscan
from archscan.pipeline.fix import fix
from archscan.pipeline.opening import opened

FILES = {"main.py": "import lib.tools\nopen('x').read()\n", "lib/tools.py": "x = 1\n", "run.sh": "true\n"}


@pytest.fixture
def tree(make_tree):
    root = make_tree(FILES, "agent")
    (root / "run.sh").chmod(0o755)
    return root


@pytest.fixture
def git(tree):
    def run(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        return subprocess.run(["git", "-C", tree, *identity, *arguments], check=True, capture_output=True).stdout

    (tree / ".gitignore").write_text("lib/\n")
    (tree / ".gitattributes").write_text("main.py export-ignore\n")
    run("init", "-b", "release/1")
    run("add", "-f", ".")
    run("commit", "-m", "First")
    return run


@pytest.mark.parametrize("kind", ["gztar", "zip"])
@pytest.mark.parametrize("wrapped", [True, False], ids=["in a folder", "bare"])
def test_an_archive_is_its_folder(tree, tmp_path, kind, wrapped):
    path = shutil.make_archive(tmp_path / "agent", kind, *((tmp_path, "agent") if wrapped else (tree,)))
    assert archscan.scan(path) == archscan.scan(tree)
    assert archscan.lint(path) == archscan.lint(tree)
    assert fix(path).patch == fix(tree).patch != b""
    with pytest.raises(archscan.UsageError, match="--write"):
        fix(path, write=True)
    with opened(tmp_path / path, None) as root:
        assert os.access(root / "run.sh", os.X_OK)
    assert not root.exists()


def test_a_wheel_with_backslashes_and_mac_metadata(tmp_path):
    with zipfile.ZipFile(tmp_path / "a-1.whl", "w") as archive:
        for name in ("a\\core.py", "a-1.dist-info/RECORD", "__MACOSX/a/._core.py"):
            archive.writestr(name, "x = 1\n")
    assert [module.path for module in archscan.scan(tmp_path / "a-1.whl").modules] == ["a/core.py"]


def tar_of(path, *members):
    with tarfile.open(path, "w:gz") as archive:
        for name, fields in members:
            member = tarfile.TarInfo(name).replace(**{key: fields[key] for key in fields if key == "linkname"})
            member.type, member.size = fields.get("type", tarfile.REGTYPE), fields.get("size", 0)
            archive.addfile(member, io.BytesIO(b"\n" * member.size))
    return path


def test_nothing_is_written_outside_and_a_link_stops_nothing(tmp_path):
    link = ("venv/python", {"type": tarfile.SYMTYPE, "linkname": str(tmp_path / "python")})
    assert archscan.scan(tar_of(tmp_path / "a.tgz", ("a.py", {}), link)).summary.modules == 1
    with pytest.raises(archscan.UsageError, match=r"b\.tgz: cannot be unpacked .*outside"):
        archscan.scan(tar_of(tmp_path / "b.tgz", ("../b.py", {})))


def test_refusals_name_the_archive(tmp_path):
    (tmp_path / "limits.toml").write_text("[limits]\nmax-unpacked-mb = 1\n")
    large = tar_of(tmp_path / "large.tar.gz", ("a.txt", {"size": 600_000}), ("b.txt", {"size": 600_000}))
    with pytest.raises(archscan.UsageError, match=r"over 1 MB.*max-unpacked-mb"):
        archscan.scan(large, config=tmp_path / "limits.toml")
    with pytest.raises(archscan.UsageError, match=r"large\.tar\.gz: no source files"):
        archscan.scan(large)
    for name in ("cut.tar.gz", "cut.zip"):
        (tmp_path / name).write_bytes(large.read_bytes()[:300])
        with pytest.raises(archscan.UsageError, match=f"{name}: cannot be unpacked"):
            archscan.scan(tmp_path / name)


def test_a_revision_is_the_tree_as_committed(tree, git, monkeypatch):
    committed = archscan.scan(tree)
    (tree / "main.py").write_text("y = 2\n")
    git("add", "main.py")
    index = (tree / ".git/index").read_bytes()
    monkeypatch.chdir(tree)
    monkeypatch.setenv("GIT_INDEX_FILE", str(tree / ".git/index"))
    assert archscan.scan(".@release/1") == replace(committed, name="agent@release/1")
    assert archscan.scan("main.py@HEAD@{0}").summary.loc == 2
    assert [module.path for module in archscan.scan("lib@HEAD").modules] == ["tools.py"]
    assert archscan.compare(".@HEAD", ".").metrics["loc"].a == committed.summary.loc
    assert ((tree / "main.py").read_text(), (tree / ".git/index").read_bytes()) == ("y = 2\n", index)
    with pytest.raises(archscan.UsageError, match=r"\.@nope: .*nope"):
        archscan.scan(".@nope")


def test_a_revision_runs_no_filter_and_a_real_name_wins(tree, git, make_tree, tmp_path):
    (tree / ".git/info").mkdir(exist_ok=True)
    (tree / ".git/info/attributes").write_text("* filter=mark\n")
    git("config", "filter.mark.smudge", f"touch {tmp_path / 'ran'}")
    assert archscan.lint(f"{tree}@HEAD").findings[0].path == "main.py"
    assert not (tmp_path / "ran").exists()
    assert archscan.scan(make_tree({"only.py": "x = 1\n"}, "agent@HEAD")).modules[0].path == "only.py"


def test_a_report_on_a_revision_replaces_no_file_of_its_working_tree(tree, git, cli):
    assert cli("scan", f"{tree}@HEAD", "-o", tree / "run.sh").returncode == 2
    assert (tree / "run.sh").read_text() == FILES["run.sh"]
