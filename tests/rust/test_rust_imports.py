import pytest

from archscan.flow.callgraph import calls_of


def manifest(name, more=""):
    return f'[package]\nname = "{name}"\nedition = "2021"\n{more}'


CRATE = {
    "Cargo.toml": manifest("my-app"),
    "src/lib.rs": "pub mod a;\npub mod user;\npub use a::b as short;\npub use a::b::B;\n",
    "src/a/mod.rs": "pub mod b;\npub mod c;\npub struct A;\n",
    "src/a/b.rs": "pub struct B;\npub enum E { X }\n",
    "src/a/c.rs": "",
}
A, B, C, LIB = "src/a/mod.rs", "src/a/b.rs", "src/a/c.rs", "src/lib.rs"


def user(text, **files):
    return CRATE | {"src/user.rs": text} | {f"src/{name.replace('_', '/')}.rs": body for name, body in files.items()}


def workspace(dependency, text, top=""):
    return {
        "Cargo.toml": f'[workspace]\nmembers = ["*"]\n{top}',
        "core/Cargo.toml": manifest("my-core"),
        "core/src/lib.rs": "pub mod x;\n",
        "core/src/x.rs": "pub struct X;\n",
        "cli/Cargo.toml": manifest("cli", f'[[bin]]\nname = "cli"\npath = "user.rs"\n[dependencies]\n{dependency}'),
        "cli/user.rs": text,
    }


X = {"core/src/x.rs": "load"}
TARGETS = {
    "nested groups": (user("use crate::a::{self, b::{B, E::X as Y}, c::*};"), {A: "load", B: "load", C: "load"}),
    "a group at the start": (user("use {crate::a::b::B, std::fmt};"), {B: "load"}),
    "only the deepest file": (user("use super::a::b;"), {B: "load"}),
    "a re-exported item": (user("use crate::B;"), {LIB: "load"}),
    "through a re-exported module": (user("use crate::short::B;"), {B: "load"}),
    "through an earlier use": (user("use crate::a;\nuse a::b::B;"), {A: "load", B: "load"}),
    "through a glob": (user("use super::*;\nuse a::b::B;"), {LIB: "load", B: "load"}),
    "a library named like a module elsewhere": (user("use a::b::B;"), {}),
    "in a function": (user("fn f() { use crate::a::A; }"), {A: "lazy"}),
    "paths with no use": (user('fn f(_: crate::a::A) { println!("{}", crate::a::b::g()); }'), {A: "type", B: "lazy"}),
    "visibility is no use": (user("pub(in crate::a) fn f() {}"), {}),
    "super from an inline module": (user("mod m { use super::Own; use super::super::a::A; }"), {A: "load"}),
    "a file below an inline module": (user("mod m { mod n; }", user_m_n=""), {"src/user/m/n.rs": "contains"}),
    "self": (user("mod m;\nuse self::m::M;", user_m=""), {"src/user/m.rs": "load"}),
    "raw identifier": (user("mod r#type;", user_type=""), {"src/user/type.rs": "contains"}),
    "path attribute": (user('#[path = "x/y.rs"]\n/// Doc.\nmod m;', x_y="", user_m=""), {"src/x/y.rs": "contains"}),
    "below a file named by path": (
        user('#[path = "x/y.rs"] mod m;\nuse m::z::Z;', x_y="pub mod z;", x_z=""),
        {"src/x/y.rs": "contains", "src/x/z.rs": "load"},
    ),
    "path inside an inline module": (
        user('mod m { #[path = "y.rs"] mod n; }', user_m_y=""),
        {"src/user/m/y.rs": "contains"},
    ),
    "one file for each platform": (
        user('#[cfg_attr(unix, path = "x.rs")]\n#[cfg_attr(windows, path = "y.rs")]\nmod m;\nuse m::M;', x="", y=""),
        {"src/x.rs": "load", "src/y.rs": "load"},
    ),
    "declared inside macros": (
        user(
            "cfg_if! { if #[cfg(unix)] { mod m; } else { mod n; } }\ncfg_net! { mod o; }",
            user_m="",
            user_n="",
            user_o="",
        ),
        {f"src/user/{name}.rs": "contains" for name in "mno"},
    ),
    "used only by inline tests": (user("#[cfg(test)]\nmod tests { use crate::a::A; }"), {}),
    "a binary uses its library": (CRATE | {"src/bin/user.rs": "use my_app::a::A;\nuse crate::a::b;"}, {A: "load"}),
    "no manifest": ({k: v for k, v in user("use crate::a::A;").items() if k != "Cargo.toml"}, {A: "load"}),
    "edition 2015": (user("use a::b::B;") | {"Cargo.toml": '[package]\nname = "old"\n'}, {B: "load"}),
    "path dependency": (workspace('my-core = { path = "../core" }', "use ::my_core::x::X;"), X),
    "renamed dependency": (workspace('k = { path = "../core", package = "my-core" }', "use k::x::X;"), X),
    "workspace dependency": (
        workspace("my-core.workspace = true", "use my_core::x::X;", '[workspace.dependencies]\nmy-core.path = "core"'),
        X,
    ),
    "patched dependency": (
        workspace('my-core = "1"', "use my_core::x::X;", '[patch.crates-io]\nmy-core.path = "core"'),
        X,
    ),
    "extern crate": (
        workspace('my-core.path = "../core"', "extern crate my_core as k;\nuse k::x::X;"),
        {"core/src/lib.rs": "load"} | X,
    ),
    "a published crate of the same name": (workspace('my-core = "1"', "use my_core::x::X;"), {}),
}


@pytest.mark.parametrize(("files", "expected"), TARGETS.values(), ids=list(TARGETS))
def test_edges(scan, files, expected):
    result = scan(files)
    assert {edge.target: edge.kind for edge in result.edges if edge.source.endswith("user.rs")} == expected
    assert not result.problems


def test_files_declared_for_tests_are_tests(scan):
    files = user(
        "#[cfg(test)]\nmod checks;\nmod own;", user_checks="mod deep;", user_checks_deep="", user_own="#![cfg(test)]"
    )
    assert {module.path for module in scan(files).modules} == {A, B, C, LIB, "src/user.rs"}
    assert len(scan(files, include_tests=True).modules) == 8


def test_modules_that_declare_each_other_end(scan):
    result = scan(
        user('#[path = "x.rs"] mod x;\npub use x::*;\nuse q::Q;', x='#[path = "user.rs"] mod u;\npub use u::*;')
    )
    assert ("src/user.rs", "src/x.rs") in result.cycles


def test_a_subfolder_of_a_crate_has_its_edges_and_nothing_missing(analyse):
    files = {"mod.rs": "mod a;\nmod b;", "a.rs": "use crate::candidate::b::B;\nuse crate::util::U;", "b.rs": ""}
    resolutions = [found for _, found in analyse(files).imports.of_file["a.rs"]]
    assert [(found.files, found.missing) for found in resolutions] == [(("b.rs",), False), ((), False)]


MISSING = {
    "mod gone;": True,
    "use crate::gone::X;": True,
    "use crate::a::gone::*;": True,
    "use crate::a::Item;": False,
    "use serde::gone::X;": False,
    "make! { a }\nuse self::made::X;": False,
    "#[cfg(docs)]\nmod m { use crate::gone::X; }": False,
}


@pytest.mark.parametrize(("text", "expected"), MISSING.items(), ids=list(MISSING))
def test_missing_modules(analyse, text, expected):
    pairs = analyse(user(text)).imports.of_file["src/user.rs"]
    assert any(found.missing and not imported.guarded for imported, found in pairs) == expected


@pytest.mark.parametrize("text", ["[package\n", "package = 3\n", "", '[package]\nversion = "1"\n', b"\xff\x00\x01"])
def test_malformed_manifest_is_named_and_the_scan_goes_on(scan, text):
    result = scan(user("use crate::a::A;") | {"Cargo.toml": text})
    assert [(problem.path, problem.message[:9]) for problem in result.problems] == [("Cargo.toml", "malformed")]
    assert ("src/user.rs", A) in {(edge.source, edge.target) for edge in result.edges}


CALLS = {
    "let s = Shell::new()?; s.run();": ["Shell.new", "Shell.run"],
    "crate::a::b::Shell::new().unwrap().more();": ["Shell.more", "Shell.new"],
    "let all: Vec<Box<dyn Tool>> = g(); all.iter().map(|t| t.run());": ["Far.run", "Shell.run", "Tool.run"],
    "let k = Kind::Shell(x); match k { Kind::Shell(s) => s.more(), _ => {} }": ["Shell.more"],
    "g(Shell::new);": ["Shell.new"],
    "let c = std::process::Command::new(x); c.run();": [],
}


@pytest.mark.parametrize(("statements", "expected"), CALLS.items(), ids=list(CALLS))
def test_calls(analyse, statements, expected):
    types = """
        pub trait Tool { fn run(&self); }
        pub struct Shell;
        pub struct Far;
        pub enum Kind { Shell(Shell) }
        impl Shell { pub fn new() -> Result<Self, Far> { Ok(Self) } }
        impl Tool for Shell { fn run(&self) {} }
    """
    more = "use super::b::*;\nimpl Tool for Far { fn run(&self) {} }\nimpl super::b::Shell { fn more(&self) {} }"
    analysis = analyse(user(f"use crate::a::b::*;\nfn f() {{ {statements} }}", a_b=types, a_c=more))
    edges = calls_of(analysis).callees(analysis.symbols.routines["src/user.rs"][1])
    assert sorted(f"{edge.target.owner.name}.{edge.target.name}" for edge in edges) == expected
