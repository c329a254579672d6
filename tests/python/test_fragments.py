"""A body is the same whether its function is parsed alone or with the whole file."""

from pathlib import Path

import pytest

from archscan.extract import parsed
from archscan.extract.file_facts import extract_facts
from archscan.extract.front_end import front_end_for
from archscan.extract.languages import languages
from archscan.model import body as b
from archscan.model.settings import Settings

REPOSITORY = Path(__file__).parents[2]
CASES = {
    "nested": (
        "def a(x):\n    def b():\n        return x\n    class C:\n        n = 1\n        def m(s): b()\n    return C\n"
    ),
    "methods and fields": (
        "class A(B):\n    n = 1\n    def m(self):\n        go()\n    k = m\n\nclass E:\n    def m(s): 1\nz = 2\n"
    ),
    "decorators": "@a\n# why\n@b(\n    1,\n)\n\nasync def f():\n    await g()\nx = f\n",
    "an @ inside a decorator": (
        '@a(\n    x\n    @ y\n)\ndef f():\n    g()\n@doc("""\n@param p\n""")\ndef h(p):\n    g()\nz = 1\n'
    ),
    "under a condition": (
        "if a:\n    def f():\n        one()\nelse:\n    def f():\n        two()\n    three()\nfour()\n"
    ),
    "in a try": "try:\n    import x\nexcept ImportError:\n    def x():\n        pass\nfinally:\n    done()\n",
    "trailing comments": "def f():\n    g()\n    # inside\n# outside\n\nclass A:\n    x = 1\n    # last\ny = 2\n",
    "dedented text": 'class A:\n    def m(self):\n        return """\ndef no():\n    pass\n"""\n    n = (\n1)\n',
    "tabs and no last line end": "class A:\n\tdef m(self):\n\t\tif a:\n\t\t\tb()\n\t\tc()",
    "wide characters": 's = "é漢"\ndef f(名="字"): return 名\nt = s\n',
    "only functions": "def f(): pass\ndef g(): pass\n",
    "newer syntax": "def f[T = int](x: T):\n    g(x)\nclass A[T = int]:\n    n = 1\n",
    "a fault elsewhere": "def f():\n    g()\n\ndef broken(:\n    h()\n\ndef k():\n    i()\n",
}
REAL = sorted((REPOSITORY / "samples/harnesses").rglob("*.py")) + sorted((REPOSITORY / "archscan/link").glob("*.py"))


def steps(body):
    """Every node in order, less the definitions of functions, which the outline holds."""
    nodes = list(b.walk(body))
    definitions = [node for node in nodes if type(node) is b.Assign and type(node.value) is b.FunctionValue]
    dropped = set(map(id, b.walk(definitions)))
    holders = (b.Body, b.If, b.Branch, b.Try, b.Catch, b.With, b.Loop)
    return [(type(node), node.line) if type(node) in holders else node for node in nodes if id(node) not in dropped]


def assert_same_bodies(source):
    python = languages()["python"]
    facts, front = extract_facts("a.py", source, python, Settings()), front_end_for(python, source)
    whole, parts = parsed.ParsedFile(facts, front, parsed.parse(front, "a.py")), parsed.ParsedFile(facts, front)
    for index, function in enumerate(facts.functions[1:], 1):
        assert parts.body(index) == whole.body(index) is not None, function.qualname
    assert steps(parts.body(0)) == steps(whole.body(0))
    for kind in facts.classes:
        assert steps(parts.class_body(kind)) == steps(whole.class_body(kind)), kind.qualname


@pytest.mark.parametrize("source", CASES.values(), ids=list(CASES))
def test_awkward_layouts(source):
    assert_same_bodies(source.encode())


def test_real_files():
    for path in REAL:
        assert_same_bodies(path.read_bytes())


def test_the_whole_file_is_not_parsed(analyse, monkeypatch):
    analysis = analyse({"a.py": CASES["methods and fields"]})
    monkeypatch.delattr(parsed, "parse")
    assert [len(analysis.body(routine).statements) for routine in analysis.symbols.routines["a.py"]] == [1, 1, 1]
