import pytest

from archscan.pipeline.lint import lint as lint_tree
from archscan.rules.python.strict import syntax_fault

# The first minor version that compiles each.
NEWER = {
    "if (n := 1): pass": 8,
    "match x:\n    case 1: pass": 10,
    "try: pass\nexcept* OSError: pass": 11,
    "def first[T](items: list[T]): return 1": 12,
    "class Box[\n    T,\n]: pass": 12,
    "type Pair[T] = tuple[T, T]": 12,
    'f"{row["name"]}"': 12,
    "f\"{'\\n'.join(rows)}\"": 12,
    'f"{1 +\n 2}"': 12,
    "class Box[T = int]: pass": 13,
    't"{name}"': 14,
    "try: pass\nexcept OSError, ValueError: pass": 14,
}
NEVER = {
    "def f():\n    await g()": 2,
    "x = 1\nreturn x": 2,
    "def f(a, a): pass": 1,
    "f(a=1, a=2)": 1,
    "def f(a=1, b): pass": 1,
    "print 'hi'": 1,
    "x = 'C:\\Users'": 1,
    "if x:\n        y = 1\n    z = 2": 3,
    "import os\nfrom __future__ import annotations": 2,
    "try: pass\nexcept OSError, e: pass": 2,
    "def first[\n    T,\n](items):\n    break": 4,
    'x = f"{row["name"]}"\ny = = 2': 2,
}


@pytest.mark.parametrize(("source", "minor"), NEWER.items())
def test_syntax_is_judged_for_the_target_version(source, minor):
    assert syntax_fault(source.encode(), minor) is None
    assert syntax_fault(source.encode()) is None
    assert f"needs Python 3.{minor}" in syntax_fault(source.encode(), minor - 1)[1]


@pytest.mark.parametrize(("source", "line"), NEVER.items())
def test_no_version_compiles(lint, source, line):
    found = lint({"a.py": source.encode()}, select="syntax-error").findings
    assert [(finding.line, finding.severity) for finding in found] == [(line, "error")]


@pytest.mark.parametrize("source", ["type(x).y = 1", "f\"{row['name']:#x}\"", 'f"""{row["a"]}"""', "match = lazy = 1"])
def test_old_syntax_that_looks_new(source):
    assert syntax_fault(source.encode(), 8) is None


@pytest.mark.parametrize(
    ("manifest", "fails"),
    [
        ({"pyproject.toml": '[project]\nrequires-python = ">=3.11"'}, True),
        ({"pyproject.toml": '[project]\nrequires-python = "<3.14, >=3.12"'}, False),
        ({"pyproject.toml": '[tool.poetry.dependencies]\npython = "^3.10"'}, True),
        ({"setup.cfg": "[options]\npython_requires = >=3.9"}, True),
        ({".python-version": "3.11.4"}, True),
        ({".python-version": "3.11.4", "archscan.toml": '[lint]\npython-version = "3.12"'}, False),
        ({}, False),
    ],
)
def test_the_target_comes_from_the_tree(lint, manifest, fails):
    assert lint({"src/a.py": "type Id = int"} | manifest, select="syntax-error").failed is fails


def test_the_profile_sets_the_target(lint):
    assert lint({"a.py": "class Box[T = int]: pass"}, select="syntax-error", profile="doc2harness").failed


@pytest.mark.parametrize("content", ["x = 1".encode("utf-16"), b"x = '\xe9'", b"x = 1\0", b"# coding: utf-88\n"])
def test_bytes_that_python_cannot_read(lint, content):
    assert lint({"a.py": content}, select="syntax-error").failed


def test_a_plain_scan_reports_what_does_not_parse(scan):
    found = scan({"a.py": "x = = 1", "b.ts": "let x = = 1;"}).findings
    assert [(f.path, f.severity) for f in found if f.rule == "syntax-error"] == [("a.py", "error"), ("b.ts", "warning")]


IMPORTS = {
    "modules": {
        "app/__init__.py": "",
        "app/loop.py": """
            import app.gone <-
            from app.lost import a, b <-
            from . import gone <-
            from .tools import shell, gone <-
            from ._version import number
            import contextlib, importlib, yaml
            importlib.import_module("app.absent") <-
            with contextlib.suppress(ImportError):
                import app.fast
            try:
                import app.faster <-
            except KeyError:
                import app.slow <-
        """,
        "app/tools/shell.py": "",
    },
    "names": {
        "app/__init__.py": "from . import absent <-\nfrom .names import *\nfrom .listed import *",
        "app/names.py": """
            import os.path, json as codec
            a, (b, *c) = 1, (2, 3)
            for d in (): pass
            with open("x") as e: pass
            type F = int
            _hidden = 1
            class G:
                inner = 1
            def setup():
                global late
                late = local = 1
                import re
        """,
        "app/listed.py": "__all__ = ['shown']\nshown = unlisted = 1",
        "main.py": """
            from app.names import os, codec, a, b, c, d, e, F, G, late, _hidden, __file__
            from app import a, shown, names
            from app import _hidden <-
            from app import unlisted <-
            from app.names import local <-
            from app.names import inner <-
            from app.names import re <-
        """,
    },
    "names that cannot be known": {
        "star.py": "from os.path import *",
        "made.py": "for name in 'ab':\n    globals()[name] = 1",
        "lazy.py": "def __getattr__(name): return name",
        "main.py": "from star import join\nfrom made import a\nfrom lazy import b",
    },
    "locals() makes names only at the top level": {
        "filled.py": "def fill(text, name):\n    return text.format(**locals())",
        "made.py": "for name in 'ab':\n    locals()[name] = 1",
        "main.py": "from made import a\nfrom filled import b <-",
    },
    "TypeScript names": {
        "a.ts": """
            import { LIMIT, type Shape, walk } from './plain';
            import { absent } from './plain'; <-
            import { LIMIT as again } from './barrel';
            import { made } from './old.cjs';
        """,
        "plain.ts": "export const LIMIT = 1; export type Shape = 1; function go() {} export { go as walk };",
        "barrel.ts": "export * from './plain';",
        "old.cjs": "module.exports = build();",
    },
    "TypeScript": {"a.ts": "import { b } from './b.js';\nimport { c } from './c'; <-", "b.ts": "export const b = 1;"},
}


@pytest.mark.parametrize("files", IMPORTS.values(), ids=list(IMPORTS))
def test_unresolved_import(check, files):
    check("unresolved-import", files)


def test_a_very_long_chain_of_star_imports_is_unknown(check):
    check(
        "unresolved-import", {f"m{n}.py": f"from m{n + 1} import *" for n in range(400)} | {"a.py": "from m0 import x"}
    )


def test_a_near_name_is_offered(check):
    (finding,) = check("unresolved-import", {"a.py": "MAX_TURNS = 1", "b.py": "from a import MAX_TURN <-"})
    assert finding.message == "a.py defines no MAX_TURN. Did you mean 'MAX_TURNS'?"


USES = "import json, yaml, dotenv\nfrom PIL import Image\nfrom google.genai import types\nimport requests <-"
MANIFESTS = {
    "pyproject.toml": '[project]\ndependencies = ["PyYAML>=6", "python-dotenv"]\n'
    '[project.optional-dependencies]\nrequests = ["pillow", "google-genai ; os_name == \'nt\'"]',
    "requirements.txt": "PyYAML==6.0\r\npython_dotenv  # keys\r\n# requests\r\nPillow[xmp]\r\ngoogle-genai\r\n",
    "setup.py": "import setuptools\nsetuptools.setup(install_requires=['pyyaml',\n"
    "'python-dotenv', 'pillow', 'google-genai'])",
    "Pipfile": '[packages]\npyyaml = "*"\npython-dotenv = "*"\npillow = {version = "*"}\ngoogle-genai = "*"',
    "install.sh": "pip install -q pyyaml 'python-dotenv>=1' \\\n  pillow google-genai",
}


@pytest.mark.parametrize(("name", "text"), MANIFESTS.items(), ids=list(MANIFESTS))
def test_undeclared_dependency(check, name, text):
    (finding,) = check("undeclared-dependency", {"src/a.py": USES, name: text})
    assert (finding.severity, finding.message) == ("error", f"requests is imported, but {name} does not declare it")


@pytest.mark.parametrize(
    ("source", "declared", "severities"),
    [
        ("import httpx", "openai", ["note"]),
        ("def fetch():\n    import httpx", "rich", ["warning"]),
        ("import httpx", "alpha\nbeta\ngamma", ["note"]),
        ("import httpx", None, ["note"]),
        ("try:\n    import httpx\nexcept ImportError:\n    httpx = None", "rich", []),
        ("if TYPE_CHECKING:\n    import httpx", "rich", []),
        ('# /// script\n# dependencies = ["httpx"]\n# ///\nimport httpx', "rich", []),
    ],
)
def test_how_sure_a_missing_dependency_is(lint, source, declared, severities):
    files = {"a.py": source} | ({"requirements.txt": declared} if declared else {})
    assert [f.severity for f in lint(files, select="undeclared-dependency").findings] == severities


def test_included_requirements_are_declared(check):
    files = {"requirements.txt": "-r deps/base.txt\n-r gone.txt", "deps/base.txt": "httpx\n-r ../requirements.txt"}
    check("undeclared-dependency", files | {"a.py": "import httpx\nimport rich <-"})


def test_a_sibling_is_found_only_from_a_script(check):
    files = {"requirements.txt": "", "app/__init__.py": "", "app/config.py": ""}
    (finding,) = check("undeclared-dependency", files | {"app/loop.py": "import config <-"})
    assert finding.message == "config is imported as an outside package, so app/config.py is not found"
    check("undeclared-dependency", files | {"app/loop.py": "import config\nif __name__ == '__main__': config.go()"})


def test_an_unreadable_manifest_accuses_nobody(lint):
    report = lint({"a.py": "import httpx", "pyproject.toml": "[project"}, select="undeclared-dependency")
    assert (report.findings, [problem.path for problem in report.problems]) == ((), ["pyproject.toml"])


def test_undeclared_dependency_in_node(check):
    source = """
        import fs from "fs/promises";
        import test from "node:test";
        import { z } from "zod/v4";
        import { Sdk } from "@acme/sdk/client";
        import { Root } from "mdast";
        import chalk from "chalk"; <-
    """
    root = '{"devDependencies": {"@types/mdast": "4", "zod": "4"}}'
    files = {"package.json": root, "cli/package.json": '{"dependencies": {"@acme/sdk": "1"}}', "cli/a.ts": source}
    check("undeclared-dependency", files)


MISSING = {"app/__init__.py": "", "app/a.py": "def f():\n    import app.gone", "app/b.py": "from app.gone import x, y"}


def test_imports_of_one_missing_module_share_a_finding(lint):
    (finding,) = lint(MISSING, select="unresolved-import").findings
    assert (finding.path, [(site.path, site.line) for site in finding.evidence]) == ("app/b.py", [("app/a.py", 2)])


@pytest.mark.parametrize(("name", "count"), [("a.py", 1), ("b.py", 1), ("__init__.py", 0)])
def test_a_shared_finding_is_reported_for_each_importer(make_tree, name, count):
    root = make_tree(MISSING)
    assert len(lint_tree(root, files=[root / "app" / name], select="unresolved-import").findings) == count


def test_relative_imports_in_two_folders_miss_two_modules(check):
    check("unresolved-import", {"a/m.ts": "import './gone'; <-", "b/m.ts": "import './gone'; <-"})
