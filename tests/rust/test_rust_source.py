import pytest

from tests.go.spelling import block, inspected


def method(statements, returns="R"):
    return inspected("a.rs", f"impl T {{\nfn f(&self) -> {returns} {{\n{statements}\n}}\n}}\n")


BODIES = {
    "Ok(std::fs::write(&p, *x as u8))": "return std.fs.write(p, x)",
    'Self { a, b: "x".to_string(), ..c }': "return T('a': a, 'b': 'x', : c)",
    "let a = g().await?; h()?;": (
        "a = await g(); if isinstance(a, Err) {return Err(a)}; "
        "result@ = h(); if isinstance(result@, Err) {return Err(result@)}"
    ),
    "g().unwrap();": "result@ = g(); if isinstance(result@, Err) {raise result@}",
    "let x = if a { 1 } else if b { 2u8 } else { return None };": "if a {x = 1} elif b {x = 2} else {return None}",
    "g(if a { 1 } else { 2 });": "g(choice(a, 1, 2))",
    "x = &s[s.len() - 2..]; x += 1;": "x = s[-(len(s), 2):]; x = +(x, 1)",
    "let (a, _) = g();": "[a, _] = g()",
    "let Some(x) = y else { bail!(m) };": "if not(!=(y, None)) {return Err(bail!(m))}; x = y",
    "match x { M::A | M::B => 1, M::C(n) if n > 1 => n, _ => todo!() }": (
        "if or(==(x, M.A), ==(x, M.B)) {return 1} elif and(isinstance(x, M.C), >(x.0, 1)) {n = x.0; return n} "
        "else {raise todo!()}"
    ),
    "if let Some(P { a, .. }) = p && a { g(); }": "if and(!=(p, None), isinstance(p, P), p.a) {a = p.a; g()}",
    "while let Some(m) = rx.recv() { g(m) };": (
        "loop() {subject@ = rx.recv(); if not(!=(subject@, None)) {break}; m = subject@; g(m)}"
    ),
    "let x = loop { break 1; };": "loop() {x = 1; break}",
    "for t in vec![A, Box::new(B)] { t.run() }": "loop(t, [A, B]) {t.run()}",
    'format!("{a} {{b}} {}", c.d(), e = 1)': "return format!('{a} {{b}} {}', c.d(), 'e': 1, 'a': a)",
    'tracing::warn!(?err, p = %path, "x");': "tracing.warn!(err, 'x', 'p': path)",
    'odd!(a.b(), key => "x", Self::C);': "odd!(a.b(), ?, T.C)",
    'json!({"name": "ls", "a": [x.y(), null]})': "return {'name': 'ls', 'a': [x.y(), None]}",
    "matches!(self.mode, M::A | M::B { .. })": "return or(==(self.mode, M.A), isinstance(self.mode, M.B))",
    "ensure!(ok, m);": "if not(ok) {return Err(ensure!(m))}",
    "tokio::select! { biased; Some(r) = run(), if on => g(r), _ = stop() => { return; } };": (
        "if ? {r = await run(); g(r)} else {_ = await stop(); return}"
    ),
    "spawn(async move { g(); }); let h = |a| a; m(|_, (a, b)| a);": (
        "spawn(|| {g()}()); h = function 2; m(|_, #1| {a = #1[0]; b = #1[1]; return a})"
    ),
    "let t = all.iter().find(p).ok_or(E)?;": "t = all.find(p); if ==(t, None) {return Err(t)}",
    "Command::new(a).arg(b).env(k, v).arg(c).output();": "Command.new(a, b, c).env(k, v).output()",
    "write(&check(p)?, x);": "result@ = check(p); if isinstance(result@, Err) {return Err(result@)}; write(result@, x)",
    "a && g(h()?);": "and(a, g(h()))",
    "stdin().read_line(&mut line);": "line = stdin().read_line(line)",
}


@pytest.mark.parametrize(("source", "expected"), BODIES.items(), ids=list(BODIES))
def test_bodies(source, expected):
    file = method(source)
    assert block(file.body(1).statements) == expected
    assert not file.facts.problems


def test_question_mark_passes_on_none_where_the_result_is_an_option():
    assert block(method("let a = g()?;", "Option<u8>").body(1).statements) == "a = g(); if ==(a, None) {return None}"


HANDLERS = {
    "g()?;": "catch(error) error {raise error}",
    "match g() { Ok(v) => v, Err(e) => return Err(e.into()) }": "catch(error) e {raise e}",
    "match g() { Ok(v) => v, Err(_) => {} }": "catch(error)  {}",
    'if let Err(e) = g() { warn!("{e}"); }': "catch(error) e {warn!('{e}', 'e': e)}",
    "let Ok(v) = g() else { continue };": "catch(error)  {continue}",
    "if let Ok(v) = g() { Err(v) }": "",
}


@pytest.mark.parametrize(("source", "expected"), HANDLERS.items(), ids=list(HANDLERS))
def test_handlers(source, expected):
    assert block(catch for _, catch in method(source).catches) == expected


CALLS = {
    'println!("{}", a::b(c.d()));': ["a.b", "c.d", "println!"],
    'json!({"a": Self::g(x.y(1))});': ["T.g", "x.y"],
    "select! { r = self.run() => r.done() }": ["r.done", "self.run"],
    "self.m.lock().unwrap().run::<A>().await?;": ["self.m.lock", "self.m.lock().run"],
    "Some(Mode::Ask(1));": [],
}


@pytest.mark.parametrize(("source", "expected"), CALLS.items(), ids=list(CALLS))
def test_calls(source, expected):
    assert sorted(callee for callee, _ in method(source).facts.functions[1].calls) == expected


TESTS = {
    "#[cfg(test)]\n#[allow(x)]\nmod tests {\n    fn t() {}\n}": False,
    '#[ignore]\n#[tokio::test(flavor = "a")]\n// why\nasync fn t() {}': False,
    "#[cfg(all(unix, test))]\nfn t() {}": False,
    "mod m {\n    #![cfg(test)]\n    fn t() {}\n}": False,
    "#[cfg(not(test))]\nfn t() {}": True,
    '#[cfg(any(test, feature = "a"))]\nfn t() {}': True,
    '#[cfg(feature = "test")]\nfn t() {}': True,
    "#[cfg_attr(test, inline)]\nfn t() {}": True,
}


@pytest.mark.parametrize(("source", "counts"), TESTS.items(), ids=list(TESTS))
def test_inline_tests_count_for_nothing(source, counts):
    facts = inspected("a.rs", source + "\nfn kept() {}\n").facts
    assert [function.name for function in facts.functions[1:]] == ["t"] * counts + ["kept"]
    assert facts.loc == 1 + 2 * counts


SYNTAX = {
    'unsafe extern "C" { pub safe fn a(); pub unsafe static B: u8; }': None,
    "fn f<'a>() -> impl Sized + use<'a> { let raw = 1; g(&raw); try!(h()); }": None,
    "fn f() { let P { #[cfg(unix)] a, b } = p; }": None,
    "impl T { make!(a, b); }\ntype A = kind!(u8);": None,
    'fn f() { let c = async || 1; let s = c"a"; }': None,
    'fn f() {\n    println!("a");\n    let = ;\n}': "syntax error at line 3",
}


@pytest.mark.parametrize(("source", "expected"), SYNTAX.items(), ids=list(SYNTAX))
def test_only_invalid_syntax_is_a_problem(source, expected):
    assert [problem.message for problem in inspected("a.rs", source).facts.problems] == [expected] * bool(expected)


def test_outline():
    source = """
trait Tool: Send { fn name(&self) -> &'static str; }
#[derive(Debug, thiserror::Error)]
enum Fault { Gone, Io(io::Error) }
struct Shell<'a> { all: &'a [Box<dyn Tool>] }
impl<'a> Tool for Shell<'a> {
    #[inline]
    async fn run<T: Tool>(self: Arc<Self>, t: &mut T) -> Result<Vec<Self>, Fault> {
        fn inner() {}
        if a && b { g(|| c)?; }
        match x { 1 => {}, 2 => {}, _ => {} }
    }
}
"""
    facts = inspected("a.rs", source).facts
    assert [(c.name, c.bases, {f.target: f.annotation for f in c.fields}) for c in facts.classes] == [
        ("Tool", ("Send",), {}),
        ("Fault", ("thiserror.Error",), {"Gone": "", "Io": ""}),
        ("Shell", ("Tool",), {"all": "&[]Box<dyn Tool>"}),
    ]
    assert [(f.qualname, f.owner, f.receiver, f.returns, f.complexity) for f in facts.functions[1:]] == [
        ("Tool.name", "Tool", "self", "&str", 1),
        ("Shell.run", "Shell", "self", "Result<Vec<Shell>>", 6),
        ("Shell.run.inner", "", "", "", 1),
    ]
    run = facts.functions[2]
    assert (run.is_async, run.decorators, run.parameters[0].annotation) == (True, ("inline",), "&impl Tool")
