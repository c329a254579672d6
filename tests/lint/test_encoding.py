import pytest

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
            name.write_text("encoding=") <-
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
        STATE = home() / "state.json"
        APPEND = "a"
        RAW = "ab"
        class Store:
            def __init__(self, root):
                self.history = root / "history.txt"
                self.link = connect(root / "db")
            def load(self, root):
                self.history.open() <-
                self.link.open()
                STATE.open() <-
                for child in root.iterdir():
                    child.open() <-
                open(root, APPEND) <-
                open(root, RAW)
    """,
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


def test_each_call_is_marked_once(analyse):
    analysis = analyse({"a.py": "import os\nos.fdopen(3, 'w')\nopen('a')"})
    assert [mark.detail for _, mark in analysis.marks("lint.encoding")] == ["os.fdopen", "open"]


def test_writes_come_before_reads(check):
    findings = check("missing-encoding", "open('a') <-\nopen('a', 'w') <-")
    assert [finding.line for finding in findings] == [2, 1]
