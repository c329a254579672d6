import pytest

from tests.go.spelling import block, inspected


def function(statements):
    return inspected("a.go", f"package a\nfunc f() (n int, err error) {{\n{statements}\n}}\n")


BODIES = {
    "a, err := g(&x, *y, z.(T), string(w), []byte(v), r...)": "[a, err] = g(x, y, z, w, v, *r)",
    'x := &T{A: 1, B: "a\\n"}': "x = T('A': 1, 'B': 'a\\n')",
    "x := []T{{1, k}, {A: nil}}": "x = [T(1, k), T('A': None)]",
    'x := map[string]T{k: {}, "b": v}': "x = {k: T(), 'b': v}",
    'x := object{"a": 0644}': "x = {'a': 420}",
    "x := make(map[string]T); y := new(T)": "x = {}; y = T()",
    "v, ok := m[k]": "v = m[k]; ok = in(k, m)",
    "v, ok := x.(*T)": "v = x; ok = isinstance(v, T)",
    "m[call.Name](x); g[T](x)": "m[call.Name](x); g(x)",
    "x = s[len(s)-2:]; x += 1; x++": "x = s[-(len(s), 2):]; x = +(x, 1); x = +(x, 1)",
    "var ok bool; var s []T; var b Builder": "ok = False; s = []; b = ?",
    "const (\nA = iota\nB\n)": "A = 0; B = 1",
    "const (a = 1)\nvar (b = 2)\ng()": "a = 1; b = 2; g()",
    "fmt.Scanln(&answer); g(&other)": "answer = fmt.Scanln(answer); g(other)",
    "if x := g(); !x && y { h() } else if z := g(); z { return }": (
        "x = g(); if and(not(x), y) {h()} else {z = g(); if z {return [n, err]}}"
    ),
    "for i := 0; i < 3; i++ { continue }": "i = 0; loop(<(i, 3)) {continue; i = +(i, 1)}",
    "for _, v := range m { go g(v) }": "loop(v, m) {g(v)}",
    "switch g() { case 1, 2: a(); fallthrough; case 3: b(); default: panic(x) }": (
        "switch@ = g(); if or(==(switch@, 1), ==(switch@, 2)) {a(); b()} elif ==(switch@, 3) {b()} else {raise x}"
    ),
    "for { switch { case a: if b { break }; c() } }": "loop() {if a {if b {} else {c()}}}",
    "switch v := x.(type) { case *T, nil: a() }": "v = x; if or(isinstance(v, T), ==(v, None)) {a()}",
    "select { case v := <-c: a(); case d <- 1: b() }": "if ? {v = c.recv(); a()} else {d.send(1); b()}",
    "defer func(a int) { g() }(1); h := func() {}": "|a| {g()}(1); h = function 2",
    "if err != nil { return 0, err }": "if !=(err, None) {return [0, Err(err)]}",
    "if err != nil || done { return 0, err }": "if or(!=(err, None), done) {return [0, err]}",
}


@pytest.mark.parametrize(("source", "expected"), BODIES.items(), ids=list(BODIES))
def test_bodies(source, expected):
    file = function(source)
    assert block(file.body(1).statements) == expected
    assert not file.facts.problems


HANDLERS = {
    "if err != nil { return 0, err }": "catch(error) err {raise err}",
    "if err != nil { return }": "catch(error) err {raise err}",
    'if e := g(); e != nil { return 0, fmt.Errorf("%w", e) }': "catch(error) e {raise fmt.Errorf('%w', e)}",
    "if readErr != nil && x { return 0, nil }": "catch(error) readErr {return [0, None]}",
    "if err != nil { return err.Error() }": "catch(error) err {return err.Error()}",
    "if r := recover(); r != nil { log(r) }": "catch() r {log(r)}",
    "if stderr != nil { g() }": "",
    "if err == nil { g() }": "",
}


@pytest.mark.parametrize(("source", "expected"), HANDLERS.items(), ids=list(HANDLERS))
def test_handlers(source, expected):
    assert block(catch for _, catch in function(source).catches) == expected


SYNTAX = {
    "var ( a = 1; b = 2 )\n": None,
    "const (a = 1)\nvar (b = 2)\nfunc f() {}\n": None,
    "type T struct{}": None,
    "var a, b, c = new(1 + 2), new([]int{1}), make([]int, 1)\n": None,
    "func (t T) Map[U any](u U) {}\n": None,
    "func f() {\n\tx := := 1\n}\n": "syntax error at line 3",
    "var ( a = 1 )\nfunc f() { g( }\n": "syntax error at line 3",
}


@pytest.mark.parametrize(("source", "expected"), SYNTAX.items(), ids=list(SYNTAX))
def test_only_invalid_syntax_is_a_problem(source, expected):
    problems = inspected("a.go", "package a\n" + source).facts.problems
    assert [problem.message for problem in problems] == ([expected] if expected else [])


def test_outline():
    source = """package a
type Tool interface { io.Closer; Run(in string) (out string, err error) }
type Shell[T any] struct { *Base; a, b int; inner struct{ c int } }
var root = &Command{Run: func() {}}
func (s *Shell[T]) Run(in string, more ...int) {
    // if
    if a && b { for { each(func() { if c {} }) } }
    switch { case a: case b: default: }
}
"""
    facts = inspected("a.go", source).facts
    assert [(c.name, c.bases, c.is_interface, [f.target for f in c.fields]) for c in facts.classes] == [
        ("Tool", ("io.Closer",), True, []),
        ("Shell", ("Base",), False, ["Base", "a", "b", "inner"]),
    ]
    assert [(f.qualname, f.receiver, f.returns, f.complexity, f.loc) for f in facts.functions[1:]] == [
        ("Tool.Run", "", "string, error", 1, 1),
        ("root.Run", "", "", 1, 1),
        ("Shell.Run", "s", "", 7, 4),
    ]
    assert [(p.name, p.annotation) for p in facts.functions[-1].parameters] == [("in", "string"), ("more", "[]int")]
