"""Each case gives files and every edge expected: `->` is exact and `~>` is guessed."""

import pytest

from archscan.flow.callgraph import calls_of
from archscan.model.scan import CallSummary

WORK = "def work(): pass\n"
# Two classes with a method whose name is too common to guess from, so that only its type can lead to it.
STORES = "class Disk:\n    def get(self): pass\nclass Net:\n    def get(self): pass\n"
FAMILY = "class Base:\n    def run(self): pass\nclass Child(Base):\n    def run(self): pass\n"

IMPORTS = {
    "a name": ({"a.py": "from b import work\ndef f(): work()", "b.py": WORK}, ["f -> b.work"]),
    "a renamed name": ({"a.py": "from b import work as w\ndef f(): w()", "b.py": WORK}, ["f -> b.work"]),
    "a renamed module": ({"a.py": "import b as m\ndef f(): m.work()", "b.py": WORK}, ["f -> b.work"]),
    "a dotted module": ({"a.py": "import p.b\ndef f(): p.b.work()", "p/b.py": WORK}, ["f -> p/b.work"]),
    "inside a function": ({"a.py": "def f():\n    from b import work\n    work()", "b.py": WORK}, ["f -> b.work"]),
    "a star": ({"a.py": "from b import *\ndef f(): work()", "b.py": WORK}, ["f -> b.work"]),
    "a re-export": (
        {"a.py": "from p import job\ndef f(): job()", "p/__init__.py": "from .b import work as job", "p/b.py": WORK},
        ["f -> p/b.work"],
    ),
    "a fallback": (
        {"a.py": "try:\n    from b import work\nexcept ImportError:\n    work = None\ndef f(): work()", "b.py": WORK},
        ["f -> b.work"],
    ),
    "a ring of re-exports": ({"a.py": "from b import work\ndef f(): work()", "b.py": "from a import work"}, []),
    "the same name from a library": ({"a.py": "from lib import work\ndef f(): work()", "b.py": WORK}, []),
    "the same name, not imported": ({"a.py": "def f(): work()", "b.py": WORK}, []),
    "hidden by a parameter": ({"a.py": "from b import work\ndef f(work): work()", "b.py": WORK}, []),
}
ONE_FILE = {
    "self": ("class A:\n    def f(self): self.g()\n    def g(self): pass", ["A.f -> A.g"]),
    "cls": ("class A:\n    @classmethod\n    def f(cls): cls()\n    def __init__(s): pass", ["A.f -> A.__init__"]),
    "self in a closure": (
        "class A:\n    def f(self):\n        def h(): self.get()\n    def get(self): pass",
        ["A.f.h -> A.get"],
    ),
    "a static method has no self": (STORES + "    @staticmethod\n    def f(other): other.get()", []),
    "an annotated parameter": (STORES + "def f(s: Disk): s.get()", ["f -> Disk.get"]),
    "a quoted optional": (STORES + "def f(s: 'Disk | None'): s.get()", ["f -> Disk.get"]),
    "a union": (STORES + "def f(s: Disk | Net): s.get()", ["f ~> Disk.get", "f ~> Net.get"]),
    "a library's type": (STORES + "def f(s: dict): s.get()", []),
    "a constructed local": (STORES + "def f():\n    s = Net()\n    s.get()", ["f -> Net.get"]),
    "a result": (STORES + "def g(): return Net()\ndef f(): g().get()", ["f -> Net.get", "f -> g"]),
    "an annotated attribute": (STORES + "class A:\n    s: Disk\n    def f(self): self.s.get()", ["A.f -> Disk.get"]),
    "a constructed attribute": (
        STORES + "class A:\n    def __init__(self): self.s = Net()\n    def f(self): self.s.get()",
        ["A.f -> Net.get"],
    ),
    "an attribute from a parameter": (
        STORES + "class A:\n    def __init__(self, s: Disk): self.s = s\n    def f(self): self.s.get()",
        ["A.f -> Disk.get"],
    ),
    "a property": (
        STORES + "class A:\n    @property\n    def s(self) -> Net: pass\n    def f(self): self.s.get()",
        ["A.f -> Net.get"],
    ),
    "elements of a list": (STORES + "def f(all: list[Disk]):\n    for s in all: s.get()", ["f -> Disk.get"]),
    "an inherited method": (STORES + "class A(Net):\n    def f(self): self.get()", ["A.f -> Net.get"]),
    "super": (FAMILY + "    def f(self): super().run()", ["Child.f -> Base.run"]),
    "overrides": (FAMILY + "def f(b: Base): b.run()", ["f ~> Base.run", "f ~> Child.run"]),
    "no override of a type just built": (FAMILY + "def f(): Base().run()", ["f -> Base.run"]),
    "a protocol": (
        STORES + "class P(Protocol):\n    def get(self): ...\ndef f(p: P): p.get()",
        ["f ~> Disk.get", "f ~> Net.get", "f ~> P.get"],
    ),
    "a callable object": ("class A:\n    def __call__(self): pass\ndef f(a: A): a()", ["f -> A.__call__"]),
    "a decorator": ("def wrap(g): return g\n@wrap\ndef h(): pass\ndef f(): h()", ["f -> h", "h ~> wrap"]),
    "a decorator with arguments": ("def wrap(n): pass\n@wrap(1)\ndef h(): pass", ["<module> -> wrap", "h ~> wrap"]),
    "a table": (
        WORK + "def rest(): pass\nT = {'w': work, 'r': rest}\ndef f(k): T[k]()",
        ["<module> ~> rest", "<module> ~> work", "f ~> rest", "f ~> work"],
    ),
    "a table of one": (WORK + "T = {}\nT['w'] = work\ndef f(k): T[k]()", ["f ~> work"]),
    "a table read with get": (
        WORK + "def rest(): pass\nT = {}\nT['w'] = work\nT['r'] = rest\ndef f(k):\n    h = T.get(k)\n    h()",
        ["f ~> rest", "f ~> work"],
    ),
    "a callback": (WORK + "def f(pool): pool.submit(work)", ["f ~> work"]),
    "a callback by keyword": (
        "class A:\n    def g(self): pass\n    def f(self): Thread(target=self.g)",
        ["A.f ~> A.g"],
    ),
    "a value named like a function": (WORK + "def f(work): print(work)", []),
    "getattr with a prefix": (
        "class A:\n    def do_a(s): pass\n    def do_b(s): pass\n    def undo(s): pass\n"
        "    def f(self, n): getattr(self, 'do_' + n)()\n    def g(self, n): getattr(self, f'do_{n}')()",
        ["A.f ~> A.do_a", "A.f ~> A.do_b", "A.g ~> A.do_a", "A.g ~> A.do_b"],
    ),
    "getattr with a prefix that fits one": (
        "class A:\n    def do_a(s): pass\n    def f(self, n): getattr(self, 'do_' + n)()",
        ["A.f ~> A.do_a"],
    ),
    "getattr with a whole name": (STORES + "def f(s: Net): getattr(s, 'get')()", ["f -> Net.get"]),
    "getattr with no prefix": (STORES + "def f(s: Net, n): getattr(s, n)()", []),
    "a rare method of an unknown object": (
        "class A:\n    def compact(s): pass\ndef f(x): x.compact()",
        ["f ~> A.compact"],
    ),
    "a common method of an unknown object": (STORES + "def f(x): x.get()", []),
    "an unknown object named like a class": (STORES + "def f(disk): disk.get()", ["f ~> Disk.get"]),
    "recursion": ("def f(): return f()", ["f -> f"]),
}
CASES = IMPORTS | {name: ({"a.py": source}, edges) for name, (source, edges) in ONE_FILE.items()}


def name_of(routine):
    return ("" if routine.path == "a.py" else routine.path.removesuffix("py")) + routine.outline.qualname


@pytest.mark.parametrize(("files", "expected"), CASES.values(), ids=list(CASES))
def test_edges(analyse, files, expected):
    analysis = analyse(files)
    routines = analysis.symbols.all_routines()
    edges = [edge for routine in routines for edge in calls_of(analysis).callees(routine)]
    assert sorted(f"{name_of(e.caller)} {'->' if e.exact else '~>'} {name_of(e.target)}" for e in edges) == expected
    assert {edge for routine in routines for edge in calls_of(analysis).callers(routine)} == set(edges)


def test_every_call_is_counted_once(analyse):
    source = (
        FAMILY
        + WORK
        + "def f(b: Base, hook):\n    work(); work()\n    b.run()\n    len(b); b''.join(); id(b)\n    hook()"
    )
    assert calls_of(analyse({"a.py": source})).summary == CallSummary(exact=2, guessed=1, external=3, unresolved=1)


def test_an_edge_has_the_line_of_its_call(analyse):
    analysis = analyse({"a.py": WORK + "def f():\n    work()\n\n    work()\n"})
    assert [edge.line for edge in calls_of(analysis).callers(analysis.symbols.routines["a.py"][1])] == [3, 5]
