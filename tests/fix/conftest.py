import pytest

import archscan.pipeline.fix
from archscan.fix.parser import Parser


@pytest.fixture(scope="session")
def shared_parser():
    parser = Parser()
    yield parser
    parser.close()


@pytest.fixture
def fix(monkeypatch, shared_parser):
    """`fix` with one libcst process for all tests, since starting one takes longer than most of them."""

    class Borrowed(Parser):
        def __init__(self):
            super().__init__()
            self._libcst = shared_parser._libcst

        def close(self):
            pass

    monkeypatch.setattr(archscan.pipeline.fix, "Parser", Borrowed)
    return lambda root, **options: archscan.pipeline.fix.fix(root, cache=False, **options)


@pytest.fixture
def snapshot():
    return lambda root: {
        path.relative_to(root).as_posix(): path.read_bytes() for path in sorted(root.rglob("*")) if path.is_file()
    }
