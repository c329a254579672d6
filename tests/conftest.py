import compileall
import gc
import os
import signal
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

import pytest

import archscan.api
from archscan.cli.app import run as run_command
from archscan.cli.main import main
from archscan.model.settings import RunOptions, Settings
from archscan.pipeline.analysis import analyse as analyse_tree

REPOSITORY = Path(__file__).parent.parent
pytest_plugins = ["tests.browsing"]
os.environ.setdefault("OMP_NUM_THREADS", "1")  # On small matrices, NumPy's threads only spin on the other tests' cores.


def pytest_sessionstart(session):
    """Where writing bytecode is turned off, each of the many processes that tests start would compile it again."""
    if not hasattr(session.config, "workerinput"):
        compileall.compile_dir(REPOSITORY / "archscan", quiet=2)


def pytest_collection_finish():
    gc.freeze()  # The collector need not walk the libraries and the tests again and again.


@pytest.fixture(scope="session")
def caches(tmp_path_factory):
    """`mktemp` lists all earlier folders to number the next, which is slow with thousands of tests."""
    return tmp_path_factory.mktemp("caches")


@pytest.fixture(autouse=True)
def private_cache(caches, monkeypatch):
    folder = Path(tempfile.mkdtemp(dir=caches))
    monkeypatch.setenv("ARCHSCAN_CACHE_DIR", str(folder))
    return folder


@pytest.fixture
def make_tree(tmp_path):
    """Writes {path: text or bytes} and returns the folder. Text is dedented."""

    def make(files, name="candidate"):
        root = tmp_path / name
        root.mkdir(parents=True, exist_ok=True)
        for path, content in files.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            data = content if isinstance(content, bytes) else textwrap.dedent(content).lstrip("\n").encode()
            (root / path).write_bytes(data)
        return root

    return make


@pytest.fixture
def scan(make_tree):
    return lambda files, **options: archscan.api.scan(make_tree(files), cache=False, **options)


@pytest.fixture
def analyse(make_tree):
    return lambda files, **settings: analyse_tree(
        make_tree(files), Settings(**settings), RunOptions(jobs=1, cache=False)
    )


@pytest.fixture
def interruptible():
    """Popen's options for a process to send Ctrl-C to. A run in the background would hand down an ignored SIGINT."""
    return {"start_new_session": True, "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}


@pytest.fixture
def cli(monkeypatch):
    """Runs the real command in a process of its own."""
    monkeypatch.setenv("PYTHONPATH", str(REPOSITORY))

    def run(*arguments, **options):
        command = [sys.executable, "-m", "archscan", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=False, **options)

    return run


@pytest.fixture
def command(capsys):
    """Runs a command in this process, and returns what it printed. Bad use raises UsageError."""

    def run(*arguments):
        with pytest.raises(SystemExit) as ended:
            run_command(list(map(str, arguments)))
        assert ended.value.code in (0, 1), capsys.readouterr().err
        return capsys.readouterr().out

    yield run
    gc.enable()


@pytest.fixture
def here(capsys, monkeypatch):
    """As `cli`, but in this process, which saves its start."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["archscan", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return subprocess.CompletedProcess(arguments, ended.value.code, *capsys.readouterr())

    yield run
    gc.enable()
