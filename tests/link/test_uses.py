"""What an outline says of a body is the same in every language."""

import pytest

SAME = {
    "a.py": "def f(a: T):\n    x: U = g(a, h)\n    all = [p, q.r()]\n    for e in all: e.run()\n    return x\n",
    "a.ts": "function f(a: T) { let x: U = g(a, h), all = [p, q.r()]; for (const e of all) e.run(); return x }",
    "a.go": """package a
        func f(a T) U { var x U = g(a, h); all := []V{p, q.r()}; for _, e := range all { e.run() }; return x }""",
    "a.rs": "fn f(a: T) -> U { let x: U = g(a, h); let all = [p, q.r()]; for e in all { e.run(); } x }",
}


@pytest.mark.parametrize("path", SAME)
def test_one_function(analyse, path):
    function = analyse({path: SAME[path]}).facts[path].functions[1]
    assert [(p.name, p.annotation) for p in function.parameters] == [("a", "T")]
    assert sorted(callee for callee, _ in function.calls) == ["e.run", "g", "q.r"]
    assert function.references == ("a", "h", "p")
    assert {(b.target, b.value) for b in function.bindings} == {
        ("x", "g()"),
        ("all", "#"),
        ("all[]", "p"),
        ("all[]", "q.r()"),
        ("e", "all[]"),
        ("return", "x"),
    }
    assert [b.annotation for b in function.bindings if b.target == "x"] == ["U"]


CALLS = {
    "a subject that each case tests": ("a.py", "def f():\n match g():\n  case 1: h()\n  case 2: pass", ["g", "h"]),
    "a default belongs outside": ("a.py", "def f(a=g(), b: A[h()] = 1): k()", ["k"]),
    "a call in a module's annotation": ("a.py", "x: A[h()] = 1\ndef f(): k()", ["k"]),
    "a length": ("a.ts", "function f() { return g().length }", ["g"]),
    "a case that falls through": ("a.ts", "function f() { switch (a) { case 1: g(); case 2: h() } }", ["g", "h"]),
    "a literal that leaves its type out": ("a.go", "package a\nfunc f() { _ = []T{{A: g()}, U{}} }", ["U", "g"]),
    "a channel": ("a.go", "package a\nfunc f() { c <- <-d; e.send(1) }", ["e.send"]),
    "a closure that adapts an error": ("a.rs", "fn f() { g().map_err(|e| h(e)); }", ["g", "h"]),
    "a statement for tests": ("a.rs", "fn f() { #[cfg(test)] g(); #[cfg(unix)] h(); }", ["h"]),
}


@pytest.mark.parametrize(("path", "source", "expected"), CALLS.values(), ids=list(CALLS))
def test_each_written_call_counts_once(analyse, path, source, expected):
    assert sorted(callee for callee, _ in analyse({path: source}).facts[path].functions[1].calls) == expected


def test_a_callback_returns_nothing_for_the_function_around_it(analyse):
    function = (
        analyse({"a.ts": "function f() { all.map((e) => { return e.id }); return done }"}).facts["a.ts"].functions[1]
    )
    assert [(b.target, b.value) for b in function.bindings] == [("e", "all[]"), ("return", "done")]
