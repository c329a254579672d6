import pytest

import archscan

PACKAGE = {"app/__init__.py": "", "app/core.py": ""}
LAYOUTS = {
    "the most specific file": (
        PACKAGE | {"a.py": "import app.core", "b.py": "from app import core", "c.py": "from app import thing"},
        {"a.py > app/core.py", "b.py > app/core.py", "c.py > app/__init__.py"},
    ),
    "a package wins over a module of its name": (
        PACKAGE | {"app.py": "", "a.py": "import app"},
        {"a.py > app/__init__.py"},
    ),
    "a module has no submodules": ({"m.py": "", "m/x.py": "", "a.py": "from m import x"}, {"a.py > m.py"}),
    "a left-out target is no edge to its package": (
        PACKAGE | {"app/x_pb2.py": "", "app/fast.pyi": "", "a.py": "from app import x_pb2, fast"},
        set(),
    ),
    "a closed folder is no edge to its package": (
        PACKAGE | {"app/box/pyvenv.cfg": "", "a.py": "from app import box"},
        set(),
    ),
    "a namespace package in two projects": (
        {
            "one/pyproject.toml": "",
            "one/src/acme/x.py": "from acme import y\nimport acme.deep.z",
            "two/pyproject.toml": "",
            "two/src/acme/y.py": "",
            "two/src/acme/deep/z.py": "",
        },
        {"one/src/acme/x.py > two/src/acme/y.py", "one/src/acme/x.py > two/src/acme/deep/z.py"},
    ),
    "a package that extends its path": (
        {
            "one/setup.py": "",
            "one/acme/__init__.py": "import pkgutil\n__path__ = pkgutil.extend_path(__path__, __name__)",
            "one/acme/x.py": "import acme.y",
            "two/setup.py": "",
            "two/acme/__init__.py": "",
            "two/acme/y.py": "",
        },
        {"one/acme/x.py > two/acme/y.py"},
    ),
    "twin projects with no manifest keep to themselves": (
        {
            f"{side}/{path}": text
            for side in "ab"
            for path, text in {"run.py": "import core", "src/core.py": ""}.items()
        },
        {"a/run.py > a/src/core.py", "b/run.py > b/src/core.py"},
    ),
    "a declared root": (
        {"pyproject.toml": '[tool.setuptools]\npackage-dir = {"" = "lib"}', "lib/m.py": "", "a.py": "import m"},
        {"a.py > lib/m.py"},
    ),
    "src imported by name": ({"src/m.py": "", "a.py": "from src.m import x"}, {"a.py > src/m.py"}),
    "a sibling in a package is not the library of that name": (
        PACKAGE | {"app/openai.py": "import openai", "app/queue.py": "", "app/b.py": "import openai, queue"},
        set(),
    ),
    "nor is it in a package with a setup module": (
        PACKAGE | {"app/setup.py": "", "app/queue.py": "", "app/b.py": "import queue"},
        set(),
    ),
    "nor in a namespace package": (
        {"app/queue.py": "", "app/b.py": "import queue", "a.py": "import app.b"},
        {"a.py > app/b.py"},
    ),
    "a script's sibling shadows, unless the module is built in": (
        {"run/a.py": "import queue, time", "run/queue.py": "", "run/time.py": "", "b.py": "import queue"},
        {"run/a.py > run/queue.py"},
    ),
    "a stray __init__ beside scripts": (
        {"__init__.py": "from .m import x", "m.py": "", "a.py": "import m"},
        {"__init__.py > m.py", "a.py > m.py"},
    ),
    "sys.path edited": (
        {"a.py": "import sys\nsys.path.insert(0, 'lib')\nimport m", "b.py": "import m", "lib/m.py": ""},
        {"a.py > lib/m.py"},
    ),
    "climbing out of the tree": (PACKAGE | {"app/a.py": "from ....core import x"}, set()),
    "literal dynamic imports": (
        PACKAGE
        | {
            "a.py": "from importlib import import_module as load\nload('app.core')",
            "b.py": "import importlib\nimportlib.import_module(package='app', name='.core')",
            "c.py": "__import__('app.core')",
            "d.py": "import importlib\nimportlib.import_module(f'app.{x}')\nother.import_module('app.core')",
            "app/e.py": "import importlib\nimportlib.import_module('.core', __package__)",
        },
        {f"{name}.py > app/core.py" for name in ("a", "b", "c", "app/e")},
    ),
    "text is no import": (PACKAGE | {"a.py": '"""\nimport app\n"""\n# import app'}, set()),
    "odd spelling": (
        PACKAGE | {"a.py": "x = 1; from app \\\n import (  # why\n core as c,\n)", "b.py": "import ａpp . core"},
        {"a.py > app/core.py", "b.py > app/core.py"},
    ),
    "a file that does not parse": (PACKAGE | {"a.py": "import app.core\ndef f(:\n"}, {"a.py > app/core.py"}),
}


def edges(scan):
    return {f"{edge.source} > {edge.target}" for edge in scan.edges}


@pytest.mark.parametrize(("files", "expected"), LAYOUTS.values(), ids=list(LAYOUTS))
def test_edges(scan, files, expected):
    assert edges(scan(files)) == expected


INSIDE = {
    "a package": ("app", {"a.py > sub/b.py", "a.py > core.py", "sub/b.py > sub/c.py", "sub/b.py > core.py"}),
    "a subpackage": ("app/sub", {"b.py > c.py"}),
    "a namespace package": ("loose", {"x.py > y.py"}),
    "one file": ("app/a.py", set()),
}


@pytest.mark.parametrize(("part", "expected"), INSIDE.values(), ids=list(INSIDE))
def test_scanning_part_of_a_project(make_tree, part, expected):
    files = {
        "app/a.py": "import app.sub.b, openai\nfrom . import core",
        "app/openai.py": "",
        "app/sub/__init__.py": "",
        "app/sub/b.py": "from app.sub import c\nfrom .. import core",
        "app/sub/c.py": "",
        "loose/x.py": "from loose import y",
        "loose/y.py": "",
    }
    found = archscan.scan(make_tree(PACKAGE | files) / part)
    assert edges(found) == expected
    assert "unresolved-import" not in {finding.rule for finding in found.findings}


def test_a_link_is_neither_an_edge_nor_a_missing_module(make_tree):
    root = make_tree(PACKAGE | {"a.py": "from app import alias\nimport app.mirror.core\nimport app.gone"})
    (root / "app/alias.py").symlink_to("core.py")
    (root / "app/mirror").symlink_to(".")
    found = archscan.scan(root)
    assert edges(found) == set()
    assert [finding.line for finding in found.findings if finding.rule == "unresolved-import"] == [3]


KINDS = {
    "try:\n    import b\nexcept ImportError:\n    pass": "load",
    "class A:\n    import b": "load",
    "def f():\n    class A:\n        import b": "lazy",
    "def f():\n    import b\nimport b": "load",
    "f = lambda: __import__('b')": "lazy",
    "if typing.TYPE_CHECKING:\n    import b": "type",
    "if TYPE_CHECKING:\n    pass\nelse:\n    import b": "load",
    "if not TYPE_CHECKING:\n    import b": "load",
    "if not TYPE_CHECKING:\n    pass\nelse:\n    import b": "type",
    "if old:\n    pass\nelif TYPE_CHECKING:\n    import b": "type",
    "if new and TYPE_CHECKING:\n    import b": "type",
    "if TYPE_CHECKING or new:\n    import b": "load",
    "if not (new and TYPE_CHECKING):\n    import b": "load",
    "from typing import TYPE_CHECKING as TC\nif TC:\n    import b": "type",
    "if NO_TYPE_CHECKING:\n    import b": "load",
}


@pytest.mark.parametrize(("source", "kind"), KINDS.items())
def test_only_imports_at_load_time_close_a_cycle(scan, source, kind):
    found = scan({"a.py": source, "b.py": "import a"})
    assert found.edges[0].kind == kind
    assert found.cycles == ((("a.py", "b.py"),) if kind == "load" else ())
