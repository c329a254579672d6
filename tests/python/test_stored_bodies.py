"""A body that is kept with a file's facts is the one that its syntax gives."""

from pathlib import Path

import pytest
from msgspec.msgpack import encode

from archscan.extract import parsed
from archscan.extract.cache import decode_facts
from archscan.extract.file_facts import outline_file
from archscan.extract.front_end import front_end_for
from archscan.extract.languages import languages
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
    "numbers past 64 bits": f"a = {2**64}\nb = -{2**63 + 1}\nc = {10**400}\n",
    "a fault elsewhere": "def f():\n    g()\n\ndef broken(:\n    h()\n\ndef k():\n    i()\n",
}
REAL = sorted((REPOSITORY / "samples/harnesses").rglob("*.py")) + sorted((REPOSITORY / "archscan/link").glob("*.py"))


def assert_same_bodies(source):
    python = languages()["python"]
    facts, front = outline_file("a.py", source, python, Settings()).facts, front_end_for(python, source)
    root, stored = parsed.parse(front, "a.py"), parsed.Bodies(decode_facts(encode(facts)))
    starts = {function.start: index for index, function in enumerate(facts.functions) if index}
    for index, function in enumerate(facts.functions[1:], 1):
        node = root.named_descendant_for_byte_range(function.start, function.end)
        fresh = front.lowering(source, starts).function(node, has_receiver=bool(function.receiver))
        assert stored.body(index) == fresh, function.qualname
    assert stored.body(0) == front.lowering(source, starts).scope(root)
    for kind in facts.classes:
        node = root.named_descendant_for_byte_range(kind.start, kind.end)
        assert stored.class_body(kind) == front.lowering(source, starts).scope(node), kind.qualname


@pytest.mark.parametrize("source", CASES.values(), ids=list(CASES))
def test_awkward_layouts(source):
    assert_same_bodies(source.encode())


def test_real_files():
    for path in REAL:
        assert_same_bodies(path.read_bytes())


def test_no_file_is_parsed_again(analyse, monkeypatch):
    analysis = analyse({"a.py": CASES["methods and fields"]})
    monkeypatch.delattr(parsed, "parse")
    assert [len(analysis.body(routine).statements) for routine in analysis.symbols.routines["a.py"]] == [1, 1, 1]
