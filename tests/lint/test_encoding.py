import pytest

from archscan.flow.sketch import sketch_of
from archscan.rules.encoding import text_calls

CASES = {
    "open": """
        open("a") <-
        open("a", "w+") <-
        open("a", mode="at", newline="") <-
        open("a", encoding=None) <-
        open("a", "rb")
        open("a", "r", -1, "utf-8")
        open("a", "w", encoding="utf-8").write(open("b").read()) <-
    """,
    "a call over several lines points at its start": """
        handle = open( <-
            "a",
            "w",
        )
        other = open(
            "a",
            encoding="utf-8",
        )
    """,
    "modes that are chosen": """
        def save(path, append, mode, *rest, **options):
            open(path, "a" if append else "w") <-
            open(path, "ab" if append else "wb")
            open(path, mode)
            open(path, *rest)
            open(path, **options)
            chosen = "w"
            open(path, chosen) <-
    """,
    "paths": """
        import pathlib
        from pathlib import Path as P

        def load(folder, name, cache: P):
            P(name).open() <-
            pathlib.Path(name).open("w") <-
            (folder / name).open("a") <-
            (folder / name).read_text() <-
            cache.open() <-
            cache.open("rb")
            cache.write_text("encoding=") <-
            cache.write_text("x", "utf-8")
            cache.read_text("utf-8")
            cache.read_bytes()
    """,
    "libraries, under any name": """
        import gzip, io, logging.handlers, os, tempfile
        import logging as log
        from io import open as opened
        from logging import FileHandler as Handler

        io.open("a") <-
        opened("a") <-
        os.fdopen(3, "w") <-
        gzip.open("a", "rt") <-
        gzip.open("a", "r")
        tempfile.NamedTemporaryFile("w") <-
        tempfile.NamedTemporaryFile()
        Handler("a") <-
        Handler("a", "a", "utf-8")
        logging.handlers.RotatingFileHandler("a", maxBytes=9) <-
        log.basicConfig(filename="a") <-
        log.basicConfig(level=1)
    """,
    "other things named open": """
        import os, shelve, tarfile, webbrowser, zipfile
        from PIL import Image

        class Door:
            def open(self): return 1
            def read_text(self): return 2

        def use(dialog, archive, name, open):
            os.open(name, 0)
            shelve.open(name)
            tarfile.open(name, "r")
            webbrowser.open(name)
            Image.open(name)
            zipfile.ZipFile(name).open("a")
            Door().open()
            Door().read_text()
            dialog.open()
            archive.open(name)
            open(name)
    """,
    "paths and modes made elsewhere": """
        from pathlib import Path
        STATE = home() / "state.json"
        APPEND = "a"
        RAW = "ab"
        class Store:
            def __init__(self, root):
                self.history = root / "history.txt"
                self.link = connect(root / "db")
            def load(self, root: Path):
                self.history.open() <-
                self.link.open()
                STATE.open() <-
                for child in root.iterdir():
                    child.open() <-
                open(root, APPEND) <-
                open(root, RAW)
    """,
    "a name alone is no evidence": """
        import zipfile
        from pathlib import Path

        class Attachment:
            def read_text(self): return ""

        def add(bundle, path, files, clipboard: Clipboard):
            bundle.open("a", mode="w")
            path.read_text()
            clipboard.write_text("a")
            return [file.read_text() for file in files]

        def either(path, packed):
            source = zipfile.ZipFile(path) if packed else Path(path)
            source.open(mode="w")

        def show(path):
            path.read_text()

        show(Path("a")), show(Attachment())
    """,
    "paths that are returned, passed and kept": """
        from pathlib import Path
        ROOT = Path.cwd().resolve()

        def locate(name):
            target = (ROOT / name).resolve()
            return target

        def save(path, text):
            path.write_text(text) <-

        def handler(path):
            path.read_text()

        def load(path):
            path.read_text()
            path = Path(path)
            path.with_suffix(".bak").read_text() <-

        class Store:
            def __init__(self, folder):
                self.folder = folder
            @property
            def index(self): return self.folder.joinpath("index")
            def all(self):
                return [each.read_text() for each in sorted(self.folder.glob("*"))] <-

        locate("a").read_text() <-
        save(locate("a"), "b"), save(text="b", path=ROOT.parent)
        handler(ROOT), register(handler)
        Store(ROOT).index.open("a") <-
    """,
    "fields of other objects, and a module's variable that is set again": """
        from dataclasses import dataclass
        from pathlib import Path
        SOURCE = Path("a")
        @dataclass
        class Places:
            log: Path
            bundle: object
        def swap():
            global SOURCE
            SOURCE = connect()
        def load(places: Places):
            places.log.read_text() <-
            places.bundle.read_text()
            SOURCE.open()
    """,
    "a tree that gives / its own meaning": """
        class Key:
            def __truediv__(self, part): return self
            def read_text(self): return ""
        (Key() / "a").read_text()
    """,
    "subprocesses": """
        import subprocess
        from subprocess import PIPE, Popen
        subprocess.run(c, capture_output=True, text=True) <-
        Popen(c, stdout=PIPE, universal_newlines=True) <-
        subprocess.check_output(c, errors="replace") <-
        subprocess.getoutput(c) <-
        subprocess.run(c, capture_output=True)
        subprocess.run(c, capture_output=True, text=False)
        subprocess.run(c, text=True, stdout=subprocess.DEVNULL)
        subprocess.run(c, capture_output=True, text=True, encoding="utf-8")
        sandbox.run(c, capture_output=True, text=True)
    """,
    "an open that came with a star": "from os import *\nopen('a', flags)\nopen(path='a', flags=0)",
    "an imported open": "from gzip import open\nopen('a')",
    "class bodies, defaults and lambdas": """
        class Prompts:
            SYSTEM = open("a").read() <-
        def ask(prompt=open("a").read()): <-
            return lambda: open("b") <-
    """,
    "another library's path class": "from remote import RemotePath\ndef load(path):\n    return path.read_text()",
    "other languages": {"a.js": "open('a'); file.read_text();"},
}


@pytest.mark.parametrize("files", CASES.values(), ids=list(CASES))
def test_missing_encoding(check, files):
    check("missing-encoding", files)


def test_each_call_is_found_once(analyse):
    analysis = analyse({"a.py": "import os\nos.fdopen(3, 'w')\nopen('a')"})
    assert [found.function for found in text_calls(sketch_of(analysis))] == ["os.fdopen", "open"]


def test_writes_come_before_reads(check):
    findings = check("missing-encoding", "open('a') <-\nopen('a', 'w') <-")
    assert [finding.line for finding in findings] == [2, 1]


@pytest.mark.parametrize(
    ("text", "severity"),
    [("json.dumps(messages)", "note"), ("json.dumps(messages, ensure_ascii=False)", "warning"), ("version", "warning")],
)
def test_only_escaped_json_is_a_note(lint, text, severity):
    source = f"import json\ndef save(messages, version):\n    open('a', 'w').write({text})"
    assert [finding.severity for finding in lint({"a.py": source}, select="missing-encoding").findings] == [severity]


@pytest.mark.parametrize(
    ("path", "source", "severities"),
    [
        ("a.py", "(ROOT / 'a').write_text('')", ["note"]),
        ("a.py", "(ROOT / 'a').write_text('\u2713')", ["warning"]),
        ("a.py", "open(token_file)", ["note"]),
        ("a.py", "open(notes_file)", ["warning"]),
        ("a.py", "open(gitignore_path)", ["note"]),
        ("a.py", "open(notes_file, errors='replace')", ["note"]),
        ("a.py", "yaml.dump(B, open(A, 'w'))", ["note"]),
        ("a.py", "yaml.dump(B, open(A, 'w'), allow_unicode=True)", ["warning"]),
        ("a.py", "open('/dev/tty', 'w')", ["note"]),
        ("scripts/a.py", "open(notes_file)", ["note"]),
        ("a.py", "def load(): json.load(open(A))", ["note"]),
        ("a.py", "def load(): json.load(open(A))\ndef save(f): json.dump(B, f, ensure_ascii=False)", ["warning"]),
        ("a.py", "open(os.devnull, 'w')", ["note"]),
        ("a.py", "def load(): json.load(open(A))\ndef save(): json.dump(B, open(A, 'w'))", ["note", "note"]),
        ("a.py", "def log(): json.dumps(B, ensure_ascii=False)\ndef save(): json.dump(B, open(A, 'w'))", ["note"]),
    ],
)
def test_text_that_is_likely_ascii_is_a_note(lint, path, source, severities):
    found = lint({path: f"import json\n{source}"}, select="missing-encoding").findings
    assert [finding.severity for finding in found] == severities


@pytest.mark.parametrize(("name", "severity"), [("head", "note"), ("prompt_file", "warning")])
def test_in_a_large_tree_only_the_conversations_text_is_a_warning(lint, name, severity):
    files = {"a.py": f"print(open({name}).read())", "b.py": "x = 1\n" * 500}
    assert [finding.severity for finding in lint(files, select="missing-encoding").findings] == [severity]


@pytest.mark.parametrize(
    ("systems", "severity"),
    [
        (["POSIX :: Linux", "MacOS"], "note"),
        (["POSIX", "Microsoft :: Windows"], "warning"),
        (["OS Independent"], "warning"),
    ],
)
def test_a_project_that_leaves_out_windows_gets_a_note(lint, systems, severity):
    manifest = f"[project]\nclassifiers = {[f'Operating System :: {name}' for name in systems]}"
    found = lint({"a.py": "open(notes_file)", "pyproject.toml": manifest}, select="missing-encoding").findings
    assert [finding.severity for finding in found] == [severity]


@pytest.mark.parametrize(
    ("main", "keys", "severity"),
    [
        ("import keys", "import termios", "note"),
        ("import keys", "if POSIX:\n    import termios", "warning"),
        ("if POSIX:\n    import keys", "import termios", "warning"),
        ("", "import termios", "warning"),
    ],
)
def test_a_program_that_cannot_load_on_windows_gets_a_note(lint, main, keys, severity):
    found = lint({"a.py": f"{main}\nopen(notes_file)", "keys.py": keys}, select="missing-encoding").findings
    assert [finding.severity for finding in found] == [severity]
