import codecs
import random

import networkx
import pytest
from radon.complexity import cc_visit
from radon.metrics import h_visit

from archscan.measure.wiring import ModuleGraph
from archscan.model.scan import Edge

# Physical lines, non-blank lines and lines of code.
LINES = {
    "empty": ("", (0, 0, 0)),
    "a comment before the docstring": ('#!/bin/x\n\n"""a\n\nb"""\nx = 1', (6, 4, 1)),
    "prefixed, joined and bracketed docstrings": (
        "def f():\n    R'a'\ndef g():\n    'a' 'b'\nclass C:\n    # why\n    (\n    u'a'\n    )\n",
        (9, 9, 3),
    ),
    "bytes and f-strings are no docstrings": ("def f():\n    b'a'\ndef g():\n    f'a'\n", (4, 4, 4)),
    "only the first string is one": ("'a'\n'b'\nif x:\n    'c'\n", (4, 4, 3)),
    "a string that is used is not one": ("def f():\n    'a'.strip()\n", (2, 2, 2)),
    "a docstring that shares its lines": ('def f(): """a\nb\nc"""; x = 1\n', (3, 3, 2)),
    "a hash in a string": ('x = """\n# a\n\n"""\ny = [\n  # b\n]\n', (7, 6, 5)),
    "a long run of comments": ("if x:\n    y = 1\n" + "    # a\n" * 900 + "    z = 2\n", (903, 903, 3)),
    "a long run of hashes in a string": ('x = """\n' + "# a\n" * 900 + '# """\ny = 1\n', (903, 903, 903)),
    "a form feed ends no line": ("x = 1\n\f\ny = '\u2028\x85'\n", (3, 2, 2)),
}


@pytest.mark.parametrize(("source", "expected"), LINES.values(), ids=list(LINES))
def test_lines(scan, source, expected):
    found = scan({"a.py": source.encode()})
    (module,) = found.modules
    assert (module.lines, module.nonblank, module.loc, found.problems) == (*expected, ())


TEXT = "import b\n\nx = '表é'\n"
ENCODINGS = {
    "UTF-8 with a mark": (("# a\n" + TEXT).encode("utf-8-sig"), None),
    "UTF-16": (codecs.BOM_UTF16_BE + ("# a\r\n" + TEXT).encode("utf-16-be"), None),
    "UTF-32": (("# a\r" + TEXT).encode("utf-32"), None),
    "a cookie": (("# coding=gbk\n" + TEXT).encode("gbk"), None),
    "an editor's cookie": (("# -*- coding: utf-8-unix -*-\n" + TEXT).encode(), None),
    "a cookie below code is a comment": ("import b\n# coding: ascii\n\nx = 'é'\n".encode(), None),
    "no cookie": (("# a\n" + TEXT).encode("gbk"), "not valid utf-8 at line 4"),
    "an unknown cookie": (("# coding: hex\n" + TEXT).encode(), "declares an unknown encoding"),
    "a misspelt cookie": (("# coding: utf-88\n" + TEXT).encode(), "declares an unknown encoding"),
    "UTF-16 with no mark": (("# a\n" + TEXT).encode("utf-16-le"), "UTF-16 with no byte order mark"),
    "a stray NUL": (("# a\n" + TEXT).encode().replace(b"'\n", b"'\0\n"), "NUL byte at line 4"),
}


@pytest.mark.parametrize(("content", "problem"), ENCODINGS.values(), ids=list(ENCODINGS))
def test_every_encoding_is_counted(scan, content, problem):
    found = scan({"a.py": content, "b.py": ""})
    assert (found.modules[0].lines, found.modules[0].loc, len(found.edges)) == (4, 2, 1)
    assert [problem in item.message for item in found.problems] == ([True] if problem else [])


# With the line of the error, or None if some Python 3 accepts it.
SYNTAX = {
    "class A[T = int, *Ts = *tuple[int]]: ...": None,
    "type Pair[T = int] = tuple[T, T]": None,
    'x = f"{d["a"]} {\n  1  # why\n}"': None,
    "x = t'{y}'": None,
    "try:\n    pass\nexcept A, B:\n    pass": None,
    "lazy import json": None,
    "print >> f, x\nx = 000, 1.077, '0777'\nraise A(b, c)": None,
    "if x:\n\ty = (1 +\n2)\n\tz = 1": None,
    "x = 1\nprint 'a'": 2,
    "x = 1\nexec 'a'": 2,
    "x = 1\nx <> 2": 2,
    "x = 1\nraise A, 'b'": 2,
    "x = 1\nchmod(f, 0777)": 2,
    "x = 1\ny = 10L": 2,
    "x = 1\ny = ur'a'": 2,
    "x = 1\n  y = 2": 2,
    "def f():\nreturn 1": 2,
    "def f():\n    x = 1\n  y = 2": 3,
    "if x:\n    a = 1\n  else:\n    a = 2": 3,
    "if x:\n\ta = 1\n        b = 2": 3,
    "try:\n    a = 1": 2,
    "@d\n def f(): pass": 2,
    "x = 1\n```": 2,
    "x = 1\n<<<<<<< HEAD\ny = 2": 2,
    "type A = int\nx = = 1": 2,
}


@pytest.mark.parametrize(("source", "line"), SYNTAX.items())
def test_old_and_broken_syntax_is_a_problem_and_new_syntax_is_not(scan, source, line):
    found = scan({"a.py": source.encode() + b"\n"})
    assert [problem.message for problem in found.problems] == ([f"syntax error at line {line}"] if line else [])
    assert found.modules[0].loc == source.count("\n") + 1


def test_summary(scan):
    summary = scan({"a.py": "x = 1\n" * 6 + "# a\n\n", "b.py": "x = 1\n" * 2, "c.py": "", "d.py": "x\n" * 4}).summary
    assert (summary.modules, summary.lines, summary.nonblank, summary.loc) == (4, 14, 13, 12)
    assert (summary.lines_per_module, summary.median_module_lines) == (3, 3)
    assert (summary.largest_module, summary.largest_module_share) == ("a.py", 0.5)


def test_a_share_of_nothing_is_unknown(scan):
    found = scan({"a.py": "# soon\n"})
    assert (found.summary.largest_module_share, found.metrics["mean_complexity"]) == (None, None)


BODIES = [
    "if a and b or c: pass\nelif d: pass\nelse: pass",
    "for x in y:\n  while z: pass\n  else: pass\nelse: pass",
    "try: pass\nexcept A: pass\nexcept B: pass\nelse: pass\nfinally: pass",
    "try: pass\nexcept* A: pass\nelse: pass",
    "return [a if b else c for x in y if p if q for z in x], {k: v for k in y}",
    "assert a and b, (c if d else e)",
    "with a, b: g = lambda x: x or y",
    "match x:\n  case 1 | 2 if a or b: pass\n  case [y]: pass\n  case _: pass",
    "match x:\n  case None: pass\n  case A.b: pass",
    "def inner(y=a or b):\n  if y: pass",
    "@d(a or b)\ndef inner(): pass",
    "class C(a or b):\n  x = a if b else c",
    "async with a:\n  async for x in y: return f'{a if b else c}'",
]


@pytest.mark.parametrize("body", BODIES)
def test_complexity_equals_radon(scan, body):
    source = "async def f():\n" + "".join(f"  {line}\n" for line in body.split("\n"))
    assert scan({"a.py": source}).functions[0].complexity == cc_visit(source)[0].complexity


def test_halstead_is_on_request_and_equals_radon(scan):
    source = "def f(a, b):\n    return a * b + 1 if a > 2 else -b\n"
    assert "halstead_volume" not in scan({"a.py": source}).metrics
    metrics = scan({"a.py": source, "b.py": "def f(:"}, halstead=True).metrics
    assert (metrics["halstead_volume"], metrics["halstead_modules"]) == (h_visit(source).total.volume, 1)


@pytest.mark.parametrize("seed", range(20))
def test_cycles_and_propagation_cost_equal_networkx(seed):
    rng = random.Random(seed)
    paths = [f"{number}.py" for number in range(rng.randint(2, 30))]
    pairs = sorted({tuple(rng.sample(paths, 2)) for _ in range(rng.randint(0, 60))})
    edges = [Edge(*pair, rng.choice(["load", "load", "lazy", "type"]), 1) for pair in pairs]
    whole = networkx.DiGraph(pairs)
    whole.add_nodes_from(paths)
    at_load = networkx.DiGraph((edge.source, edge.target) for edge in edges if edge.kind == "load")
    graph = ModuleGraph(paths, edges)
    cycles = {frozenset(part) for part in networkx.strongly_connected_components(at_load) if len(part) > 1}
    assert set(map(frozenset, graph.cycles)) == cycles
    reached = sum(len(networkx.descendants(whole, path) | {path}) for path in paths)
    assert graph.propagation_cost() == reached / len(paths) ** 2
