import pytest

CASES = {
    "names": """
        import json
        def run(task):
            result = run_subtask(task) <-
            return json.dumps(result), later, __file__, PythonFinalizationError
        later = 1
    """,
    "a local that is read first": """
        calls = 0
        def count():
            calls += 1 <-
        def fine():
            global calls
            calls += 1
    """,
    "set on an earlier pass of a loop": """
        def run(replies):
            is_again = False
            for reply in replies:
                if is_again:
                    print(reminder)
                if reply:
                    print(content) <-
                is_again, reminder, content = True, reply, reply
    """,
    "newer syntax": """
        type Pair[T] = tuple[T, Later]
        class Later: pass
        def first[U](pair: Pair[U]) -> U:
            return pair[index] <-
    """,
    "annotations that the target reads late": {
        "pyproject.toml": "[project]\nrequires-python = '>=3.14'",
        "a.py": "def f(a: Later): pass\nclass Later: pass",
    },
    "a handler for it": "try:\n    unicode\nexcept NameError:\n    pass",
    "a star import": "from tools import *\nrun()",
    "made through globals": "globals().update(run=print)\nrun()",
    "given as a built-in": {"a.py": "import builtins\nbuiltins.log = print", "b.py": "log(1)\nlug(1) <-"},
    "other languages": {"a.js": "run();"},
}


@pytest.mark.parametrize("files", CASES.values(), ids=list(CASES))
def test_undefined_name(check, files):
    assert all(finding.severity == "error" for finding in check("undefined-name", files))


@pytest.mark.parametrize(
    ("source", "severity"),
    [
        ("def f(a: Gone): pass", "error"),
        ("def f(a: 'list[Gone]'): pass", "note"),
        ("def f():\n    a: Gone = 1", "note"),
        ("from __future__ import annotations\ndef f(a: Gone) -> Gone: pass", "note"),
        ("from __future__ import annotations\ndef f(a: Gone):\n    return Gone()", "error"),
    ],
)
def test_only_code_that_runs_is_an_error(lint, source, severity):
    assert [finding.severity for finding in lint({"a.py": source}, select="undefined-name").findings] == [severity]


def test_the_remedy_names_where_the_name_is(lint):
    files = {"a.py": "def helper(): pass\nlocate()\nos.sep\nhelpr()", "paths.py": "import os\ndef locate(): pass"}
    assert [finding.remedy for finding in lint(files, select="undefined-name").findings] == [
        "Import it from paths.py.",
        "Import it, as paths.py does.",
        "Did you mean 'helper'?",
    ]


def test_later_uses_of_a_name_are_evidence(check):
    (finding,) = check("undefined-name", "click.echo(1) <-\ndef f():\n    click.echo(2)")
    assert [site.line for site in finding.evidence] == [3]


def test_silencing_one_use_leaves_the_others(check):
    check("undefined-name", "click.echo(1)  # archscan: ignore\nclick.echo(2) <-")
