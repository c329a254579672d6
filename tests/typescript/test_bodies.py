"""Bodies are checked against Python's for the same logic, since both must lower to the same nodes."""

import msgspec
import pytest

from archscan.extract.file_facts import outline_file
from archscan.extract.languages import languages
from archscan.model import body as b
from archscan.model.settings import Settings


def shape(value):
    """A body without its line numbers, and without the scope of a name, which each language settles in its own way."""
    if isinstance(value, b.Assign):
        return "Assign", shape(value.targets), shape(value.value)
    if isinstance(value, b.Node):
        return (type(value).__name__, *map(shape, msgspec.structs.astuple(value)[1:]))
    return tuple(map(shape, value)) if isinstance(value, tuple) else value


SAME = {
    "slice and length": (
        "return a.slice(1, a.length - 2).concat(a.slice(-3))",
        "return a[1:len(a) - 2].concat(a[-3:])",
    ),
    "assertions": ("const x = (a as T)!.b?.c satisfies U ?? null", "x = a.b.c or None"),
    "tests": (
        "return !(a instanceof T) && a !== undefined && b === 0x10",
        "return not isinstance(a, T) and a != None and b == 16",
    ),
    "template": ("g(`a\\n${b}`, '\\u00e9', `c`)", "g(f'a\\n{b}', 'é', 'c')"),
    "literals": ("return { a, 'b': [1.5, ...c], [d]: new E(), ...f }", "return {'a': a, 'b': [1.5, *c], d: E(), **f}"),
    "unpacking": ("const [, x, ...y] = a", "[_, x, *y] = a"),
    "updates": ("a++; b ||= 2; c = d = e ? 1 : 2", "a += 1\nb = b or 2\nc = d = 1 if e else 2"),
    "cut short": ("a.length = 2; delete a.b", "del a[2:]\ndel a.b"),
    "callback": ("a.map((x) => x.y)", "a.map(lambda x: x.y)"),
    "generic call": ("if (!g<T>(a)) return await h<T>(a)", "if not g(a): return await h(a)"),
    "else if": ("if (a) g(); else if (b) h(); else { i() }", "if a: g()\nelif b: h()\nelse: i()"),
    "counted loop": ("for (let i = 0; i < n; i++) g(i)", "i = 0\nwhile i < n:\n g(i)\n i += 1"),
    "each": ("for await (const x of a) { continue }", "for x in a: continue"),
    "switch": (
        "switch (a) { case 1: case 2: g(); case 3: { h(); break } default: return; case 4: i() }",
        "if a == 1 or a == 2:\n g()\n h()\nelif a == 3: h()\nelif a == 4: i()\nelse: return",
    ),
    "early break": (
        "switch (a) { case 1: if (b) break; g(); break; case 2: while (c) break }",
        "if a == 1:\n if b: pass\n else: g()\nelif a == 2:\n while c: break",
    ),
    "switch on truth": ("switch (true) { case a > 1: g() }", "if a > 1: g()"),
    "imports leave nothing": ("const fs = require('fs'); const { x } = await import('m'); g()", "g()"),
    "super": ("super(a); super.g()", "super().constructor(a)\nsuper().g()"),
}


def first_body(found, path):
    return found.bodies(path).body(1)


@pytest.mark.parametrize(("script", "python"), SAME.values(), ids=list(SAME))
def test_same_as_python(analyse, script, python):
    indented = python.replace("\n", "\n ")
    found = analyse(
        {"a.ts": f"async function f(a, b = 1, ...c) {{ {script} }}", "a.py": f"async def f(a, b=1, *c):\n {indented}"}
    )
    assert shape(first_body(found, "a.ts")) == shape(first_body(found, "a.py"))


def test_subject_of_a_switch_runs_once(analyse):
    body = first_body(analyse({"a.js": "function f() { switch (ask()) { case 1: return; case 2: throw e } }"}), "a.js")
    assert [b.chain(node) for node in b.walk(body) if isinstance(node, b.Call)] == ["ask()"]


def test_parameters_open_the_body(analyse):
    body = first_body(analyse({"a.ts": "class A { constructor(private p: P, { q: r }: O, s) {} }"}), "a.ts")
    assert [parameter.name for parameter in body.parameters] == ["p", "$1", "s"]
    assert shape(body.statements) == (
        ("Assign", (("Attribute", ("Name", "this"), "p"),), ("Name", "p")),
        ("Assign", (("Table", (("Pair", ("Const", "q"), ("Name", "r")),)),), ("Name", "$1")),
    )


def test_scopes(analyse):
    code = """
        export const tool = { run() {} };
        class A { name = "a"; declared: string; go = () => {}; }
        enum E { X, Y = 5, Z, W = "w" }
        function hoisted() {}
    """
    parsed = analyse({"a.ts": code}).bodies("a.ts")

    def assigned(body):
        return [(statement.targets[0].name, shape(statement.value)) for statement in body.statements]

    assert assigned(parsed.body(0)) == [
        ("hoisted", ("FunctionValue", 3)),
        ("tool", ("Table", (("Pair", ("Const", "run"), ("FunctionValue", 1)),))),
    ]
    fields, members = map(parsed.class_body, parsed.facts.classes)
    assert assigned(fields) == [("name", ("Const", "a")), ("go", ("FunctionValue", 2))]
    assert [value for _, (_, value) in assigned(members)] == [0, 5, 6, "w"]


def test_handlers():
    code = """
        function f() {
          try { g() } catch (error) { throw error } finally { h() }
          g().then(done)
            .catch(() => null);
          g().then(done, report);
          schema.catch("fallback");
        }
    """
    file = outline_file("a.js", code.lstrip("\n").encode(), languages()["javascript"], Settings())
    found = [(catch.line, catch.name, shape(catch.statements)) for _, catch in file.catches]
    assert found == [
        (2, "error", (("Raise", ("Name", "error"), None),)),
        (4, "", (("Return", ("Const", None)),)),
        (5, "$error", (("Return", ("Call", ("Name", "report"), (("Name", "$error"),), ())),)),
    ]
