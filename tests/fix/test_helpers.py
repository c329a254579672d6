import subprocess
import sys

import pytest

import archscan.pipeline.fix

HELPER = "def clean(text):\n    text = os.path.normpath(text)\n    return text.strip()\n"
USER = "\n\ndef use():\n    return clean('a//b ')\n"
COPY = "import os\n\n\n" + HELPER + USER
MAIN = "from pkg import a, b\nprint(a.use(), b.use())\n"
SHARED = '"""Helpers that several modules share."""\n\n'


def package(first=COPY, second=None, **others):
    files = {"main.py": MAIN, "pkg/__init__.py": "", "pkg/a.py": first, "pkg/b.py": second or first}
    return files | {f"{name.replace('__', '/', 1)}.py": text for name, text in others.items()}


def using(expression, header):
    return header + "\n\n\n" + HELPER.replace("os.path.normpath(text)", expression) + USER


def run_main(root):
    return subprocess.run([sys.executable, "-BS", "main.py"], cwd=root, capture_output=True, check=True).stdout


IMPORTING = "from pkg._shared import clean\n" + USER
TYPED = (
    "from __future__ import annotations\n\nfrom typing import TYPE_CHECKING\n\nif TYPE_CHECKING:\n    from x import T\n"
)
SCRIPT = COPY + "if __name__ == '__main__':\n    print(use())\n"
SCRIPTS = {"main.py": "import a, b\nprint(a.use(), b.use())\n", "a.py": COPY, "b.py": COPY}
# The files, and what some of them hold afterwards: the whole text, or a list of passages.
MERGED = {
    "new home": (package(), {"pkg/a.py": IMPORTING, "pkg/_shared.py": SHARED + "import os\n\n\n" + HELPER}),
    "import still used": (
        package(COPY + "X = os.sep\n"),
        {"pkg/a.py": ["import os\n\nfrom pkg._shared import clean\n"]},
    ),
    "one name of several": (
        package(using("join(text)", "from os.path import (\n    abspath,\n    join,\n    sep,\n)")),
        {"pkg/a.py": ["import (\n    abspath,\n    sep,\n)\n"]},
    ),
    "last names": (
        package(using("join(text, sep)", "from os.path import abspath, join, sep")),
        {"pkg/a.py": ["from os.path import abspath\n"], "pkg/_shared.py": ["from os.path import join, sep\n"]},
    ),
    "dotted import": (
        package(using("urllib.parse.quote(text)", "import urllib.error\nimport urllib.parse")),
        {"pkg/a.py": ["import urllib.error\n\nfrom"], "pkg/_shared.py": ['"""\n\nimport urllib.parse\n']},
    ),
    "import in __all__": (package(COPY + "__all__ = ['os', 'clean']\n"), {"pkg/a.py": ["import os\n"]}),
    "import taken by a test": (package(tests__test_a="from pkg.a import os\n"), {"pkg/a.py": ["import os\n"]}),
    "import with a comment": (package(COPY.replace("os\n", "os  # why\n")), {"pkg/a.py": ["import os  # why\n"]}),
    "importer of the copy": (package() | {"main.py": MAIN + "from pkg.b import clean\nprint(clean('/./'))\n"}, {}),
    "used only from outside": (
        package(second="import os\n\n\n" + HELPER) | {"main.py": "from pkg import a, b\nprint(b.clean('./x'))\n"},
        {"pkg/b.py": "from pkg._shared import clean as clean\n"},
    ),
    "home already imported": (
        package(second="from .a import use as other\n" + COPY),
        {"pkg/a.py": COPY, "pkg/b.py": ["from .a import use as other\nfrom .a import clean\n"]},
    ),
    "module of helpers": (package(pkg__utils=COPY), {"pkg/a.py": "from pkg.utils import clean\n" + USER}),
    "needs a name of its home": (
        package(using("T.get(text, text)", "T = {}"), using("T.get(text, text)", "from pkg.a import T")),
        {"pkg/b.py": "from pkg.a import clean\n" + USER},
    ),
    "relative imports at two depths": (
        package(using("up(text)", "from .c import up"), "from pkg.sub.b import use\n", pkg__c="up = str.upper\n")
        | {"pkg/sub/__init__.py": "", "pkg/sub/b.py": using("up(text)", "from ..c import up")},
        {"pkg/sub/b.py": "from .._shared import clean\n" + USER, "pkg/_shared.py": ["from .c import up\n"]},
    ),
    "scripts": (SCRIPTS, {"a.py": "from _shared import clean\n" + USER}),
    "scripts that use a package": (
        {"main.py": "", "pkg/__init__.py": "", "bin/a.py": "import pkg\n" + SCRIPT, "bin/b.py": SCRIPT},
        {"bin/a.py": ["from _shared import clean\n"]},
    ),
    "at the end of a file with no final newline": (
        package("import os\n" + USER + "\n\n" + HELPER.rstrip()),
        {"pkg/a.py": IMPORTING},
    ),
    "equal constants": (
        package(using("GAP.sub('', text)", "import re\n\nGAP = re.compile('/+')")),
        {"pkg/a.py": IMPORTING, "pkg/_shared.py": ["import re\n\nGAP = re.compile('/+')\n"]},
    ),
    "helper of a helper": (
        package(COPY.replace("clean", "inner", 1).replace(USER, "") + using("inner(text)", "")[1:]),
        {"pkg/a.py": IMPORTING, "pkg/_shared.py": ["def inner", "def clean"]},
    ),
    "imports for types": (
        package(TYPED + COPY.replace("(text):", "(text: T):")),
        {"pkg/_shared.py": ["if TYPE_CHECKING:\n    from x import T\n"], "pkg/a.py": ["annotations\n\nfrom pkg._sh"]},
    ),
    "comments of both": (
        package(
            COPY.replace("def clean", "# A heading\n\n# One\ndef clean"), COPY.replace("strip()", "strip()  # Two")
        ),
        {"pkg/a.py": ["# A heading\n"], "pkg/_shared.py": ["# One\n", "# Two\n"]},
    ),
    "shadowed name": (
        package(COPY + "def f(os):\n    return os\n"),
        {"pkg/a.py": IMPORTING + "def f(os):\n    return os\n"},
    ),
    "import still used in quotes": (
        package(COPY + "def f(path: 'os.PathLike'): pass\n"),
        {"pkg/a.py": ["import os\n"]},
    ),
    "import still used by a class": (package(COPY + "class A:\n    os = os\n"), {"pkg/a.py": ["import os\n"]}),
    "imports that share a line": (package(COPY.replace("os\n", "os; import re\n")), {"pkg/a.py": ["os; import re\n"]}),
    "comment at the end of the body": (
        package(COPY.replace("strip()\n", "strip()\n    # Last\n")),
        {"pkg/a.py": IMPORTING, "pkg/_shared.py": ["    # Last\n"]},
    ),
    "name taken": (package(pkg___shared="clean = 1\n"), {"pkg/a.py": ["from pkg._shared_clean import clean"]}),
    "edited search path": (
        package("import os\nimport sys\nsys.path.append('x')\nimport json\n\n\n" + HELPER + USER),
        {"pkg/a.py": ["sys.path.append('x')\nimport json\nfrom pkg._shared import clean\n"]},
    ),
    "header": (
        package('# Licence\n"""Doc."""\n\n\n' + using("str(text)", "").lstrip()),
        {"pkg/a.py": ['# Licence\n"""Doc."""\n', "from pkg._shared import clean\n\n\ndef use"]},
    ),
}


@pytest.mark.parametrize(("files", "expected"), MERGED.values(), ids=list(MERGED))
def test_merged(make_tree, fix, snapshot, files, expected):
    root = make_tree(files)
    output = run_main(root)
    assert fix(root, write=True).skipped == ()
    texts = {path: content.decode() for path, content in snapshot(root).items()}
    assert sum(text.count("def clean") for text in texts.values()) == 1
    for path, wanted in expected.items():
        assert texts[path] == wanted if isinstance(wanted, str) else all(p in texts[path] for p in wanted), texts[path]
    assert run_main(root) == output
    assert fix(root).patch == b""


LOADER = (
    "import importlib, pkgutil\nfor m in pkgutil.iter_modules(__path__):\n    importlib.import_module(m.name).use()\n"
)
METHOD = "class A:\n    def m(self):\n" + "        print(1)\n" * 9
SKIPPED = {
    "another import": (package(second=COPY.replace("import os", "import posix as os")), "`os` means something else"),
    "another constant": (package(using("str(N)", "N = 1"), using("str(N)", "N = 2")), "`N` means something"),
    "own state": (package(using("SEEN.get(text)", "SEEN = {}")), "its own module's `SEEN`"),
    "own logger": (package(using("log.name.upper()", "import logging\nlog = logging.getLogger(__name__)")), "`log`"),
    "shadowed built-in": (package(using("str(text)", "str = repr"), using("str(text)", "")), "`str` means something"),
    "own file": (package(using("str(__file__)", "")), "`__file__`"),
    "own namespace": (package(using("globals()[text]", "")), "`globals`"),
    "rebound constant": (package(using("str(N)", "N = 1\ndef f():\n    global N\n    N = 2")), "rebinds"),
    "global": (package(COPY.replace("    text =", "    global n\n    text =")), "`global`"),
    "decorated": (package(COPY.replace("def clean", "@cache\ndef clean")), "decorated"),
    "mutable default": (package(COPY.replace("(text):", "(text, seen=[]):")), "mutable"),
    "another default": (package(second=COPY.replace("(text):", "(text=''):")), "another signature"),
    "another name": (package(second=COPY.replace("clean", "tidy")), "another name"),
    "most copies under other names": (
        package(**{f"pkg__{name}": COPY.replace("clean", name) for name in "xyz"}),
        "another name",
    ),
    "redefined": (package(COPY + "clean = str\n"), "more than once"),
    "attributes": (package(COPY + "clean.calls = 0\n"), "attributes"),
    "star import": (package("from x import *\n" + COPY), "import *"),
    "optional import": (package(using("y.load(text)", "try:\n    import y\nexcept ImportError:\n    y = None")), "`y`"),
    "patched by a test": (package(tests__test_a="patch('pkg.a.os')\n"), "tests/test_a.py may replace"),
    "cycle": (package(using("c.up(text)", "from pkg import c"), pkg__c="import pkg.a, pkg.b\n"), "import cycle"),
    "docstring of a tool": (
        package(COPY.replace("(text):", "(text):\n    'Doc'") + "TOOLS = [clean]\n", COPY + "TOOLS = [clean]\n"),
        "docstring",
    ),
    "directive": (package(second=COPY.replace("strip()", "strip()  # type: ignore")), "directives"),
    "two packages": (
        {"one/__init__.py": "", "one/a.py": COPY, "two/__init__.py": "", "two/b.py": COPY},
        "other packages",
    ),
    "two script folders": ({"one/a.py": SCRIPT, "two/b.py": SCRIPT}, "script folders"),
    "folder of unknown use": ({"tools/a.py": COPY, "tools/b.py": COPY}, "run as a script or imported"),
    "script in a package": (package(COPY + "if __name__ == '__main__':\n    use()\n"), "both alone"),
    "plug-in folder": (package() | {"pkg/__init__.py": LOADER}, "imports every file"),
    "loaded by path": ({"main.py": "spec_from_file_location(x)", "p/a.py": COPY, "p/b.py": COPY}, "loads code by path"),
    "listed modules": (SCRIPTS | {"pyproject.toml": "[tool.setuptools]\npy-modules = ['a']\n"}, "one by one"),
    "method": (package(METHOD), "method"),
    "new finding": (
        package() | {"archscan.toml": "[lint]\nlayers = ['pkg', 'pkg/a.py']\n"},
        "finding of forbidden-import",
    ),
}


@pytest.mark.parametrize(("files", "reason"), SKIPPED.values(), ids=list(SKIPPED))
def test_skipped_with_the_reason(make_tree, fix, files, reason):
    report = fix(make_tree(files))
    assert report.patch == b""
    assert any(reason in remark.message for remark in report.skipped), report.skipped


def test_newer_syntax_beside_a_helper_keeps_what_it_reads(make_tree, fix):
    root = make_tree(package(COPY + 'X = f"{os.environ["HOME"]}"\n'))
    assert len(fix(root, write=True).fixed) == 1
    assert (root / "pkg/a.py").read_text(encoding="utf-8").startswith("import os\n")


def test_a_suppressed_copy_stays(make_tree, fix):
    kept = COPY.replace("def clean", "# archscan: ignore[duplicate-helper]\ndef clean")
    assert fix(make_tree(package(pkg__c=kept))).files == ("pkg/_shared.py", "pkg/a.py", "pkg/b.py")


def test_two_variants_of_one_name_get_a_home_each(make_tree, fix):
    variant, main = COPY.replace("strip", "lstrip"), "from pkg import a, c\nprint(a.use(), c.use())"
    root = make_tree(package(pkg__c=variant, pkg__d=variant) | {"main.py": main})
    output = run_main(root)
    assert len(fix(root, write=True).fixed) == 2
    assert run_main(root) == output


def test_a_skipped_copy_is_named_by_its_line_on_disk(make_tree, fix):
    other = "\n\ndef where():\n    name = str(__file__)\n    return name.strip()\n"
    assert {remark.line for remark in fix(make_tree(package(COPY + other))).skipped} == {13}


@pytest.mark.parametrize("files_each", [1, 12])
def test_the_rounds_do_not_grow_with_the_helpers(make_tree, fix, monkeypatch, files_each):
    files = {"main.py": ""}
    for number in range(12):
        helper = HELPER.replace("clean", f"clean_{number}").replace("strip()", f"strip() * {number}")
        for side in "ab":
            module = f"{side}{number % files_each}"
            files[f"{module}.py"] = (
                files.get(f"{module}.py", "import os\n") + f"\n\n{helper}\n\nX = clean_{number}('a')\n"
            )
            files["main.py"] += f"import {module}\nprint({module}.clean_{number}('a//b'), {module}.X)\n"
    root, lints, measure = make_tree(files), [], archscan.pipeline.fix.measure
    monkeypatch.setattr(archscan.pipeline.fix, "measure", lambda *given: lints.append(1) or measure(*given))
    output = run_main(root)
    assert (len(fix(root, write=True).fixed), len(lints)) == (12, 2)
    assert run_main(root) == output
